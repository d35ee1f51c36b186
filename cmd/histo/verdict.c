#include "verdict.h"

static void check_view(const struct settings *settings, const struct pp_profile *profile,
		       struct pp_input *input)
{
	const enum pp_view view = settings->profile.histogram.view;
	const bool any_rows = settings->required.any_rows;

	if (view == PP_VIEW_MEMORY && any_rows && !profile->sections.count)
		pp_die(PP_EXIT_FAILED,
		       "%s: --mem-mode needs memory samples, and there are none; record data addresses with pcap-record -d",
		       input->name);
	if ((view == PP_VIEW_BRANCHES || view == PP_VIEW_HISTORY) && any_rows &&
	    !profile->any_branches)
		pp_die(PP_EXIT_FAILED,
		       "%s: the input has no branch stacks; record them with pcap-record -b, or make them from a trace with pt-decode --itrace=il",
		       input->name);
	if (profile->left_out)
		pp_notes_addf(&input->notes, PP_LEVEL_INFO, "not-in-view", profile->left_out,
			      "records %s, and are left out",
			      view == PP_VIEW_MEMORY ? "are no memory accesses"
						     : "have no branch stack");
	if (settings->profile.wall && any_rows && !profile->any_off_cpu)
		pp_notes_addf(
			&input->notes, PP_LEVEL_WARNING, "no-off-cpu", 0,
			"the input has no time off the CPU; record with pcap-record --off-cpu, and put rec-spans before histo");
	if (settings->profile.wall && any_rows && !profile->on_cpu_event && !profile->any_clock)
		pp_notes_addf(
			&input->notes, PP_LEVEL_WARNING, "no-on-cpu", 0,
			"the input has no time on the CPU; record the event cpu-clock as well");
}

static bool lacks_names(const struct pp_histogram *histogram)
{
	for (size_t i = 0; histogram->buckets.list.count && i < histogram->buckets.width; i++) {
		const struct pp_dimension *key = &histogram->places.dimensions[i];

		if (key->seen)
			continue;
		if (key->field.project == pp_project_sym ? histogram->buckets.list.items[0].keys[i]
							 : !strcmp(key->field.name, "caller"))
			return true;
	}
	return false;
}

static bool is_approximate(const struct pp_histogram *histogram)
{
	for (size_t i = 0; i < histogram->buckets.list.count; i++)
		if (histogram->buckets.list.items[i].stats &&
		    histogram->buckets.list.items[i].stats->approximate)
			return true;
	return false;
}

static void check_sections(const struct settings *settings, const struct pp_profile *profile,
			   struct pp_input *input)
{
	bool any_stacks = settings->profile.histogram.view == PP_VIEW_HISTORY, any_values = false,
	     any_edges = false;
	struct pp_error error;

	for (size_t i = 0; i < profile->sections.count; i++) {
		const struct pp_histogram *histogram = profile->sections.items[i]->histogram;

		if (pp_check_call_graph(histogram, settings->report.trees, &error) < 0)
			pp_die(PP_EXIT_FAILED, "%s: %s", input->name, error.text);
		any_edges |= histogram->any_edges;
		any_stacks |= histogram->any_stacks || histogram->any_edges;
		any_values |= histogram->stat_type != PP_VALUE_MISSING;
		if (histogram->stat_type == PP_VALUE_TEXT)
			pp_die(PP_EXIT_USAGE,
			       "'%s' is not a number, so it has no statistics; give it to --sort, or in NDJSON write it whole and without quotes",
			       settings->report.stat);
		if (lacks_names(histogram) && !settings->stream)
			pp_notes_addf(&input->notes, PP_LEVEL_INFO, "not-symbolized", 0,
				      "for function names, put symbolize before histo");
		if (is_approximate(histogram))
			pp_notes_addf(
				&input->notes, PP_LEVEL_INFO, "approximate", 0,
				"percentiles and bins are approximate: the values were summed already, or too many to keep");
	}
	if (settings->report.stat && profile->sections.count && !any_values)
		pp_die(PP_EXIT_FAILED, "%s: no record has a value of '%s'", input->name,
		       settings->report.stat);
	if (settings->needs_calls && profile->sections.count && !any_edges)
		pp_die(PP_EXIT_FAILED,
		       "%s: the input does not count calls; decode a trace with pt-decode --call-graph",
		       input->name);
	if (settings->profile.histogram.label && profile->sections.count && !any_stacks)
		pp_notes_addf(
			&input->notes, PP_LEVEL_WARNING, "no-stacks", 0,
			"the input has no call chains; record with -g, or decode with pt-decode --stacks");
}

void check_profile(const struct settings *settings, const struct pp_profile *profile,
		   struct pp_input *input, bool needs_spans)
{
	struct pp_error error;

	pp_input_check_decoded(input);
	check_view(settings, profile, input);
	if (pp_selection_verify(&settings->required, &error) < 0)
		pp_die(PP_EXIT_FAILED, "%s: %s", input->name, error.text);
	check_sections(settings, profile, input);
	if (needs_spans)
		pp_notes_addf(
			&input->notes, PP_LEVEL_WARNING, "unpaired-events", 0,
			"rec-spans was left out: put it before histo to turn these events into waiting times");
}

static bool passes_strictly(bool empty, bool uses_stacks, const struct pp_notes *notes)
{
	for (size_t i = 0; i < notes->list.count; i++) {
		if (notes->list.items[i].level == PP_LEVEL_LOSS ||
		    (uses_stacks && !strcmp(notes->list.items[i].kind, PP_NOTE_MOSTLY_TRUNCATED))) {
			pp_say("--strict: the result is short or suspect (%s)",
			       notes->list.items[i].kind);
			return false;
		}
	}
	if (empty)
		pp_say("--strict: the profile is empty");
	return !empty;
}

enum pp_exit apply_gates(const struct settings *settings, struct pp_profile *profile,
			 const struct pp_notes *notes)
{
	bool passed = !settings->strict ||
		      passes_strictly(!settings->contention && !pp_profile_samples(profile),
				      settings->profile.histogram.label, notes);

	for (size_t i = 0;
	     settings->stream && settings->report.children && i < profile->sections.count; i++)
		pp_sum_children(profile->sections.items[i]->histogram);
	for (size_t i = 0; i < settings->conditions.count; i++) {
		struct pp_buf found = { 0 };
		struct pp_error error;
		const int result = pp_condition_find(settings->conditions.items[i], profile, notes,
						     &found, &error);

		if (result < 0)
			pp_die(PP_EXIT_USAGE, "--fail-if: %s", error.text);
		if (result)
			pp_say("--fail-if %s: %s", settings->condition_texts.list.items[i],
			       pp_buf_c_string(&found));
		passed &= !result;
		pp_buf_free(&found);
	}
	return passed ? PP_EXIT_OK : PP_EXIT_GATE;
}
