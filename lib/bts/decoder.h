/* Intel's Branch Trace Store: one record for each taken branch. */
#pragma once

#include "trace/decoder.h"

struct pp_trace_decoder *pp_bts_decoder_create(const struct pp_trace_host *host);
