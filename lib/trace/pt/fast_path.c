/* The loop in which decoding spends its time: the commonest packets, and known steps. */
#include "trace/pt/walker.h"

_Static_assert((PP_PT_FAST_ROWS + PP_PT_FAST_STEPS_MAX + 2) * PP_PT_STEP_CALLS <= PP_PT_RETURN_ROOM,
	       "a burst must fit");

/* What it keeps in registers. */
struct burst {
	struct pp_pt_step_table steps;
	const uint8_t *at;
	pp_id *row;
	uint32_t *top; /* of the return stack */
	uint32_t position;
	unsigned int bits; /* not yet used */
};

enum outcome {
	DONE,
	UNUSUAL, /* the next step is for the general code */
	FULL,
};

static inline bool is_short_tnt(unsigned int head)
{
	return !(head & PP_PT_OPM_TNT) && head > PP_PT_OPC_EXTENDED;
}

/* A TIP with an address. */
static inline bool is_tip(unsigned int head)
{
	return (head & PP_PT_OPM_IP) == PP_PT_OPC_TIP &&
	       PP_PT_IP_BYTES_VALID >> (head >> PP_PT_IP_BYTES_SHIFT) & 1;
}

static inline void take_step(struct burst *burst, const struct pp_pt_step *step)
{
	*burst->row++ = step->path;
	memcpy(burst->top + 1, step->returns, sizeof(step->returns));
	burst->top += step->call_count;
	burst->bits = step->bits;
}

static inline void take_tip(struct pp_pt_walker *walker, struct burst *burst)
{
	const unsigned int ip_bytes = *burst->at >> PP_PT_IP_BYTES_SHIFT;

	walker->last_ip = pp_pt_expand_ip(walker->last_ip, ip_bytes, pp_load_le64(burst->at + 1));
	burst->position = pp_pt_position_of(walker, walker->last_ip);
	burst->at += pp_pt_ip_packet_size(ip_bytes);
}

/* Uses the bits or, if a TIP follows, as many as come before its branch, and then the TIP. */
static inline __attribute__((always_inline)) enum outcome
take_steps(struct pp_pt_walker *walker, struct burst *burst, bool tip_follows, const pp_id *limit)
{
	do {
		const uint32_t key = pp_pt_step_key(burst->position, burst->bits, tip_follows);
		const struct pp_pt_step *step = pp_pt_step_slots(burst->steps, key);

		if (PP_UNLIKELY(pp_pt_slot_key(step) != key) && pp_pt_slot_key(++step) != key)
			step = pp_pt_rare_step(walker->cache, key);

		if (tip_follows && (step->end == PP_PT_NEED_TIP || step->end == PP_PT_TIP_RETURN)) {
			take_step(burst, step);
			burst->top -= (step->end == PP_PT_TIP_RETURN) &
				      (burst->top > walker->returns.positions);
			take_tip(walker, burst);
			return DONE;
		}
		if (step->end == PP_PT_GO_ON) {
			take_step(burst, step);
			burst->position = step->next;
		} else if (PP_LIKELY(step->end == PP_PT_RETURN &&
				     burst->top > walker->returns.positions)) {
			*burst->row++ = step->path;
			burst->bits = step->bits;
			burst->position = *burst->top--;
		} else if (step->end == PP_PT_LEAVE && step->path &&
			   !walker->code->switch_address) {
			take_step(burst, step);
			burst->position = pp_pt_position_of(
				walker, pp_pt_at(walker->code, step->next)->address);
		} else {
			return UNUSUAL;
		}
		if (!tip_follows && burst->bits == PP_PT_NO_BITS)
			return DONE;
	} while (PP_LIKELY(burst->row < limit));
	return FULL;
}

/* Takes a CYC of one or two bytes, an MTC or a PAD. Returns its size, or 0 for anything else. */
static inline size_t take_timing(struct pp_pt_walker *walker, const uint8_t *at)
{
	if ((at[0] & PP_PT_OPM_CYC) == PP_PT_OPC_CYC) {
		const unsigned int longer = !!(at[0] & PP_PT_CYC_MORE), rest = at[1] * longer;

		if (rest & 1 || (rest == PP_PT_OPC_EXTENDED && at[2] == PP_PT_EXT_OVF))
			return 0;
		pp_pt_clock_cyc(&walker->clock, at[0] >> 3 | rest << 4);
		return 1 + longer;
	}
	if (at[0] != PP_PT_OPC_MTC)
		return at[0] == PP_PT_OPC_PAD;
	pp_pt_clock_mtc(&walker->clock, walker->params, at[1]);
	return 2;
}

/* Returns whether it stopped only for want of room. */
static bool run_burst(struct pp_pt_walker *walker, const uint8_t *end)
{
	struct pp_pt_result *result = walker->result;
	const size_t room = PP_PT_FAST_ROWS + PP_PT_FAST_STEPS_MAX;

	pp_pt_returns_trim(&walker->returns);
	pp_pt_read_clock(walker);
	PP_VEC_RESERVE(&result->ticks, result->ticks.count + room);

	pp_id *const rows = PP_VEC_RESERVE(&result->rows, result->rows.count + room);
	const pp_id *const limit = rows + result->rows.count + PP_PT_FAST_ROWS;
	struct pp_pt_tick *tick = &result->ticks.items[result->ticks.count - 1];
	struct burst burst = { walker->cache->steps->table,
			       walker->reader.at,
			       rows + result->rows.count,
			       walker->returns.positions + walker->returns.top,
			       walker->position,
			       PP_PT_NO_BITS };
	const pp_id *first_row = burst.row; /* of the packet being taken */
	uint32_t start = burst.position;
	enum outcome outcome = DONE;

	while (outcome == DONE && burst.at < end && burst.row < limit) {
		if (burst.bits == PP_PT_NO_BITS) {
			walker->packet = burst.at;
			if (is_short_tnt(*burst.at)) {
				burst.bits = *burst.at++ >> 1;
			} else if (!is_tip(*burst.at)) {
				const size_t size = take_timing(walker, burst.at);

				burst.at += size;
				if (!size || walker->clock.tsc >= walker->view_until)
					break;
				tick = pp_pt_set_tick(tick, (uint32_t)(burst.row - rows),
						      &walker->clock);
				continue;
			}
		}
		first_row = burst.row;
		start = burst.position;
		outcome = is_tip(*burst.at)
				  ? take_steps(walker, &burst, true, limit + PP_PT_FAST_STEPS_MAX)
				  : take_steps(walker, &burst, false, limit + PP_PT_FAST_STEPS_MAX);
	}
	result->rows.count = (size_t)(burst.row - rows);
	result->ticks.count = (size_t)(tick + 1 - result->ticks.items);
	walker->position = burst.position;
	walker->returns.top = (uint32_t)(burst.top - walker->returns.positions);
	walker->reader.at = burst.at;
	if (outcome == DONE && burst.bits == PP_PT_NO_BITS)
		return burst.row >= limit;
	if (outcome == DONE)
		pp_pt_run_bits(walker, burst.bits);
	else if (outcome == FULL || burst.bits != PP_PT_NO_BITS)
		pp_pt_run_on(walker, burst.bits, (size_t)(first_row - rows), start);
	return false;
}

void pp_pt_run_fast(struct pp_pt_walker *walker, const uint8_t *end)
{
	while (run_burst(walker, end))
		continue;
}
