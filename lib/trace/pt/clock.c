#include "trace/pt/clock.h"

/* An MTC gives bits [shift, shift + 8) of the crystal clock; a TMA gave only the low 16. */
void pp_pt_clock_mtc(struct pp_pt_clock *clock, const struct pp_pt_params *params, uint64_t payload)
{
	if (!clock->aligned)
		return;

	const uint32_t crystal = (uint32_t)payload << params->mtc_shift;
	const uint32_t mask = ((1u << (params->mtc_shift + 8)) - 1) &
			      (clock->after_tma ? PP_PT_TMA_CTC_MASK : UINT32_MAX);
	const uint32_t within = clock->crystal & ((1u << params->mtc_shift) - 1);

	/* It may be for the very period in which the TMA fell, which has then begun already. */
	clock->ticks += (uint64_t)((crystal - (clock->crystal - within)) & mask) - within;
	clock->crystal = crystal;
	clock->after_tma = false;
	if ((int64_t)clock->ticks < 0)
		return;
	clock->known_tsc =
		clock->base_tsc + clock->ticks * params->tsc_numerator / params->tsc_denominator;
	clock->since = 0;
	clock->tsc = PP_MAX(clock->tsc, clock->known_tsc);
}

uint64_t pp_pt_clock_whole_tsc(const struct pp_pt_clock *clock, uint64_t low)
{
	const uint64_t near = clock->reference;

	return near >> 55 ? near + pp_sign_extend(low - near, 56) : low;
}

static void take_tsc(struct pp_pt_clock *clock, uint64_t low)
{
	clock->known_tsc = pp_pt_clock_whole_tsc(clock, low);
	clock->since = 0;
	clock->aligned = false;
	if (clock->tsc - clock->known_tsc > PP_PT_SLIP_MAX)
		clock->tsc = clock->known_tsc;
}

void pp_pt_clock_update(struct pp_pt_clock *clock, const struct pp_pt_params *params,
			const struct pp_pt_packet *packet)
{
	switch (packet->type) {
	case PP_PT_TSC:
		take_tsc(clock, packet->payload);
		break;
	case PP_PT_CBR:
		clock->ratio = (uint8_t)packet->payload;
		break;
	case PP_PT_TMA:
		if (pp_pt_is_corrupt_tma(packet->payload))
			return;
		clock->base_tsc = clock->known_tsc -
				  (packet->payload >> PP_PT_TMA_FC_SHIFT & PP_PT_TMA_FC_MASK);
		clock->crystal = packet->payload & PP_PT_TMA_CTC_MASK;
		clock->ticks = 0;
		clock->aligned = clock->after_tma = clock->tsc && params->tsc_denominator;
		return;
	case PP_PT_MTC:
		pp_pt_clock_mtc(clock, params, packet->payload);
		return;
	case PP_PT_CYC:
		pp_pt_clock_cyc(clock, packet->payload);
		return;
	default:
		return;
	}
	clock->per_cycle = clock->tsc && clock->ratio
				   ? (params->nominal_ratio << PP_PT_FRACTION_BITS) / clock->ratio
				   : 0;
}
