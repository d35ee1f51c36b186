/* Sums by a tuple of keys. */
#pragma once

#include "analyze/aggregate/stats.h"
#include "analyze/aggregate/values.h"

struct pp_weight {
	uint64_t samples, period;
};

/* Of the records that have a duration. */
struct pp_durations {
	uint64_t count, total, min, max;
	uint64_t max_time; /* of the earliest longest record; 0 if unknown */
};

struct pp_bucket {
	const pp_key *keys;
	struct pp_weight self;
	struct pp_weight children; /* with all that it calls; see aggregate/calls.h */
	uint64_t calls, inclusive; /* from the edges of a call graph */
	struct pp_durations durations;
	struct pp_stats *stats; /* NULL without values */
};

/* All zero but for the width is empty. */
struct pp_buckets {
	size_t width;
	PP_VEC(struct pp_bucket) list; /* in the order of their first use */
	struct pp_pool tuples;
};

void pp_buckets_free(struct pp_buckets *buckets);

/* The index of the bucket with these keys, made if need be, which moves the others. */
uint32_t pp_buckets_index(struct pp_buckets *buckets, const pp_key *keys);

struct pp_stats *pp_bucket_stats(struct pp_bucket *bucket);

/* Of a row with a duration. The time of a summed row is that of its maximum. */
struct pp_durations pp_row_durations(const struct pp_batch *batch, size_t row);
void pp_durations_merge(struct pp_durations *durations, const struct pp_durations *other);

/* Adds all of `from` to `to`, which is no wider: the last keys are dropped. */
void pp_buckets_fold(struct pp_buckets *to, const struct pp_buckets *from);

static inline void pp_weight_add(struct pp_weight *weight, struct pp_weight more)
{
	weight->samples += more.samples;
	weight->period += more.period;
}

static inline double pp_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static inline void pp_weight_subtract(struct pp_weight *sum, struct pp_weight part)
{
	sum->samples -= part.samples;
	sum->period -= part.period;
}
