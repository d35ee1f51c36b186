/* Reads perf.data, in file, pipe or directory form, as a stream. */
#pragma once

#include "format/perfdata/container.h"
#include "stream/decoder.h"

/* `directory` is where the data.N files of `perf record --threads` would be, or NULL. */
struct pp_decoder *pp_perf_decoder_create(struct pp_decode_context *context, const char *directory);
