/*
 * The traced code, walked once and remembered.
 *
 * A position is an instruction in a mapping, so that two programs at one address are never
 * confused. A step is what follows from a position and up to six TNT bits: the path executed, and
 * what the decoder must do next. Decoding is then one look-up for each packet.
 */
#pragma once

#include "base/map.h"
#include "elf/binaries.h"

/* TNT bits lie below a stop bit, the oldest highest. This is none. */
enum {
	PP_PT_NO_BITS = 1
};

enum pp_pt_step_end {
	PP_PT_GO_ON,      /* at `next`, with `bits` left */
	PP_PT_RETURN,     /* a compressed return: pop the target, with `bits` left */
	PP_PT_NEED_TIP,   /* an indirect branch; any `bits` come after its target */
	PP_PT_TIP_RETURN, /* a return that was not compressed */
	PP_PT_LEAVE,      /* as GO_ON, but `next` is outside the mapping and must be found anew */
	PP_PT_NEED_BIT,   /* a conditional branch at `next`, and no bit for it */
	PP_PT_MISMATCH,   /* a return with a bit that says "not taken" */
	PP_PT_NO_CODE,    /* the instruction at `next` cannot be read */
};

enum {
	PP_PT_STEP_CALLS = 3
};

struct pp_pt_step {
	uint32_t key; /* position << 7 | bits; 0 in an empty slot */
	pp_id path;   /* 0 if nothing was executed */
	uint32_t next;
	uint8_t bits, end, call_count;
	uint32_t returns[PP_PT_STEP_CALLS + 1]; /* the positions that its calls pushed */
};

struct pp_pt_position {
	uint64_t address, target;
	pp_id mapping, location;
	uint32_t following, branched; /* the positions after it, once known */
	uint8_t bits;                 /* 16, 32 or 64 */
	uint8_t size, kind;
	bool decoded;
};

struct pp_pt_code {
	struct pp_defs *defs;
	struct pp_binaries *binaries;
	bool no_return_compression;

	PP_VEC(struct pp_pt_position) positions; /* 0 is none */
	struct pp_map places;                    /* address, mapping and mode -> position */
	PP_VEC(const struct pp_binary *) module_binaries;
	struct pp_pt_step *steps;
	size_t step_mask, step_count;
};

void pp_pt_code_init(struct pp_pt_code *code, struct pp_defs *defs, struct pp_binaries *binaries);
void pp_pt_code_deinit(struct pp_pt_code *code);

uint32_t pp_pt_position(struct pp_pt_code *code, pp_id mapping, uint64_t address,
			unsigned int bits);
pp_id pp_pt_location(struct pp_pt_code *code, uint32_t position);

/* NULL if a mapping's code can be read; otherwise why not. */
const struct pp_binary *pp_pt_missing_binary(struct pp_pt_code *code, pp_id mapping);

/*
 * Walks without remembering. With `stop`, it ends with GO_ON on reaching that address, even at
 * once; if a direct branch led there, that branch is included.
 */
struct pp_pt_step pp_pt_walk(struct pp_pt_code *code, uint32_t position, unsigned int bits,
			     const uint64_t *stop);

const struct pp_pt_step *pp_pt_learn_step(struct pp_pt_code *code, uint32_t key);

static inline size_t pp_pt_step_slot(uint32_t key, size_t mask)
{
	return (key * UINT64_C(0x9e3779b97f4a7c15) >> 38) & mask;
}

/* The step lasts until the next call. */
static inline const struct pp_pt_step *pp_pt_step(struct pp_pt_code *code, uint32_t position,
						  unsigned int bits)
{
	const uint32_t key = position << 7 | bits;
	const struct pp_pt_step *step = &code->steps[pp_pt_step_slot(key, code->step_mask)];

	return PP_LIKELY(step->key == key) ? step : pp_pt_learn_step(code, key);
}
