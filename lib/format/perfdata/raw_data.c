#include "format/perfdata/raw_data.h"

#include <event-parse.h>
#include <stdio.h>

enum {
	RAW_MAX = 0xffff,
	COMMON_SIZE = 8,
	COMMON_PID_OFFSET = 4,
};

void pp_raw_formats_free(struct pp_raw_formats *formats)
{
	for (size_t i = 0; i < formats->events.count; i++)
		if (formats->events.items[i])
			tep_free(formats->events.items[i]->tep);
	pp_pool_free(&formats->texts);
	PP_VEC_FREE(&formats->events);
}

/* Where the last of the fields ends; beyond RAW_MAX if one makes no sense. */
static size_t end_of_fields(const struct tep_format_field *field)
{
	size_t end = COMMON_SIZE;

	for (; field; field = field->next) {
		if (!field->name || !field->type || field->offset < 0 || field->size < 0)
			return SIZE_MAX;
		end = PP_MAX(end, (size_t)field->offset + (size_t)field->size);
	}
	return end;
}

static size_t fixed_size(const struct tep_event *format)
{
	const size_t common = end_of_fields(format->format.common_fields),
		     own = end_of_fields(format->format.fields);

	return PP_MAX(common, own);
}

/* Each has a parser of its own, since two recordings may give one id to different tracepoints. */
static struct tep_event *parse_format(struct pp_bytes text)
{
	struct tep_handle *parser = tep_alloc();
	struct tep_event *event = NULL;

	if (!parser)
		pp_out_of_memory();
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(parser, 8);
	tep_set_file_bigendian(parser, TEP_LITTLE_ENDIAN);
	if (tep_parse_format(parser, &event, (const char *)text.data, text.size, "any") == 0 &&
	    fixed_size(event) <= RAW_MAX)
		return event;
	tep_free(parser);
	return NULL;
}

struct tep_event *pp_raw_format(struct pp_raw_formats *formats, struct pp_bytes text)
{
	const uint32_t id = pp_pool_intern(&formats->texts, text);

	if (id && id >= formats->events.count)
		PP_VEC_EXTEND(&formats->events, (size_t)id + 1)[id] = parse_format(text);
	return id ? formats->events.items[id] : NULL;
}

static void add_number(struct pp_buf *out, uint64_t value, size_t size)
{
	pp_store_le64(pp_buf_room(out, sizeof(value)), value);
	out->size += PP_MIN(size, sizeof(value));
}

static void add_value(struct pp_buf *out, const struct tep_format_field *field,
		      const struct pp_defs *defs, const struct pp_column *column, size_t row)
{
	if (column->spec.list) {
		const struct pp_list list = pp_get_list(column, row);

		for (size_t i = 0; i < list.count; i++)
			add_number(out, list.values[i], field->elementsize);
	} else if (column->spec.type == PP_TYPE_BYTES) {
		pp_buf_bytes(out, pp_get_bytes(column, row));
	} else if (column->spec.type == PP_TYPE_ID && column->spec.kind == PP_STRING) {
		pp_buf_bytes(out, pp_blob(defs, pp_get_id(column, row)));
		pp_buf_byte(out, '\0');
	} else {
		add_number(out, pp_get(column, row), (size_t)field->size);
	}
}

/* The value is built at the end of the record, where that of a dynamic field stays. */
static void set_field(struct pp_buf *raw, const struct tep_format_field *field,
		      const struct pp_defs *defs, const struct pp_column *column, size_t row)
{
	const size_t start = raw->size, offset = (size_t)field->offset, size = (size_t)field->size;

	add_value(raw, field, defs, column, row);
	if (raw->size > RAW_MAX) {
		raw->size = start;
	} else if (field->flags & TEP_FIELD_IS_DYNAMIC && size == sizeof(uint32_t)) {
		const size_t base = strstr(field->type, "__rel_loc") ? offset + size : 0;

		pp_store_le32(raw->data + offset,
			      (uint32_t)((raw->size - start) << 16 | (start - base)));
	} else if (size) {
		memmove(raw->data + offset, raw->data + start, PP_MIN(size, raw->size - start));
		raw->size = start;
	}
}

void pp_raw_rebuild(struct pp_buf *raw, const struct tep_event *format, const struct pp_defs *defs,
		    const struct pp_batch *batch, size_t row)
{
	raw->size = 0;
	pp_buf_fill(raw, 0, fixed_size(format));
	pp_store_le16(raw->data, (uint16_t)format->id);
	pp_store_le32(raw->data + COMMON_PID_OFFSET,
		      (uint32_t)pp_thread(defs, pp_get_id(batch->col[PP_COL_THREAD], row)).tid);
	for (const struct tep_format_field *field = format->format.fields; field;
	     field = field->next) {
		char name[PP_NAME_MAX];

		snprintf(name, sizeof(name), PP_TRACE_FIELD_PREFIX "%s", field->name);

		const struct pp_column *column = pp_batch_find(batch, name);

		if (pp_has(column, row))
			set_field(raw, field, defs, column, row);
	}
}

void pp_raw_print(struct pp_buf *out, struct tep_event *format, struct pp_buf *raw)
{
	struct tep_record record = { .size = (int)raw->size };
	struct trace_seq text;

	pp_buf_c_string(raw); /* ends a string that fills the last field */
	record.data = raw->data;
	trace_seq_init(&text);
	tep_print_event(format->tep, &text, &record, "%s", TEP_PRINT_INFO);
	pp_buf_add(out, text.buffer, text.len);
	trace_seq_destroy(&text);
}
