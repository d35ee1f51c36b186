/* Reads perf.data, in file, pipe or directory form, as a stream. */
#pragma once

#include "stream/decoder.h"

bool pp_is_perf_data(struct pp_bytes start);

/* `directory` is where the data.N files of `perf record --threads` would be, or NULL. */
struct pp_decoder *pp_perf_decoder_create(struct pp_decode_context *context, const char *directory);
