/*
 * The traced code, decoded once and remembered.
 *
 * A position is an address in a mapping, so that two programs at one address are never confused.
 * Processes that map a file alike share its positions. Each has a block: the instructions from
 * there up to the next branch.
 *
 * Any thread may call these functions. They alone touch the definitions and the history while
 * segments are being decoded, and do so under a lock; what is known of a block is read without it.
 */
#pragma once

#include "trace/functions.h"
#include "trace/pt/params.h"
#include "trace/pt/sums.h"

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

/* The position that a block leads to, with these flags. */
typedef uint32_t pp_pt_link;

/* The address may belong to another mapping, and must be found anew. */
#define PP_PT_LINK_LEAVES (UINT32_C(1) << 31)
/* The stack changes there, so a path must end. */
#define PP_PT_LINK_ENDS_PATH (UINT32_C(1) << 30)

enum {
	PP_PT_POSITION_BITS = 24, /* what a step's key can hold */
	PP_PT_POSITION_MASK = (1 << PP_PT_POSITION_BITS) - 1,
	PP_PT_PAGE_BITS = 15,
	PP_PT_BLOCK_INSNS = 96,
};

/* One cache line. */
struct pp_pt_basic_block {
	_Alignas(64) uint64_t address;
	pp_id mapping, location;
	uint32_t pokes;
	struct pp_pt_mode mode;
	bool filtered; /* out, by the address filters */
	bool unplaced; /* a return address whose mapping is to be found when the flow gets there */
	/* The rest is filled in later, under the lock. */
	atomic_bool decoded;  /* up to `target` is valid */
	uint8_t length, kind; /* of the last instruction */
	bool loads_cr3;       /* likewise */
	uint16_t size;
	const struct pp_insn *insns; /* the last one is taken, if it can be */
	uint64_t target;
	/* If that is not taken, and if it is; 0 until needed. A call links to its return address.
	 */
	_Atomic pp_id paths[2];
	_Atomic pp_pt_link links[2];
};

/* What is known of a mapping. */
struct pp_pt_region {
	pp_id shared;    /* the first that is alike; the other members are that one's */
	bool many_users; /* processes */
	uint32_t learnt; /* instructions */
	size_t edges;    /* within it, that its blocks allow for */
};

struct pp_pt_code {
	const struct pp_trace_host *host;
	const struct pp_pt_params *params;
	struct pp_image *image;
	struct pp_functions *functions; /* if set, a path lies within one function and one call */
	uint64_t switch_address; /* where the kernel changes threads, or 0; steps LEAVE there */

	pthread_mutex_t lock;
	struct pp_index positions; /* by address, mapping and mode */
	struct pp_map spaces;
	struct pp_map alike; /* a hash of a mapping less its pid -> the first such */
	PP_VEC(struct pp_pt_region) regions; /* by mapping */
	struct pp_map paths;                 /* position and outcomes, length -> path */
	struct pp_pt_joins joins;            /* with --counts; it lasts as long as the ids */
	uint32_t position_count;
	/* Blocks never move, so that they can be read without the lock. Position 0 is none. */
	struct pp_pt_basic_block *pages[1 << (PP_PT_POSITION_BITS - PP_PT_PAGE_BITS)];
};

/* Forgets all positions. It also makes a zeroed `code` ready for use. */
void pp_pt_code_clear(struct pp_pt_code *code);
void pp_pt_code_free(struct pp_pt_code *code);

/*
 * A new mapping over part of an old one changes where blocks end and lead. Forgets that for each
 * mapping that has been cut into, and marks it in `cut`, which is by mapping. False if none has.
 */
bool pp_pt_code_forget_cut(struct pp_pt_code *code, struct pp_buf *cut);

/* Whether much code is known, and most of it was run only by processes that have ended. */
bool pp_pt_code_is_mostly_dead(const struct pp_pt_code *code);

static inline struct pp_pt_basic_block *pp_pt_at(const struct pp_pt_code *code, uint32_t position)
{
	return &code->pages[position >> PP_PT_PAGE_BITS][position & ((1 << PP_PT_PAGE_BITS) - 1)];
}

/* The view of `owner` or, if its tid is -1, of whatever ran on the CPU when threads last
 * `switched`. A time of 0 is unknown. */
struct pp_pt_view pp_pt_code_view(struct pp_pt_code *code, struct pp_thread owner, uint32_t cpu,
				  uint64_t switched, uint64_t time);

uint32_t pp_pt_code_position(struct pp_pt_code *code, const struct pp_pt_view *view,
			     struct pp_pt_mode mode, uint64_t address);

bool pp_pt_code_learn_block(struct pp_pt_code *code, uint32_t position);
pp_pt_link pp_pt_code_learn_link(struct pp_pt_code *code, uint32_t position, bool taken);
pp_id pp_pt_code_learn_untaken(struct pp_pt_code *code, uint32_t position);

/* False if there is no instruction to be read there. */
static inline bool pp_pt_code_decode(struct pp_pt_code *code, uint32_t position)
{
	return atomic_load_explicit(&pp_pt_at(code, position)->decoded, memory_order_acquire) ||
	       pp_pt_code_learn_block(code, position);
}

/* Up to pp_pt_code_prefix(), these need a position that is decoded. */

static inline pp_pt_link pp_pt_code_link(struct pp_pt_code *code, uint32_t position, bool taken)
{
	const pp_pt_link link =
		atomic_load_explicit(&pp_pt_at(code, position)->links[taken], memory_order_acquire);

	return link ? link : pp_pt_code_learn_link(code, position, taken);
}

static inline pp_id pp_pt_code_block_path(struct pp_pt_code *code, uint32_t position, bool taken)
{
	const pp_id path =
		atomic_load_explicit(&pp_pt_at(code, position)->paths[taken], memory_order_acquire);

	return path ? path : pp_pt_code_learn_untaken(code, position);
}

/* The path of a block's first `length` instructions, which are not all. Sets the position after. */
pp_id pp_pt_code_prefix(struct pp_pt_code *code, uint32_t position, size_t length, uint32_t *next);

/*
 * The id of a path made of these `parts`, which are blocks' paths. It runs from `start`, and its
 * conditional branches have these `outcomes`.
 */
pp_id pp_pt_code_join(struct pp_pt_code *code, uint32_t start, uint32_t outcomes,
		      struct pp_path path, const pp_id *parts, size_t count);

/* Why a position cannot be read. The words outlive resets. */
const char *pp_pt_code_problem(struct pp_pt_code *code, uint32_t position);

/* The location of a path's last instruction. */
pp_id pp_pt_code_last(struct pp_pt_code *code, pp_id path);

/* The location of data. */
pp_id pp_pt_code_data(struct pp_pt_code *code, const struct pp_pt_view *view,
		      struct pp_pt_mode mode, uint64_t address);
