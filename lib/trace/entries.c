#include "trace/entries.h"

#include <inttypes.h>

enum {
	BUFFERS_MAX = 1 << 16,
	TEXT_SIZE = 1 << 16,
};

struct pp_entry_buffer {
	struct pp_entry_source source;
	struct pp_buf held;     /* from source.offset on: part of an entry, or a snapshot so far */
	struct pp_buf previous; /* the snapshot before */
};

void pp_entry_damage(struct pp_entry_decoder *decoder, uint64_t offset)
{
	if (!decoder->damage_count++)
		decoder->first_damage = offset;
}

void pp_entry_check_itrace(struct pp_entry_decoder *decoder, bool satisfied, const char *letters)
{
	if (!satisfied)
		pp_notes_addf(decoder->host->notes, PP_LEVEL_WARNING, "itrace", 0,
			      "--itrace asks for no kind of record that %s has; %s",
			      decoder->format->title, letters);
}

static void note_ignored_options(const struct pp_entry_decoder *decoder)
{
	const struct pp_trace_options *options = decoder->host->options;
	const struct pp_itrace *itrace = &options->itrace;
	const bool beside =
		itrace->branch_stack || itrace->add_callchain || itrace->add_branch_stack;

	if (decoder->format->makes_stacks && beside)
		pp_notes_addf(decoder->host->notes, PP_LEVEL_WARNING, "ignored-option", 0,
			      "the letters l, G and L do not apply to %s", decoder->format->title);
	else if (!decoder->format->makes_stacks &&
		 (options->stacks || options->calls || itrace->callchain || beside))
		pp_notes_addf(decoder->host->notes, PP_LEVEL_WARNING, "ignored-option", 0,
			      "calls, call stacks and branch stacks are not made from %s",
			      decoder->format->title);
	if (options->call_graph || decoder->host->inside)
		pp_notes_addf(decoder->host->notes, PP_LEVEL_LOSS, "ignored-option", 0,
			      "--call-graph and --inside need Intel PT, and were not applied to %s",
			      decoder->format->title);
	if (!decoder->format->timed && (options->time.start || options->time.end != UINT64_MAX))
		pp_notes_addf(decoder->host->notes, PP_LEVEL_WARNING, "ignored-option", 0,
			      "the records of %s have no time, so --time leaves none out",
			      decoder->format->title);
}

void pp_entry_dump_bytes(struct pp_entry_decoder *decoder, uint64_t offset, struct pp_bytes bytes,
			 size_t width)
{
	struct pp_buf *text = &decoder->text;

	if (text->size >= TEXT_SIZE)
		decoder->host->print(decoder->host->context, text);
	pp_buf_printf(text, ".  %08" PRIx64 ": ", offset);
	for (size_t i = 0; i < bytes.size; i++) {
		pp_buf_byte(text, ' ');
		pp_buf_hex_bytes(text, (struct pp_bytes){ bytes.data + i, 1 });
	}
	pp_buf_fill(text, ' ', 3 * (width - PP_MIN(width, bytes.size)) + 1);
}

void pp_entry_send(struct pp_entry_decoder *decoder)
{
	if (decoder->batch.rows)
		decoder->host->send(decoder->host->context, &decoder->batch);
	memset(decoder->columns, 0, sizeof(decoder->columns));
}

pp_id pp_entry_thread(struct pp_entry_decoder *decoder, const struct pp_entry_source *source,
		      uint64_t time)
{
	if (source->tid != -1)
		return pp_history_thread(decoder->host->history, source->pid, source->tid, time);
	return source->cpu == PP_NO_CPU
		       ? 0
		       : pp_history_running(decoder->host->history, source->cpu, time);
}

/* Returns the bytes that were left. */
static struct pp_bytes take(struct pp_entry_decoder *decoder, struct pp_entry_source *source,
			    struct pp_bytes bytes, bool last)
{
	pp_entry_taker *taker =
		decoder->host->options->dump ? decoder->format->dump : decoder->format->decode;

	pp_locator_refresh(&decoder->locator);

	const size_t used = taker(decoder, source, bytes, last);

	source->offset += used;
	return (struct pp_bytes){ bytes.data + used, bytes.size - used };
}

static bool removes_overlap(const struct pp_entry_decoder *decoder)
{
	return decoder->snapshot_step && !decoder->host->options->dump;
}

/* The length of the longest end of `old` that `new` begins with. */
static size_t overlap(struct pp_bytes old, struct pp_bytes new, size_t step)
{
	size_t size = PP_MIN(old.size, new.size) / step * step;

	while (size && memcmp(old.data + old.size / step * step - size, new.data, size) != 0)
		size -= step;
	return size;
}

/* Nothing follows on from what the buffer holds. */
static void finish(struct pp_entry_decoder *decoder, struct pp_entry_buffer *buffer)
{
	struct pp_bytes bytes = pp_buf_view(&buffer->held);

	if (!bytes.size)
		return;
	if (removes_overlap(decoder)) {
		const size_t seen =
			overlap(pp_buf_view(&buffer->previous), bytes, decoder->snapshot_step);
		const struct pp_buf spare = buffer->previous;

		buffer->previous = buffer->held;
		buffer->held = spare;
		buffer->source.offset += seen;
		bytes = (struct pp_bytes){ bytes.data + seen, bytes.size - seen };
	}
	if (take(decoder, &buffer->source, bytes, true).size)
		pp_entry_damage(decoder, buffer->source.offset);
	buffer->held.size = 0;
}

static void begin_chunk(struct pp_entry_decoder *decoder, struct pp_entry_buffer *buffer,
			const struct pp_trace_chunk *chunk)
{
	const struct pp_thread thread = chunk->thread
						? pp_thread(decoder->host->defs, chunk->thread)
						: (struct pp_thread){ -1, -1 };
	const bool dump = decoder->host->options->dump;
	struct pp_entry_source *source = &buffer->source;

	if (dump || decoder->snapshot_step || chunk->offset != source->offset + buffer->held.size) {
		finish(decoder, buffer);
		source->offset = chunk->offset;
		source->state = 0;
	}
	*source = (struct pp_entry_source){ chunk->cpu,       thread.pid,    thread.tid,
					    chunk->reference, chunk->offset, source->offset,
					    source->state };
	if (dump)
		pp_buf_printf(&decoder->text, ". ... %s data: buffer %u, offset 0x%" PRIx64 "\n",
			      decoder->format->title, chunk->buffer, chunk->offset);
}

static void take_piece(struct pp_entry_decoder *decoder, struct pp_entry_buffer *buffer,
		       struct pp_bytes bytes)
{
	if (buffer->held.size) {
		decoder->joined.size = 0;
		pp_buf_bytes(&decoder->joined, pp_buf_view(&buffer->held));
		pp_buf_bytes(&decoder->joined, bytes);
		bytes = pp_buf_view(&decoder->joined);
		buffer->held.size = 0;
	}
	pp_buf_bytes(&buffer->held, take(decoder, &buffer->source, bytes, false));
}

static void finish_all(struct pp_entry_decoder *decoder)
{
	for (size_t i = 0; i < decoder->buffers.count; i++)
		if (decoder->buffers.items[i])
			finish(decoder, decoder->buffers.items[i]);
}

static void begin(struct pp_entry_decoder *decoder, pp_id trace_event)
{
	if (decoder->begun)
		return;
	pp_locator_deinit(&decoder->locator);
	pp_locator_init(&decoder->locator, decoder->host->history, decoder->host->defs, PP_TRACED);
	decoder->format->begin(decoder, trace_event);
	note_ignored_options(decoder);
	decoder->begun = true;
}

static void feed(struct pp_trace_decoder *base, const struct pp_trace_chunk *chunk)
{
	struct pp_entry_decoder *decoder = (struct pp_entry_decoder *)base;

	if (chunk->buffer >= BUFFERS_MAX) {
		pp_entry_damage(decoder, chunk->offset);
		return;
	}
	begin(decoder, chunk->event);

	struct pp_entry_buffer **place =
		&PP_VEC_EXTEND(&decoder->buffers, (size_t)chunk->buffer + 1)[chunk->buffer];
	const bool first = !*place;
	struct pp_entry_buffer *buffer = first ? (*place = pp_alloc(1, sizeof(*buffer))) : *place;

	/* The last lines of a chunk must come before the next one's heading. */
	if (!chunk->continued && decoder->host->options->dump)
		finish_all(decoder);
	if (!chunk->continued || first)
		begin_chunk(decoder, buffer, chunk);
	if (removes_overlap(decoder))
		pp_buf_bytes(&buffer->held, chunk->bytes);
	else
		take_piece(decoder, buffer, chunk->bytes);
}

/* Any buffer may yet bring older entries, so it promises nothing. */
static uint64_t catch_up(struct pp_trace_decoder *base)
{
	pp_entry_send((struct pp_entry_decoder *)base);
	return 0;
}

static void flush(struct pp_trace_decoder *base, bool last)
{
	struct pp_entry_decoder *decoder = (struct pp_entry_decoder *)base;

	if (last) {
		begin(decoder, 0);
		finish_all(decoder);
	}
	if (last && decoder->damage_count)
		pp_notes_addf(
			decoder->host->notes, PP_LEVEL_LOSS, "decode-errors", decoder->damage_count,
			"stretches of the %s trace are damaged or cut short, and were skipped; the first is at offset 0x%" PRIx64,
			decoder->format->title, decoder->first_damage);
	pp_entry_send(decoder);
	if (decoder->text.size)
		decoder->host->print(decoder->host->context, &decoder->text);

	decoder->begun = false;
}

static void destroy(struct pp_trace_decoder *base)
{
	struct pp_entry_decoder *decoder = (struct pp_entry_decoder *)base;

	for (size_t i = 0; i < decoder->buffers.count; i++) {
		struct pp_entry_buffer *buffer = decoder->buffers.items[i];

		if (buffer) {
			pp_buf_free(&buffer->held);
			pp_buf_free(&buffer->previous);
		}
		free(buffer);
	}
	PP_VEC_FREE(&decoder->buffers);
	pp_locator_deinit(&decoder->locator);
	pp_batch_deinit(&decoder->batch);
	pp_buf_free(&decoder->text);
	pp_buf_free(&decoder->joined);
	free(decoder);
}

struct pp_trace_decoder *pp_entry_decoder_create(const struct pp_trace_host *host,
						 const struct pp_entry_format *format)
{
	struct pp_entry_decoder *decoder = pp_alloc(1, format->size);

	decoder->base = (struct pp_trace_decoder){
		.feed = feed, .flush = flush, .destroy = destroy, .catch_up = catch_up
	};
	decoder->host = host;
	decoder->format = format;
	pp_batch_init(&decoder->batch, PP_TABLE_RECORDS);
	return &decoder->base;
}
