/*
 * Stands between a writer that cannot wait and a reader that may stall. What is written to it is
 * taken at once, and waits in memory, or beyond a limit in a temporary file, until the reader wants
 * it.
 */
#pragma once

#include "base/compiler.h"

struct pp_spool;

/* Borrows `fd`. NULL, with errno set, if it cannot start. */
struct pp_spool *pp_spool_create(int fd, size_t memory_limit);

/* Where to write. Once the output has failed, writes here fail with EPIPE. */
int pp_spool_fd(const struct pp_spool *spool);

/* Waits until all is delivered, and frees the spool. Returns 0, or the errno of the output's
 * failure. */
PP_CHECKED int pp_spool_close(struct pp_spool *spool);
