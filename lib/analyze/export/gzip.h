/* gzip, for formats that are always compressed. */
#pragma once

#include "base/io/sink.h"

struct pp_gzip;

/* Begins a gzip file. Borrows `out`. */
struct pp_gzip *pp_gzip_open(struct pp_sink *out);
void pp_gzip_write(struct pp_gzip *gzip, struct pp_bytes bytes);
void pp_gzip_close(struct pp_gzip *gzip);
