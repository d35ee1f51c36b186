/*
 * The frame of a decoder whose trace is a series of self-contained entries: SPE, PTT and BTS.
 * It joins the pieces of each buffer, removes the overlap of snapshots, applies --skip,
 * and holds the rows, the dump and the tally of damage. A format embeds it as its first member.
 */
#pragma once

#include "stream/history/locator.h"
#include "trace/decoder.h"

/* What is known of one trace buffer. It holds no ids, so that it outlives resets. */
struct pp_entry_source {
	uint32_t cpu;     /* PP_NO_CPU for a buffer of a thread */
	int32_t pid, tid; /* -1 for a buffer of a CPU */
	uint64_t reference;
	uint64_t start;  /* the offset of the chunk */
	uint64_t offset; /* and of the bytes that are given */
	uint32_t state;  /* the format's own; 0 at the start and after a gap */
};

struct pp_entry_decoder;

/*
 * Takes whole entries and returns their size; the rest comes again with what follows it. If
 * `last`, nothing follows, and what is left counts as damage.
 */
typedef size_t pp_entry_taker(struct pp_entry_decoder *decoder, struct pp_entry_source *source,
			      struct pp_bytes bytes, bool last);

struct pp_entry_format {
	const char *title;
	size_t size; /* of the format's struct, which begins zeroed */
	pp_entry_taker *decode, *dump;
	/* Before the first bytes, and after each reset: forgets ids, and defines its own. */
	void (*begin)(struct pp_entry_decoder *decoder, pp_id trace_event);
	const struct pp_column_spec *columns; /* its unlisted ones */
	bool timed;                           /* its records have times, and it applies --time */
	bool makes_stacks;                    /* it applies --stacks, --calls and g */
};

enum {
	PP_ENTRY_COLUMNS_MAX = 16,
	PP_ENTRY_BATCH_ROWS = 2048, /* rows are wide, and a batch should fit the CPU's cache */
};

struct pp_entry_decoder {
	struct pp_trace_decoder base;
	const struct pp_trace_host *host;
	const struct pp_entry_format *format;
	size_t snapshot_step; /* set by begin() to the size of an entry, if chunks may overlap */
	struct pp_batch batch;
	struct pp_column *columns[PP_ENTRY_COLUMNS_MAX];
	struct pp_buf text; /* of the dump */
	struct pp_locator locator;

	bool begun;
	PP_VEC(struct pp_entry_buffer *) buffers;
	struct pp_buf joined;
	uint64_t damage_count, first_damage;
};

struct pp_trace_decoder *pp_entry_decoder_create(const struct pp_trace_host *host,
						 const struct pp_entry_format *format);

/* Counts a stretch that could not be decoded. */
void pp_entry_damage(struct pp_entry_decoder *decoder, uint64_t offset);

/* Unless `satisfied`, warns that --itrace asks for nothing that the trace has. */
void pp_entry_check_itrace(struct pp_entry_decoder *decoder, bool satisfied, const char *letters);

/* Begins a line of the dump as perf does: the offset in the chunk, and bytes in `width` places. */
void pp_entry_dump_bytes(struct pp_entry_decoder *decoder, uint64_t offset, struct pp_bytes bytes,
			 size_t width);

void pp_entry_send(struct pp_entry_decoder *decoder);

/* Counts a record against --skip: whether it is to be dropped. */
static inline bool pp_entry_skips(struct pp_entry_decoder *decoder)
{
	const bool skips = *decoder->host->skip;

	*decoder->host->skip -= skips;
	return skips;
}

/* Begins a row, unless --skip drops it. */
static inline bool pp_entry_add_row(struct pp_entry_decoder *decoder, pp_id event)
{
	if (pp_entry_skips(decoder))
		return false;
	if (decoder->batch.rows == PP_ENTRY_BATCH_ROWS)
		pp_entry_send(decoder);
	pp_batch_add_row(&decoder->batch);
	pp_batch_set(&decoder->batch, PP_COL_EVENT, event);
	return true;
}

/* One of the format's own columns. */
static inline struct pp_column *pp_entry_column(struct pp_entry_decoder *decoder, size_t column)
{
	if (PP_UNLIKELY(!decoder->columns[column]))
		decoder->columns[column] =
			pp_batch_column(&decoder->batch, &decoder->format->columns[column]);
	return decoder->columns[column];
}

/* Sets it in the last row. */
static inline void pp_entry_set(struct pp_entry_decoder *decoder, size_t column, uint64_t value)
{
	pp_set(pp_entry_column(decoder, column), decoder->batch.rows - 1, value);
}

/* The buffer's thread, or the one on its CPU at `time`; 0 if there is no telling. */
pp_id pp_entry_thread(struct pp_entry_decoder *decoder, const struct pp_entry_source *source,
		      uint64_t time);

static inline struct pp_place pp_entry_place(struct pp_entry_decoder *decoder, pp_id thread,
					     uint64_t time)
{
	const int32_t pid = thread ? pp_thread(decoder->host->defs, thread).pid : PP_KERNEL_PID;

	return pp_locator_place(&decoder->locator, pid, time);
}
