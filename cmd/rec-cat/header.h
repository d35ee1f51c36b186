/* rec-cat --header: where and how each input was recorded. */
#pragma once

#include "cli/options.h"

/* Returns the exit status. */
int print_headers(struct pp_operands files, const char *path);
