/* What --time names: a stretch of a recording, by the clock or by its place in the recording. */
#pragma once

#include "base/parse.h"

enum pp_time_origin {
	PP_TIME_OPEN,
	PP_TIME_CLOCK,      /* 1234.5 */
	PP_TIME_FROM_START, /* +2s */
	PP_TIME_FROM_END,   /* -2s */
	PP_TIME_SHARE,      /* 25% */
};

struct pp_time_bound {
	enum pp_time_origin origin;
	uint64_t nanoseconds;
	double percent;
};

/* All zero is all the time. */
struct pp_time_range {
	struct pp_time_bound start, end;
};

/* clang-format off */
#define PP_TIME_OPTION(range) \
	{ "time", 0, "START,END", "only this stretch, such as +1s,+2.5s or 50%,100%", PP_OPTION_CALL, (range), \
	  .parse = pp_time_range_parse }
/* clang-format on */

/* "START,END", or one of perf's "10%-20%" and "10%/2". Suits an option table. */
PP_CHECKED int pp_time_range_parse(void *range, const char *text, struct pp_error *error);

static inline bool pp_time_range_is_all(const struct pp_time_range *range)
{
	return !range->start.origin && !range->end.origin;
}

/* Whether it depends on when the recording starts, and on when it ends. */
static inline bool pp_time_range_is_relative(const struct pp_time_range *range)
{
	return PP_MAX(range->start.origin, range->end.origin) >= PP_TIME_FROM_START;
}

static inline bool pp_time_range_needs_end(const struct pp_time_range *range)
{
	return PP_MAX(range->start.origin, range->end.origin) >= PP_TIME_FROM_END;
}

/* The range in a recording that spans `extent`. As in perf, adjacent percentages do not overlap. */
struct pp_time_window pp_time_range_resolve(const struct pp_time_range *range,
					    struct pp_time_window extent);
