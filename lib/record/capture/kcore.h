/* A copy of the running kernel's code and symbols, for decoding its trace later or elsewhere. */
#pragma once

#include "base/error.h"

/* Whether they can be read. `proc` is where procfs is mounted. */
PP_CHECKED int pp_kcore_check(const char *proc, struct pp_error *error);

/* Writes the private files PREFIX.kcore, an ELF core of the kernel's and its modules' code, and
 * PREFIX.kallsyms. */
PP_CHECKED int pp_kcore_save(const char *proc, const char *prefix, struct pp_error *error);
