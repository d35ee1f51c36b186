/* A function's instructions and source lines, each with its cost. */
#pragma once

#include "analyze/annot/code.h"
#include "analyze/annot/profile.h"

struct pp_listed_tally {
	struct pp_cost *costs; /* by event */
	uint64_t executed, taken;
};

struct pp_listed_insn {
	struct pp_disasm_insn insn;
	struct pp_listed_tally tally;
	pp_id frame;                              /* the innermost */
	pp_id target_name;                        /* a string such as "name+0x10", or 0 */
	uint32_t label;                           /* from 1, if the function jumps here */
	const struct pp_listed_insn *destination; /* of a jump within the function */
};

/* The cost of a line is that of the instructions whose innermost frame it is. */
struct pp_listed_line {
	pp_id file; /* 0, and line 0, for the instructions that have no line */
	uint32_t line;
	struct pp_listed_tally tally; /* `executed` is that of its busiest instruction */
	struct pp_cost *inlined;      /* by event: the cost of the calls that were inlined here */
	uint32_t file_rank;
};

/* Ids are those of `defs`, which belongs to the lister. */
struct pp_listing {
	const struct pp_hot_function *function;
	const struct pp_defs *defs;
	struct pp_module module;
	struct pp_code code;
	struct pp_disassembly disassembly;
	PP_VEC(struct pp_listed_insn) insns;
	PP_VEC(struct pp_listed_line) lines; /* by file, the function's own first, and by line */
	struct pp_cost *insn_costs;
};

void pp_listing_free(struct pp_listing *listing);

/* Fills in `lines` from the instructions. */
void pp_listing_sum_lines(struct pp_listing *listing, size_t events);

struct pp_lister_options {
	struct pp_symbolize_options symbolize;
	struct pp_disasm_options disasm;
	struct pp_saved_kcore kcore;
};

struct pp_lister;

/* Listings last no longer than the lister, nor it than the profile. */
struct pp_lister *pp_lister_create(const struct pp_code_profile *profile,
				   const struct pp_lister_options *options);
void pp_lister_destroy(struct pp_lister *lister);

/* When the listings have been made: notes the binaries that were overwritten meanwhile. */
void pp_lister_note_changes(struct pp_lister *lister, struct pp_notes *notes);

PP_CHECKED int pp_list_function(struct pp_lister *lister, const struct pp_hot_function *function,
				struct pp_listing *listing, struct pp_notes *notes,
				struct pp_error *error);
