#include "record/probe/probes.h"

#include "code/kernel/identity.h"
#include "code/kernel/kallsyms.h"
#include "record/events/syntax.h"
#include "record/probe/kernel.h"
#include "record/probe/location.h"
#include "record/probe/scopes.h"
#include "record/probe/spec.h"

#include <inttypes.h>

enum {
	SITES_MAX = 4096
};

/* One probe on its way from text to points. */
struct probe {
	struct pp_probe_spec spec;
	PP_VEC(struct pp_probe_binary *) binaries;
	struct pp_probe_binary **kernel; /* shared by all probes; NULL until one needs it */
	struct pp_sites sites;
	size_t found[PP_PROBE_VALUES]; /* for each value, the sites that have it */
	struct pp_error absence[PP_PROBE_VALUES];
	struct pp_code_range boot_code; /* once it is needed */
	struct pp_error *error;
};

static int add_value(struct pp_layout *layout, const struct pp_argument *value,
		     struct pp_error *error)
{
	for (size_t i = 0; i < layout->values.count; i++)
		if (!strcmp(layout->values.items[i].name, value->name))
			return pp_fail(error, "two values are named %s; rename one with NAME=",
				       value->name);
	if (layout->values.count == PP_PROBE_VALUES)
		return pp_fail(error, "a probe records at most %d values", PP_PROBE_VALUES);
	PP_VEC_PUSH(&layout->values, *value);
	return 0;
}

/* The expressions that one word stands for at a site: $vars and $params stand for many. */
static struct pp_names expand(const struct pp_site *site, const char *word)
{
	const bool all = !strcmp(word, "$vars");
	struct pp_scopes variables = { 0 };
	struct pp_names texts = { 0 };

	if (!all && strcmp(word, "$params") != 0) {
		PP_VEC_PUSH(&texts.list, pp_strdup(word));
	} else if (site->marker_arguments && !all) {
		for (unsigned int i = 1; i <= pp_count_marker_arguments(site->marker_arguments);
		     i++)
			PP_VEC_PUSH(&texts.list, pp_format("$arg%u", i));
	} else {
		pp_site_variables(site, &variables);
	}
	for (size_t i = 0; i < variables.list.count; i++)
		if (all || dwarf_tag(&variables.list.items[i]) == DW_TAG_formal_parameter)
			PP_VEC_PUSH(&texts.list,
				    pp_strdup(dwarf_diename(&variables.list.items[i])));
	PP_VEC_FREE(&variables.list);
	return texts;
}

/* Returns a bit for each outcome that the word's expressions had. */
static unsigned int compile_word(struct probe *probe, const struct pp_site *site, size_t index,
				 struct pp_layout *layout)
{
	const struct pp_argument_context context = { site->binary, site, probe->spec.at_return };
	struct pp_names texts = expand(site, probe->spec.values.list.items[index]);
	unsigned int outcomes = 0;

	for (size_t i = 0; i < texts.list.count; i++) {
		struct pp_argument value;
		enum pp_argument_outcome outcome = pp_argument_compile(
			&context, texts.list.items[i], &value, &probe->absence[index]);

		if (outcome == PP_ARGUMENT_FOUND &&
		    add_value(layout, &value, &probe->absence[index]) < 0)
			outcome = PP_ARGUMENT_MISTYPED;
		outcomes |= 1u << outcome;
	}
	pp_names_free(&texts);
	return outcomes;
}

static int compile_site(struct probe *probe, struct pp_site *site, struct pp_layout *layout)
{
	unsigned int outcomes[PP_PROBE_VALUES], all = 0;

	layout->values.count = 0;
	for (size_t i = 0; i < probe->spec.values.list.count; i++) {
		all |= outcomes[i] = compile_word(probe, site, i, layout);
		if (all & 1u << PP_ARGUMENT_MISTYPED)
			return pp_fail(probe->error, "%s: %s", probe->spec.values.list.items[i],
				       probe->absence[i].text);
	}
	if (all & 1u << PP_ARGUMENT_AFTER_PROLOGUE && pp_skip_prologue(site))
		return compile_site(probe, site, layout);
	for (size_t i = 0; i < probe->spec.values.list.count; i++)
		probe->found[i] += outcomes[i] >> PP_ARGUMENT_FOUND & 1;
	return 0;
}

/* Takes `binary`, which may be NULL. */
static int search_binary(struct probe *probe, struct pp_probe_binary *binary,
			 struct pp_error *error)
{
	struct pp_sites found = { 0 };

	if (!binary)
		return -1;
	if (binary != *probe->kernel)
		PP_VEC_PUSH(&probe->binaries, binary);
	if (pp_point_check_support(binary->in_kernel, error) < 0 ||
	    (binary->in_kernel && pp_probe_kernel_attach(binary, error) < 0))
		return -1;

	const int result = pp_find_sites(binary, probe->spec.place, &found, error);

	for (size_t i = 0; result == 0 && i < found.list.count; i++)
		PP_VEC_PUSH(&probe->sites.list, found.list.items[i]);
	found.list.count = result == 0 ? 0 : found.list.count;
	pp_sites_free(&found);
	return result;
}

/* The kernel proper, and each module with a symbol for the function. One of those knows best why
 * there is no site. */
static int search_kernel(struct probe *probe)
{
	if (pp_point_check_support(true, probe->error) < 0)
		return -1;

	char *function = pp_strndup(probe->spec.place, strcspn(probe->spec.place, "+:@"));
	struct pp_names modules = pp_modules_with_function(function);
	struct pp_error reason = { "" };

	if (!*probe->kernel)
		*probe->kernel = pp_probe_kernel_open(NULL, &reason);
	search_binary(probe, *probe->kernel, &reason);
	for (size_t i = 0; i < modules.list.count; i++)
		search_binary(probe, pp_probe_kernel_open(modules.list.items[i], &reason), &reason);
	pp_names_free(&modules);
	free(function);
	return probe->sites.list.count ? 0 : pp_fail(probe->error, "%s", reason.text);
}

static int find_sites(struct probe *probe)
{
	if ((probe->spec.file
		     ? search_binary(probe, pp_probe_binary_open(probe->spec.file, probe->error),
				     probe->error)
		     : search_kernel(probe)) < 0)
		return -1;
	if (probe->sites.list.count > SITES_MAX)
		return pp_fail(probe->error, "it stands for %zu addresses, and %d is the limit",
			       probe->sites.list.count, SITES_MAX);
	if (probe->sites.list.items[0].marker_arguments &&
	    *probe->sites.list.items[0].marker_arguments && !probe->spec.values.list.count)
		PP_VEC_PUSH(&probe->spec.values.list, pp_strdup("$params"));
	return 0;
}

/* By address, since names repeat; by name only where addresses are hidden. */
static int place_in_kernel(struct pp_point *point, const struct pp_site *site,
			   struct pp_error *error)
{
	const struct pp_probe_binary *binary = site->binary;
	const struct pp_function_symbol *function = pp_probe_binary_function(binary, site->address);
	const char *module = binary->kernel_module;

	point->in_kernel = true;
	if (pp_kernel_address(binary, site->address, &point->offset))
		return 0;
	if (!function)
		return pp_fail(error, "0x%" PRIx64 " is in no function of %s", site->address,
			       binary->name);
	point->target =
		pp_format("%s%s%s", module ? module : "", module ? ":" : "", function->name);
	point->offset = site->address - function->address;
	return 0;
}

static int place_in_file(struct pp_point *point, const struct pp_site *site, struct pp_error *error)
{
	const struct pp_elf *file = site->binary->file;

	point->target = pp_strdup(file->path);
	if (!pp_elf_offset(file, site->address, &point->offset) ||
	    (site->semaphore && !pp_elf_offset(file, site->semaphore, &point->semaphore_offset)))
		return pp_fail(error,
			       "%s is damaged: 0x%" PRIx64 " or its semaphore is not in the file",
			       file->path, site->address);
	return 0;
}

/* Among several places, those that the kernel forbids are left out. */
static bool is_forbidden(const struct probe *probe, const struct pp_site *site)
{
	if (!site->binary->in_kernel || probe->sites.list.count < 2)
		return false;

	struct pp_point trial = { .at_return = probe->spec.at_return && site->at_entry };
	const bool forbidden = place_in_kernel(&trial, site, &(struct pp_error){ "" }) < 0 ||
			       pp_point_is_forbidden(&trial);

	free(trial.target);
	return forbidden;
}

/* What the kernel has freed after booting runs no more, so nothing is lost there. */
static bool ran_only_at_boot(struct probe *probe, const struct pp_site *site)
{
	struct pp_code_range *boot = &probe->boot_code;
	uint64_t address;

	if (!pp_kernel_address(site->binary, site->address, &address))
		return false;
	if (!boot->start) {
		boot->start = pp_kallsyms_address(PP_LIVE_KALLSYMS, "_sinittext");
		boot->size = boot->start ? pp_kallsyms_address(PP_LIVE_KALLSYMS, "_einittext") -
						   boot->start
					 : 0;
	}
	return address - boot->start < boot->size;
}

static int add_point(struct probe *probe, struct pp_site *site, struct pp_probes *probes)
{
	struct pp_point *point = pp_alloc(1, sizeof(*point));

	PP_VEC_PUSH(&probes->points, point);
	point->at_return = probe->spec.at_return;
	if (probe->spec.at_return && !site->at_entry)
		return pp_fail(probe->error,
			       "%" PP_PROBE_RETURN
			       " follows a function, not a line, an offset or a marker");
	if (compile_site(probe, site, &point->layout) < 0)
		return -1;
	return site->binary->in_kernel ? place_in_kernel(point, site, probe->error)
				       : place_in_file(point, site, probe->error);
}

static int add_points(struct probe *probe, struct pp_probes *probes, struct pp_notes *notes)
{
	size_t placed = 0, forbidden = 0, missed = 0;

	for (size_t i = 0; i < probe->sites.list.count; i++) {
		if (probe->spec.at_return && probe->sites.list.items[i].inlined)
			continue;
		if (is_forbidden(probe, &probe->sites.list.items[i])) {
			forbidden++;
			missed += !ran_only_at_boot(probe, &probe->sites.list.items[i]);
			continue;
		}
		if (add_point(probe, &probe->sites.list.items[i], probes) < 0)
			return -1;
		placed++;
	}
	if (forbidden && !placed)
		return pp_fail(
			probe->error,
			"the kernel forbids probes at all its places: they ran only at boot, or tracing itself needs them");
	if (missed)
		pp_notes_addf(notes, PP_LEVEL_LOSS, "probe-incomplete", missed,
			      "places of %s are left out: the kernel forbids probes there",
			      probe->spec.name);
	if (!placed)
		return pp_fail(probe->error,
			       "%s is always inlined, so it never returns; probe one of its lines",
			       probe->spec.place);
	if (placed + forbidden < probe->sites.list.count)
		pp_notes_addf(notes, PP_LEVEL_LOSS, "probe-incomplete",
			      probe->sites.list.count - placed - forbidden,
			      "inlined copies have no return for %s to record", probe->spec.name);
	for (size_t i = 0; i < probe->spec.values.list.count; i++) {
		const char *text = probe->spec.values.list.items[i],
			   *reason = pp_failed(&probe->absence[i]) ? probe->absence[i].text
								   : "there are none";

		if (!probe->found[i])
			return pp_fail(probe->error, "%s: %s", text, reason);
		if (probe->found[i] < placed)
			pp_notes_addf(notes, PP_LEVEL_WARNING, "probe-values",
				      placed - probe->found[i],
				      "of the %zu places of %s lack %s: %s", placed,
				      probe->spec.name, text, reason);
	}
	return 0;
}

static int resolve(struct pp_probes *probes, const struct pp_request *typed,
		   struct pp_requests *requests, const struct pp_sampling *sampling,
		   struct pp_notes *notes, struct pp_error *error)
{
	struct probe *probe = pp_alloc(1, sizeof(*probe));
	const size_t first = probes->points.count;

	probe->error = error;
	probe->kernel = &probes->kernel;

	int result = pp_probe_spec_parse(&probe->spec, typed->probe, error) < 0 ? PP_EVENTS_MISTYPED
		     : find_sites(probe) < 0 ? PP_EVENTS_UNAVAILABLE
					     : add_points(probe, probes, notes);

	if (result == 0 && probes->points.items[first]->in_kernel && sampling->all_user)
		result = pp_fail(error, "it would never fire with --all-user");
	for (size_t i = first; result == 0 && i < probes->points.count; i++) {
		struct pp_request *request = pp_requests_add_like(requests, typed);

		pp_request_rename(request, probe->spec.name);
		request->continues = i > first;
		pp_point_bind(probes->points.items[i], request, sampling->intr_regs);
	}
	if (result < 0)
		pp_error_set(error, "%s: %s", probe->spec.name, error->text);
	pp_sites_free(&probe->sites);
	for (size_t i = 0; i < probe->binaries.count; i++)
		pp_probe_binary_close(probe->binaries.items[i]);
	PP_VEC_FREE(&probe->binaries);
	pp_probe_spec_free(&probe->spec);
	free(probe);
	return result;
}

int pp_probes_resolve(struct pp_probes *probes, struct pp_requests *requests,
		      const struct pp_sampling *sampling, struct pp_notes *notes,
		      struct pp_error *error)
{
	struct pp_requests resolved = { .groups = requests->groups };
	int result = 0;

	for (size_t i = 0; i < requests->list.count; i++) {
		struct pp_request *request = requests->list.items[i];

		if (!request->probe || result < 0) {
			PP_VEC_PUSH(&resolved.list, request);
			continue;
		}
		result = resolve(probes, request, &resolved, sampling, notes, error);
		pp_request_destroy(request);
	}
	pp_probe_binary_close(probes->kernel);
	probes->kernel = NULL;
	PP_VEC_FREE(&requests->list);
	*requests = resolved;
	return result;
}

int pp_probes_attach(struct pp_probes *probes, const struct pp_session *session,
		     struct pp_error *error)
{
	for (size_t i = 0; i < probes->points.count; i++)
		if (pp_point_attach(probes->points.items[i], session, error) < 0)
			return -1;
	return 0;
}

void pp_probes_report(struct pp_probes *probes, struct pp_notes *notes)
{
	for (size_t i = 0; i < probes->points.count; i++) {
		struct pp_point *point = probes->points.items[i];

		if (point->unread)
			pp_notes_addf(
				notes, PP_LEVEL_WARNING, "probe-values", point->unread,
				"values of %s are left out: a pointer was null or led nowhere",
				point->request->name);
		if (point->cut)
			pp_notes_addf(notes, PP_LEVEL_WARNING, "probe-values", point->cut,
				      "strings of %s filled their room, and may be cut short",
				      point->request->name);
		point->unread = point->cut = 0;
	}
}

void pp_probes_free(struct pp_probes *probes)
{
	for (size_t i = 0; i < probes->points.count; i++)
		pp_point_destroy(probes->points.items[i]);
	PP_VEC_FREE(&probes->points);
}
