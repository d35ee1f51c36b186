/* The kernel's tracepoints. */
#pragma once

#include "base/error.h"
#include "record/events/names.h"

/* A descriptor for the root of tracefs. If it is not mounted, root gets a mount that nobody else
 * sees. */
PP_CHECKED int pp_tracefs_open(struct pp_error *error);

/* The tracepoints that match two globs, as SYSTEM:NAME. */
struct pp_names pp_tracefs_list(int tracefs, const char *system, const char *name);

/* The format file of SYSTEM:NAME, which the caller frees, and its id; or NULL. */
char *pp_tracefs_format(int tracefs, const char *tracepoint, uint64_t *id);
