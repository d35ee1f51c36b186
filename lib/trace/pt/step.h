/*
 * A step is what follows from a position and up to six TNT bits: the path executed, and what the
 * decoder must do next. It runs one block or, where that is worth remembering, several.
 */
#pragma once

#include "code/x86/pt_opcodes.h"
#include "trace/pt/code.h"

enum pp_pt_step_end {
	PP_PT_GO_ON,      /* at `next`, with `bits` left */
	PP_PT_RETURN,     /* a compressed return: pop the target, with `bits` left; no calls */
	PP_PT_NEED_TIP,   /* `next` ends in an indirect branch; any `bits` come after its target */
	PP_PT_TIP_RETURN, /* the same for a return that was not compressed */
	PP_PT_LEAVE,    /* as GO_ON, but `next` may be in another mapping and must be found anew */
	PP_PT_NEED_BIT, /* a conditional branch at `next`, and no bit for it */
	PP_PT_MISMATCH, /* a return with a bit that says "not taken" */
	PP_PT_NO_CODE,  /* the instruction at `next` cannot be read */
};

enum {
	PP_PT_STEP_CALLS = 4
};

struct pp_pt_step {
	uint32_t key; /* 0 in an empty slot */
	pp_id path;   /* 0 if nothing was executed */
	uint32_t next;
	uint8_t bits, end, call_count;
	bool stopped;                       /* where it was asked to, or where a path must end */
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

/*
 * A step ends right after its last bit, since an interrupt may come next. If the next packet is
 * known to be a TIP, it may go on to the branch that needs one, which saves a step.
 */
static inline uint32_t pp_pt_step_key(uint32_t position, unsigned int bits, bool tip_follows)
{
	return position << 8 | bits << 1 | tip_follows;
}

void pp_pt_block_step(struct pp_pt_code *code, uint32_t position, unsigned int bits,
		      struct pp_pt_step *step);

/* The same without bits, and no further than a stop. */
struct pp_pt_step pp_pt_step_to(struct pp_pt_code *code, uint32_t position, enum pp_pt_stop stop,
				uint64_t address);

/* As many blocks as the key allows. */
struct pp_pt_step pp_pt_long_step(struct pp_pt_code *code, uint32_t key);
