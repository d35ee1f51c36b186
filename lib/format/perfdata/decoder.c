#include "format/perfdata/decoder.h"

#include "base/file.h"
#include "format/perfdata/inflate.h"
#include "format/perfdata/sections.h"
#include "format/replay/replay.h"
#include "stream/trace.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	DEFS_LIMIT = 64 << 20,
	STALE_DEFS_LIMIT = 4 << 20,
	TRACING_DATA_MAX = 64 << 20,
	PADDING_MAX = 8,
};

struct perf_decoder {
	struct pp_decoder base;
	struct pp_decode_context *context;
	struct pp_perf_description description;
	struct pp_replay *replay;

	/* Where the records come from: the reader's source for the pipe form, else `own`. */
	struct pp_source *source, own;
	uint64_t origin, end; /* as offsets of the source */
	struct pp_perf_container file;
	int part;
	char *directory;
	unsigned int parts_opened;
	struct pp_inflater inflater;
	uint64_t record_offset;

	uint64_t round_latest; /* the latest time at the end of the previous round */
	bool round_ended;
	bool modern, has_rounds, round_open; /* evidence of a pipe that was cut between records */
	bool finished, header_given;
	bool is_followed;         /* by another recording in its file */
	struct pp_item postponed; /* while the header is given */
	bool has_postponed;
};

static bool damage(struct perf_decoder *decoder, const char *problem)
{
	if (decoder->parts_opened)
		pp_report_damage(decoder->context, "data.%u: offset 0x%" PRIx64 ": %s",
				 decoder->parts_opened - 1, decoder->record_offset, problem);
	else
		pp_report_damage(decoder->context, "offset 0x%" PRIx64 ": %s",
				 decoder->record_offset, problem);
	return false;
}

static bool cut_short(struct perf_decoder *decoder)
{
	return damage(decoder,
		      "the perf.data is cut short inside a record: every whole record is used");
}

/* A round ends one pass over perf's buffers, so all up to the end of the one before is there. */
static void end_round(struct perf_decoder *decoder)
{
	pp_replay_round(decoder->replay, decoder->round_latest,
			pp_source_would_block(decoder->source));
	decoder->round_latest = pp_replay_latest(decoder->replay);
	decoder->round_ended = decoder->has_rounds = true;
	decoder->round_open = false;
}

/* These functions return whether reading can go on. */
static bool handle_plain(struct perf_decoder *decoder, struct pp_bytes bytes)
{
	const struct pp_record record =
		pp_record_open(bytes, decoder->description.events.big_endian);
	struct pp_error error;
	size_t taken;

	if (record.type < PP_PERF_FIRST_USER_RECORD) {
		decoder->round_open |= record.type == PERF_RECORD_SAMPLE;
		return (pp_replay_push_samples(decoder->replay, bytes, &taken, &error) == 0 &&
			(taken || pp_replay_push(decoder->replay, bytes, &error) == 0)) ||
		       damage(decoder, error.text);
	}
	if (record.type == PP_PERF_FINISHED_ROUND && !decoder->description.in_directory)
		end_round(decoder);
	else if (record.type == PP_PERF_FINISHED_INIT)
		decoder->modern = true;
	else if (record.type == PP_PERF_AUXTRACE_ERROR)
		pp_notes_addf(pp_replay_notes(decoder->replay), PP_LEVEL_LOSS, "trace-errors", 1,
			      "errors arose when perf decoded this trace");
	else if (!pp_perf_describe_record(&decoder->description, record))
		damage(decoder, "a record that describes the recording is malformed");
	return true;
}

static bool handle_compressed(struct perf_decoder *decoder, struct pp_record record)
{
	struct pp_cursor *in = &record.body;
	struct pp_error error;
	struct pp_bytes inner;
	int result;

	decoder->inflater.packed = pp_cursor_bytes(
		in, record.type == PP_PERF_COMPRESSED2 ? pp_cursor_u64(in) : pp_cursor_left(in));
	if (in->overrun)
		return damage(decoder, "a compressed record claims more data than it holds");
	while ((result = pp_inflater_next(&decoder->inflater, in->big_endian, &inner, &error)) > 0)
		if (!handle_plain(decoder, inner))
			return false;
	return result == 0 || damage(decoder, error.text);
}

static bool handle_tracing_data(struct perf_decoder *decoder, struct pp_cursor in)
{
	const size_t size = pp_align8(pp_cursor_u32(&in));

	if (size > TRACING_DATA_MAX)
		return damage(decoder, "the tracing data is larger than the limit of 64 MiB");

	const struct pp_bytes data = pp_source_peek(decoder->source, size);

	if (data.size < size)
		return cut_short(decoder);
	if (!pp_perf_describe_feature(&decoder->description, PP_FEATURE_TRACING_DATA,
				      pp_cursor_over((struct pp_bytes){ data.data, size }, false)))
		damage(decoder, "the tracing data is malformed");
	pp_source_skip(decoder->source, size);
	return true;
}

static bool copy_trace(struct perf_decoder *decoder, struct pp_aux aux, uint64_t size)
{
	for (struct pp_error error; size; aux.continued = true) {
		const size_t wanted = PP_MIN(size, PP_TRACE_PIECE_SIZE);
		struct pp_bytes piece = pp_source_peek(decoder->source, wanted);

		piece.size = PP_MIN(piece.size, wanted);
		if (pp_replay_push_trace(decoder->replay, &aux, piece, &error) < 0)
			return damage(decoder, error.text);
		pp_source_skip(decoder->source, piece.size);
		if (piece.size < wanted)
			return cut_short(decoder);
		aux.offset += piece.size;
		size -= piece.size;
	}
	return true;
}

static bool handle_trace(struct perf_decoder *decoder, struct pp_cursor in)
{
	const uint64_t size = pp_cursor_u64(&in), position = decoder->source->offset;
	struct pp_aux aux = { .event = decoder->description.traced };

	aux.offset = pp_cursor_u64(&in);
	aux.reference = pp_cursor_u64(&in);
	aux.buffer = pp_cursor_u32(&in);
	aux.tid = (int32_t)pp_cursor_u32(&in);
	aux.cpu = pp_cursor_u32(&in);
	if (in.overrun || !aux.event)
		return damage(decoder, "trace bytes come without a description of their source");
	if (decoder->source != &decoder->own || decoder->parts_opened)
		return copy_trace(decoder, aux, size);

	const uint64_t end = PP_MIN(decoder->end, decoder->file.base + decoder->file.size);
	const uint64_t present = PP_MIN(size, end > position ? end - position : 0);

	pp_replay_push_trace_at(decoder->replay, &aux, decoder->file.fd, position, present);
	pp_source_seek(decoder->source, position + present);
	return present == size || cut_short(decoder);
}

static bool at_end(struct perf_decoder *decoder, struct pp_bytes rest)
{
	if (decoder->source->offset >= decoder->end)
		return true;
	/* In a pipe, another perf.data may follow. */
	return !rest.size || (decoder->source != &decoder->own && pp_is_perf_data(rest));
}

static bool read_record(struct perf_decoder *decoder)
{
	const bool big_endian = decoder->description.events.big_endian;
	struct pp_source *source = decoder->source;
	struct pp_bytes bytes = pp_source_peek(source, PP_RECORD_HEAD_SIZE);

	decoder->record_offset = source->offset - decoder->origin;
	if (at_end(decoder, bytes)) {
		if (pp_inflater_holds_part(&decoder->inflater))
			return cut_short(decoder);
		if (source != &decoder->own && decoder->modern && decoder->has_rounds &&
		    decoder->round_open)
			return damage(
				decoder,
				"the perf.data is cut short (was perf killed?): every whole record is used");
		return false;
	}
	if (bytes.size < PP_RECORD_HEAD_SIZE)
		return cut_short(decoder);

	const size_t size = pp_load(bytes.data + 6, 2, big_endian);

	if (size < PP_RECORD_HEAD_SIZE || size > decoder->end - source->offset)
		return damage(decoder,
			      "a record has an impossible size, so the rest cannot be read");
	bytes = pp_source_peek(source, size);
	if (bytes.size < size)
		return cut_short(decoder);
	bytes.size = size;
	pp_source_skip(source, size);

	const struct pp_record record = pp_record_open(bytes, big_endian);

	switch (record.type) {
	case PP_PERF_COMPRESSED:
	case PP_PERF_COMPRESSED2:
		return handle_compressed(decoder, record);
	case PP_PERF_TRACING_DATA:
		return handle_tracing_data(decoder, record.body);
	case PP_PERF_AUXTRACE:
		return handle_trace(decoder, record.body);
	default:
		return handle_plain(decoder, bytes);
	}
}

static void read_from(struct perf_decoder *decoder, int fd, uint64_t origin, uint64_t start,
		      uint64_t end)
{
	pp_source_deinit(&decoder->own);
	pp_source_init(&decoder->own, fd, decoder->context->options->interrupt);
	pp_source_seek(&decoder->own, origin + start);
	pp_inflater_free(&decoder->inflater);
	decoder->source = &decoder->own;
	decoder->origin = origin;
	decoder->end = origin + end;
}

/* Goes on to the next data.N file, if there is one. */
static bool open_part(struct perf_decoder *decoder)
{
	if (!decoder->description.in_directory)
		return false;
	if (decoder->part >= 0)
		close(decoder->part);

	char *path = pp_format("%s/data.%u", decoder->directory ? decoder->directory : "",
			       decoder->parts_opened);

	errno = ENOENT;
	decoder->part = decoder->directory ? pp_open_regular(path) : -1;
	if (decoder->part >= 0) {
		decoder->parts_opened++;
		read_from(decoder, decoder->part, 0, 0, UINT64_MAX);
	} else if (errno != ENOENT) {
		pp_report_damage(decoder->context, "cannot open %s: %s", path, strerror(errno));
	} else if (!decoder->parts_opened) {
		pp_report_damage(
			decoder->context,
			"this is only the head of a perf.data directory; name the directory itself");
	}
	free(path);
	return decoder->part >= 0;
}

static void discard_rest(struct pp_source *source)
{
	for (struct pp_bytes rest;
	     (rest = pp_source_peek(source, 1)).size && !pp_is_perf_data(rest);)
		pp_source_skip(source, rest.size);
}

/* Those that have been read already, up to any other record. */
static bool take_samples(struct perf_decoder *decoder)
{
	struct pp_source *source = decoder->source;
	struct pp_bytes bytes = pp_source_peek(source, 0);
	struct pp_error error;
	size_t taken;

	bytes.size = PP_MIN(bytes.size, decoder->end - PP_MIN(source->offset, decoder->end));

	const int result = pp_replay_push_samples(decoder->replay, bytes, &taken, &error);

	pp_source_skip(source, taken);
	decoder->round_open |= taken > 0;
	decoder->record_offset = source->offset - decoder->origin;
	return result == 0 || damage(decoder, error.text);
}

static void read_round(struct perf_decoder *decoder)
{
	for (decoder->round_ended = false; !decoder->round_ended;) {
		if (take_samples(decoder) && read_record(decoder))
			continue;
		if (pp_failed(&decoder->own.error))
			pp_error_set(&decoder->context->source->error, "%s",
				     decoder->own.error.text);
		else if (open_part(decoder))
			continue;
		discard_rest(decoder->context->source);
		pp_replay_finish(decoder->replay);
		decoder->finished = true;
		return;
	}
}

static bool open_records(struct perf_decoder *decoder)
{
	struct pp_source *source = decoder->context->source;
	const struct pp_bytes head = pp_source_peek(source, PP_PERF_PIPE_HEADER_SIZE);
	const bool big_endian = pp_load(head.data, 8, true) == PP_PERF_MAGIC;
	struct pp_error error;

	decoder->description.events.big_endian = big_endian;
	if (head.size >= PP_PERF_PIPE_HEADER_SIZE &&
	    pp_load(head.data + 8, 8, big_endian) == PP_PERF_PIPE_HEADER_SIZE) {
		pp_source_skip(source, PP_PERF_PIPE_HEADER_SIZE);
		return true;
	}
	if (pp_perf_container_open(&decoder->file, source, &error) < 0)
		return damage(decoder, error.text);
	if (!pp_perf_read_sections(&decoder->file, &decoder->description, decoder->context))
		return false;
	decoder->is_followed = pp_perf_container_has_more(&decoder->file);
	if (!decoder->is_followed && decoder->file.size - decoder->file.extent >= PADDING_MAX)
		pp_notes_addf(
			pp_replay_notes(decoder->replay), PP_LEVEL_WARNING, "trailing-bytes",
			decoder->file.size - decoder->file.extent,
			"bytes follow the end of the perf.data; they are no recording, and were not read");
	if (decoder->directory && decoder->context->damage_count) {
		char *first = pp_format("%s/data.0", decoder->directory);

		decoder->description.in_directory |=
			access(first, F_OK) == 0; /* the feature was lost */
		free(first);
	}
	read_from(decoder, decoder->file.fd, decoder->file.base, decoder->file.data_start,
		  decoder->file.data_end);
	return true;
}

static void give_end(struct perf_decoder *decoder, struct pp_item *item)
{
	const uint64_t malformed = pp_replay_totals(decoder->replay).malformed;

	if (malformed)
		pp_report_damage(decoder->context,
				 "%" PRIu64
				 " records are malformed or belong to no event, and were left out",
				 malformed);
	if (!decoder->description.events.list.count)
		pp_report_damage(decoder->context,
				 "the perf.data describes no event; did perf fail to start?");
	if (decoder->is_followed && !pp_failed(&decoder->context->source->error))
		pp_source_switch(decoder->context->source, decoder->file.fd,
				 decoder->file.base + decoder->file.extent);
	item->type = PP_ITEM_END;
}

static void produce(struct perf_decoder *decoder, struct pp_item *item)
{
	struct pp_error error;
	int result;

	while ((result = pp_replay_next(decoder->replay, item, &error)) == 0 && !decoder->finished)
		read_round(decoder);
	if (result < 0) {
		damage(decoder, error.text);
		discard_rest(decoder->context->source);
	}
	if (result <= 0)
		give_end(decoder, item);
}

/* The pipe form describes itself in its first records, so the header waits for the first other
 * item. */
static void next(struct pp_decoder *base, struct pp_item *item)
{
	struct perf_decoder *decoder = (struct perf_decoder *)base;

	if (!decoder->header_given) {
		produce(decoder, &decoder->postponed);
		decoder->header_given = decoder->has_postponed = true;
		pp_meta_set(&decoder->context->meta, PP_META_ORDER, PP_ORDER_TIME);
		item->type = PP_ITEM_HEADER;
	} else if (decoder->has_postponed) {
		*item = decoder->postponed;
		decoder->has_postponed = false;
	} else {
		produce(decoder, item);
	}
}

static void destroy(struct pp_decoder *base)
{
	struct perf_decoder *decoder = (struct perf_decoder *)base;

	pp_replay_destroy(decoder->replay);
	pp_perf_description_free(&decoder->description);
	pp_inflater_free(&decoder->inflater);
	pp_source_deinit(&decoder->own);
	pp_perf_container_close(&decoder->file);
	if (decoder->part >= 0)
		close(decoder->part);
	free(decoder->directory);
	free(decoder);
}

static void identify(void *context, struct pp_module *module, const struct pp_mapping *mapping)
{
	struct perf_decoder *decoder = context;

	pp_bpf_code_attach(&decoder->description.bpf_code, decoder->context->defs, module, mapping);
	pp_perf_identify(&decoder->description, decoder->context->defs, module);
}

struct pp_decoder *pp_perf_decoder_create(struct pp_decode_context *context, const char *directory)
{
	struct perf_decoder *decoder = pp_alloc(1, sizeof(*decoder));

	decoder->base = (struct pp_decoder){ next, destroy };
	decoder->context = context;
	decoder->description.meta = &context->meta;
	decoder->source = context->source;
	decoder->end = UINT64_MAX;
	decoder->part = -1;
	decoder->directory = directory ? pp_strdup(directory) : NULL;
	decoder->replay = pp_replay_create(&(struct pp_replay_config){
		.defs = context->defs,
		.carry = context->carry,
		.events = &decoder->description.events,
		.meta = &context->meta,
		.unwanted = context->options->unwanted,
		.may_use_thread = true,
		.defs_limit =
			context->options->reset_after ? context->options->reset_after : DEFS_LIMIT,
		.stale_defs_limit = STALE_DEFS_LIMIT,
		.identify = identify,
		.context = decoder,
	});
	if (!open_records(decoder)) {
		discard_rest(context->source);
		decoder->finished = true;
	}
	return &decoder->base;
}
