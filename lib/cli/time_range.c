#include "cli/time_range.h"

/* Returns what follows the percentage, or NULL. */
static const char *take_percent(const char *text, double *percent)
{
	const size_t length = strspn(text, "0123456789.");
	char *end;
	const double number = strtod(text, &end);

	if (!length || end != text + length || *end != '%' || number > 100)
		return NULL;
	*percent = number;
	return end + 1;
}

static bool parse_bound(struct pp_time_bound *bound, const char *text)
{
	const char *rest = take_percent(text, &bound->percent);

	if (rest) {
		bound->origin = PP_TIME_SHARE;
		return !*rest;
	}
	if (!*text)
		return true;
	bound->origin = *text == '+'   ? PP_TIME_FROM_START
			: *text == '-' ? PP_TIME_FROM_END
				       : PP_TIME_CLOCK;
	return pp_parse_duration(text + (bound->origin != PP_TIME_CLOCK), &bound->nanoseconds);
}

static bool parse_pair(struct pp_time_range *range, const char *text, const char *comma)
{
	char *start = pp_strndup(text, (size_t)(comma - text));
	const bool valid = parse_bound(&range->start, start) && parse_bound(&range->end, comma + 1);

	free(start);
	return valid;
}

static bool parse_perf_form(struct pp_time_range *range, const char *text)
{
	double first = 0;
	const char *rest = take_percent(text, &first);
	uint64_t slice = 1;

	range->start.origin = range->end.origin = PP_TIME_SHARE;
	if (rest && *rest == '-') {
		range->start.percent = first;
		rest = take_percent(rest + 1, &range->end.percent);
		return rest && !*rest;
	}
	if (!rest || (*rest && (*rest != '/' || !pp_parse_u64(rest + 1, &slice))))
		return false;
	range->start.percent = first * (double)(slice - 1);
	range->end.percent = first * (double)slice;
	return slice && range->start.percent < 100;
}

static bool is_backwards(const struct pp_time_range *range)
{
	const struct pp_time_bound start = range->start, end = range->end;

	return start.origin == end.origin &&
	       (start.origin == PP_TIME_SHARE      ? start.percent > end.percent
		: start.origin == PP_TIME_FROM_END ? start.nanoseconds < end.nanoseconds
						   : start.nanoseconds > end.nanoseconds);
}

int pp_time_range_parse(void *target, const char *text, struct pp_error *error)
{
	struct pp_time_range *range = target;
	const char *comma = strchr(text, ',');

	*range = (struct pp_time_range){ 0 };
	if (!(comma ? parse_pair(range, text, comma) : parse_perf_form(range, text)))
		return pp_fail(
			error,
			"give START,END in seconds, as +OFFSET from the start, -OFFSET from the end, or N%%; either may be left out");
	return is_backwards(range) ? pp_fail(error, "it ends before it starts") : 0;
}

static uint64_t time_of(struct pp_time_bound bound, struct pp_time_window extent)
{
	const long double length = (long double)(extent.end - extent.start);

	switch (bound.origin) {
	case PP_TIME_FROM_START:
		return extent.start + PP_MIN(bound.nanoseconds, UINT64_MAX - extent.start);
	case PP_TIME_FROM_END:
		return extent.end - PP_MIN(bound.nanoseconds, extent.end);
	case PP_TIME_SHARE:
		return extent.start + (uint64_t)(length * bound.percent / 100);
	default:
		return bound.nanoseconds;
	}
}

struct pp_time_window pp_time_range_resolve(const struct pp_time_range *range,
					    struct pp_time_window extent)
{
	const struct pp_time_bound start = range->start, end = range->end;
	struct pp_time_window window = PP_ALL_TIME;

	/* +0, 0% and 100% leave nothing out, even where the extent is only an estimate. */
	if (start.origin == PP_TIME_FROM_END || start.nanoseconds || start.percent > 0)
		window.start = time_of(start, extent);
	if (!end.origin || end.percent >= 100)
		return window;
	window.end = time_of(end, extent);
	if (end.origin == PP_TIME_SHARE && !window.end--)
		return (struct pp_time_window){ 1, 0 };
	return window;
}
