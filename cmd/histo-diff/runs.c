#include "runs.h"

#include "analyze/aggregate/calls.h"
#include "analyze/compare/reconcile.h"
#include "analyze/compare/survey.h"
#include "cli/input.h"
#include "stream/trace.h"

void runs_init(struct runs *runs, const struct settings *settings)
{
	*runs = (struct runs){ settings };
	pp_comparison_init(&runs->comparison, &settings->keys, settings->comparison);
}

void runs_deinit(struct runs *runs)
{
	pp_comparison_deinit(&runs->comparison);
	pp_notes_free(&runs->notes);
}

/* By default a file needs only function names: a module may go unnamed. */
static void list_required(struct pp_selection *required, const struct settings *settings)
{
	for (size_t i = 0; settings->keys_chosen && i < settings->keys.fields.count; i++)
		pp_selection_add(required, settings->keys.fields.items[i].field.name);
	if (!settings->keys_chosen)
		pp_selection_add(required, "sym");
}

/* Totals, as pcap-stat writes them, have no place that could be named. */
static bool has_places(const struct pp_batch *batch)
{
	return batch->col[PP_COL_IP] || batch->col[PP_COL_PATH];
}

static void keep_notes(struct runs *runs, const struct pp_input *input, const char *label)
{
	for (size_t i = 0; i < input->notes.list.count; i++) {
		const struct pp_note *note = &input->notes.list.items[i];

		if (runs->settings->comparison.gate)
			pp_notes_add(&runs->notes, note);
		else
			pp_notes_addf(&runs->notes, note->level, note->kind, note->count, "%s (%s)",
				      note->message, label);
	}
}

/* One run, while it is read. */
struct reading {
	struct pp_input input;
	struct pp_selection required;
	struct pp_profile *profile;
	struct pp_survey *survey; /* or NULL */
};

static void take_item(struct runs *runs, struct reading *reading, struct pp_item *item,
		      enum pp_side side)
{
	const struct settings *settings = runs->settings;
	struct pp_error error;

	if (item->type == PP_ITEM_HEADER)
		pp_setups_add(&runs->comparison.setups, item->meta, side);
	if (pp_item_has_rows(item, PP_TABLE_RECORDS) &&
	    (settings->keys_chosen || has_places(item->batch)) &&
	    pp_selection_observe(&reading->required, &reading->input.defs, item->batch, &error) < 0)
		pp_die(PP_EXIT_USAGE, "%s", error.text);
	/* Repeats have no times. */
	if (settings->comparison.gate && pp_item_has_rows(item, PP_TABLE_REPEATS) &&
	    pp_time_range_is_all(&settings->time))
		memcpy(item->batch->table, PP_TABLE_RECORDS, sizeof(PP_TABLE_RECORDS));
	pp_profile_put(reading->profile, item);
	if (reading->survey)
		pp_survey_put(reading->survey, item);
}

static void sum_children(struct pp_profile *profile, const char *label)
{
	bool any_callers = !profile->sections.count;
	struct pp_error error;

	for (size_t i = 0; i < profile->sections.count; i++) {
		struct pp_histogram *histogram = profile->sections.items[i]->histogram;

		if (pp_check_call_graph(histogram, false, &error) < 0)
			pp_die(PP_EXIT_FAILED, "%s: %s", label, error.text);
		any_callers |= histogram->any_edges ||
			       (histogram->any_stacks &&
				!(profile->sections.items[i]->flags & PP_EVENT_MODELLED));
		pp_sum_children(histogram);
	}
	if (!any_callers)
		pp_die(PP_EXIT_FAILED,
		       "%s: --children needs callers; record with -g, or decode with pt-decode --call-graph",
		       label);
}

void runs_read(struct runs *runs, char *path, const char *label, enum pp_side side)
{
	struct pp_comparison *comparison = &runs->comparison;
	const struct pp_comparison_options *options = &comparison->options;
	const struct pp_profile_options profile = {
		.histogram = { .label = options->children ? PP_LABEL_FUNCTION : PP_LABEL_NONE,
			       .no_inline = options->gate },
		.keys = &comparison->keys,
		.by_event = comparison->by_event,
	};
	struct pp_read_options read = pp_profile_read_options(&profile);
	struct reading reading = { 0 };
	struct pp_input *input = &reading.input;
	struct pp_error error;
	struct pp_item item;

	if (comparison->surveyed) {
		read.unwanted &= ~pp_survey_columns();
		read.no_callers = false;
	}
	list_required(&reading.required, runs->settings);
	pp_input_open(input, (struct pp_operands){ &path, 1 }, &read);
	pp_input_limit_time(input, &runs->settings->time);
	reading.profile = pp_profile_create(&input->defs, &profile);
	if (comparison->surveyed)
		reading.survey =
			pp_survey_create(&comparison->builds, &input->defs, side,
					 comparison->line_key != SIZE_MAX, comparison->by_event);
	while (pp_input_next(input, &item))
		take_item(runs, &reading, &item, side);
	pp_input_check_decoded(input);
	label = label ? label : input->name;
	/* Part of a run would pass for a cheaper one. The problem has been reported. */
	if (input->status && (options->gate || !input->batches))
		exit(PP_EXIT_FAILED);
	if (pp_selection_verify(&reading.required, &error) < 0)
		pp_die(PP_EXIT_FAILED, "%s: %s", label, error.text);
	if (options->children)
		sum_children(reading.profile, label);
	if (reading.survey)
		pp_survey_finish(reading.survey);
	runs->status = input->status ? input->status : runs->status;
	pp_comparison_add(comparison, reading.profile, side);
	keep_notes(runs, input, label);
	pp_profile_destroy(reading.profile);
	pp_input_close(input);
	pp_selection_free(&reading.required);
}

void runs_judge(struct runs *runs, struct pp_judgement *judgement)
{
	struct pp_gate_options options = runs->settings->gate;

	for (size_t i = 0; i < runs->notes.list.count; i++)
		options.failed_run |= !strcmp(runs->notes.list.items[i].kind, "workload-failed");
	pp_reconcile(&runs->comparison);
	pp_judge(judgement, &runs->comparison, &options);
}
