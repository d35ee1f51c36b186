#include "analyze/compare/judgement.h"
#include "analyze/compare/reconcile.h"

#include <math.h>

/* A row explains the total if it has this part of what all rows grew by. */
#define CHIEF_PART 0.1

/* The instructions that a call may add: arguments, saved registers, and values that are worked out
 * again. */
#define CALL_OVERHEAD 20

/* What the calls of outlined code may cost each row; the total still has to bear it. The caller
 * frees. */
static double *allow_for_calls(const struct pp_comparison *comparison,
			       const struct pp_compared_event *event)
{
	const struct pp_cost_graph *flow = pp_flow_of(comparison, event);
	double *by_row = pp_alloc(event->rows.list.count, sizeof(*by_row)),
	       *by_function = pp_alloc(event->moves.functions + 1, sizeof(*by_function));

	for (size_t i = 0; flow && !comparison->options.no_match && i < event->moves.list.count;
	     i++) {
		const struct pp_move *move = &event->moves.list.items[i];

		if (move->side == PP_NEW && move->nested)
			by_function[pp_moves_home(&event->moves, PP_NEW, move->to)] +=
				CALL_OVERHEAD * move->fraction *
				pp_builds_mean(&comparison->builds,
					       pp_cost_node_of(flow, move->from).calls, PP_NEW);
	}
	for (size_t row = 0; row < event->rows.list.count; row++)
		by_row[row] = by_function[event->functions.items[row]];
	free(by_function);
	return by_row;
}

static void find(const struct pp_judgement *judgement, struct pp_judged_event *judged)
{
	const struct pp_comparison *comparison = judgement->comparison;
	const struct pp_compared_event *event = judged->event;
	uint64_t *costs = pp_alloc(event->weights.count, sizeof(*costs)),
		 *totals = pp_alloc(comparison->runs, sizeof(*totals));
	double *allowances = allow_for_calls(comparison, event);
	const struct pp_gate_input input = {
		.costs = costs,
		.rows = event->rows.list.count,
		.base_runs = comparison->builds.runs[PP_BASE],
		.new_runs = comparison->builds.runs[PP_NEW],
		.threshold = judgement->options.threshold / 100,
		.least_share = judgement->options.least_share / 100,
		.exact = pp_compared_is_exact(event),
		.totals = totals,
		.allowances = allowances,
		.step = event->step,
		.total_only = judgement->options.total_only,
		.sequential = judgement->options.sequential,
	};

	for (size_t i = 0; i < event->weights.count; i++)
		costs[i] = event->weights.items[i].period;
	for (size_t run = 0; run < comparison->runs; run++)
		totals[run] = event->totals[run].period;
	judged->findings = pp_alloc(input.rows + 1, sizeof(*judged->findings));
	judged->verdict = pp_gate_verdict(&input, judged->findings);
	free(costs);
	free(totals);
	free(allowances);
}

static void withhold(struct pp_judged_event *judged)
{
	judged->verdict = PP_VERDICT_UNCLEAR;
	for (size_t row = 0; row <= judged->event->rows.list.count; row++)
		judged->findings[row] =
			(struct pp_finding){ PP_VERDICT_UNCLEAR, judged->findings[row].base_mean,
					     judged->findings[row].new_mean, NAN, NAN };
}

struct ordering {
	const struct pp_values *values;
	const struct pp_judged_event *judged;
};

/* What calls for attention first, and in that the greatest change of cost. */
static int compare_rows(const void *left, const void *right, void *context)
{
	static const int places[] = { [PP_VERDICT_REGRESSED] = 0,
				      [PP_VERDICT_UNCLEAR] = 1,
				      [PP_VERDICT_IMPROVED] = 2,
				      [PP_VERDICT_OK] = 3,
				      [PP_VERDICT_MINOR] = 4 };
	const struct ordering *ordering = context;
	const struct pp_buckets *rows = &ordering->judged->event->rows;
	const size_t a_row = *(const size_t *)left, b_row = *(const size_t *)right;
	const struct pp_finding *a = &ordering->judged->findings[a_row],
				*b = &ordering->judged->findings[b_row];
	int order = PP_COMPARE(places[a->verdict], places[b->verdict]);

	if (!order)
		order = PP_COMPARE(fabs(pp_finding_growth(b)), fabs(pp_finding_growth(a)));
	return order ? order
		     : pp_values_compare(ordering->values, rows->list.items[a_row].keys,
					 rows->list.items[b_row].keys, rows->width);
}

static void order_rows(const struct pp_comparison *comparison, struct pp_judged_event *judged)
{
	const size_t count = judged->event->rows.list.count;

	judged->order = pp_alloc(count, sizeof(*judged->order));
	for (size_t i = 0; i < count; i++)
		judged->order[i] = i;
	qsort_r(judged->order, count, sizeof(*judged->order), compare_rows,
		&(struct ordering){ &comparison->values, judged });
}

static const char *why_unclear(const struct pp_judgement *judgement,
			       const struct pp_compared_event *event)
{
	const size_t *runs = judgement->comparison->builds.runs;

	if (!pp_compared_is_in_every_run(judgement->comparison, event))
		return "some runs have no samples of it; record both builds with the same events";
	if (judgement->options.sequential)
		return "the runs vary too much for the time given; raise --budget";
	if (!pp_compared_is_exact(event) && PP_MIN(runs[PP_BASE], runs[PP_NEW]) < 2)
		return "a sampled profile needs at least 2 runs a side, and better 8";
	return "the runs vary too much; give more runs, or longer ones";
}

static void summarize(const struct pp_judgement *judgement, struct pp_judged_event *judged)
{
	const struct pp_gate_options *options = &judgement->options;
	const char *name = judged->event->name;
	struct pp_error *text = &judged->summary;
	size_t regressed = 0;

	for (size_t row = 0; !options->total_only && row < judged->event->rows.list.count; row++)
		regressed += judged->findings[row].verdict == PP_VERDICT_REGRESSED;
	if (judgement->refused)
		*text = judgement->reason;
	else if (judged->verdict == PP_VERDICT_UNCLEAR)
		pp_error_set(text, "too little data to judge '%s': %s", name,
			     why_unclear(judgement, judged->event));
	else if (judged->verdict == PP_VERDICT_OK && options->total_only)
		pp_error_set(text, "the total of '%s' is not shown to have grown by more than %g%%",
			     name, options->threshold);
	else if (judged->verdict == PP_VERDICT_OK)
		pp_error_set(text, "no cost in '%s' is shown to have grown by more than %g%%", name,
			     options->threshold);
	else if (regressed)
		pp_error_set(text, "regression in '%s': %zu %s grew by more than %g%%", name,
			     regressed, regressed == 1 ? "row" : "rows", options->threshold);
	else
		pp_error_set(text, "regression in '%s': the total grew by more than %g%%", name,
			     options->threshold);
}

static bool is_on_side(const struct pp_comparison *comparison,
		       const struct pp_compared_event *event, enum pp_side side)
{
	const size_t first = side == PP_BASE ? 0 : comparison->builds.runs[PP_BASE];

	for (size_t run = first; run < first + comparison->builds.runs[side]; run++)
		if (event->totals[run].samples)
			return true;
	return false;
}

static int check_events(const struct pp_comparison *comparison, struct pp_error *error)
{
	const char *lone[PP_SIDES] = { 0 };
	bool any_shared = false;

	for (size_t i = 0; i < comparison->events.list.count; i++) {
		const struct pp_compared_event *event = &comparison->events.list.items[i];
		const bool base = is_on_side(comparison, event, PP_BASE),
			   next = is_on_side(comparison, event, PP_NEW);

		if ((event->flags ^ event->any_flags) & PP_EVENT_EXACT)
			return pp_fail(
				error,
				"the engine differs: '%s' is exact in some runs, and sampled in others",
				event->name);
		any_shared |= base && next;
		if (base != next)
			lone[next] = event->name;
	}
	if (!any_shared && lone[PP_BASE] && lone[PP_NEW])
		return pp_fail(
			error,
			"the event differs: '%s' for the base, '%s' for the new build, so some runs have no samples of each",
			lone[PP_BASE], lone[PP_NEW]);
	return 0;
}

static void check_setups(struct pp_judgement *judgement)
{
	struct pp_error error;

	if (pp_setups_check(&judgement->comparison->setups, &error) == 0 &&
	    check_events(judgement->comparison, &error) == 0)
		return;
	judgement->refused = !judgement->options.allow_mismatch;
	if (judgement->refused)
		pp_error_set(&judgement->reason,
			     "cannot judge: %s; record the base again, or give --allow-mismatch",
			     error.text);
	else
		pp_notes_addf(&judgement->notes, PP_LEVEL_WARNING, "mismatch", 0, "%s", error.text);
}

static bool is_settled(const struct pp_judgement *judgement, const struct pp_judged_event *judged)
{
	const size_t rows = judged->event->rows.list.count;

	for (size_t row = judgement->options.total_only ? rows : 0; row <= rows; row++)
		if (!judged->findings[row].settled)
			return false;
	return true;
}

void pp_judge(struct pp_judgement *judgement, const struct pp_comparison *comparison,
	      const struct pp_gate_options *options)
{
	*judgement = (struct pp_judgement){ comparison, *options, .verdict = PP_VERDICT_UNCLEAR,
					    .settled = comparison->events.list.count };
	pp_error_set(&judgement->reason, "too little data to judge: there are no samples");
	check_setups(judgement);
	for (size_t i = 0; i < comparison->events.list.count; i++) {
		struct pp_judged_event judged = { &comparison->events.list.items[i] };

		find(judgement, &judged);
		if (judgement->refused || !pp_compared_is_in_every_run(comparison, judged.event))
			withhold(&judged);
		order_rows(comparison, &judged);
		summarize(judgement, &judged);
		judgement->settled &= is_settled(judgement, &judged);
		if (!i || judged.verdict > judgement->verdict) {
			judgement->verdict = judged.verdict;
			judgement->reason = judged.summary;
			judgement->chief = i;
		}
		PP_VEC_PUSH(&judgement->events, judged);
	}
	if (judgement->verdict == PP_VERDICT_OK && options->failed_run) {
		judgement->verdict = PP_VERDICT_UNCLEAR;
		judgement->refused = true;
		pp_error_set(
			&judgement->reason,
			"cannot judge: the command of a run failed, and may have left work undone");
	}
	judgement->settled |= judgement->refused || judgement->verdict == PP_VERDICT_REGRESSED;
}

void pp_judgement_free(struct pp_judgement *judgement)
{
	for (size_t i = 0; i < judgement->events.count; i++) {
		free(judgement->events.items[i].findings);
		free(judgement->events.items[i].order);
		PP_VEC_FREE(&judgement->events.items[i].explained);
	}
	PP_VEC_FREE(&judgement->events);
	pp_notes_free(&judgement->notes);
}

struct ranked_row {
	size_t row;
	double growth;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;

	return a->growth != b->growth ? PP_COMPARE(b->growth, a->growth)
				      : PP_COMPARE(a->row, b->row);
}

/* All the callers of a function regress with it, so inclusive rows rank by their own growth. */
static double rank_of(const struct pp_comparison *comparison, const struct pp_judged_event *judged,
		      size_t row)
{
	const struct pp_compared_event *event = judged->event;
	const uint32_t function = event->functions.items[row];

	return comparison->options.children && function
		       ? event->moves.costs[PP_NEW][function] -
				 event->moves.costs[PP_BASE][function]
		       : pp_finding_growth(&judged->findings[row]);
}

static void explain(const struct pp_comparison *comparison, struct pp_judged_event *judged)
{
	const struct pp_compared_event *event = judged->event;
	const bool total_grew = pp_total_finding(judged)->verdict == PP_VERDICT_REGRESSED;
	PP_VEC(struct ranked_row) ranked = { 0 };
	double gains = 0;

	for (size_t row = 0; row < event->rows.list.count; row++)
		gains += fmax(rank_of(comparison, judged, row), 0);
	for (size_t row = 0; event->rows.width && row < event->rows.list.count; row++) {
		const double rank = rank_of(comparison, judged, row);

		if (judged->findings[row].verdict == PP_VERDICT_REGRESSED ||
		    (total_grew && rank > 0 && rank >= CHIEF_PART * gains))
			PP_VEC_PUSH(&ranked, (struct ranked_row){ row, rank });
	}
	PP_VEC_SORT(&ranked, compare_ranks);

	struct pp_causes *causes =
		event->graph && ranked.count ? pp_causes_create(comparison, event) : NULL;

	for (size_t i = 0; i < PP_MIN(ranked.count, PP_EXPLAINED_MAX); i++) {
		struct pp_explained_row explained = { ranked.items[i].row };
		const uint32_t function = event->functions.items[explained.row];

		/* A line may have grown in a function that has not. */
		if (causes && function &&
		    (comparison->options.children ||
		     event->moves.costs[PP_NEW][function] > event->moves.costs[PP_BASE][function]))
			explained.cause = pp_cause_of(causes, function);
		PP_VEC_PUSH(&judged->explained, explained);
	}
	if (causes)
		pp_causes_destroy(causes);
	PP_VEC_FREE(&ranked);
}

void pp_judgement_explain(struct pp_judgement *judgement)
{
	for (size_t i = 0; i < judgement->events.count; i++)
		explain(judgement->comparison, &judgement->events.items[i]);
}
