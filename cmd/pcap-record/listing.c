#include "listing.h"

#include "base/escape.h"
#include "base/map.h"
#include "base/pool.h"
#include "cli/output.h"
#include "record/capture/compromise.h"
#include "record/events/generic.h"
#include "record/events/pmu.h"
#include "record/events/syntax.h"
#include "record/events/tracefs.h"
#include "record/events/vendor.h"

#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

#define OTHER_KINDS                                                                                \
	"@(hardware|software|cache|vendor|pmu|breakpoint|emulated)" /* than tracepoints */

struct listing {
	const char *glob;
	struct pp_buf text;
	struct pp_map absent_types; /* a PMU's type -> whether this machine lacks it */
	struct pp_pool vendor_names;
};

static bool is_wanted(const struct listing *listing, const char *name, const char *kind)
{
	char *within = pp_format("*%s*", listing->glob);
	const bool wanted =
		!strcmp(listing->glob, kind) || fnmatch(within, name, FNM_CASEFOLD) == 0;

	free(within);
	return wanted;
}

static void add_line(struct listing *listing, const char *name, const char *kind,
		     const char *detail)
{
	char *line = pp_format("%-48s %s%s%s", name, kind, *detail ? "  " : "", detail);

	if (is_wanted(listing, name, kind)) {
		pp_escape_text(&listing->text, pp_bytes_of(line));
		pp_buf_byte(&listing->text, '\n');
	}
	free(line);
}

enum presence {
	ABSENT,
	PRESENT,
	UNTRIED, /* this user may open no event at all */
};

/* On one kind of core is enough. */
static enum presence try_event(const char *name)
{
	struct pp_requests requests = { 0 };
	struct pp_notes unwanted = { 0 };
	struct pp_error error;
	enum presence presence = ABSENT;
	const bool parsed = pp_parse_events(&requests, name, &error) == 0;

	for (size_t i = 0; parsed && !presence && i < requests.list.count; i++) {
		struct pp_request *request = requests.list.items[i];

		request->attr.disabled = request->attr.exclude_kernel = 1;

		const int fd = pp_request_negotiate(request, (struct pp_event_place){ 0, -1, -1 },
						    &unwanted);

		presence = fd >= 0 ? PRESENT : pp_is_denial(-fd) ? UNTRIED : ABSENT;
		if (fd >= 0)
			close(fd);
	}
	pp_notes_free(&unwanted);
	pp_requests_free(&requests);
	return presence;
}

static void list_generic(struct listing *listing)
{
	struct pp_names names = pp_generic_list();
	struct pp_generic_event event;

	for (size_t i = 0; i < names.list.count; i++) {
		const char *name = names.list.items[i];
		const enum presence presence =
			pp_generic_find(name, &event) ? try_event(name) : ABSENT;

		if (presence && event.type == PERF_TYPE_SOFTWARE)
			add_line(listing, name, "software", "");
		else if (presence == PRESENT || (presence == UNTRIED && pp_pmu_has_core()))
			add_line(listing, name,
				 event.type == PERF_TYPE_HARDWARE ? "hardware" : "cache",
				 presence == UNTRIED
					 ? "perhaps: this user may not try it; see --check"
					 : "");
	}
	pp_names_free(&names);
}

/* libpfm4 goes by the CPU's model, whether or not the kernel has a PMU for it. */
static void add_vendor_event(void *context, const char *name, const char *description,
			     uint32_t type)
{
	struct listing *listing = context;
	uint64_t *absent = pp_map_find(&listing->absent_types, type, 0);

	if (!absent) {
		char *pmu = pp_pmu_of_type(type);

		absent = pp_map_at(&listing->absent_types, type, 0);
		*absent = !pmu || pp_pmu_is_offline(pmu);
		free(pmu);
	}

	if (!*absent && pp_pool_add(&listing->vendor_names, name))
		add_line(listing, name, "vendor", description);
}

static void list_vendor_events(struct listing *listing)
{
	struct pp_error error;

	if (pp_pmu_has_core() && pp_vendor_list(add_vendor_event, listing, &error) < 0 &&
	    !strcmp(listing->glob, "vendor"))
		pp_die(PP_EXIT_FAILED, "%s", error.text);
	pp_map_free(&listing->absent_types);
	pp_pool_free(&listing->vendor_names);
}

static void list_pmu(struct listing *listing, const char *pmu)
{
	struct pp_names terms = pp_pmu_entries(pmu, "format"),
			events = pp_pmu_entries(pmu, "events");
	struct pp_buf detail = { 0 };
	char *name = pp_format("%s//", pmu);

	for (size_t i = 0; i < terms.list.count; i++)
		pp_buf_printf(&detail, "%s%s", i ? "," : "", terms.list.items[i]);
	if (!strcmp(pmu, "breakpoint"))
		add_line(listing, "mem:ADDR[/LEN][:rwx]", "breakpoint", "");
	else if (!strcmp(pmu, "uprobe"))
		add_line(listing, "probe:FILE:PLACE [VALUE...]", "probe", "see probe-find");
	else if (!strcmp(pmu, "kprobe"))
		add_line(listing, "probe:[MODULE:]PLACE [VALUE...]", "probe", "in the kernel");
	else if (strcmp(pmu, "software") != 0 && strcmp(pmu, "tracepoint") != 0)
		add_line(listing, name, "pmu", pp_buf_c_string(&detail));
	for (size_t i = 0; i < events.list.count; i++) {
		char *meaning = pp_pmu_read(pmu, "events", events.list.items[i]);

		free(name);
		name = pp_format("%s/%s/", pmu, events.list.items[i]);
		if (meaning && !strchr(events.list.items[i], '.')) /* not a .scale or a .unit */
			add_line(listing, name, "pmu", meaning);
		free(meaning);
	}
	free(name);
	pp_buf_free(&detail);
	pp_names_free(&terms);
	pp_names_free(&events);
}

/* A field reads "\tfield:char comm[16];\toffset:8; ...". */
static void add_fields(struct pp_buf *out, int tracefs, const char *name)
{
	char *format = pp_tracefs_format(tracefs, name, &(uint64_t){ 0 });

	for (const char *at = format; at && (at = strstr(at, "\tfield:"));) {
		at += strlen("\tfield:");

		const size_t length = strcspn(at, ";");

		if (!memmem(at, length, " common_", strlen(" common_")))
			pp_buf_printf(out, "%s%.*s", out->size ? ", " : "", (int)length, at);
	}
	free(format);
}

static void list_tracepoints(struct listing *listing)
{
	struct pp_error error;
	const int tracefs = pp_tracefs_open(&error);

	if (tracefs < 0) {
		if (fnmatch(OTHER_KINDS, listing->glob, FNM_EXTMATCH) != 0)
			pp_say("%s", error.text);
		return;
	}

	struct pp_names names = pp_tracefs_list(tracefs, "*", "*");
	struct pp_buf fields = { 0 };

	for (size_t i = 0; i < names.list.count; i++) {
		fields.size = 0;
		if (strchr(listing->glob, ':') && is_wanted(listing, names.list.items[i], ""))
			add_fields(&fields, tracefs, names.list.items[i]);
		add_line(listing, names.list.items[i], "tracepoint", pp_buf_c_string(&fields));
	}
	pp_buf_free(&fields);
	pp_names_free(&names);
	close(tracefs);
}

int list_events(const char *glob)
{
	struct listing listing = { glob };
	struct pp_names pmus = pp_pmu_list("*");

	list_generic(&listing);
	for (size_t i = 0; i < pmus.list.count; i++)
		if (!pp_pmu_is_offline(pmus.list.items[i]))
			list_pmu(&listing, pmus.list.items[i]);
	pp_names_free(&pmus);
	list_vendor_events(&listing);
	add_line(&listing, "soft_pt//u", "emulated",
		 "Intel PT without the hardware; see perfpipe-soft-pt(7)");
	list_tracepoints(&listing);
	if (!listing.text.size)
		pp_die(PP_EXIT_FAILED, "no event of this machine matches '%s'", glob);
	return (int)pp_print(&listing.text);
}

int list_attributes(const struct pp_requests *requests)
{
	struct pp_buf text = { 0 };

	for (size_t i = 0; i < requests->list.count; i++)
		pp_request_describe(&text, requests->list.items[i]);
	return (int)pp_print(&text);
}
