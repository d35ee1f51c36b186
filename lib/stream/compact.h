/*
 * A column's values in the form in which their maker has them, so that the binary writer need not
 * widen them only to pack them again. Only writers understand such a column.
 */
#pragma once

#include "base/compiler.h"

struct pp_value_run {
	uint64_t value;
	size_t end; /* the row after its last; no run is empty */
};

/* Borrowed, and one or the other. */
struct pp_compact {
	const uint32_t *narrow;
	const struct pp_value_run *runs;
	size_t run_count;
};

static inline bool pp_is_compact(const struct pp_compact *compact)
{
	return compact->narrow || compact->runs;
}

void pp_compact_expand(const struct pp_compact *compact, uint64_t *values, size_t count);
