#include "analyze/compare/align.h"

#include "analyze/compare/builds.h"

#include <math.h>

enum {
	PAIRS_MAX = 1 << 21, /* that are scored */
	LEAST_REACH = 16,
};

/* The best chain of pairs that ends in this one. Chain 0 is the empty one. */
struct chain {
	uint32_t base, next, previous;
	float score;
};

struct aligner {
	const struct pp_alignment *alignment;
	PP_VEC(struct chain) chains;
	struct pp_map by_shift; /* the latest chain whose last pair has it */
	uint32_t *best;         /* by new item: the best chain that ends there or before */
};

static uint32_t better(const struct aligner *aligner, uint32_t a, uint32_t b)
{
	return aligner->chains.items[b].score > aligner->chains.items[a].score ? b : a;
}

/* `earlier` is the best chain that lies wholly before the pair. Returns the new chain, or 0. */
static uint32_t extend(struct aligner *aligner, uint32_t earlier, size_t base, size_t next)
{
	const struct pp_alignment *alignment = aligner->alignment;
	const double score = alignment->score(alignment->context, base, next);

	if (score <= 0)
		return 0;

	const int64_t shift = alignment->shift(alignment->context, base, next);
	uint64_t *latest = pp_map_at(&aligner->by_shift, (uint64_t)shift, 0);
	const struct chain steady = aligner->chains.items[*latest];
	const double shifted = aligner->chains.items[earlier].score - alignment->penalty;
	const bool continues = (*latest ? steady.base < base && steady.next < next : !shift) &&
			       steady.score >= shifted;

	PP_VEC_PUSH(&aligner->chains,
		    (struct chain){ (uint32_t)base, (uint32_t)next,
				    continues ? (uint32_t)*latest : earlier,
				    (float)(score + (continues ? steady.score : shifted)) });
	*latest = aligner->chains.count - 1;
	return (uint32_t)*latest;
}

void pp_align(const struct pp_alignment *alignment, size_t *partners)
{
	const size_t rows = alignment->base_count, columns = alignment->new_count;
	const size_t reach =
		PP_MAX(PAIRS_MAX / 2 / PP_MAX(rows, 1), LEAST_REACH) + columns / PP_MAX(rows, 1);
	struct aligner aligner = { alignment, .best = pp_alloc(columns, sizeof(uint32_t)) };
	uint32_t best = 0;

	PP_VEC_EXTEND(&aligner.chains, 1);
	for (size_t base = 0; base < rows; base++) {
		const size_t middle = base * columns / rows, first = middle - PP_MIN(middle, reach);
		uint32_t above = first ? aligner.best[first - 1] : 0, left = above;

		partners[base] = PP_UNMATCHED;
		for (size_t next = first; next < PP_MIN(middle + reach, columns); next++) {
			const uint32_t chain = extend(&aligner, above, base, next);

			above = better(&aligner, above, aligner.best[next]);
			aligner.best[next] = left =
				better(&aligner, better(&aligner, above, left), chain);
		}
		best = better(&aligner, best, left);
	}
	for (; best; best = aligner.chains.items[best].previous)
		partners[aligner.chains.items[best].base] = aligner.chains.items[best].next;
	PP_VEC_FREE(&aligner.chains);
	pp_map_free(&aligner.by_shift);
	free(aligner.best);
}

/* The lines of one function on each side. */
struct unit {
	struct pp_aligned_line *base, *next;
	bool exact;
};

static double score_lines(const void *context, size_t base, size_t next)
{
	const struct unit *unit = context;
	const struct pp_aligned_line *a = &unit->base[base], *b = &unit->next[next];
	const double larger = fmax(a->cost, b->cost);

	if (a->partner != PP_UNMATCHED || b->partner != PP_UNMATCHED)
		return a->partner == b->tag ? 5 : 0;
	return 0.5 +
	       (a->columns == b->columns  ? 2
		: a->columns & b->columns ? 1
					  : 0) +
	       (larger > 0 ? fmin(a->cost, b->cost) / larger : 0) +
	       (unit->exact && a->cost == b->cost);
}

static int64_t shift_of_lines(const void *context, size_t base, size_t next)
{
	const struct unit *unit = context;
	const struct pp_aligned_line *a = &unit->base[base], *b = &unit->next[next];

	return ((int64_t)b->line - b->function_line) - ((int64_t)a->line - a->function_line);
}

static void join(struct pp_aligned_line *base, struct pp_aligned_line *next)
{
	base->partner = next->tag;
	next->partner = base->tag;
}

static void align_unit(struct unit unit, size_t base_count, size_t new_count)
{
	size_t *partners = pp_alloc(base_count, sizeof(*partners));

	pp_align(&(struct pp_alignment){ base_count, new_count, score_lines, shift_of_lines, &unit,
					 1.5 },
		 partners);
	for (size_t i = 0; i < base_count; i++)
		if (partners[i] != PP_UNMATCHED)
			join(&unit.base[i], &unit.next[partners[i]]);
	free(partners);
}

static uint64_t *find_twins(struct pp_map *twins, const struct pp_aligned_line *line, bool in_unit)
{
	return pp_map_at(twins, pp_map_hash(in_unit ? line->unit : 0, line->columns),
			 pp_whole_cost(line->cost));
}

/* Wherever they have gone, joins free lines that alone have their columns and their cost. */
static void join_twins(struct pp_aligned_line *base, size_t base_count,
		       struct pp_aligned_line *next, size_t new_count, bool in_unit)
{
	struct pp_map olds = { 0 }, news = { 0 }; /* how many there are; 1 + the index, if one */

	for (size_t i = 0; i < base_count; i++)
		*find_twins(&olds, &base[i], in_unit) += base[i].partner == PP_UNMATCHED;
	for (size_t i = 0; i < new_count; i++) {
		uint64_t *twin = find_twins(&news, &next[i], in_unit);

		if (next[i].partner == PP_UNMATCHED)
			*twin = *twin ? UINT64_MAX : 1 + i;
	}
	for (size_t i = 0; i < base_count; i++) {
		const uint64_t twin = *find_twins(&news, &base[i], in_unit);

		if (base[i].partner == PP_UNMATCHED && base[i].cost > 0 &&
		    *find_twins(&olds, &base[i], in_unit) == 1 && twin && twin <= new_count)
			join(&base[i], &next[twin - 1]);
	}
	pp_map_free(&olds);
	pp_map_free(&news);
}

static int compare_lines(const void *left, const void *right)
{
	const struct pp_aligned_line *a = left, *b = right;

	if (a->unit != b->unit)
		return PP_COMPARE(a->unit, b->unit);
	return a->file != b->file ? PP_COMPARE(a->file, b->file) : PP_COMPARE(a->line, b->line);
}

static void prepare(struct pp_aligned_line *lines, size_t count)
{
	pp_sort(lines, count, sizeof(*lines), compare_lines);
	for (size_t i = 0; i < count; i++)
		lines[i].partner = PP_UNMATCHED;
}

static size_t end_of_unit(const struct pp_aligned_line *lines, size_t at, size_t count,
			  uint64_t unit)
{
	while (at < count && lines[at].unit == unit)
		at++;
	return at;
}

void pp_align_lines(struct pp_aligned_line *base, size_t base_count, struct pp_aligned_line *next,
		    size_t new_count, bool exact)
{
	prepare(base, base_count);
	prepare(next, new_count);
	if (exact)
		join_twins(base, base_count, next, new_count, true);
	for (size_t i = 0, k = 0; i < base_count && k < new_count;) {
		const uint64_t unit = PP_MIN(base[i].unit, next[k].unit);
		const size_t base_end = end_of_unit(base, i, base_count, unit),
			     new_end = end_of_unit(next, k, new_count, unit);

		align_unit((struct unit){ base + i, next + k, exact }, base_end - i, new_end - k);
		i = base_end;
		k = new_end;
	}
	if (exact)
		join_twins(base, base_count, next, new_count, false);
}
