/* Downloads by build-id, from the servers in $DEBUGINFOD_URLS and from no other. */
#pragma once

#include "base/compiler.h"

/* The path of the debug file or the executable in libdebuginfod's cache, which the caller frees; or
 * NULL. */
char *pp_debuginfod_fetch(struct pp_bytes build_id, bool debug);
