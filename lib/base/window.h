/* What --time takes. */
#pragma once

#include "base/error.h"

/* A stretch of perf's clock, with both ends. */
struct pp_time_window {
	uint64_t start, end;
};

#define PP_ALL_TIME ((struct pp_time_window){ 0, UINT64_MAX })

/* "A,B" in seconds; either may be left out. */
PP_CHECKED int pp_time_window_parse(struct pp_time_window *window, const char *text,
				    struct pp_error *error);

static inline bool pp_time_window_holds(struct pp_time_window window, uint64_t time)
{
	return time >= window.start && time <= window.end;
}
