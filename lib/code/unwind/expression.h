/* The DWARF expressions that occur in call frame information. */
#pragma once

#include "code/unwind/state.h"

#include <elfutils/libdw.h>

/* False if it reads outside the dump, or has an operation that is not known. */
PP_CHECKED bool pp_unwind_evaluate(struct pp_unwind_state *state, const Dwarf_Op *ops, size_t count,
				   uint64_t cfa, uint64_t *result);
