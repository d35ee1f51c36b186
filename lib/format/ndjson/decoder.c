#include "format/ndjson/decoder.h"

#include "base/parse.h"
#include "format/ndjson/parse.h"
#include "format/ndjson/shortcut.h"
#include "format/ndjson/syntax.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	SHORTCUT_LINE_MAX = 1 << 16 /* far below any of the limits on an object */
};

struct json_decoder {
	struct pp_decoder base;
	struct pp_decode_context *context;
	struct pp_json_rows rows;
	struct pp_json_shortcut shortcut;
	struct pp_batch batch;
	bool row_waiting;
	json_t *object; /* read and not yet used; or used, and backing the last item */
	bool object_used;
	uint64_t object_line;
	bool started;
	char *message;
};

static size_t blank_length(struct pp_bytes bytes)
{
	size_t at = 0;

	for (;;) {
		if (at < bytes.size && bytes.data[at] && strchr(" \t\r\n", bytes.data[at]))
			at++;
		else if (bytes.size - at >= 3 && !memcmp(bytes.data + at, "\xef\xbb\xbf", 3))
			at += 3;
		else
			return at;
	}
}

bool pp_json_is_blank(struct pp_bytes bytes)
{
	return blank_length(bytes) == bytes.size;
}

/* Takes any blanks, and then `wanted` if it is next. */
static bool take(struct pp_bytes *bytes, uint8_t wanted)
{
	const size_t blank = blank_length(*bytes);
	const bool found = blank < bytes->size && bytes->data[blank] == wanted;

	*bytes = (struct pp_bytes){ bytes->data + blank + found, bytes->size - blank - found };
	return found;
}

bool pp_is_ndjson(struct pp_bytes start)
{
	if (take(&start, '[') && pp_json_is_blank(start))
		return true;
	return take(&start, '{') &&
	       (pp_json_is_blank(start) || take(&start, '"') || take(&start, '}'));
}

static void damage(struct json_decoder *decoder, const char *problem)
{
	pp_report_damage(decoder->context, "line %" PRIu64 ": %s", decoder->object_line, problem);
}

static void consume(struct pp_decode_context *context, const uint8_t *bytes, size_t size)
{
	for (const uint8_t *at = bytes; (at = memchr(at, '\n', size - (size_t)(at - bytes))); at++)
		context->lines_read++;
	pp_source_skip(context->source, size);
}

/* Returns whether `bytes`, which were peeked, began with one. */
static bool skip_separator(struct pp_decode_context *context, struct pp_bytes bytes)
{
	struct pp_bytes rest = bytes;

	if (context->in_array && !take(&rest, ',') && take(&rest, ']'))
		context->in_array = false;

	const size_t size = bytes.size - rest.size + blank_length(rest);

	consume(context, bytes.data, size);
	return size > 0;
}

void pp_json_skip_separators(struct pp_decode_context *context)
{
	while (skip_separator(context, pp_source_peek(context->source, 1)))
		continue;
}

/* Goes to the next line that begins with a brace, or to the end of the input. */
static void skip_to_object(struct pp_decode_context *context)
{
	for (size_t distance = 0; !distance;) {
		const struct pp_bytes bytes = pp_source_peek(context->source, 2);

		distance = bytes.size < 2 ? bytes.size : pp_json_next_object(bytes);
		consume(context, bytes.data, distance || !bytes.size ? distance : bytes.size - 1);
		if (!bytes.size)
			return;
	}
}

/* An object may span lines, as jq prints it. NULL at the end, or if it would have to wait. */
static json_t *read_object(struct json_decoder *decoder, bool may_wait)
{
	struct pp_source *source = decoder->context->source;

	for (size_t wanted = 1;;) {
		if (!may_wait && pp_source_peek(source, 0).size < wanted &&
		    pp_source_would_block(source))
			return NULL;

		struct pp_bytes bytes = pp_source_peek(source, wanted);
		struct pp_error error;

		if (!bytes.size)
			return NULL;
		if (skip_separator(decoder->context, bytes))
			continue;
		decoder->object_line = decoder->context->lines_read + 1;

		const struct pp_json_parsed parsed = pp_json_parse(bytes, &error);

		if (parsed.may_be_cut && !source->ended) {
			wanted = bytes.size + (bytes.size > (1 << 16) ? bytes.size / 2 : 1);
			continue;
		}
		if (parsed.length)
			consume(decoder->context, bytes.data, parsed.length);
		else
			skip_to_object(decoder->context);
		if (json_is_object(parsed.value))
			return parsed.value;
		pp_error_set(&error, "not a JSON object: %s",
			     parsed.value ? "give one object a line, as `jq -c '.[]'` does"
					  : error.text);
		damage(decoder, error.text);
		json_decref(parsed.value);
		wanted = 1;
	}
}

static bool converted(struct json_decoder *decoder)
{
	struct pp_error *problem = &decoder->rows.values.problem;
	const bool failed = pp_failed(problem);

	if (failed)
		damage(decoder, problem->text);
	problem->text[0] = '\0';
	return !failed;
}

static const char *keep_text(struct json_decoder *decoder, const json_t *value)
{
	free(decoder->message);
	return decoder->message =
		       pp_strdup((const char *)pp_json_text(&decoder->rows.values, value).data);
}

static void read_header(struct json_decoder *decoder, struct pp_item *item)
{
	struct pp_json_values *values = &decoder->rows.values;
	json_t *meta = json_object_get(decoder->object, "meta");

	if (pp_json_number(values, "version", json_object_get(decoder->object, "version"),
			   PP_TYPE_UINT) > PP_JSON_VERSION)
		damage(decoder, "the version of the format is unknown, " PP_NEEDS_NEWER);
	for (void *member = json_object_iter(meta); member;
	     member = json_object_iter_next(meta, member))
		pp_meta_set(&decoder->context->meta, json_object_iter_key(member),
			    keep_text(decoder, json_object_iter_value(member)));
	decoder->rows.had_header = true;
	item->type = PP_ITEM_HEADER;
}

static void read_note(struct json_decoder *decoder, struct pp_item *item)
{
	const char *kind = json_string_value(json_object_get(decoder->object, "kind"));
	const char *level = json_string_value(json_object_get(decoder->object, "level"));

	item->type = PP_ITEM_NOTE;
	item->note.kind = kind ? kind : "note";
	while (level && item->note.level < PP_LEVEL_LOSS &&
	       strcmp(level, pp_level_name(item->note.level)) != 0)
		item->note.level++;
	item->note.count = pp_json_number(&decoder->rows.values, "count",
					  json_object_get(decoder->object, "count"), PP_TYPE_UINT);
	item->note.message = keep_text(decoder, json_object_get(decoder->object, "message"));
}

enum line_type {
	HEADER,
	END,
	NOTE,
	WATERMARK,
	RESET,
	EVENT,
	COLUMN,
	ROW = -1
};

static void read_item(struct json_decoder *decoder, enum line_type type, struct pp_item *item)
{
	const json_t *failure = pp_json_member(decoder->object, "failure");

	if (type == HEADER) {
		read_header(decoder, item);
	} else if (type == NOTE) {
		read_note(decoder, item);
	} else if (type == WATERMARK) {
		item->type = PP_ITEM_WATERMARK;
		item->time = pp_json_number(&decoder->rows.values, "time",
					    json_object_get(decoder->object, "time"), PP_TYPE_TIME);
	} else if (type == RESET) {
		pp_map_free(&decoder->rows.events);
		item->type = PP_ITEM_RESET;
	} else {
		item->type = PP_ITEM_END;
		item->failure = failure ? keep_text(decoder, failure) : NULL;
	}
	converted(decoder);
}

static bool append_row(struct json_decoder *decoder)
{
	const struct pp_batch *row = &decoder->rows.row;

	if (!decoder->batch.rows)
		memcpy(decoder->batch.table, row->table, sizeof(row->table));
	decoder->row_waiting = !pp_batch_is(&decoder->batch, row->table) ||
			       !pp_batch_copy_row(&decoder->batch, row, 0);
	return !decoder->row_waiting;
}

/* Takes the usual lines among those that have been read already. */
static void take_shortcut(struct json_decoder *decoder)
{
	struct pp_decode_context *context = decoder->context;
	struct pp_batch *batch = &decoder->batch;

	decoder->shortcut.stretch++;
	if (!batch->rows || !pp_batch_is(batch, PP_TABLE_RECORDS) || decoder->rows.after_whole ||
	    decoder->rows.any_relation)
		return;
	while (!pp_batch_is_full(batch)) {
		const struct pp_bytes bytes = pp_source_peek(context->source, 0);
		const size_t gap =
			bytes.size > 1 && bytes.data[0] == '\r' ? 2 : PP_MIN(bytes.size, 1);
		const uint8_t *end = gap && bytes.data[gap - 1] == '\n'
					     ? memchr(bytes.data + gap, '\n',
						      PP_MIN(bytes.size - gap, SHORTCUT_LINE_MAX))
					     : NULL;
		const size_t length =
			end ? pp_json_shortcut_read(
				      &decoder->shortcut, &decoder->rows,
				      (struct pp_bytes){ bytes.data + gap,
							 (size_t)(end - bytes.data) - gap },
				      batch)
			    : 0;

		if (!length)
			return;
		context->lines_read++;
		pp_source_skip(context->source, gap + length);
	}
}

/* Reads rows until a line of another type, which it returns; ROW if there is none for now. */
static enum line_type gather(struct json_decoder *decoder)
{
	static const char *const tags[] = { "header", "end",   "note",  "watermark",
					    "reset",  "event", "column" };

	while (!decoder->row_waiting || append_row(decoder)) {
		if (decoder->object_used || !decoder->object) {
			json_decref(decoder->object);
			take_shortcut(decoder);
			decoder->object = read_object(decoder, !decoder->batch.rows);
			decoder->object_used = false;
		}
		if (!decoder->object)
			break;

		const char *tag = json_string_value(json_object_get(decoder->object, PP_JSON_TAG));
		const enum line_type type =
			tag ? (enum line_type)pp_parse_choice(tag, tags, PP_COUNT(tags)) : ROW;

		if (type != ROW && type != NOTE && type != WATERMARK)
			pp_json_shortcut_free(&decoder->shortcut);
		if (type != ROW && type < EVENT)
			return type;
		if (type == EVENT)
			pp_json_declare_event(&decoder->rows, decoder->object);
		else if (type == COLUMN)
			pp_json_declare_column(&decoder->rows, decoder->object);
		else if (tag && !pp_name_is_valid(pp_bytes_of(tag)))
			pp_error_set(&decoder->rows.values.problem,
				     "\"" PP_JSON_TAG "\" must name a type of line");
		else
			pp_json_read_row(&decoder->rows, decoder->object,
					 tag ? tag : PP_TABLE_RECORDS);
		decoder->row_waiting = converted(decoder) && type == ROW;
		decoder->object_used = true;
	}
	return ROW;
}

static void next(struct pp_decoder *base, struct pp_item *item)
{
	struct json_decoder *decoder = (struct json_decoder *)base;

	pp_batch_clear(&decoder->batch);

	const enum line_type type = gather(decoder);

	if (decoder->batch.rows) {
		*item = (struct pp_item){ .type = PP_ITEM_ROWS, .batch = &decoder->batch };
	} else if (type != ROW) {
		decoder->object_used = true;
		if (type == HEADER && decoder->rows.had_header)
			damage(decoder,
			       "a stream begins before the last has ended: that one was cut short");
		read_item(decoder, type, item);
		if (type == HEADER && decoder->started)
			*item = (struct pp_item){ .type = PP_ITEM_RESET };
		if (type == HEADER)
			pp_map_free(&decoder->rows.events);
	} else {
		decoder->object_line = decoder->context->lines_read + 1;
		if (decoder->context->in_array)
			damage(decoder,
			       "the array has no closing bracket, so it was cut short and the result is partial");
		else if (decoder->rows.had_header)
			damage(decoder,
			       "the stream has a header line but no end line, so it was cut short and the result is partial");
		item->type = PP_ITEM_END;
	}
	decoder->started = true;
}

static void destroy(struct pp_decoder *base)
{
	struct json_decoder *decoder = (struct json_decoder *)base;

	json_decref(decoder->object);
	pp_json_shortcut_free(&decoder->shortcut);
	pp_json_rows_deinit(&decoder->rows);
	pp_batch_deinit(&decoder->batch);
	free(decoder->message);
	free(decoder);
}

struct pp_decoder *pp_json_decoder_create(struct pp_decode_context *context)
{
	struct json_decoder *decoder = pp_alloc(1, sizeof(*decoder));
	const struct pp_bytes start = pp_source_peek(context->source, 0);
	struct pp_bytes rest = start;

	decoder->base = (struct pp_decoder){ next, destroy };
	decoder->context = context;
	if (take(&rest, '['))
		context->in_array = true;
	consume(context, start.data, start.size - rest.size);
	pp_json_rows_init(&decoder->rows, context->defs);
	pp_batch_init(&decoder->batch, PP_TABLE_RECORDS);
	return &decoder->base;
}
