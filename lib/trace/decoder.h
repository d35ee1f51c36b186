/* What pt-decode asks of the decoder for each type of trace, and what it gives them. */
#pragma once

#include "elf/binaries.h"
#include "history/history.h"
#include "stream/meta.h"
#include "stream/notes.h"
#include "stream/trace.h"

struct pp_trace_options {
	bool counts; /* sums in place of the flow */
};

struct pp_trace_host {
	const struct pp_trace_options *options;
	struct pp_defs *defs;
	const struct pp_meta *meta;
	struct pp_history
		*history; /* the host applies the stream's history, and carries it over resets */
	struct pp_binaries *binaries;
	struct pp_notes *notes;
	uint64_t *skip; /* the events that are still to be dropped */

	/* Writes a batch of records, and clears it. */
	void (*send)(void *context, struct pp_batch *batch);
	void *context;
};

/* One for each stream and type of trace. It borrows the host. */
struct pp_trace_decoder {
	void (*feed)(struct pp_trace_decoder *decoder, const struct pp_trace_chunk *chunk);
	/* The definitions are about to be dropped: send what is held. `last` is false at a reset.
	 */
	void (*settle)(struct pp_trace_decoder *decoder, bool last);
	void (*destroy)(struct pp_trace_decoder *decoder);
};
