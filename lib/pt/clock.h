/* The time in a trace, from its TSC, TMA and MTC packets, and the recording's parameters. */
#pragma once

#include "pt/packet.h"
#include "stream/defs.h"

/* What the recording says about its trace. All zero for bare bytes. */
struct pp_pt_params {
	uint64_t time_shift, time_mult, time_zero; /* from the TSC to perf's clock */
	uint64_t tsc_numerator, tsc_denominator; /* TSC ticks for each tick of the crystal clock */
	unsigned int mtc_shift;
	bool no_return_compression;
	bool no_branches;
};

struct pp_pt_params pp_pt_params_of(const struct pp_defs *defs, pp_id event);

/* All zero knows no time. */
struct pp_pt_clock {
	uint64_t tsc;
	uint64_t reference; /* a whole TSC from about now: packets hold only 56 bits */
	uint64_t base_tsc;  /* at the crystal tick of the last TMA */
	uint64_t ticks;     /* of the crystal since then */
	uint32_t crystal;   /* its low bits at the last TMA or MTC */
	bool aligned, after_tma;
};

/* Returns whether the time has changed. */
bool pp_pt_clock_update(struct pp_pt_clock *clock, const struct pp_pt_params *params,
			const struct pp_pt_packet *packet);

/* In perf's nanoseconds, or 0 if that is not known. */
uint64_t pp_pt_clock_time(const struct pp_pt_clock *clock, const struct pp_pt_params *params);
