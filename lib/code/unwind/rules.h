/* How to get from a frame to its caller's. libdw is asked once for each address of each binary. */
#pragma once

#include "code/elf/binaries.h"
#include "code/symbols/jit.h"
#include "code/unwind/state.h"

#include <elfutils/libdw.h>

enum pp_rule_kind {
	PP_RULE_NO_FILE, /* the code is in a file that is not at hand */
	PP_RULE_NO_CFI,
	PP_RULE_CFI,
	PP_RULE_INFERRED,  /* from the instructions, so what it leads to must be checked */
	PP_RULE_SIGNAL,    /* CFI, of a frame that interrupted the next */
	PP_RULE_SIGRETURN, /* a signal trampoline that has no CFI */
	PP_RULE_OUTERMOST,
};

/* A register plus an offset if it has no operations. */
struct pp_formula {
	uint64_t offset;
	Dwarf_Op *ops;
	size_t op_count;
};

struct pp_recovery {
	uint8_t target;
	bool in_memory;            /* the formula gives the place of the value */
	struct pp_formula formula; /* from the CFA */
};

struct pp_rule {
	enum pp_rule_kind kind;
	bool follows_no_call; /* of a return address */
	bool planted;         /* one that is a function's start, as makecontext leaves it */
	uint8_t cfa_register, return_register;
	struct pp_formula cfa;
	size_t count;
	struct pp_recovery recoveries[];
};

struct pp_rules;

/* Borrows `binaries`. */
struct pp_rules *pp_rules_create(struct pp_binaries *binaries);
void pp_rules_destroy(struct pp_rules *rules);

/* Never NULL. The rule lasts as long as `rules`. */
const struct pp_rule *pp_rules_find(struct pp_rules *rules, const struct pp_registers *machine,
				    const struct pp_defs *defs, struct pp_location location);

/* The same for an address in code that a jitdump describes. */
const struct pp_rule *pp_rules_find_in_jit(struct pp_rules *rules,
					   const struct pp_registers *machine,
					   const struct pp_jit_code *code, uint64_t address);
