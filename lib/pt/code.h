/*
 * The traced code, walked once and remembered.
 *
 * A position is an instruction in a mapping, so that two programs at one address are never
 * confused. A step is what follows from a position and up to six TNT bits: the path executed, and
 * what the decoder must do next. Decoding is then one look-up for each packet.
 *
 * Any thread may call these functions. They alone touch the definitions and the history while
 * segments are being decoded, and do so under a lock.
 */
#pragma once

#include "pt/params.h"
#include "trace/image.h"

#include <pthread.h>

/* TNT bits lie below a stop bit, the oldest highest. This is none. */
enum {
	PP_PT_NO_BITS = 1
};

enum pp_pt_step_end {
	PP_PT_GO_ON,      /* at `next`, with `bits` left */
	PP_PT_RETURN,     /* a compressed return: pop the target, with `bits` left */
	PP_PT_NEED_TIP,   /* an indirect branch; any `bits` come after its target */
	PP_PT_TIP_RETURN, /* a return that was not compressed */
	PP_PT_LEAVE,    /* as GO_ON, but `next` may be in another mapping and must be found anew */
	PP_PT_NEED_BIT, /* a conditional branch at `next`, and no bit for it */
	PP_PT_MISMATCH, /* a return with a bit that says "not taken" */
	PP_PT_NO_CODE,  /* the instruction at `next` cannot be read */
};

enum {
	PP_PT_STEP_CALLS = 4
};

struct pp_pt_step {
	uint32_t key; /* position << 7 | bits; 0 in an empty slot */
	pp_id path;   /* 0 if nothing was executed */
	uint32_t next;
	uint8_t bits, end, call_count;
	bool stopped;                       /* where it was asked to */
	uint32_t returns[PP_PT_STEP_CALLS]; /* the positions that its calls pushed */
};

/* Where a step is to end early. */
enum pp_pt_stop {
	PP_PT_NO_STOP,
	PP_PT_STOP_AT,      /* on reaching an address, even at once */
	PP_PT_STOP_TO,      /* likewise, but after at least one instruction */
	PP_PT_STOP_PTWRITE, /* after one */
	PP_PT_STOP_FILTER,  /* after a branch that leaves the address filters */
};

/* How the bytes at an address are to be understood. */
struct pp_pt_mode {
	uint8_t bits; /* 16, 32 or 64 */
	bool guest;
};

/* A process at one moment. */
struct pp_pt_view {
	uint64_t time;
	uint64_t until; /* the time at which it may change */
	pp_id thread;
	int32_t pid;
	uint32_t pokes;
	uint32_t space; /* the same for two views only if addresses mean the same code in both */
};

struct pp_pt_position {
	uint64_t address;
	pp_id mapping, location;
	uint32_t pokes;
	struct pp_pt_mode mode;
	bool unplaced; /* a return address whose mapping is to be found when the flow gets there */
	/* The rest is filled in later, under the lock. */
	uint8_t size, kind;
	uint32_t following, branched; /* the positions after it */
	uint64_t target;
};

enum {
	PP_PT_POSITION_BITS = 25, /* what a step's key can hold */
	PP_PT_BLOCK_BITS = 12,
};

struct pp_pt_code {
	const struct pp_trace_host *host;
	const struct pp_pt_params *params;
	struct pp_image *image;
	bool end_at_calls, end_at_jumps; /* so that a path lies within one frame, or one function */

	pthread_mutex_t lock;
	struct pp_map places; /* address, mapping and mode -> position */
	struct pp_map spaces;
	struct pp_map known; /* key and stop -> 1 + index in `steps` */
	PP_VEC(struct pp_pt_step) steps;
	uint32_t position_count;
	/* Positions never move, so that they can be read without the lock. 0 is none. */
	struct pp_pt_position *blocks[1 << (PP_PT_POSITION_BITS - PP_PT_BLOCK_BITS)];
};

/* Forgets all positions and steps. It also makes a zeroed `code` ready for use. */
void pp_pt_code_clear(struct pp_pt_code *code);
void pp_pt_code_forget_steps(struct pp_pt_code *code);
void pp_pt_code_free(struct pp_pt_code *code);

static inline struct pp_pt_position *pp_pt_at(const struct pp_pt_code *code, uint32_t position)
{
	return &code->blocks[position >> PP_PT_BLOCK_BITS]
			    [position & ((1 << PP_PT_BLOCK_BITS) - 1)];
}

/* The view of `owner` or, if its tid is -1, of whatever ran on the CPU when threads last
 * `switched`. A time of 0 is unknown. */
struct pp_pt_view pp_pt_code_view(struct pp_pt_code *code, struct pp_thread owner, uint32_t cpu,
				  uint64_t switched, uint64_t time);

uint32_t pp_pt_code_position(struct pp_pt_code *code, const struct pp_pt_view *view,
			     struct pp_pt_mode mode, uint64_t address);

struct pp_pt_step pp_pt_code_step(struct pp_pt_code *code, uint32_t position, unsigned int bits,
				  enum pp_pt_stop stop, uint64_t address);

/* Why a position cannot be read. The words outlive resets. */
const char *pp_pt_code_problem(struct pp_pt_code *code, uint32_t position);

/* The location of a path's last instruction. */
pp_id pp_pt_code_last(struct pp_pt_code *code, pp_id path);

/* The location of data. */
pp_id pp_pt_code_data(struct pp_pt_code *code, const struct pp_pt_view *view, uint64_t address);
