/* The figures that a report gives for a row, under the names that users know them by. */
#pragma once

#include "analyze/aggregate/histogram.h"
#include "analyze/report/cell.h"

enum pp_measure_kind {
	PP_MEASURE_NONE,
	PP_MEASURE_PERCENT,
	PP_MEASURE_SAMPLES,
	PP_MEASURE_PERIOD,
	PP_MEASURE_CALLS,
	PP_MEASURE_PER_CALL,
	PP_MEASURE_CHILDREN_PER_CALL,
	PP_MEASURE_CHILDREN,
	PP_MEASURE_CHILDREN_SAMPLES,
	PP_MEASURE_CHILDREN_PERIOD,
	/* Of the histogram's numeric field if it has one, else of the durations: */
	PP_MEASURE_COUNT,
	PP_MEASURE_TOTAL,
	PP_MEASURE_MIN,
	PP_MEASURE_MAX,
	PP_MEASURE_AVG,
	PP_MEASURE_MAX_TIME,
	PP_MEASURE_PERCENTILE,
};

struct pp_measure {
	enum pp_measure_kind kind;
	double percentile;
	char name[24];
};

struct pp_measures {
	PP_VEC(struct pp_measure) list;
};

/* What a row is measured against. */
struct pp_scale {
	struct pp_weight total;
	struct pp_durations durations;
	enum pp_value_type stat_type; /* PP_VALUE_MISSING if there is no such field */
};

struct pp_measure pp_measure_of(enum pp_measure_kind kind);

/* Its kind is PP_MEASURE_NONE if no measure has the name. Percentiles are p50, p99.9 and so on. */
struct pp_measure pp_measure_named(const char *name);

static inline bool pp_measure_is_of_children(struct pp_measure measure)
{
	return measure.kind >= PP_MEASURE_CHILDREN_PER_CALL &&
	       measure.kind <= PP_MEASURE_CHILDREN_PERIOD;
}

static inline bool pp_measure_needs_calls(struct pp_measure measure)
{
	return measure.kind >= PP_MEASURE_CALLS && measure.kind <= PP_MEASURE_CHILDREN_PER_CALL;
}

/* A cost divided by a number of calls; missing without any. */
struct pp_cell pp_per_call_cell(uint64_t cost, uint64_t calls);

struct pp_scale pp_scale_of(const struct pp_histogram *histogram);

struct pp_cell pp_measure_cell(const struct pp_measure *measure, const struct pp_bucket *bucket,
			       const struct pp_scale *scale);

/* The same as a number to order by; the lowest there is if the row lacks the measure. */
long double pp_measure_rank(const struct pp_measure *measure, const struct pp_bucket *bucket,
			    const struct pp_scale *scale);

/* A value of the histogram's numeric field. */
struct pp_cell pp_stat_cell(const struct pp_scale *scale, long double value);
