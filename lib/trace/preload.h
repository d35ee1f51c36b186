/* --elf FILE[:BASE]: code for a trace that does not say what was mapped. */
#pragma once

#include "base/error.h"
#include "stream/history/history.h"

/*
 * Maps the file's executable segments into every process, from the start of time. BASE is where
 * its lowest segment's page was loaded; without it, the file lies at its own addresses.
 */
PP_CHECKED int pp_preload_elf(struct pp_history *history, struct pp_defs *defs,
			      const char *argument, struct pp_error *error);

/* The FILE of such an argument, which the caller frees. */
char *pp_preload_path(const char *argument);
