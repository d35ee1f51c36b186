#include "analyze/report/rows.h"

#include "base/search.h"

struct candidate {
	struct pp_row row;
	uint64_t parent;    /* its index in the level above */
	long double *ranks; /* the greatest first */
};

struct ranking {
	struct pp_rows *rows;
	const struct pp_report_options *options;
	size_t rank_count;
	size_t time_key; /* or SIZE_MAX */
};

/* The candidates of one level, by parent and then in order. */
struct level {
	struct candidate *candidates;
	long double *ranks;
	size_t count, first_index;
};

const struct pp_bucket *pp_row_bucket(const struct pp_rows *rows, size_t index, size_t member)
{
	static const struct pp_bucket empty;
	const struct pp_bucket *bucket = rows->buckets.items[index * rows->group.count + member];

	return bucket ? bucket : &empty;
}

static void rank(const struct ranking *ranking, const struct candidate *candidate)
{
	const struct pp_measures *order = &ranking->options->order;
	const struct pp_measure total = { PP_MEASURE_TOTAL };
	long double *next = candidate->ranks;

	for (size_t m = 0; m < ranking->rows->group.count; m++) {
		const struct pp_bucket *bucket =
			pp_row_bucket(ranking->rows, candidate->row.index, m);

		for (size_t i = 0; i < order->list.count; i++)
			*next++ = pp_measure_rank(&order->list.items[i], bucket,
						  &ranking->rows->scales[m]);
		*next++ = ranking->options->stat && !order->list.count
				  ? pp_measure_rank(&total, bucket, &ranking->rows->scales[m])
				  : 0;
		*next++ = (long double)bucket->children.period;
		*next++ = (long double)bucket->self.period;
	}
}

/* Time runs forward, as in perf. The keys come last, so that no two rows tie. */
static int compare_candidates(const void *left, const void *right, void *context)
{
	const struct ranking *ranking = context;
	const struct pp_values *values = ranking->rows->group.members[0]->histogram->places.values;
	const struct candidate *a = left, *b = right;
	int order = PP_COMPARE(a->parent, b->parent);

	if (!order && ranking->time_key < a->row.width && !ranking->options->order.list.count)
		order = pp_values_compare(values, &a->row.keys[ranking->time_key],
					  &b->row.keys[ranking->time_key], 1);
	for (size_t i = 0; !order && i < ranking->rank_count; i++)
		order = PP_COMPARE(b->ranks[i], a->ranks[i]);
	return order ? order : pp_values_compare(values, a->row.keys, b->row.keys, a->row.width);
}

/* The buckets of the level must be the last in rows->buckets. */
static struct level make_level(struct ranking *ranking, const struct pp_buckets *buckets,
			       struct pp_buckets *above, size_t depth)
{
	const size_t count = buckets->list.count;
	struct level level = { pp_alloc(count, sizeof(*level.candidates)),
			       pp_alloc(count, ranking->rank_count * sizeof(*level.ranks)), count,
			       ranking->rows->buckets.count / ranking->rows->group.count - count };

	for (size_t i = 0; i < count; i++) {
		const pp_key *keys = buckets->list.items[i].keys;

		level.candidates[i] =
			(struct candidate){ { keys, buckets->width, depth, level.first_index + i },
					    above ? pp_buckets_index(above, keys) : 0,
					    level.ranks + i * ranking->rank_count };
		rank(ranking, &level.candidates[i]);
	}
	qsort_r(level.candidates, count, sizeof(*level.candidates), compare_candidates, ranking);
	return level;
}

static bool is_heavy_enough(const struct ranking *ranking, size_t index)
{
	for (size_t m = 0; m < ranking->rows->group.count; m++) {
		const struct pp_bucket *bucket = pp_row_bucket(ranking->rows, index, m);

		if (pp_percent(PP_MAX(bucket->self.period, bucket->children.period),
			       ranking->rows->scales[m].total.period) >=
		    ranking->options->percent_limit)
			return true;
	}
	return false;
}

static void take_rows(const struct ranking *ranking, const struct level *level, size_t levels,
		      size_t parent)
{
	uint64_t room = ranking->options->top ? ranking->options->top : UINT64_MAX;

	for (size_t i = parent ? PP_RANK(level->candidates, level->count, parent, parent - 1) : 0;
	     i < level->count && level->candidates[i].parent == parent; i++) {
		const struct pp_row row = level->candidates[i].row;

		if (!room || !is_heavy_enough(ranking, row.index)) {
			ranking->rows->left_out++;
			continue;
		}
		room--;
		PP_VEC_PUSH(&ranking->rows->list, row);
		if (levels > 1)
			take_rows(ranking, level + 1, levels - 1, row.index - level->first_index);
	}
}

static void list_buckets(struct pp_rows *rows, const struct pp_buckets *buckets)
{
	for (size_t i = 0; i < buckets->list.count; i++)
		PP_VEC_PUSH(&rows->buckets, &buckets->list.items[i]);
}

/* Returns a bucket for each tuple that any member has. */
static const struct pp_buckets *join_members(struct pp_rows *rows)
{
	const size_t members = rows->group.count;

	if (members == 1) {
		list_buckets(rows, &rows->group.members[0]->histogram->buckets);
		return &rows->group.members[0]->histogram->buckets;
	}
	for (size_t m = 0; m < members; m++) {
		const struct pp_buckets *buckets = &rows->group.members[m]->histogram->buckets;

		rows->joined.width = buckets->width;
		for (size_t i = 0; i < buckets->list.count; i++) {
			const size_t index =
				pp_buckets_index(&rows->joined, buckets->list.items[i].keys);

			PP_VEC_EXTEND(&rows->buckets, (index + 1) * members);
			rows->buckets.items[index * members + m] = &buckets->list.items[i];
		}
	}
	return &rows->joined;
}

static void fold_levels(struct pp_rows *rows, const struct pp_report_options *options)
{
	const struct pp_buckets *buckets = &rows->group.members[0]->histogram->buckets;

	for (size_t key = 0; key < buckets->width; key++) {
		if (!pp_key_is_shown(rows->group, key, options))
			continue;
		PP_VEC_PUSH(&rows->levels, (struct pp_buckets){ .width = key + 1 });
		pp_buckets_fold(&rows->levels.items[rows->levels.count - 1], buckets);
	}
}

void pp_rows_init(struct pp_rows *rows, struct pp_group group,
		  const struct pp_report_options *options)
{
	struct ranking ranking = { rows, options, group.count * (options->order.list.count + 3),
				   pp_key_index(group.members[0], "time") };
	PP_VEC(struct level) levels = { 0 };

	*rows = (struct pp_rows){ .group = group,
				  .scales = pp_alloc(group.count, sizeof(*rows->scales)) };
	for (size_t m = 0; m < group.count; m++)
		rows->scales[m] = pp_scale_of(group.members[m]->histogram);
	if (options->hierarchy)
		fold_levels(rows, options);
	for (size_t depth = 0; depth < rows->levels.count; depth++) {
		struct pp_buckets *buckets = &rows->levels.items[depth];

		list_buckets(rows, buckets);
		PP_VEC_PUSH(&levels,
			    make_level(&ranking, buckets, depth ? buckets - 1 : NULL, depth));
	}
	if (!levels.count)
		PP_VEC_PUSH(&levels, make_level(&ranking, join_members(rows), NULL, 0));
	take_rows(&ranking, levels.items, levels.count, 0);
	for (size_t i = 0; i < levels.count; i++) {
		free(levels.items[i].candidates);
		free(levels.items[i].ranks);
	}
	PP_VEC_FREE(&levels);
}

void pp_rows_deinit(struct pp_rows *rows)
{
	for (size_t i = 0; i < rows->levels.count; i++)
		pp_buckets_free(&rows->levels.items[i]);
	PP_VEC_FREE(&rows->levels);
	pp_buckets_free(&rows->joined);
	PP_VEC_FREE(&rows->buckets);
	PP_VEC_FREE(&rows->list);
	free(rows->scales);
}
