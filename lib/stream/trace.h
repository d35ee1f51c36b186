/* Rows of the trace table: undecoded bytes from a hardware trace buffer. */
#pragma once

#include "stream/batch.h"

#define PP_TRACE_INTEL_PT "intel_pt"
#define PP_TRACE_INTEL_BTS "intel_bts"
#define PP_TRACE_ARM_SPE "arm_spe"
#define PP_TRACE_HISI_PTT "hisi_ptt"

/* Rows like records, of the iterations of REP instructions; only soft_pt can tell them. */
#define PP_TABLE_REPEATS "repeats"

/* Intel PT's synchronisation packet. */
#define PP_PT_PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"

/* The message of the note "unsupported-trace", given the type. */
#define PP_TRACE_UNSUPPORTED "the input holds a trace of type %s, which perfpipe cannot decode"

/* Writers cut longer chunks into pieces of this size. */
enum {
	PP_TRACE_PIECE_SIZE = 1 << 20
};

struct pp_trace_chunk {
	pp_id event;
	pp_id thread; /* of a per-thread buffer */
	uint32_t buffer;
	uint32_t cpu;       /* of a per-CPU buffer, else UINT32_MAX */
	uint64_t offset;    /* of the first byte, among all that the buffer has ever held */
	uint64_t reference; /* the trace's clock (the TSC on x86) when the bytes were collected */
	bool continued;     /* a later piece of the chunk in the buffer's previous row */
	/* The buffer's next bytes will decode alone, and tell of nothing before the rows that
	 * precede them. */
	bool idle;
	struct pp_bytes bytes;
};

/* Whether pt-decode has a decoder for a type of trace. */
bool pp_trace_is_supported(const char *type);

void pp_trace_chunk_append(struct pp_batch *batch, const struct pp_trace_chunk *chunk);
/* The same, but the caller puts the bytes in the room that it returns. */
uint8_t *pp_trace_chunk_reserve(struct pp_batch *batch, const struct pp_trace_chunk *chunk);
struct pp_trace_chunk pp_trace_chunk_at(const struct pp_batch *batch, size_t row);
