/* Turns the raw data of a tracepoint's samples into typed columns named trace.FIELD. */
#pragma once

#include "stream/batch.h"

struct pp_tracepoint;

/* Reads a tracepoint's format file. NULL if it makes no sense. */
struct pp_tracepoint *pp_tracepoint_create(struct pp_bytes format);
void pp_tracepoint_destroy(struct pp_tracepoint *tracepoint);

/* Finds or adds the columns. False if the batch holds rows and must be sent and cleared first. */
PP_CHECKED bool pp_tracepoint_bind(struct pp_tracepoint *tracepoint, struct pp_batch *batch);

/* Sets the fields in the last row of the batch that was last bound, but for those in `absent`. */
void pp_tracepoint_decode(const struct pp_tracepoint *tracepoint, struct pp_batch *batch,
			  struct pp_defs *defs, struct pp_bytes raw, uint64_t absent,
			  bool big_endian);
