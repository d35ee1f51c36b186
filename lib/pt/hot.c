/* The loop in which decoding spends its time: the commonest packets, and known steps. */
#include "pt/walker.h"

/* What it keeps in registers. */
struct hot {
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
	return !(head & 1) && head > 2;
}

/* A TIP with an address. */
static inline bool is_tip(unsigned int head)
{
	return (head & 0x1f) == 0x0d && 0x5e >> (head >> 5) & 1;
}

static inline void take_step(struct hot *hot, const struct pp_pt_step *step)
{
	*hot->row++ = step->path;
	memcpy(hot->top + 1, step->returns, sizeof(step->returns));
	hot->top += step->call_count;
	hot->bits = step->bits;
}

static inline void take_tip(struct pp_pt_walker *walker, struct hot *hot)
{
	const unsigned int ip_bytes = *hot->at >> 5;

	walker->last_ip = pp_pt_expand_ip(walker->last_ip, ip_bytes, pp_load_le64(hot->at + 1));
	hot->position = pp_pt_position_of(walker, walker->last_ip);
	hot->at += pp_pt_ip_packet_size(ip_bytes);
}

/* Uses the bits or, if a TIP follows, as many as come before its branch, and then the TIP. */
static inline __attribute__((always_inline)) enum outcome
take_steps(struct pp_pt_walker *walker, struct hot *hot, bool tip_follows, const pp_id *limit)
{
	do {
		const struct pp_pt_step *step =
			pp_pt_step(walker->cache, hot->position, hot->bits, tip_follows);

		if (tip_follows && (step->end == PP_PT_NEED_TIP || step->end == PP_PT_TIP_RETURN)) {
			take_step(hot, step);
			hot->top -= (step->end == PP_PT_TIP_RETURN) & (hot->top > walker->returns);
			take_tip(walker, hot);
			return DONE;
		}
		if (step->end == PP_PT_GO_ON) {
			take_step(hot, step);
			hot->position = step->next;
		} else if (PP_LIKELY(step->end == PP_PT_RETURN && hot->top > walker->returns)) {
			*hot->row++ = step->path;
			hot->bits = step->bits;
			hot->position = *hot->top--;
		} else {
			return UNUSUAL;
		}
		if (!tip_follows && hot->bits == PP_PT_NO_BITS)
			return DONE;
	} while (PP_LIKELY(hot->row < limit));
	return FULL;
}

/* Takes a CYC of one or two bytes, an MTC or a PAD. Returns its size, or 0 for anything else. */
static inline size_t take_timing(struct pp_pt_walker *walker, const uint8_t *at)
{
	if ((at[0] & 3) == 3) {
		const unsigned int longer = at[0] >> 2 & 1, rest = at[1] * longer;

		if (rest & 1 || (rest == 0x02 && at[2] == 0xf3))
			return 0;
		pp_pt_clock_cyc(&walker->clock, at[0] >> 3 | rest << 4);
		return 1 + longer;
	}
	if (at[0] != 0x59)
		return at[0] == 0;
	pp_pt_clock_mtc(&walker->clock, walker->params, at[1]);
	return 2;
}

/* Returns whether it stopped only for want of room. */
static bool run_burst(struct pp_pt_walker *walker, const uint8_t *end)
{
	struct pp_pt_trail *trail = walker->trail;
	const size_t room = PP_PT_FAST_ROWS + PP_PT_FAST_STEPS_MAX;

	pp_pt_trim_returns(walker);
	pp_pt_read_clock(walker);
	PP_VEC_RESERVE(&trail->ticks, trail->ticks.count + room);

	pp_id *const rows = PP_VEC_RESERVE(&trail->rows, trail->rows.count + room);
	const pp_id *const limit = rows + trail->rows.count + PP_PT_FAST_ROWS;
	struct pp_pt_tick *tick = &trail->ticks.items[trail->ticks.count - 1];
	struct hot hot = { walker->reader.at, rows + trail->rows.count,
			   walker->returns + walker->return_top, walker->position, PP_PT_NO_BITS };
	const pp_id *first_row = hot.row; /* of the packet being taken */
	uint32_t start = hot.position;
	enum outcome outcome = DONE;

	while (outcome == DONE && hot.at < end && hot.row < limit) {
		if (hot.bits == PP_PT_NO_BITS) {
			walker->packet = hot.at;
			if (is_short_tnt(*hot.at)) {
				hot.bits = *hot.at++ >> 1;
			} else if (!is_tip(*hot.at)) {
				const size_t size = take_timing(walker, hot.at);

				hot.at += size;
				if (!size || walker->clock.tsc >= walker->view_until)
					break;
				tick = pp_pt_set_tick(tick, (uint32_t)(hot.row - rows),
						      &walker->clock);
				continue;
			}
		}
		first_row = hot.row;
		start = hot.position;
		outcome = is_tip(*hot.at)
				  ? take_steps(walker, &hot, true, limit + PP_PT_FAST_STEPS_MAX)
				  : take_steps(walker, &hot, false, limit + PP_PT_FAST_STEPS_MAX);
	}
	trail->rows.count = (size_t)(hot.row - rows);
	trail->ticks.count = (size_t)(tick + 1 - trail->ticks.items);
	walker->position = hot.position;
	walker->return_top = (uint32_t)(hot.top - walker->returns);
	walker->reader.at = hot.at;
	if (outcome == DONE && hot.bits == PP_PT_NO_BITS)
		return hot.row >= limit;
	if (outcome == DONE)
		pp_pt_run_bits(walker, hot.bits);
	else if (outcome == FULL || hot.bits != PP_PT_NO_BITS)
		pp_pt_run_on(walker, hot.bits, (size_t)(first_row - rows), start);
	return false;
}

void pp_pt_run_fast(struct pp_pt_walker *walker, const uint8_t *end)
{
	while (run_burst(walker, end))
		continue;
}
