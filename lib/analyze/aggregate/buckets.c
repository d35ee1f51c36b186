#include "analyze/aggregate/buckets.h"

void pp_buckets_free(struct pp_buckets *buckets)
{
	for (size_t i = 0; i < buckets->list.count; i++) {
		if (buckets->list.items[i].stats)
			pp_stats_free(buckets->list.items[i].stats);
		free(buckets->list.items[i].stats);
	}
	PP_VEC_FREE(&buckets->list);
	pp_pool_free(&buckets->tuples);
}

uint32_t pp_buckets_index(struct pp_buckets *buckets, const pp_key *keys)
{
	const struct pp_bytes tuple = { (const uint8_t *)keys, buckets->width * sizeof(*keys) };
	/* A pool gives no id to the empty tuple. */
	const uint32_t id =
		pp_pool_intern(&buckets->tuples, tuple.size ? tuple : pp_bytes_of("none"));

	if (id > buckets->list.count)
		PP_VEC_PUSH(&buckets->list,
			    (struct pp_bucket){
				    .keys = (const void *)pp_pool_get(&buckets->tuples, id).data });
	return id - 1;
}

struct pp_stats *pp_bucket_stats(struct pp_bucket *bucket)
{
	if (!bucket->stats)
		bucket->stats = pp_alloc(1, sizeof(*bucket->stats));
	return bucket->stats;
}

struct pp_durations pp_row_durations(const struct pp_batch *batch, size_t row)
{
	const uint64_t count = pp_row_count(batch, row),
		       total = pp_get(batch->col[PP_COL_DURATION], row);
	const uint64_t mean = total / PP_MAX(count, 1);

	return (struct pp_durations){
		.count = count,
		.total = total,
		.min = pp_get_or(batch->col[PP_COL_DURATION_MIN], row, mean),
		.max = pp_get_or(batch->col[PP_COL_DURATION_MAX], row, mean),
		.max_time = pp_get(batch->col[PP_COL_TIME], row),
	};
}

void pp_durations_merge(struct pp_durations *durations, const struct pp_durations *other)
{
	if (!other->count)
		return;
	if (!durations->count || other->max > durations->max ||
	    (other->max == durations->max && other->max_time < durations->max_time)) {
		durations->max = other->max;
		durations->max_time = other->max_time;
	}
	durations->min = durations->count ? PP_MIN(durations->min, other->min) : other->min;
	durations->count += other->count;
	durations->total += other->total;
}

static void merge(struct pp_bucket *bucket, const struct pp_bucket *other)
{
	pp_weight_add(&bucket->self, other->self);
	bucket->calls += other->calls;
	pp_durations_merge(&bucket->durations, &other->durations);
	if (other->stats)
		pp_stats_merge(pp_bucket_stats(bucket), other->stats);
}

void pp_buckets_fold(struct pp_buckets *to, const struct pp_buckets *from)
{
	for (size_t i = 0; i < from->list.count; i++) {
		const uint32_t index = pp_buckets_index(to, from->list.items[i].keys);

		merge(&to->list.items[index], &from->list.items[i]);
	}
}
