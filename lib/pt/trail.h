/* What the flow decoder leaves behind it: path ids, and marks where something else changes. */
#pragma once

#include "stream/batch.h"

/* Holds from row `row` on, until the next mark. */
struct pp_pt_mark {
	size_t row;
	uint64_t time; /* 0 if unknown */
	pp_id thread;
	pp_id left_for; /* where the row before would have gone on, if the flow broke off there */
};

struct pp_pt_trail {
	size_t count;
	bool addresses_only; /* the ids are locations that packets named, not paths */
	uint32_t cpu;
	PP_VEC(struct pp_pt_mark) marks; /* the first is at row 0 */
	uint32_t ids[PP_BATCH_ROWS];

	/* Called with a full trail, which is then emptied. */
	void (*deliver)(void *context, const struct pp_pt_trail *trail);
	void *context;
};

static inline void pp_pt_trail_flush(struct pp_pt_trail *trail)
{
	struct pp_pt_mark last = trail->marks.items[trail->marks.count - 1];

	if (trail->count)
		trail->deliver(trail->context, trail);
	last.row = last.left_for = 0;
	trail->marks.items[0] = last;
	trail->marks.count = 1;
	trail->count = 0;
}

/* The mark for the rows from here on, to be changed. */
static inline struct pp_pt_mark *pp_pt_trail_mark(struct pp_pt_trail *trail)
{
	const struct pp_pt_mark last = trail->marks.items[trail->marks.count - 1];

	if (last.row != trail->count)
		PP_VEC_PUSH(&trail->marks,
			    (struct pp_pt_mark){ trail->count, last.time, last.thread });
	return &trail->marks.items[trail->marks.count - 1];
}

static inline void pp_pt_trail_add(struct pp_pt_trail *trail, uint32_t id)
{
	if (trail->count == PP_BATCH_ROWS)
		pp_pt_trail_flush(trail);
	trail->ids[trail->count] = id;
	trail->count += id != 0;
}
