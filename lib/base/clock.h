/* Times are nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define PP_SECOND UINT64_C(1000000000)

static inline uint64_t pp_nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * PP_SECOND + (uint64_t)time.tv_nsec;
}

/* 0 if there is no such clock. */
static inline uint64_t pp_clock_now(clockid_t clock)
{
	struct timespec now;

	return clock_gettime(clock, &now) == 0 ? pp_nanoseconds(now) : 0;
}
