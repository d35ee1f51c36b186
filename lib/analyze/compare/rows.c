#include "analyze/compare/rows.h"

#include "analyze/compare/align.h"
#include "base/file.h"

#include <math.h>

#define NO_ROW SIZE_MAX

static size_t first_run(const struct pp_comparison *comparison, enum pp_side side)
{
	return side == PP_BASE ? 0 : comparison->builds.runs[PP_BASE];
}

double pp_row_mean(const struct pp_comparison *comparison, const struct pp_compared_event *event,
		   size_t row, enum pp_side side)
{
	const struct pp_weight *weights =
		pp_compared_row(comparison, event, row) + first_run(comparison, side);
	const size_t runs = comparison->builds.runs[side];
	double sum = 0;

	for (size_t run = 0; run < runs; run++)
		sum += (double)weights[run].period;
	return sum / (double)PP_MAX(runs, 1);
}

uint32_t pp_row_function(const struct pp_comparison *comparison,
			 const struct pp_compared_event *event, size_t row)
{
	const pp_key *keys = event->rows.list.items[row].keys;

	return (uint32_t)pp_map_get(&comparison->builds.function_index, keys[comparison->dso_key],
				    keys[comparison->sym_key]);
}

/* The row that differs from this one in a key or two. */
static size_t vary_row(const struct pp_comparison *comparison, struct pp_compared_event *event,
		       size_t row, size_t count, const size_t *indexes, const pp_key *values)
{
	pp_key *keys = pp_alloc(event->rows.width, sizeof(*keys));

	memcpy(keys, event->rows.list.items[row].keys, event->rows.width * sizeof(*keys));
	for (size_t i = 0; i < count; i++)
		if (indexes[i] != SIZE_MAX)
			keys[indexes[i]] = values[i];
	row = pp_compared_index(comparison, event, keys);
	free(keys);
	return row;
}

static uint64_t part_of(uint64_t whole, double fraction)
{
	return fraction >= 1 ? whole : (uint64_t)roundl((long double)whole * fraction);
}

/* In each run of a side. What goes to NO_ROW is dropped. */
static void transfer(const struct pp_comparison *comparison, struct pp_compared_event *event,
		     enum pp_side side, size_t from, size_t to, double fraction)
{
	const size_t first = first_run(comparison, side);

	for (size_t run = first; run < first + comparison->builds.runs[side]; run++) {
		struct pp_weight *source = &pp_compared_row(comparison, event, from)[run];
		const struct pp_weight part = { part_of(source->samples, fraction),
						part_of(source->period, fraction) };

		source->period -= part.period;
		source->samples = PP_MAX(source->samples - part.samples, source->period > 0);
		if (to != NO_ROW)
			pp_weight_add(&pp_compared_row(comparison, event, to)[run],
				      (struct pp_weight){ PP_MAX(part.samples, part.period > 0),
							  part.period });
	}
}

/* The rows of each function, as linked lists of 1 + row. */
struct row_lists {
	size_t *first; /* by function */
	PP_VEC(size_t) next;
};

/* Adds the rows that are new. */
static void list_rows(struct row_lists *lists, const struct pp_comparison *comparison,
		      const struct pp_compared_event *event)
{
	if (!lists->first)
		lists->first = pp_alloc(comparison->builds.functions.count, sizeof(*lists->first));
	PP_VEC_RESERVE(&lists->next, event->rows.list.count);
	while (lists->next.count < event->rows.list.count) {
		size_t *first =
			&lists->first[pp_row_function(comparison, event, lists->next.count)];

		PP_VEC_PUSH(&lists->next, *first);
		*first = lists->next.count;
	}
}

static void free_lists(struct row_lists *lists)
{
	free(lists->first);
	PP_VEC_FREE(&lists->next);
}

void pp_rows_follow_functions(struct pp_comparison *comparison, struct pp_compared_event *event)
{
	const size_t indexes[] = { comparison->dso_key, comparison->sym_key };
	struct row_lists lists = { 0 };

	for (size_t i = 0; i < event->moves.list.count; i++) {
		const struct pp_move *move = &event->moves.list.items[i];
		const struct pp_build_function *to = &comparison->builds.functions.items[move->to];
		const pp_key values[] = { to->dso, to->sym };
		const bool counted = comparison->options.children && move->nested;

		list_rows(&lists, comparison, event);
		for (size_t at = lists.first[move->from]; at; at = lists.next.items[at - 1])
			transfer(comparison, event, move->side, at - 1,
				 counted ? NO_ROW
					 : vary_row(comparison, event, at - 1, 2, indexes, values),
				 move->fraction);
	}
	free_lists(&lists);
}

/* One side's source lines. A line's tag is the first row that has it. */
struct lines {
	PP_VEC(struct pp_aligned_line) list;
	struct pp_map index; /* unit, srcline -> 1 + its place in the list */
	size_t *tags;        /* by row: its line's, or NO_ROW */
};

/* A survey knows a function under its module's own name. */
static const struct pp_code_line *find_line(struct pp_comparison *comparison, uint32_t function,
					    pp_key srcline, enum pp_side side)
{
	struct pp_builds *builds = &comparison->builds;
	const struct pp_build_function *known = &builds->functions.items[function];
	const uint64_t text =
		pp_builds_key(builds, pp_bytes_of(pp_basename(pp_builds_text(builds, srcline))));
	uint64_t place = pp_map_get(&builds->line_index, function, text << 1 | side);

	for (size_t i = 0; !place && i < comparison->renamed.entries.count; i++) {
		const struct pp_map_entry module = comparison->renamed.entries.items[i];

		if (module.value == known->dso)
			place = pp_map_get(
				&builds->line_index,
				pp_map_get(&builds->function_index, module.key, known->sym),
				text << 1 | side);
	}
	return place ? &builds->lines.items[place - 1] : NULL;
}

static void list_lines(struct lines *lines, struct pp_comparison *comparison,
		       const struct pp_compared_event *event, enum pp_side side)
{
	lines->tags = pp_alloc(event->rows.list.count, sizeof(*lines->tags));
	PP_VEC_RESERVE(&lines->list, 1);
	for (size_t row = 0; row < event->rows.list.count; row++) {
		const pp_key *keys = event->rows.list.items[row].keys;
		const pp_key srcline = keys[comparison->line_key];
		const double cost = pp_row_mean(comparison, event, row, side);
		const struct pp_code_line *line =
			cost > 0 && !pp_builds_share_module(&comparison->builds,
							    keys[comparison->dso_key])
				? find_line(comparison, pp_row_function(comparison, event, row),
					    srcline, side)
				: NULL;

		lines->tags[row] = NO_ROW;
		if (!line)
			continue;

		const uint32_t unit = pp_moves_identity(&event->moves, side, line->owner);
		uint64_t *place = pp_map_at(&lines->index, unit, srcline);

		if (!*place) {
			PP_VEC_PUSH(&lines->list,
				    (struct pp_aligned_line){ unit, line->file, line->line,
							      line->function_line, .tag = row });
			*place = lines->list.count;
		}
		lines->list.items[*place - 1].columns |= line->columns;
		lines->list.items[*place - 1].cost += cost;
		lines->tags[row] = lines->list.items[*place - 1].tag;
	}
}

/* The number of a line that is gone may be another's now. */
static pp_key label_as_gone(struct pp_comparison *comparison, pp_key srcline)
{
	char *text = pp_format("%s (base)", pp_builds_text(&comparison->builds, srcline));
	const pp_key key = pp_builds_key(&comparison->builds, pp_bytes_of(text));

	free(text);
	return key;
}

static pp_key key_at(const struct pp_compared_event *event, size_t row, size_t index)
{
	return index != SIZE_MAX ? event->rows.list.items[row].keys[index] : 0;
}

size_t pp_rows_follow_lines(struct pp_comparison *comparison, struct pp_compared_event *event)
{
	const size_t rows = event->rows.list.count, runs = comparison->builds.runs[PP_BASE];
	const size_t indexes[] = { comparison->line_key, comparison->file_key };
	size_t *partners = pp_alloc(rows, sizeof(*partners)), changed = 0;
	struct pp_weight *lifted = pp_alloc(rows * runs, sizeof(*lifted));
	struct lines base = { 0 }, next = { 0 };
	struct pp_map taken = { 0 };

	list_lines(&base, comparison, event, PP_BASE);
	list_lines(&next, comparison, event, PP_NEW);
	pp_align_lines(base.list.items, base.list.count, next.list.items, next.list.count,
		       pp_compared_is_exact(event));
	for (size_t i = 0; i < base.list.count; i++)
		partners[base.list.items[i].tag] = base.list.items[i].partner;
	for (size_t i = 0; i < next.list.count; i++)
		if (next.list.items[i].partner != PP_UNMATCHED)
			*pp_map_at(&taken, key_at(event, next.list.items[i].tag, indexes[0]), 0) =
				1;
	/* A row may both give and get, so all are emptied first. */
	for (size_t row = 0; row < rows; row++) {
		if (base.tags[row] == NO_ROW)
			continue;
		memcpy(lifted + row * runs, pp_compared_row(comparison, event, row),
		       runs * sizeof(*lifted));
		transfer(comparison, event, PP_BASE, row, NO_ROW, 1);
	}
	for (size_t row = 0; row < rows; row++) {
		if (base.tags[row] == NO_ROW)
			continue;

		const size_t partner = partners[base.tags[row]],
			     like = partner != PP_UNMATCHED ? partner : row;
		pp_key values[] = { key_at(event, like, indexes[0]),
				    key_at(event, like, indexes[1]) };

		changed += base.tags[row] == row && values[0] != key_at(event, row, indexes[0]);
		if (partner == PP_UNMATCHED && pp_map_get(&taken, values[0], 0))
			values[0] = label_as_gone(comparison, values[0]);

		const size_t to = vary_row(comparison, event, row, 2, indexes, values);

		for (size_t run = 0; run < runs; run++)
			pp_weight_add(&pp_compared_row(comparison, event, to)[run],
				      lifted[row * runs + run]);
	}
	for (struct lines *lines = &base; lines; lines = lines == &base ? &next : NULL) {
		PP_VEC_FREE(&lines->list);
		pp_map_free(&lines->index);
		free(lines->tags);
	}
	pp_map_free(&taken);
	free(lifted);
	free(partners);
	return changed;
}

/* Gives the base's cost of rows that shrank to rows that grew. Unless `lone` is PP_SIDES, one row
 * of each pair must be of that side only. */
static bool even_out(const struct pp_comparison *comparison, struct pp_compared_event *event,
		     const struct row_lists *lists, size_t first, enum pp_side lone)
{
	size_t giver = first;
	bool any = false;

	for (size_t taker = first; taker && giver; taker = lists->next.items[taker - 1]) {
		const double had = pp_row_mean(comparison, event, taker - 1, PP_BASE);
		double wanted = pp_row_mean(comparison, event, taker - 1, PP_NEW) - had;

		if (lone == PP_NEW && had > 0)
			continue;
		while (wanted > 0 && giver) {
			const double held = pp_row_mean(comparison, event, giver - 1, PP_BASE),
				     kept = pp_row_mean(comparison, event, giver - 1, PP_NEW);
			const double spare = lone == PP_BASE && kept > 0 ? 0 : fmax(held - kept, 0);

			if (spare > 0)
				transfer(comparison, event, PP_BASE, giver - 1, taker - 1,
					 fmin(wanted, spare) / held);
			any |= spare > 0;
			if (spare <= wanted)
				giver = lists->next.items[giver - 1];
			wanted -= spare;
		}
	}
	return any;
}

bool pp_rows_even_out(struct pp_comparison *comparison, struct pp_compared_event *event)
{
	const struct pp_builds *builds = &comparison->builds;
	struct row_lists lists = { 0 };
	bool any = false;

	list_rows(&lists, comparison, event);
	for (uint32_t function = 1; function < builds->functions.count; function++) {
		if (pp_builds_share_module(builds, builds->functions.items[function].dso))
			continue;
		any |= even_out(comparison, event, &lists, lists.first[function], PP_NEW);
		any |= even_out(comparison, event, &lists, lists.first[function], PP_BASE);
	}
	/* Code that was compiled in a new place is ascribed to its lines anew. */
	for (size_t i = 0; i < event->moves.list.count; i++)
		if (event->moves.list.items[i].nested)
			any |= even_out(comparison, event, &lists,
					lists.first[event->moves.list.items[i].to], PP_SIDES);
	free_lists(&lists);
	return any;
}
