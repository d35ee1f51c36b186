/* Long output on a terminal goes through $PERFPIPE_PAGER, $PAGER or less. */
#pragma once

#include "base/buf.h"

/* Writes a whole result, and waits for any pager. Returns 0, or the errno of a failed write. */
PP_CHECKED int pp_write_paged(int fd, struct pp_bytes text);
