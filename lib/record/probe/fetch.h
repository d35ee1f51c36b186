/*
 * How to fetch a value when a probe is hit: a short program for a stack machine. It is run on a
 * sample's registers and stack where those are enough, and otherwise compiled to BPF.
 */
#pragma once

#include "format/replay/record.h"

enum {
	PP_FETCH_STEPS = 48,
	PP_FETCH_DEPTH = 8
};

enum pp_fetch_op {
	PP_FETCH_CONSTANT,
	PP_FETCH_REGISTER,
	PP_FETCH_PICK, /* pushes the entry that many below the top */
	PP_FETCH_LOAD, /* that many bytes, from the address on top */
	PP_FETCH_SWAP,
	PP_FETCH_DROP,
	/* These replace the top two with one. */
	PP_FETCH_ADD,
	PP_FETCH_SUBTRACT,
	PP_FETCH_MULTIPLY,
	PP_FETCH_AND,
	PP_FETCH_OR,
	PP_FETCH_XOR,
	PP_FETCH_SHIFT_LEFT,
	PP_FETCH_SHIFT_RIGHT,
	PP_FETCH_SHIFT_SIGNED,
};

/* All zero is empty. */
struct pp_fetch {
	struct pp_fetch_step {
		enum pp_fetch_op op;
		uint64_t operand;
		unsigned int depth; /* of the stack before it */
	} steps[PP_FETCH_STEPS];
	unsigned int count, depth;
	bool invalid; /* some step did not fit, or lacked its operands */
};

void pp_fetch_add(struct pp_fetch *fetch, enum pp_fetch_op op, uint64_t operand);

/* Combines the top with a constant. */
void pp_fetch_apply(struct pp_fetch *fetch, enum pp_fetch_op op, uint64_t constant);

/* -1 makes the fetch invalid. */
void pp_fetch_register(struct pp_fetch *fetch, int number);

/* Keeps the low bits of the top. */
void pp_fetch_narrow(struct pp_fetch *fetch, unsigned int bits, bool is_signed);

/* What a sample must hold. */
struct pp_fetch_needs {
	uint64_t registers;
	uint32_t stack; /* bytes from the stack pointer */
	bool memory;    /* more than a sample can hold */
};

void pp_fetch_add_needs(const struct pp_fetch *fetch, struct pp_fetch_needs *needs);

/* `registers` is the mask of the sample's intr_regs. False if the sample lacks something. */
PP_CHECKED bool pp_fetch_run(const struct pp_fetch *fetch, const struct pp_sample *sample,
			     uint64_t registers, uint64_t *value);
