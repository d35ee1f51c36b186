/* From a hardware counter's ticks to perf's clock, as perf_event_mmap_page describes it. */
#pragma once

#include "stream/meta.h"

struct pp_counter_clock {
	uint64_t shift, mult, zero; /* mult is 0 if the conversion is not known */
	uint64_t cycles, mask; /* for a counter of under 64 bits: a recent value, and its width */
};

/* From the header's time_conv. */
struct pp_counter_clock pp_counter_clock_of(const struct pp_meta *meta);

static inline uint64_t pp_counter_time(const struct pp_counter_clock *clock, uint64_t ticks)
{
	const unsigned int shift = clock->shift & 63;

	if (clock->mask)
		ticks = clock->cycles + ((ticks - clock->cycles) & clock->mask);
	return clock->zero + (ticks >> shift) * clock->mult +
	       ((ticks & ((UINT64_C(1) << shift) - 1)) * clock->mult >> shift);
}
