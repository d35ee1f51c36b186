/* Bare PT bytes may be the dump of a ring that has wrapped: its oldest bytes lie within. */
#pragma once

#include "stream/item.h"

/* False unless the regular file's TSC packets show that it is one. */
bool pp_pt_find_ring(int fd, struct pp_trace_ring *ring);
