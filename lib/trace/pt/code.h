/*
 * The traced code, decoded once and remembered.
 *
 * A position is an instruction in a mapping, so that two programs at one address are never
 * confused. Any thread may call these functions. They alone touch the definitions and the history
 * while segments are being decoded, and do so under a lock; what is known of a position is read
 * without it.
 */
#pragma once

#include "trace/image.h"
#include "trace/pt/params.h"

#include <pthread.h>
#include <stdatomic.h>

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

/* The position that an instruction leads to, perhaps with PP_PT_LINK_LEAVES. */
typedef uint32_t pp_pt_link;

/* The address may belong to another mapping, and must be found anew. */
#define PP_PT_LINK_LEAVES (UINT32_C(1) << 31)

struct pp_pt_position {
	uint64_t address;
	pp_id mapping, location;
	uint32_t pokes;
	struct pp_pt_mode mode;
	bool filtered; /* out, by the address filters */
	bool unplaced; /* a return address whose mapping is to be found when the flow gets there */
	/* The rest is filled in later, under the lock. */
	atomic_bool decoded; /* the next three are valid */
	uint8_t size, kind;
	uint64_t target;
	_Atomic pp_pt_link links[2]; /* if not taken, and if taken; 0 until needed */
};

enum {
	PP_PT_POSITION_BITS = 24, /* what a step's key can hold */
	PP_PT_BLOCK_BITS = 12,
};

/* The positions of neighbouring addresses, which are mostly wanted one after the other. */
struct pp_pt_line {
	uint32_t positions[64];
};

struct pp_pt_code {
	const struct pp_trace_host *host;
	const struct pp_pt_params *params;
	struct pp_image *image;
	bool end_at_calls, end_at_jumps; /* so that a path lies within one frame, or one function */
	uint64_t switch_address; /* where the kernel changes threads, or 0; steps LEAVE there */

	pthread_mutex_t lock;
	struct pp_map line_numbers; /* line of addresses, mapping, mode -> 1 + index in `lines` */
	PP_VEC(struct pp_pt_line) lines;
	struct pp_map spaces;
	struct pp_map paths; /* position and outcomes, length -> path */
	uint32_t position_count;
	/* Positions never move, so that they can be read without the lock. 0 is none. */
	struct pp_pt_position *blocks[1 << (PP_PT_POSITION_BITS - PP_PT_BLOCK_BITS)];
};

/* Forgets all positions. It also makes a zeroed `code` ready for use. */
void pp_pt_code_clear(struct pp_pt_code *code);
/* Forgets where instructions lead, which a new mapping over part of an old one may change. */
void pp_pt_code_unlink(struct pp_pt_code *code);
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

bool pp_pt_code_learn_run(struct pp_pt_code *code, uint32_t position);
pp_pt_link pp_pt_code_learn_link(struct pp_pt_code *code, uint32_t position, bool taken);

/* False if there is no instruction to be read there. */
static inline bool pp_pt_code_decode(struct pp_pt_code *code, uint32_t position)
{
	return atomic_load_explicit(&pp_pt_at(code, position)->decoded, memory_order_acquire) ||
	       pp_pt_code_learn_run(code, position);
}

/* These two need a position that is decoded. */

static inline pp_pt_link pp_pt_code_link(struct pp_pt_code *code, uint32_t position, bool taken)
{
	const pp_pt_link link =
		atomic_load_explicit(&pp_pt_at(code, position)->links[taken], memory_order_acquire);

	return link ? link : pp_pt_code_learn_link(code, position, taken);
}

/* The position that a call pushes. */
uint32_t pp_pt_code_return(struct pp_pt_code *code, uint32_t call);

/* The id of the path from `start` on which conditional branches have these `outcomes`. */
pp_id pp_pt_code_path(struct pp_pt_code *code, uint32_t start, uint32_t outcomes,
		      struct pp_path path);

/* Why a position cannot be read. The words outlive resets. */
const char *pp_pt_code_problem(struct pp_pt_code *code, uint32_t position);

/* The location of a path's last instruction. */
pp_id pp_pt_code_last(struct pp_pt_code *code, pp_id path);

/* The location of data. */
pp_id pp_pt_code_data(struct pp_pt_code *code, const struct pp_pt_view *view,
		      struct pp_pt_mode mode, uint64_t address);
