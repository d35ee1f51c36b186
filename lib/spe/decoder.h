/* Arm SPE: one record for each sampled operation, or perf's views of them under --itrace. */
#pragma once

#include "trace/decoder.h"

struct pp_trace_decoder *pp_spe_decoder_create(const struct pp_trace_host *host);
