/* --listing: system calls, a line each, as strace -f -T -y shows them. */
#pragma once

#include "cli/options.h"

/* Returns the exit status. */
int list_syscalls(struct pp_operands files, const char *path);
