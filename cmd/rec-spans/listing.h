/* --listing: system calls, a line each, as strace -f -T -y shows them. */
#pragma once

#include "cli/options.h"
#include "cli/time_range.h"

/* Returns the exit status. */
int list_syscalls(struct pp_operands files, const struct pp_time_range *time, const char *path);
