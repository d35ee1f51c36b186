/*
 * The lines, functions and branches of one x86-64 binary, with how often each ran. All its code is
 * listed, so what never ran is there with 0.
 */
#pragma once

#include "base/map.h"
#include "base/pool.h"
#include "code/elf/file.h"

/* The subkeys of the counts, whose keys are offsets in the file. */
enum {
	PP_COVERAGE_RAN,
	PP_COVERAGE_TAKEN,
};

enum pp_covered_kind {
	PP_COVERED_FUNCTION,
	PP_COVERED_BRANCH,
	PP_COVERED_LINE,
};

struct pp_covered {
	uint32_t file, line;
	enum pp_covered_kind kind;
	uint32_t name;    /* of a function */
	uint64_t address; /* of a branch */
	uint64_t count, taken;
};

/* All zero is empty. */
struct pp_coverage {
	PP_VEC(struct pp_covered) items; /* by file, kind and line */
	struct pp_pool texts;            /* files and names */
};

/* Fails if the binary has no line table. */
PP_CHECKED int pp_coverage_read(struct pp_coverage *coverage, const struct pp_elf *file,
				const struct pp_map *counts, struct pp_error *error);
void pp_coverage_free(struct pp_coverage *coverage);
