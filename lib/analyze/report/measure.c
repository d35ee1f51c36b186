#include "analyze/report/measure.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

/* The first name of each is its own; the others are perf's. */
static const char *const names[PP_MEASURE_PERCENTILE][4] = {
	[PP_MEASURE_NONE] = { "" },
	[PP_MEASURE_PERCENT] = { "percent", "overhead", "self" },
	[PP_MEASURE_SAMPLES] = { "samples", "sample" },
	[PP_MEASURE_PERIOD] = { "period" },
	[PP_MEASURE_CALLS] = { "calls" },
	[PP_MEASURE_PER_CALL] = { "per_call" },
	[PP_MEASURE_CHILDREN_PER_CALL] = { "children_per_call" },
	[PP_MEASURE_CHILDREN] = { "children", "overhead_children" },
	[PP_MEASURE_CHILDREN_SAMPLES] = { "children_samples" },
	[PP_MEASURE_CHILDREN_PERIOD] = { "children_period" },
	[PP_MEASURE_COUNT] = { "count", "contended" },
	[PP_MEASURE_TOTAL] = { "total", "runtime", "wait_total" },
	[PP_MEASURE_MIN] = { "min", "wait_min" },
	[PP_MEASURE_MAX] = { "max", "wait_max" },
	[PP_MEASURE_AVG] = { "avg", "avg_wait" },
	[PP_MEASURE_MAX_TIME] = { "max_time" },
};

struct pp_measure pp_measure_of(enum pp_measure_kind kind)
{
	struct pp_measure measure = { .kind = kind };

	snprintf(measure.name, sizeof(measure.name), "%s", names[kind][0]);
	return measure;
}

struct pp_measure pp_measure_named(const char *name)
{
	struct pp_measure measure = { .kind = PP_MEASURE_PERCENTILE };
	char *end = NULL;

	for (size_t kind = PP_MEASURE_PERCENT; kind < PP_COUNT(names); kind++)
		for (const char *const *alias = names[kind]; *alias; alias++)
			if (!strcmp(*alias, name))
				return pp_measure_of((enum pp_measure_kind)kind);
	if (name[0] == 'p' && isdigit((uint8_t)name[1]))
		measure.percentile = strtod(name + 1, &end);
	if (!end || *end || measure.percentile > 100)
		return pp_measure_of(PP_MEASURE_NONE);
	snprintf(measure.name, sizeof(measure.name), "p%g", measure.percentile);
	return measure;
}

struct pp_scale pp_scale_of(const struct pp_histogram *histogram)
{
	struct pp_scale scale = { .stat_type = histogram->stat_type };

	for (size_t i = 0; i < histogram->buckets.list.count; i++) {
		pp_weight_add(&scale.total, histogram->buckets.list.items[i].self);
		pp_durations_merge(&scale.durations, &histogram->buckets.list.items[i].durations);
	}
	return scale;
}

struct pp_cell pp_stat_cell(const struct pp_scale *scale, long double value)
{
	const bool is_time =
		scale->stat_type == PP_VALUE_TIME || scale->stat_type == PP_VALUE_MISSING;

	return pp_real_cell(is_time ? PP_CELL_DURATION : PP_CELL_NUMBER, value);
}

static struct pp_cell spread_cell(const struct pp_measure *measure, const struct pp_bucket *bucket,
				  const struct pp_scale *scale)
{
	const struct pp_durations *durations = &bucket->durations;
	struct pp_stats stats = { 0 };

	if (bucket->stats)
		stats = *bucket->stats;
	else if (!scale->stat_type)
		stats = (struct pp_stats){ durations->count, (long double)durations->total,
					   (long double)durations->min,
					   (long double)durations->max };
	if (measure->kind == PP_MEASURE_COUNT)
		return pp_count_cell(scale->stat_type ? stats.count : bucket->self.samples);
	if (!stats.count)
		return (struct pp_cell){ 0 };
	switch (measure->kind) {
	case PP_MEASURE_TOTAL:
		return pp_stat_cell(scale, stats.total);
	case PP_MEASURE_MIN:
		return pp_stat_cell(scale, stats.min);
	case PP_MEASURE_MAX:
		return pp_stat_cell(scale, stats.max);
	case PP_MEASURE_AVG:
		return pp_stat_cell(scale, stats.total / (long double)stats.count);
	default:
		return bucket->stats ? pp_stat_cell(scale, pp_stats_percentile(&stats,
									       measure->percentile))
				     : (struct pp_cell){ 0 };
	}
}

struct pp_cell pp_per_call_cell(uint64_t cost, uint64_t calls)
{
	return calls ? pp_real_cell(PP_CELL_NUMBER, (long double)cost / (long double)calls)
		     : (struct pp_cell){ 0 };
}

struct pp_cell pp_measure_cell(const struct pp_measure *measure, const struct pp_bucket *bucket,
			       const struct pp_scale *scale)
{
	const struct pp_weight weight =
		pp_measure_is_of_children(*measure) ? bucket->children : bucket->self;

	switch (measure->kind) {
	case PP_MEASURE_PERCENT:
	case PP_MEASURE_CHILDREN:
		return pp_real_cell(PP_CELL_PERCENT,
				    pp_percent(weight.period, scale->total.period));
	case PP_MEASURE_SAMPLES:
	case PP_MEASURE_CHILDREN_SAMPLES:
		return pp_count_cell(weight.samples);
	case PP_MEASURE_PERIOD:
	case PP_MEASURE_CHILDREN_PERIOD:
		return pp_count_cell(weight.period);
	case PP_MEASURE_CALLS:
		return pp_count_cell(bucket->calls);
	case PP_MEASURE_PER_CALL:
	case PP_MEASURE_CHILDREN_PER_CALL:
		return pp_per_call_cell(weight.period, bucket->calls);
	case PP_MEASURE_MAX_TIME:
		return pp_value_cell(pp_number_value(bucket->durations.max_time ? PP_VALUE_TIME
										: PP_VALUE_MISSING,
						     bucket->durations.max_time));
	default:
		return spread_cell(measure, bucket, scale);
	}
}

long double pp_measure_rank(const struct pp_measure *measure, const struct pp_bucket *bucket,
			    const struct pp_scale *scale)
{
	const struct pp_cell cell = pp_measure_cell(measure, bucket, scale);

	if (cell.type != PP_CELL_VALUE)
		return cell.real;
	return cell.value.type == PP_VALUE_MISSING ? -HUGE_VALL : (long double)cell.value.number;
}
