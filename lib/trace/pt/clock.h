/* The time in a trace, from its TSC, TMA, MTC, CYC and CBR packets. */
#pragma once

#include "trace/pt/packet.h"
#include "trace/pt/params.h"

enum {
	PP_PT_FRACTION_BITS = 16,
	/* A TSC this little behind the estimate corrects it; one further back is another trace. */
	PP_PT_SLIP_MAX = 1 << 20,
};

/* All zero knows no time. */
struct pp_pt_clock {
	uint64_t tsc;       /* the best estimate of now */
	uint64_t cycles;    /* all that CYC packets have counted */
	uint64_t known_tsc; /* at the last TSC or MTC */
	uint64_t since;     /* TSC ticks counted in cycles from then on, with a fraction */
	uint64_t per_cycle; /* TSC ticks, with a fraction; 0 while cycles tell no time */
	uint64_t reference; /* a whole TSC from about now: packets hold only 56 bits */
	uint64_t base_tsc;  /* at the crystal tick of the last TMA */
	uint64_t ticks;     /* of the crystal since then */
	uint32_t crystal;   /* its low bits at the last TMA or MTC */
	uint8_t ratio;      /* core:bus, from CBR */
	bool aligned, after_tma;
};

/* Takes any packet. */
void pp_pt_clock_update(struct pp_pt_clock *clock, const struct pp_pt_params *params,
			const struct pp_pt_packet *packet);

/* From the payload of a TSC packet. */
uint64_t pp_pt_clock_whole_tsc(const struct pp_pt_clock *clock, uint64_t low);

void pp_pt_clock_mtc(struct pp_pt_clock *clock, const struct pp_pt_params *params,
		     uint64_t payload);

static inline void pp_pt_clock_cyc(struct pp_pt_clock *clock, uint64_t cycles)
{
	clock->cycles += cycles;
	clock->since += cycles * clock->per_cycle;

	const uint64_t estimate = clock->known_tsc + (clock->since >> PP_PT_FRACTION_BITS);

	clock->tsc = PP_MAX(clock->tsc, estimate);
}
