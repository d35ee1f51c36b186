/* Lists packets, in the words of perf report -D. */
#pragma once

#include "trace/pt/flow.h"

/* All zero has seen nothing. */
struct pp_pt_dump {
	struct pp_buf pending; /* bytes that wait for the rest of their chunk */
	struct pp_buf text;
	uint64_t offset; /* of those bytes, in the chunk */
	uint8_t item_size;
};

void pp_pt_dump_chunk(struct pp_pt_dump *dump, const struct pp_trace_host *host,
		      const struct pp_trace_chunk *chunk);

/* For --itrace=d+e: lists the packets that led to an error. */
void pp_pt_dump_error(const struct pp_trace_host *host, const struct pp_pt_input *input,
		      const struct pp_pt_event *error);

/* Lists what is pending, and leaves `dump` empty. */
void pp_pt_dump_finish(struct pp_pt_dump *dump, const struct pp_trace_host *host);
