/* The tracing data of a perf.data, which holds the format files of its tracepoints. */
#pragma once

#include "base/cursor.h"
#include "format/replay/events.h"

/* Gives each tracepoint its format, and its name if it has none. False if the data is malformed. */
PP_CHECKED bool pp_perf_read_tracing_data(struct pp_perf_events *events, struct pp_cursor in);
