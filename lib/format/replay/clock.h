/* The clock that gives an event's records their times. */
#pragma once

#include "base/clock.h"
#include "stream/attr.h"

/* Its present time on this machine, or 0 if that cannot be learnt. */
uint64_t pp_event_clock_now(const struct pp_attr *attr);
