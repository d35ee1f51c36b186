#include "format/reader.h"

#include "base/file.h"
#include "format/binary/decoder.h"
#include "format/binary/frame.h"
#include "format/foreign.h"
#include "format/ndjson/decoder.h"
#include "format/perfdata/decoder.h"
#include "format/raw.h"
#include "stream/reset.h"
#include "stream/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	PSB_SEARCH_SIZE = 1 << 20,
	HISTORY_ROWS = 1 << 21,
	HISTORY_ROWS_PER_BYTE = 8,
	BLANK_MAX = 64 << 10,
};

struct pp_reader {
	struct pp_read_options options;
	struct pp_source source;
	char *directory;
	int own_fd;
	bool any_stream, finished;

	struct pp_decode_context context;
	struct pp_decoder *decoder; /* NULL if the input is unreadable */
	bool in_stream;
	struct pp_item postponed; /* while a header is made up for it */
	bool has_postponed;

	struct pp_reset reset;
	bool drop_defs, after_trace;
	uint64_t history_rows;
	bool refused; /* nothing more is read */
	bool reset_wanted;
	size_t carried; /* the size of the definitions after the last reset */
};

static int open_input(struct pp_reader *reader, const char *path)
{
	struct stat status;

	if (!strcmp(path, "-"))
		return STDIN_FILENO;
	if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode)) {
		reader->own_fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
		if (reader->own_fd < 0)
			pp_report_damage(&reader->context, "cannot open: %s", strerror(errno));
		return reader->own_fd;
	}

	char *head = pp_format("%s/data", path);

	reader->directory = pp_strdup(path);
	reader->own_fd = pp_open_regular(head);
	if (reader->own_fd < 0)
		pp_report_damage(&reader->context,
				 "is a directory, and not a perf.data one: cannot open %s: %s",
				 head, strerror(errno));
	free(head);
	return reader->own_fd;
}

static struct pp_reader *create(struct pp_defs *defs, const struct pp_read_options *options)
{
	struct pp_reader *reader = pp_alloc(1, sizeof(*reader));

	reader->options = *options;
	reader->own_fd = -1;
	reader->context = (struct pp_decode_context){ &reader->source, defs, &reader->options,
						      &reader->reset.carry };
	pp_reset_init(&reader->reset, defs);
	return reader;
}

struct pp_reader *pp_reader_open_fd(int fd, struct pp_defs *defs,
				    const struct pp_read_options *options)
{
	struct pp_reader *reader = create(defs, options);

	pp_source_init(&reader->source, fd, options->interrupt);
	return reader;
}

struct pp_reader *pp_reader_open(const char *path, struct pp_defs *defs,
				 const struct pp_read_options *options)
{
	struct pp_reader *reader = create(defs, options);

	pp_source_init(&reader->source, open_input(reader, path), options->interrupt);
	reader->source.ended = reader->source.fd < 0;
	return reader;
}

static void drop_decoder(struct pp_reader *reader)
{
	if (reader->decoder)
		reader->decoder->destroy(reader->decoder);
	reader->decoder = NULL;
	pp_meta_free(&reader->context.meta);
}

void pp_reader_close(struct pp_reader *reader)
{
	if (!reader)
		return;
	drop_decoder(reader);
	pp_reset_deinit(&reader->reset);
	pp_source_deinit(&reader->source);
	if (reader->own_fd >= 0)
		close(reader->own_fd);
	free(reader->directory);
	free(reader);
}

static bool begins(struct pp_bytes bytes, const char *magic)
{
	return bytes.size >= strlen(magic) && !memcmp(bytes.data, magic, strlen(magic));
}

static bool is_zstd(struct pp_bytes start)
{
	return start.size >= 4 && (pp_load_le32(start.data) == PP_ZSTD_MAGIC ||
				   (pp_load_le32(start.data) & ~15u) == PP_ZSTD_SKIPPABLE_MAGIC);
}

static struct pp_decoder *detect(struct pp_reader *reader)
{
	struct pp_decode_context *context = &reader->context;
	struct pp_bytes start = pp_source_peek(&reader->source, PP_MAGIC_SIZE);

	if (is_zstd(start) && !reader->source.unzstd) {
		pp_source_decompress(&reader->source);
		start = pp_source_peek(&reader->source, PP_MAGIC_SIZE);
	}
	while (pp_json_is_blank(start) && start.size < BLANK_MAX && !reader->source.ended)
		start = pp_source_peek(&reader->source, start.size + PP_MAGIC_SIZE);
	if (begins(start, PP_MAGIC) || pp_is_perf_data(start)) {
		if (reader->options.raw)
			pp_report_damage(
				context,
				"this is a recording, not bare trace bytes; leave out --raw");
		else
			return pp_is_perf_data(start)
				       ? pp_perf_decoder_create(context, reader->directory)
				       : pp_binary_decoder_create(context);
	} else if (reader->options.raw && start.size) {
		return pp_raw_decoder_create(context, reader->options.raw);
	} else if (pp_is_ndjson(start) && !pp_is_exported_json(start)) {
		return pp_json_decoder_create(context);
	} else if (reader->options.bare_pt && !reader->any_stream && !begins(start, "\177ELF") &&
		   pp_has_psb(pp_source_peek(&reader->source, PSB_SEARCH_SIZE))) {
		return pp_raw_decoder_create(context, PP_TRACE_INTEL_PT);
	} else if (reader->any_stream) {
		pp_report_damage(context,
				 "offset 0x%" PRIx64
				 ": what follows the end of the stream is not another stream",
				 reader->source.offset);
	} else if (!pp_failed(&reader->source.error)) {
		start = pp_source_peek(&reader->source, 0);
		if (pp_json_is_blank(start) && reader->source.ended)
			start.size = 0;
		pp_report_damage(context, "%s", pp_explain_foreign(start));
	}
	return NULL;
}

/* After an end: whether there is anything more to give, be it only an error. */
static bool has_more(struct pp_reader *reader)
{
	pp_json_skip_separators(&reader->context);
	return pp_source_peek(&reader->source, 1).size || pp_failed(&reader->source.error);
}

static void finish_stream(struct pp_reader *reader, struct pp_item *item)
{
	struct pp_decode_context *context = &reader->context;
	const bool failed_source =
		pp_failed(&reader->source.error) && (!reader->decoder || context->damage_count ||
						     !pp_source_peek(&reader->source, 0).size);

	if (failed_source)
		pp_error_set(&context->damage, "offset 0x%" PRIx64 ": %s", reader->source.offset,
			     reader->source.error.text);
	else if (context->damage_count > 1)
		pp_error_set(&context->damage, "%s (and %" PRIu64 " more problems)",
			     context->damage.text, context->damage_count - 1);
	if (pp_failed(&context->damage)) {
		item->failure = context->damage.text;
		item->local = true;
	}
	reader->finished = !reader->decoder || failed_source || reader->refused;
	reader->in_stream = false;
}

/* Tools keep the history in memory, and a few bytes can stand for millions of its rows. */
static bool has_too_much_history(const struct pp_reader *reader)
{
	const struct pp_source *source = &reader->source;
	struct stat status;

	if (reader->history_rows <= HISTORY_ROWS || reader->directory)
		return false;

	const uint64_t size = source->regular && fstat(source->fd, &status) == 0
				      ? (uint64_t)status.st_size
				      : source->bytes_read;

	return (reader->history_rows - HISTORY_ROWS) / HISTORY_ROWS_PER_BYTE > size;
}

bool pp_reader_is_of_file(const struct pp_reader *reader)
{
	return reader->source.regular;
}

bool pp_reader_is_interrupted(const struct pp_reader *reader)
{
	return reader->source.regular && reader->options.interrupt && *reader->options.interrupt;
}

/* The source would not notice: a perf.data's trace is fetched long after it has passed. */
static void end_interrupted(struct pp_reader *reader, struct pp_item *item)
{
	*item = (struct pp_item){ .type = PP_ITEM_END };
	reader->refused = true;
	pp_report_damage(&reader->context, "interrupted");
}

static void read_item(struct pp_reader *reader, struct pp_item *item)
{
	*item = (struct pp_item){ .type = PP_ITEM_END };
	if (reader->decoder)
		reader->decoder->next(reader->decoder, item);
	if (!pp_item_has_rows(item, PP_TABLE_HISTORY))
		return;
	reader->history_rows += item->batch->rows;
	reader->refused = has_too_much_history(reader);
	if (reader->refused) {
		pp_report_damage(
			&reader->context,
			"the history of processes is beyond the limit for an input of this size");
		*item = (struct pp_item){ .type = PP_ITEM_END };
	}
}

static void begin_stream(struct pp_reader *reader, struct pp_item *item)
{
	if (reader->any_stream) {
		drop_decoder(reader);
		reader->context.damage.text[0] = '\0';
		reader->context.damage_count = 0;
	}
	reader->decoder = reader->source.fd < 0 ? NULL : detect(reader);
	reader->any_stream = reader->in_stream = true;
	read_item(reader, &reader->postponed);
	if (reader->options.span_callers && *pp_meta_get(&reader->context.meta, PP_META_SPANS)) {
		reader->options.unwanted &= ~PP_COL_BIT(PP_COL_STACK);
		reader->options.no_callers = false;
	}
	reader->has_postponed = reader->postponed.type != PP_ITEM_HEADER;
	*item = (struct pp_item){ .type = PP_ITEM_HEADER, .meta = &reader->context.meta };
}

static bool is_due_for_reset(const struct pp_reader *reader)
{
	return reader->after_trace && reader->options.reset_after && reader->decoder->carry &&
	       (reader->reset_wanted || pp_defs_have_outgrown(reader->context.defs, reader->carried,
							      reader->options.reset_after));
}

void pp_reader_ask_for_reset(struct pp_reader *reader)
{
	reader->reset_wanted = true;
}

bool pp_reader_next(struct pp_reader *reader, struct pp_item *item)
{
	if (reader->drop_defs) {
		pp_reset_complete(&reader->reset, reader->context.defs);
		reader->carried = pp_defs_memory(reader->context.defs);
		reader->reset_wanted = false;
	}
	reader->drop_defs = false;
	if (!reader->in_stream) {
		if (reader->finished || (reader->any_stream && !has_more(reader)))
			return false;
		begin_stream(reader, item);
		return true;
	}
	if (reader->has_postponed) {
		*item = reader->postponed;
	} else if (reader->after_trace && pp_reader_is_interrupted(reader)) {
		end_interrupted(reader, item);
	} else if (is_due_for_reset(reader)) {
		reader->decoder->carry(reader->decoder, &reader->reset.carry);
		*item = (struct pp_item){ .type = PP_ITEM_RESET };
	} else {
		read_item(reader, item);
	}
	reader->after_trace = pp_item_has_rows(item, PP_TABLE_TRACE);
	reader->has_postponed = false;
	reader->drop_defs = pp_item_ends_ids(item);
	if (item->type == PP_ITEM_RESET)
		item->carry = &reader->reset.carry;
	if (item->type == PP_ITEM_END)
		finish_stream(reader, item);
	return true;
}
