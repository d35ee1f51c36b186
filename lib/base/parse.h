/* Strict parsing of what users type. Each returns false unless it used the whole text. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Decimal, or hexadecimal after 0x. */
PP_CHECKED bool pp_parse_u64(const char *text, uint64_t *value);
PP_CHECKED bool pp_parse_i64(const char *text, int64_t *value);

/* The same, or decimal with K, M or G for powers of 1000. */
PP_CHECKED bool pp_parse_count(const char *text, uint64_t *value);

/* Hexadecimal, with or without 0x. */
PP_CHECKED bool pp_parse_hex(const char *text, uint64_t *value);

/* Pairs of hexadecimal digits, appended to `out`. */
PP_CHECKED bool pp_parse_hex_bytes(struct pp_bytes text, struct pp_buf *out);

/* A decimal number with ns, us, ms, s or m; seconds if it has no unit. Exact to a nanosecond. */
PP_CHECKED bool pp_parse_duration(const char *text, uint64_t *nanoseconds);

/* The index of `text` among `names`, which may have NULL gaps, or -1. */
int pp_parse_choice(const char *text, const char *const *names, size_t count);

static inline bool pp_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Finds the likeliest correction of a mistyped word among those offered. */
struct pp_suggestion {
	const char *typed;
	const char *best; /* NULL while nothing is close */
	size_t distance;
};

void pp_suggestion_offer(struct pp_suggestion *suggestion, const char *candidate);

/* A stretch of perf's clock, with both ends. */
struct pp_time_window {
	uint64_t start, end;
};

#define PP_ALL_TIME ((struct pp_time_window){ 0, UINT64_MAX })

static inline bool pp_time_window_holds(struct pp_time_window window, uint64_t time)
{
	return time >= window.start && time <= window.end;
}
