#include "record/events/syntax.h"

#include "base/parse.h"
#include "record/events/generic.h"
#include "record/events/pmu.h"
#include "record/events/terms.h"
#include "record/events/tracefs.h"
#include "record/events/tracer.h"
#include "record/events/vendor.h"

#include <ctype.h>
#include <linux/hw_breakpoint.h>
#include <unistd.h>

#define NAME_ENDS ",:/{} "

struct parser {
	struct pp_requests *requests;
	const char *text, *at;
	struct pp_error *error;
};

/* Puts the place before the message that is already in the error. */
static int point_at(const struct parser *parser, const char *spot)
{
	if (*spot)
		pp_error_set(parser->error, "event '%s', column %td, at '%s': %s", parser->text,
			     spot - parser->text + 1, spot, parser->error->text);
	else
		pp_error_set(parser->error, "event '%s', at its end: %s", parser->text,
			     parser->error->text);
	return PP_EVENTS_MISTYPED;
}

#define mistyped(parser, spot, ...)                                                                \
	(pp_error_set((parser)->error, __VA_ARGS__), point_at(parser, spot))

static bool take(struct parser *parser, const char *prefix)
{
	const bool found = pp_starts_with(parser->at, prefix);

	parser->at += found ? strlen(prefix) : 0;
	return found;
}

static char *take_name(struct parser *parser)
{
	const size_t length = strcspn(parser->at, NAME_ENDS);

	parser->at += length;
	return pp_strndup(parser->at - length, length);
}

static bool take_number(struct parser *parser, uint64_t *value)
{
	char *word = take_name(parser);
	const bool valid = pp_parse_u64(word, value);

	free(word);
	return valid;
}

static bool are_modifiers(const char *text)
{
	const size_t count = pp_count_modifiers(text);

	return count && strchr(",} ", text[count]);
}

/* Reports a name that is none of `known`, which it frees. */
static int unknown(struct parser *parser, const char *spot, const char *what, const char *name,
		   struct pp_names known)
{
	struct pp_suggestion suggestion = { .typed = name };

	for (size_t i = 0; i < known.list.count; i++)
		pp_suggestion_offer(&suggestion, known.list.items[i]);
	if (suggestion.best)
		pp_error_set(parser->error, "unknown %s; did you mean %s?", what, suggestion.best);
	else
		pp_error_set(parser->error,
			     "unknown %s; pcap-record --list shows what this machine has", what);
	pp_names_free(&known);
	return point_at(parser, spot);
}

static int parse_breakpoint(struct parser *parser)
{
	struct pp_request *request = pp_requests_add(parser->requests, "", PERF_TYPE_BREAKPOINT, 0);
	const char *spot = parser->at;
	uint64_t address, length = 0;
	uint32_t access = 0;

	if (!take_number(parser, &address))
		return mistyped(parser, spot, "expected an address, such as 0x404028");
	if (parser->at[0] == '/' && isdigit((unsigned char)parser->at[1])) {
		spot = ++parser->at;
		if (!take_number(parser, &length) || !length || length > 8)
			return mistyped(parser, spot, "the length is 1, 2, 4 or 8");
	}
	if (parser->at[0] == ':' && !are_modifiers(parser->at + 1)) {
		for (spot = ++parser->at; *parser->at && strchr("rwx", *parser->at); parser->at++)
			access |= *parser->at == 'r'   ? HW_BREAKPOINT_R
				  : *parser->at == 'w' ? HW_BREAKPOINT_W
						       : HW_BREAKPOINT_X;
		if (!access || (access & HW_BREAKPOINT_X && access != HW_BREAKPOINT_X))
			return mistyped(parser, spot, "the access is r, w, rw or x");
	}
	request->attr.bp_addr = address;
	request->attr.bp_type = access ? access : HW_BREAKPOINT_RW;
	request->attr.bp_len = length                      ? length
			       : access == HW_BREAKPOINT_X ? sizeof(long)
							   : HW_BREAKPOINT_LEN_4;
	request->every_hit = true;
	return 0;
}

/* A probe reaches to the next comma that is not inside a C++ name's brackets. */
static int parse_probe(struct parser *parser)
{
	const char *start = parser->at;
	struct pp_request *request = pp_requests_add(parser->requests, "probe", 0, 0);

	for (int depth = 0; *parser->at && (depth > 0 || !strchr(",}", *parser->at));
	     parser->at++) {
		if (take(parser, "->") || take(parser, "operator<<") || take(parser, "operator<"))
			parser->at--;
		else
			depth += (strchr("(<{", *parser->at) != NULL) -
				 (strchr(")>}", *parser->at) != NULL);
	}
	request->probe = pp_strndup(start, (size_t)(parser->at - start));
	request->every_hit = true;
	return 0;
}

static int add_tracepoint(struct parser *parser, int tracefs, const char *name)
{
	uint64_t id = 0;
	char *format = pp_tracefs_format(tracefs, name, &id);

	if (!format)
		return pp_fail(parser->error,
			       "not allowed to read the format of tracepoint %s; run as root",
			       name);

	struct pp_request *request =
		pp_requests_add(parser->requests, name, PERF_TYPE_TRACEPOINT, id);

	request->format = format;
	/* The kernel refuses it otherwise: reading a user's stack may fault, and that is a function
	 * too. */
	request->attr.exclude_callchain_user = !strcmp(name, "ftrace:function");
	request->every_hit = true;
	return 0;
}

static int parse_tracepoints(struct parser *parser, const char *start, const char *system)
{
	const int tracefs = pp_tracefs_open(parser->error);

	if (tracefs < 0)
		return PP_EVENTS_UNAVAILABLE;

	char *glob = take_name(parser), *whole = pp_format("%s:%s", system, glob);
	struct pp_names names = pp_tracefs_list(tracefs, system, glob);
	int result = names.list.count ? 0
				      : unknown(parser, start, "tracepoint", whole,
						pp_tracefs_list(tracefs, "*", "*"));

	for (size_t i = 0; result == 0 && i < names.list.count; i++)
		result = add_tracepoint(parser, tracefs, names.list.items[i]);
	pp_names_free(&names);
	free(whole);
	free(glob);
	close(tracefs);
	return result;
}

static void add_generic(struct parser *parser, const char *name, struct pp_generic_event event)
{
	struct pp_names cores =
		event.type == PERF_TYPE_SOFTWARE ? (struct pp_names){ 0 } : pp_pmu_list_hybrid();

	if (!cores.list.count)
		pp_requests_add(parser->requests, "", event.type, event.config);
	for (size_t i = 0; i < cores.list.count; i++) {
		char *full = pp_format("%s/%s/", cores.list.items[i], name);
		struct pp_request *request =
			pp_requests_add(parser->requests, full, event.type, event.config);

		pp_pmu_bind(cores.list.items[i], request);
		if (event.type == PERF_TYPE_RAW)
			request->attr.type = request->hybrid_type;
		else
			request->attr.config |= (uint64_t)request->hybrid_type << 32;
		free(full);
	}
	pp_names_free(&cores);
}

static struct pp_request *add_pmu_event(struct parser *parser, const char *pmu)
{
	struct pp_request *request = pp_requests_add(parser->requests, "", pp_pmu_type(pmu), 0);

	pp_pmu_bind(pmu, request);
	pp_tracer_set_defaults(request);
	return request;
}

/* A name also stands for its numbered instances: arm_spe for arm_spe_0 and arm_spe_1. */
static bool add_pmus(struct parser *parser, const char *name)
{
	static const char *const forms[][2] = { { "", "" },
						{ "", "_[0-9]*" },
						{ "", "[0-9]*" },
						{ "uncore_", "" },
						{ "uncore_", "_[0-9]*" } };
	bool found = false;

	for (size_t form = 0; !found && form < PP_COUNT(forms); form++) {
		char *glob = pp_format("%s%s%s", forms[form][0], name, forms[form][1]);
		struct pp_names pmus = pp_pmu_list(glob);

		for (size_t i = 0; i < pmus.list.count; i++)
			add_pmu_event(parser, pmus.list.items[i]);
		found = pmus.list.count;
		pp_names_free(&pmus);
		free(glob);
	}
	return found;
}

static void name_by_kind_of_core(struct pp_request *request, const char *name)
{
	if (!request->hybrid_type)
		return;
	free(request->name);
	request->name = pp_format("%s/%s/", request->pmu, name);
}

/* Adds the event from each PMU that names it. Returns how many there are, or -1. */
static int add_aliases(struct parser *parser, const char *name)
{
	struct pp_names pmus = pp_pmu_list("*");
	int count = 0;

	for (size_t i = 0; count >= 0 && i < pmus.list.count; i++) {
		if (!pp_pmu_has(pmus.list.items[i], "events", name) ||
		    pp_pmu_is_offline(pmus.list.items[i]))
			continue;

		struct pp_request *request = add_pmu_event(parser, pmus.list.items[i]);

		name_by_kind_of_core(request, name);
		count = pp_apply_terms(request, name, &(size_t){ 0 }, parser->error) < 0
				? -1
				: count + 1;
	}
	pp_names_free(&pmus);
	return count;
}

/* Returns as add_aliases() does. */
static int add_vendor_events(struct parser *parser, const char *name)
{
	struct pp_vendor_events events = { 0 };
	int count = pp_vendor_find(name, &events, parser->error);

	for (size_t i = 0; i < events.list.count; i++) {
		const struct pp_vendor_event event = events.list.items[i];
		char *pmu = pp_pmu_of_type(event.type);

		if (!pmu || !pp_pmu_is_offline(pmu)) {
			struct pp_request *request =
				pp_requests_add(parser->requests, "", event.type, event.config);

			request->attr.config1 = event.config1;
			if (pmu && pp_pmu_type(pmu) == event.type)
				pp_pmu_bind(pmu, request);
			name_by_kind_of_core(request, name);
			count++;
		}
		free(pmu);
	}
	PP_VEC_FREE(&events.list);
	return count;
}

static void add_name(void *names, const char *name, const char *description, uint32_t type)
{
	(void)description, (void)type;
	PP_VEC_PUSH(&((struct pp_names *)names)->list, pp_strdup(name));
}

static int unknown_event(struct parser *parser, const char *start, const char *name)
{
	struct pp_names known = pp_generic_list();
	struct pp_error absence;

	if (pp_vendor_list(add_name, &known, &absence) == 0 || !strpbrk(name, "._"))
		return unknown(parser, start, "event", name, known);
	pp_names_free(&known);
	return mistyped(parser, start, "unknown event; %s", absence.text);
}

static int parse_named(struct parser *parser, const char *start, const char *name)
{
	struct pp_generic_event generic;

	if (!*name)
		return mistyped(parser, start, "expected an event");
	if (pp_generic_find(name, &generic)) {
		add_generic(parser, name, generic);
		return 0;
	}
	if (pp_pmu_is_offline(name))
		return pp_fail(parser->error, "no CPU of %s is online; chcpu -e brings them back",
			       name);
	if (*parser->at == '/' && add_pmus(parser, name))
		return 0;
	if (*parser->at == ':' && !are_modifiers(parser->at + 1) && take(parser, ":"))
		return parse_tracepoints(parser, start, name);

	const int aliases = add_aliases(parser, name);

	if (aliases)
		return aliases < 0 ? point_at(parser, start) : 0;
	if (add_pmus(parser, name))
		return 0;
	if (pp_tracer_explain_absence(name, parser->error))
		return PP_EVENTS_UNAVAILABLE;

	const int named = add_vendor_events(parser, name);

	if (named)
		return named < 0 ? point_at(parser, start) : 0;
	return *parser->at == '/' ? unknown(parser, start, "PMU", name, pp_pmu_list("*"))
				  : unknown_event(parser, start, name);
}

/* The rest apply to the requests from `first` on, which one name has stood for. */
static int parse_terms(struct parser *parser, size_t first)
{
	const char *start = parser->at;
	size_t spot = 0;
	int result = 0;

	for (bool quoted = false; *parser->at && (quoted || *parser->at != '/'); parser->at++)
		quoted ^= *parser->at == '\'';
	if (!take(parser, "/"))
		return mistyped(parser, parser->at, "expected a closing /");

	char *terms = pp_strndup(start, (size_t)(parser->at - 1 - start));

	for (size_t i = first; result == 0 && i < parser->requests->list.count; i++)
		result = pp_apply_terms(parser->requests->list.items[i], terms, &spot,
					parser->error);
	free(terms);
	return result < 0 ? point_at(parser, start + spot) : 0;
}

static int parse_modifiers(struct parser *parser, size_t first)
{
	for (size_t i = first; i < parser->requests->list.count; i++)
		pp_apply_modifiers(parser->requests->list.items[i], parser->at);
	parser->at += pp_count_modifiers(parser->at);
	if (!strchr(",} ", *parser->at))
		return mistyped(parser, parser->at,
				"unknown modifier; there are u k h I G H p P S D W e");
	return 0;
}

/* An event is named as it was typed, unless it has a better name. */
static void name_requests(struct parser *parser, size_t first, const char *start,
			  const char *modifiers)
{
	for (size_t i = first; i < parser->requests->list.count; i++) {
		struct pp_request *request = parser->requests->list.items[i];
		char *name = request->name;

		if (!*name)
			request->name = pp_strndup(start, (size_t)(parser->at - start));
		else if (name[strlen(name) - 1] == '/')
			request->name =
				pp_format("%s%.*s", name, (int)(parser->at - modifiers), modifiers);
		else
			continue;
		free(name);
	}
}

static int parse_event(struct parser *parser)
{
	const size_t first = parser->requests->list.count;
	const char *start = parser->at;
	int result;

	if (pp_starts_with(start, "probe:"))
		return parse_probe(parser);
	if (take(parser, "mem:")) {
		result = parse_breakpoint(parser);
	} else {
		char *name = take_name(parser);

		result = parse_named(parser, start, name);
		free(name);
	}
	if (result == 0 && take(parser, "/"))
		result = parse_terms(parser, first);
	if (result < 0)
		return result;
	take(parser, ":");

	const char *modifiers = parser->at;

	result = parse_modifiers(parser, first);
	name_requests(parser, first, start, modifiers);
	return result;
}

static int parse_list(struct parser *parser, int (*parse_item)(struct parser *))
{
	int result;

	do {
		parser->at += strspn(parser->at, " ");
		result = parse_item(parser);
		parser->at += strspn(parser->at, " ");
	} while (result == 0 && take(parser, ","));
	return result;
}

static int parse_group_or_event(struct parser *parser)
{
	struct pp_requests *requests = parser->requests;
	const size_t first = requests->list.count;

	if (!take(parser, "{"))
		return parse_event(parser);

	const int result = parse_list(parser, parse_event);

	if (result < 0)
		return result;
	if (!take(parser, "}"))
		return mistyped(parser, parser->at, "expected a closing }");
	requests->groups++;
	for (size_t i = first; i < requests->list.count; i++)
		requests->list.items[i]->group = requests->groups;
	take(parser, ":");
	return parse_modifiers(parser, first);
}

int pp_parse_events(struct pp_requests *requests, const char *text, struct pp_error *error)
{
	struct parser parser = { requests, text, text, error };
	const int result = parse_list(&parser, parse_group_or_event);

	return result == 0 && *parser.at ? mistyped(&parser, parser.at, "expected a comma")
					 : result;
}
