/* Matches the lines or instructions of two versions of some code, without their source text. */
#pragma once

#include "base/compiler.h"

#define PP_UNMATCHED SIZE_MAX

struct pp_alignment {
	size_t base_count, new_count;
	/* How good a pair is; one with 0 or less is never made. */
	double (*score)(const void *context, size_t base, size_t next);
	/* How far a pair lies apart. A change of that, from pair to pair, costs `penalty`. */
	int64_t (*shift)(const void *context, size_t base, size_t next);
	const void *context;
	double penalty;
};

/*
 * Gives each base item its partner or PP_UNMATCHED, keeping the order of both. Very long sequences
 * are matched only near their diagonal.
 */
void pp_align(const struct pp_alignment *alignment, size_t *partners);

/* A line that has code. */
struct pp_aligned_line {
	uint64_t unit; /* the function that it is written in, by a number that both sides share */
	uint64_t file; /* any number */
	uint32_t line, function_line;
	uint64_t columns;
	double cost;
	size_t tag;     /* the caller's */
	size_t partner; /* the result: the tag of a line of the other side, or PP_UNMATCHED */
};

/* Reorders both arrays. Costs that are `exact` tell lines apart. */
void pp_align_lines(struct pp_aligned_line *base, size_t base_count, struct pp_aligned_line *next,
		    size_t new_count, bool exact);
