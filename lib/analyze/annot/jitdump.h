/* The bytes of JIT code, from the jitdump file that its process wrote and mapped. */
#pragma once

#include "analyze/annot/code.h"

bool pp_is_jitdump(const struct pp_defs *defs, struct pp_mapping mapping);

PP_CHECKED int pp_find_in_jitdump(const struct pp_code_finder *finder, struct pp_location start,
				  uint64_t size, const char *name, struct pp_code *code,
				  struct pp_error *error);
