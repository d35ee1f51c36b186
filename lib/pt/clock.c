#include "pt/clock.h"

#include "base/cursor.h"

/* The words of perf's AUXTRACE_INFO record for intel_pt. */
enum {
	TIME_SHIFT = 1,
	TIME_MULT = 2,
	TIME_ZERO = 3,
	NORETCOMP_BIT = 6,
	MTC_FREQUENCY_BITS = 11,
	TSC_NUMERATOR = 12,
	TSC_DENOMINATOR = 13,
};

/* Bits of the event's config, which are those of IA32_RTIT_CTL. */
enum {
	CONFIG_PASS_THROUGH = 1 << 0,
	CONFIG_BRANCH = 1 << 13,
};

static uint64_t word(struct pp_bytes words, size_t index)
{
	return words.size / 8 > index ? pp_load_le64(words.data + 8 * index) : 0;
}

struct pp_pt_params pp_pt_params_of(const struct pp_defs *defs, pp_id event)
{
	const struct pp_bytes words = pp_blob(defs, pp_event(defs, event).params);
	const uint64_t config = word(pp_blob(defs, pp_event(defs, event).attr), 1);
	const uint64_t mtc_bits = word(words, MTC_FREQUENCY_BITS);

	return (struct pp_pt_params){
		.time_shift = word(words, TIME_SHIFT) & 63,
		.time_mult = word(words, TIME_MULT),
		.time_zero = word(words, TIME_ZERO),
		.tsc_numerator = word(words, TSC_NUMERATOR),
		.tsc_denominator = word(words, TSC_DENOMINATOR),
		.mtc_shift = mtc_bits ? (config & mtc_bits) >> __builtin_ctzll(mtc_bits) & 15 : 0,
		.no_return_compression = config & word(words, NORETCOMP_BIT),
		.no_branches = config & CONFIG_PASS_THROUGH && !(config & CONFIG_BRANCH),
	};
}

/* The value nearest to `near` that has these low 56 bits. */
static uint64_t widen_tsc(uint64_t low, uint64_t near)
{
	return near ? near + pp_sign_extend(low - near, 56) : low;
}

/* An MTC gives bits [shift, shift + 8) of the crystal clock; a TMA gave only the low 16. */
static uint64_t after_mtc(struct pp_pt_clock *clock, const struct pp_pt_params *params,
			  uint64_t payload)
{
	const uint32_t crystal = (uint32_t)payload << params->mtc_shift;
	const uint32_t mask =
		((1u << (params->mtc_shift + 8)) - 1) & (clock->after_tma ? 0xffff : UINT32_MAX);

	clock->ticks += (crystal - clock->crystal) & mask;
	clock->crystal = crystal;
	clock->after_tma = false;
	return clock->base_tsc + clock->ticks * params->tsc_numerator / params->tsc_denominator;
}

bool pp_pt_clock_update(struct pp_pt_clock *clock, const struct pp_pt_params *params,
			const struct pp_pt_packet *packet)
{
	const uint64_t before = clock->tsc;

	if (packet->type == PP_PT_TSC) {
		clock->tsc = widen_tsc(packet->payload, clock->reference);
		clock->aligned = false;
	} else if (packet->type == PP_PT_TMA) {
		clock->base_tsc = clock->tsc - (packet->payload >> 24 & 0x1ff);
		clock->crystal = packet->payload & 0xffff;
		clock->ticks = 0;
		clock->aligned = clock->after_tma = clock->tsc && params->tsc_denominator;
	} else if (packet->type == PP_PT_MTC && clock->aligned) {
		const uint64_t tsc = after_mtc(clock, params, packet->payload);

		clock->tsc = PP_MAX(clock->tsc, tsc);
	}
	return clock->tsc != before;
}

uint64_t pp_pt_clock_time(const struct pp_pt_clock *clock, const struct pp_pt_params *params)
{
	const uint64_t high = clock->tsc >> params->time_shift,
		       low = clock->tsc - (high << params->time_shift);

	if (!clock->tsc || !params->time_mult)
		return 0;
	return params->time_zero + high * params->time_mult +
	       (low * params->time_mult >> params->time_shift);
}
