/* rec-cat --perf-script: records in the default layout of `perf script`. */
#pragma once

#include "cli/options.h"

/* Prints the files, or stdin, to `path` (NULL for stdout). Returns the exit status. */
PP_CHECKED int print_perf_script(struct pp_operands files, const char *path);
