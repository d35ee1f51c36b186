/* perf's --itrace letters: which records to make from a trace. All zero is "not given". */
#pragma once

#include "base/error.h"
#include "base/parse.h"

enum pp_period_unit {
	PP_PERIOD_NANOSECONDS,
	PP_PERIOD_INSTRUCTIONS,
	PP_PERIOD_TICKS, /* of the trace's clock */
};

enum {
	PP_ITRACE_DEPTH_MAX = 1024 /* of a call chain or a branch stack */
};

struct pp_itrace {
	bool selects; /* a letter names a kind of record; otherwise a decoder gives its default */

	bool instructions, cycles; /* i, y */
	uint64_t period;           /* of both */
	enum pp_period_unit unit;
	bool branches;       /* b, c or r */
	bool calls, returns; /* c, r: only those branches */
	bool transactions;   /* x */
	bool ptwrites;       /* w */
	bool power;          /* p */
	bool pebs;           /* o */
	bool interrupts;     /* I */
	bool errors;         /* e */
	bool l1_cache;       /* f */
	bool last_cache;     /* m */
	bool tlb;            /* t */
	bool remote;         /* a */
	bool memory;         /* M */

	bool hide_overflows, hide_lost; /* e-o, e-l */
	uint32_t callchain;             /* g: how deep; 0 for none */
	uint32_t branch_stack;          /* l: how many; 0 for none */
	uint32_t add_callchain;         /* G: the same, for the samples beside the trace */
	uint32_t add_branch_stack;      /* L */
	uint64_t skip;                  /* s */
	unsigned int quick;             /* how many q */
	bool log;                       /* d */
	bool log_history, log_at_errors, log_to_stdout; /* d+a, d+e, d+o */
	bool approximate_ipc;                           /* A */
	bool timeless;                                  /* Z */
	bool trace_time;                                /* T */
};

/* NULL or "" gives perf's default: every kind of record, with a period of 100 us. */
PP_CHECKED int pp_itrace_parse(struct pp_itrace *itrace, const char *letters,
			       struct pp_error *error);

/* Whether b, c and r let a branch with these PP_BRANCH_* flags through. */
bool pp_itrace_wants_branch(const struct pp_itrace *itrace, uint32_t flags);
