/* Writes a stream as perf.data: records become samples, and undecoded trace is left as it is. */
#pragma once

#include "base/error.h"
#include "base/io/sink.h"
#include "stream/item.h"

struct pp_perf_encoder;

/* `events` is for pp_event_matches(), or NULL for all. */
struct pp_perf_encoder *pp_perf_encoder_create(const char *events, struct pp_error *error);
void pp_perf_encoder_destroy(struct pp_perf_encoder *perf);

PP_CHECKED int pp_perf_encode(struct pp_perf_encoder *perf, const struct pp_defs *defs,
			      const struct pp_item *item, struct pp_notes *notes,
			      struct pp_error *error);

/* Returns 1 once the file is written, 0 if there is nothing to write, or -1. */
PP_CHECKED int pp_perf_encoder_finish(struct pp_perf_encoder *perf, struct pp_sink *out,
				      bool pipe_form, struct pp_notes *notes,
				      struct pp_error *error);
