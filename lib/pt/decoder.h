/* The Intel PT decoder. */
#pragma once

#include "trace/decoder.h"

struct pp_trace_decoder *pp_pt_decoder_create(const struct pp_trace_host *host);
