#include "analyze/compare/reconcile.h"

#include "analyze/compare/regression.h"
#include "analyze/compare/rows.h"

#include <math.h>

/* Moves and repeats with a smaller share of the total are not worth a word. */
#define LEAST_TOLD 0.002
#define ALWAYS_TOLD 0.05

enum {
	MOVES_TOLD = 20,
	LEAST_SAMPLES = 10, /* a light function with fewer may be missing from one side by chance */
};

static const struct pp_compared_event *find_recorded(const struct pp_comparison *comparison,
						     const char *name)
{
	for (size_t i = 0; i < comparison->recorded.list.count; i++)
		if (!strcmp(comparison->recorded.list.items[i].name, name))
			return &comparison->recorded.list.items[i];
	return NULL;
}

static struct pp_compared_event begin_event(const struct pp_comparison *comparison,
					    const struct pp_compared_event *like, const char *name)
{
	return (struct pp_compared_event){
		pp_strdup(name), like->flags, like->any_flags, .rows.width = like->rows.width,
		.totals = pp_alloc(comparison->runs, sizeof(struct pp_weight))
	};
}

/* Where each run goes, so that the base's come first. The caller frees. */
static size_t *order_runs(const struct pp_comparison *comparison)
{
	size_t *places = pp_alloc(comparison->runs, sizeof(*places));
	size_t next[PP_SIDES] = { 0, comparison->builds.runs[PP_BASE] };

	for (size_t run = 0; run < comparison->runs; run++)
		places[run] = next[comparison->sides.items[run]]++;
	return places;
}

static struct pp_compared_event copy_event(const struct pp_comparison *comparison,
					   const struct pp_compared_event *recorded,
					   const char *name)
{
	struct pp_compared_event event = begin_event(comparison, recorded, name);
	size_t *places = order_runs(comparison);
	uint64_t least_period = UINT64_MAX;

	for (size_t run = 0; run < comparison->runs; run++)
		event.totals[places[run]] = recorded->totals[run];
	for (size_t row = 0; row < recorded->rows.list.count; row++) {
		const struct pp_weight *weights = pp_compared_row(comparison, recorded, row);

		pp_compared_index(comparison, &event, recorded->rows.list.items[row].keys);
		for (size_t run = 0; run < comparison->runs; run++) {
			pp_compared_row(comparison, &event, row)[places[run]] = weights[run];
			event.step = pp_common_divisor(weights[run].period, event.step);
			if (weights[run].period && weights[run].samples)
				least_period = PP_MIN(least_period,
						      weights[run].period / weights[run].samples);
		}
	}
	/* Runs that agree have a large common divisor, however fine their steps. */
	event.step =
		comparison->setups.not_counted ? PP_MIN(event.step, PP_MAX(least_period, 1)) : 1;
	free(places);
	return event;
}

/*
 * A filter leaves the repeats as they are, so only those of rows that ran are added. Returns
 * whether they differ between the sides enough to matter.
 */
static bool add_repeats(const struct pp_comparison *comparison, struct pp_compared_event *event,
			const struct pp_compared_event *recorded)
{
	struct pp_compared_event repeats = copy_event(comparison, recorded, recorded->name);
	double change = 0;

	for (size_t row = 0; row < repeats.rows.list.count; row++) {
		const size_t to =
			pp_compared_index(comparison, event, repeats.rows.list.items[row].keys);
		struct pp_weight *sums = pp_compared_row(comparison, event, to),
				 *more = pp_compared_row(comparison, &repeats, row);

		for (size_t run = 0; run < comparison->runs; run++) {
			more[run].period = sums[run].period
						   ? more[run].period / PP_REPEATS_PER_INSTRUCTION
						   : 0;
			sums[run].period += more[run].period;
			event->totals[run].period += more[run].period;
		}
		change += fabs(pp_row_mean(comparison, &repeats, row, PP_NEW) -
			       pp_row_mean(comparison, &repeats, row, PP_BASE));
	}
	pp_compared_event_free(&repeats);
	return change >= LEAST_TOLD * (double)event->totals[0].period;
}

static void tell_move(struct pp_comparison *comparison, const struct pp_move *move)
{
	static const char *const verbs[] = {
		[PP_MOVE_CLONE] = "is judged with its clone",
		[PP_MOVE_RENAMED] = "was renamed or moved, and is now",
		[PP_MOVE_REPLACED] = "is gone, and is compared with the new function",
		[PP_MOVE_INLINED] = "was inlined, and its cost in the base counts for",
		[PP_MOVE_OUTLINED] = "was outlined, and its cost counts for",
	};
	const struct pp_builds *builds = &comparison->builds;
	const pp_key dso = builds->functions.items[move->to].dso;
	const bool crosses = builds->functions.items[move->from].dso != dso;

	if (move->kind == PP_MOVE_UNNAMED)
		pp_notes_addf(
			&comparison->moved, PP_LEVEL_WARNING, "function-matched", 0,
			"%s has changed and lacks symbols, so its unnamed functions are judged together",
			pp_builds_text(builds, dso));
	else
		pp_notes_addf(&comparison->moved, PP_LEVEL_INFO, "function-matched", 0,
			      "%s %s %s%s%s", pp_builds_name(builds, move->from), verbs[move->kind],
			      pp_builds_name(builds, move->to), crosses ? " in " : "",
			      crosses ? pp_builds_text(builds, dso) : "");
}

static int compare_shares(const void *a, const void *b)
{
	return PP_COMPARE(((const struct pp_move *)b)->share, ((const struct pp_move *)a)->share);
}

static void tell_moves(struct pp_comparison *comparison, const struct pp_compared_event *event)
{
	const struct pp_moves *moves = &event->moves;
	PP_VEC(struct pp_move) told = { 0 };
	double samples = 0; /* of a side */

	for (size_t run = 0; run < comparison->runs; run++)
		samples += (double)event->totals[run].samples / PP_SIDES;

	const double least = fmax(LEAST_TOLD, fmin(LEAST_SAMPLES / samples, ALWAYS_TOLD));

	for (size_t i = 0; i < moves->list.count; i++)
		if (moves->list.items[i].kind != PP_MOVE_MODULE &&
		    moves->list.items[i].share >= least)
			PP_VEC_PUSH(&told, moves->list.items[i]);
	PP_VEC_SORT(&told, compare_shares);
	for (size_t i = 0; i < PP_MIN(told.count, MOVES_TOLD); i++)
		tell_move(comparison, &told.items[i]);
	if (told.count > MOVES_TOLD)
		pp_notes_addf(&comparison->moved, PP_LEVEL_INFO, "function-matched", 0,
			      "further, lighter functions have moved too");
	PP_VEC_FREE(&told);
}

static void follow_moves(struct pp_comparison *comparison, struct pp_compared_event *event)
{
	const struct pp_comparison_options *options = &comparison->options;
	const bool by_line = comparison->line_key != SIZE_MAX;

	pp_moves_find(&event->moves, &comparison->builds,
		      &(struct pp_moves_input){ event->graph, event->repeats,
						1.0 / PP_REPEATS_PER_INSTRUCTION,
						&comparison->renamed, options->no_match });
	if (options->no_match)
		return;
	if (by_line && pp_rows_follow_lines(comparison, event))
		pp_notes_addf(&comparison->moved, PP_LEVEL_INFO, "lines-matched", 0,
			      "source lines have moved, and are shown under their new numbers");
	if (!options->gate)
		return;
	pp_rows_follow_functions(comparison, event);
	tell_moves(comparison, event);
	if ((by_line || comparison->file_key != SIZE_MAX) && pp_rows_even_out(comparison, event))
		pp_notes_addf(
			&comparison->moved, PP_LEVEL_INFO, "lines-matched", 0,
			"where code was split, joined or moved within a function, its cost in the base is shown with its new place");
}

static bool is_empty(const struct pp_weight *weights, size_t runs)
{
	for (size_t run = 0; run < runs; run++)
		if (weights[run].samples)
			return false;
	return true;
}

/* Leaves only the keys that are shown. */
static void fold(const struct pp_comparison *comparison, struct pp_compared_event *event)
{
	struct pp_compared_event fine = { .rows = event->rows,
					  .weights.items = event->weights.items };
	PP_VEC(double) growths = { 0 }; /* by row: that of its function */

	event->rows = (struct pp_buckets){ comparison->width };
	memset(&event->weights, 0, sizeof(event->weights));
	for (size_t row = 0; row < fine.rows.list.count; row++) {
		const struct pp_weight *weights = pp_compared_row(comparison, &fine, row);

		if (comparison->surveyed && is_empty(weights, comparison->runs))
			continue;

		const size_t to =
			pp_compared_index(comparison, event, fine.rows.list.items[row].keys);
		const double growth = pp_row_mean(comparison, &fine, row, PP_NEW) -
				      pp_row_mean(comparison, &fine, row, PP_BASE);
		uint32_t *function = PP_VEC_EXTEND(&event->functions, to + 1) + to;

		for (size_t run = 0; run < comparison->runs; run++)
			pp_weight_add(&pp_compared_row(comparison, event, to)[run], weights[run]);
		if (comparison->surveyed && growth > PP_VEC_EXTEND(&growths, to + 1)[to]) {
			growths.items[to] = growth;
			*function = pp_row_function(comparison, &fine, row);
		}
	}
	PP_VEC_FREE(&growths);
	pp_compared_event_free(&fine);
}

static void add_event(struct pp_comparison *comparison, struct pp_compared_event event,
		      const char *graph)
{
	if (comparison->surveyed) {
		event.graph = pp_builds_graph(&comparison->builds, graph);
		follow_moves(comparison, &event);
	}
	fold(comparison, &event);
	PP_VEC_PUSH(&comparison->events.list, event);
}

static void add_with_repeats(struct pp_comparison *comparison,
			     const struct pp_compared_event *instructions)
{
	const struct pp_compared_event *repeats =
		find_recorded(comparison, PP_EVENT_REP_ITERATIONS);
	const struct pp_compared_event *cycles =
		find_recorded(comparison, PP_EVENT_ESTIMATED_CYCLES);

	if (!repeats || !pp_compared_is_exact(instructions) ||
	    !pp_compared_is_in_every_run(comparison, instructions) ||
	    (cycles && pp_compared_is_in_every_run(comparison, cycles)))
		return;
	if (comparison->setups.lacks_repeats && !pp_compared_is_in_every_run(comparison, repeats)) {
		pp_notes_addf(
			&comparison->moved, PP_LEVEL_WARNING, "no-repeats", 0,
			"some runs do not tell the iterations of REP instructions, so a longer memset or memcpy goes unseen; record them again");
		return;
	}

	struct pp_compared_event event =
		copy_event(comparison, instructions, PP_EVENT_WITH_REPEATS);

	event.repeats = pp_builds_graph(&comparison->builds, repeats->name);
	if (add_repeats(comparison, &event, repeats))
		add_event(comparison, event, instructions->name);
	else
		pp_compared_event_free(&event);
}

/* A few misses more or less come with any change of layout. They count as part of a larger cost. */
static bool is_part_of_another(const struct pp_comparison *comparison,
			       const struct pp_compared_event *event)
{
	if (!strcmp(event->name, PP_EVENT_REP_ITERATIONS))
		return comparison->recorded.list.count > 1;
	return event->flags & PP_EVENT_MODELLED &&
	       strcmp(event->name, PP_EVENT_ESTIMATED_CYCLES) != 0 &&
	       find_recorded(comparison, PP_EVENT_ESTIMATED_CYCLES);
}

void pp_reconcile(struct pp_comparison *comparison)
{
	const bool gate = comparison->options.gate;

	pp_compared_events_free(&comparison->events);
	pp_notes_free(&comparison->moved);
	for (size_t i = 0; i < comparison->recorded.list.count; i++) {
		const struct pp_compared_event *event = &comparison->recorded.list.items[i];

		if (gate && is_part_of_another(comparison, event))
			continue;
		add_event(comparison, copy_event(comparison, event, event->name), event->name);
		if (gate && !strcmp(event->name, PP_EVENT_INSTRUCTIONS))
			add_with_repeats(comparison, event);
	}
}
