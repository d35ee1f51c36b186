#include "format/replay/tracepoint.h"

#include "base/cursor.h"

#include <event-parse.h>
#include <stdio.h>

enum {
	FIELDS_MAX = 256
};

struct field {
	struct pp_column_spec spec;
	size_t offset, size;
	size_t element_size;
	bool dynamic;  /* the field holds the data's size << 16 | its offset */
	bool relative; /* and that offset counts from the end of the field */
	struct pp_column *column;
};

struct pp_tracepoint {
	PP_VEC(struct field) fields;
};

static bool is_integer_size(size_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static void choose_type(struct field *field, const struct tep_format_field *parsed)
{
	const bool array = parsed->flags & TEP_FIELD_IS_ARRAY;

	field->element_size = array ? parsed->elementsize : field->size;
	if (array && strstr(parsed->type, "char") && !strstr(parsed->type, "unsigned")) {
		field->spec.type = PP_TYPE_ID;
		field->spec.kind = PP_STRING;
	} else if (!is_integer_size(field->element_size) || (array && field->element_size == 1)) {
		field->spec.type = PP_TYPE_BYTES;
	} else {
		field->spec.list = array;
		field->spec.type = parsed->flags & TEP_FIELD_IS_POINTER  ? PP_TYPE_HEX
				   : parsed->flags & TEP_FIELD_IS_SIGNED ? PP_TYPE_INT
									 : PP_TYPE_UINT;
	}
}

static void add_field(struct pp_tracepoint *tracepoint, const struct tep_format_field *parsed)
{
	if (parsed->offset < 0 || parsed->size < 0 || !parsed->name || !parsed->type)
		return;

	struct field field = {
		.offset = (size_t)parsed->offset,
		.size = (size_t)parsed->size,
		.dynamic = parsed->flags & TEP_FIELD_IS_DYNAMIC,
		.relative = strstr(parsed->type, "__rel_loc") != NULL,
	};

	snprintf(field.spec.name, sizeof(field.spec.name), PP_TRACE_FIELD_PREFIX "%s",
		 parsed->name);
	choose_type(&field, parsed);
	if (pp_name_is_valid(pp_bytes_of(field.spec.name)) && tracepoint->fields.count < FIELDS_MAX)
		PP_VEC_PUSH(&tracepoint->fields, field);
}

struct pp_tracepoint *pp_tracepoint_create(struct pp_bytes format)
{
	static const char print_format[] = "\nprint fmt:";
	const uint8_t *tail = memmem(format.data, format.size, print_format, strlen(print_format));
	struct tep_handle *parser = tep_alloc();
	struct pp_tracepoint *tracepoint = NULL;
	struct tep_event *event = NULL;
	struct pp_buf text = { 0 };

	if (!parser)
		pp_out_of_memory();
	/* The print format is a program in C, of no use here, and often more than the library can
	 * parse. */
	pp_buf_add(&text, format.data, tail ? (size_t)(tail - format.data) : format.size);
	pp_buf_printf(&text, "%s \"\"\n", print_format);
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(parser, 8);
	if (tep_parse_format(parser, &event, (const char *)text.data, text.size, "any") == 0) {
		tracepoint = pp_alloc(1, sizeof(*tracepoint));
		for (const struct tep_format_field *field = event->format.fields; field;
		     field = field->next)
			add_field(tracepoint, field);
	}
	tep_free(parser);
	pp_buf_free(&text);
	return tracepoint;
}

void pp_tracepoint_destroy(struct pp_tracepoint *tracepoint)
{
	if (tracepoint)
		PP_VEC_FREE(&tracepoint->fields);
	free(tracepoint);
}

bool pp_tracepoint_bind(struct pp_tracepoint *tracepoint, struct pp_batch *batch)
{
	if (!batch->rows)
		pp_batch_clear(batch); /* a sample that was rejected has left its columns */
	for (size_t i = 0; i < tracepoint->fields.count; i++) {
		struct field *field = &tracepoint->fields.items[i];

		field->column = pp_batch_column(batch, &field->spec);
		if (!field->column && batch->rows)
			return false;
	}
	return true;
}

static bool find_data(const struct field *field, struct pp_bytes raw, bool big_endian,
		      struct pp_bytes *data)
{
	struct pp_cursor in = pp_cursor_over(raw, big_endian);

	pp_cursor_bytes(&in, field->offset);
	if (!field->dynamic) {
		*data = pp_cursor_bytes(&in, field->size ? field->size : pp_cursor_left(&in));
		return !in.overrun;
	}

	const uint32_t place = pp_cursor_u32(&in);

	if (!field->relative)
		in = pp_cursor_over(raw, big_endian);
	pp_cursor_bytes(&in, place & 0xffff);
	*data = pp_cursor_bytes(&in, place >> 16);
	return !in.overrun;
}

static uint64_t load_number(const struct field *field, const uint8_t *at, bool big_endian)
{
	const uint64_t value = pp_load(at, field->element_size, big_endian);

	return field->spec.type == PP_TYPE_INT
		       ? pp_sign_extend(value, 8 * (unsigned int)field->element_size)
		       : value;
}

void pp_tracepoint_decode(const struct pp_tracepoint *tracepoint, struct pp_batch *batch,
			  struct pp_defs *defs, struct pp_bytes raw, uint64_t absent,
			  bool big_endian)
{
	const size_t row = batch->rows - 1;

	for (size_t i = 0; i < tracepoint->fields.count; i++) {
		const struct field *field = &tracepoint->fields.items[i];
		struct pp_bytes data;

		if (!field->column || (i < 64 && absent >> i & 1) ||
		    !find_data(field, raw, big_endian, &data))
			continue;
		if (field->spec.type == PP_TYPE_ID) {
			data.size = strnlen((const char *)data.data, data.size);
			pp_set(field->column, row, pp_add_blob(defs, data));
		} else if (field->spec.type == PP_TYPE_BYTES) {
			memcpy(pp_set_span(batch, field->column, row, data.size), data.data,
			       data.size);
		} else if (field->spec.list) {
			const size_t count = data.size / field->element_size;
			uint64_t *values =
				pp_set_span(batch, field->column, row, count * sizeof(*values));

			for (size_t k = 0; k < count; k++)
				values[k] = load_number(field, data.data + k * field->element_size,
							big_endian);
		} else if (data.size >= field->element_size) {
			pp_set(field->column, row, load_number(field, data.data, big_endian));
		}
	}
}
