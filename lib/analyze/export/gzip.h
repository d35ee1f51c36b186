/* gzip, for formats that are always compressed. */
#pragma once

#include "base/io/sink.h"

/* Writes `bytes` as one whole gzip file. */
void pp_write_gzip(struct pp_sink *out, struct pp_bytes bytes);
