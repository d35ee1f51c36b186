/* Turns trails into rows: the exact flow or its sums, less what is to be skipped. */
#pragma once

#include "base/map.h"
#include "pt/trail.h"
#include "trace/decoder.h"

struct pp_pt_emitter {
	const struct pp_trace_host *host;
	struct pp_batch batch;

	/* For sums. */
	struct pp_map counts; /* thread << 32 | cpu, id -> executions */
	uint64_t hot_context;
	PP_VEC(uint64_t) hot; /* by id: executions in that context, not yet in `counts` */
	bool addresses_only;
};

void pp_pt_emitter_init(struct pp_pt_emitter *emitter, const struct pp_trace_host *host);
void pp_pt_emitter_deinit(struct pp_pt_emitter *emitter);

/* A trail's `deliver`, with the emitter as its context. */
void pp_pt_emit(void *emitter, const struct pp_pt_trail *trail);

/* Sends the sums. Call before the definitions are dropped. */
void pp_pt_emitter_flush(struct pp_pt_emitter *emitter);
