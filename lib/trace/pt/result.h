/* What decoding a segment gives: the paths executed, and the events between them. */
#pragma once

#include "stream/defs.h"

/* A reading of the clock. A row has the clock as it was at the packet that tells of its path. */
struct pp_pt_tick {
	uint32_t row;    /* it holds from this one up to that of the next tick, perhaps the same */
	uint32_t cycles; /* the low bits of those counted in the segment */
	uint64_t tsc;    /* 0 if unknown */
};

/* Some rows of a result. */
struct pp_pt_rows {
	const pp_id *paths; /* of the whole result */
	size_t first, end;
	const struct pp_pt_tick *tick; /* that of the first row */
};

/* Drops the first `count` rows. */
static inline void pp_pt_rows_advance(struct pp_pt_rows *span, size_t count)
{
	span->first += count;
	while (span->tick[1].row <= span->first)
		span->tick++;
}

/* A row with its clock. */
struct pp_pt_row {
	pp_id path;
	uint32_t cycles;
	uint64_t tsc;
};

enum pp_pt_event_type {
	/* Up to PP_PT_ON_CUT, `at` is the last word on where the row before led. */
	PP_PT_ON_END,     /* tracing stopped with that row's last branch */
	PP_PT_ON_ASYNC,   /* an interrupt took the flow from `at` to `ip`; without one, out of the
			     trace */
	PP_PT_ON_ERROR,   /* the flow is lost */
	PP_PT_ON_CUT,     /* the bytes end, and those that follow do not continue them */
	PP_PT_ON_PAUSE,   /* the next segment goes on at `at` */
	PP_PT_ON_BEGIN,   /* tracing starts, or the flow is found again, at `at` */
	PP_PT_ON_RESUME,  /* the same, unless it is under way already */
	PP_PT_ON_THREAD,  /* `thread` runs from here on */
	PP_PT_ON_ADDRESS, /* no code is being walked, and a packet names `ip` */
	PP_PT_ON_TRANSACTION,
	PP_PT_ON_PTWRITE,
	PP_PT_ON_PSB,
	PP_PT_ON_CBR,
	PP_PT_ON_MWAIT,
	PP_PT_ON_PWRE,
	PP_PT_ON_EXSTOP,
	PP_PT_ON_PWRX,
	PP_PT_ON_ITEM,  /* of a PEBS record: `item` says which, and `ip` where it points */
	PP_PT_ON_PEBS,  /* after `item` items; the payload is 1 for 32-bit registers */
	PP_PT_ON_CFE,   /* the payload is vector << 8 | type, and `data` a page fault's address */
	PP_PT_ON_IFLAG, /* the payload is the new interrupt flag */
};

/* The payload of an error. */
enum pp_pt_error {
	PP_PT_UNDECODABLE,
	PP_PT_OVERFLOW,
	PP_PT_LOST,
};

struct pp_pt_event {
	size_t row; /* it comes before this one */
	enum pp_pt_event_type type;
	uint32_t flags; /* PP_BRANCH_*; IN_TX and INTR_DISABLE hold from here on */
	uint32_t cycles, item;
	pp_id at; /* the location that the flow has reached, or 0 */
	pp_id ip, data, thread;
	uint64_t tsc, offset, payload;
	const char *reason; /* of an error; it outlives the result */
};

/* All zero is empty. */
struct pp_pt_result {
	PP_VEC(pp_id) rows;              /* paths */
	PP_VEC(struct pp_pt_tick) ticks; /* once it is decoded, the last has row UINT32_MAX */
	PP_VEC(struct pp_pt_event) events;
};
