#include "writer/text.h"

#include "base/escape.h"
#include "base/parse.h"

/* Text from the row, up to `fixed_end`; then the fields [first, end) of the location. */
struct pp_text_part {
	size_t fixed_end;
	size_t first, end;
};

static void forget_locations(struct pp_text_encoder *encoder)
{
	pp_pool_free(&encoder->texts);
	PP_VEC_FREE(&encoder->cached);
}

void pp_text_encoder_free(struct pp_text_encoder *encoder)
{
	forget_locations(encoder);
	pp_buf_free(&encoder->fixed);
	pp_buf_free(&encoder->scratch);
	PP_VEC_FREE(&encoder->parts);
	PP_VEC_FREE(&encoder->columns);
}

static void add_value(struct pp_buf *out, struct pp_value value)
{
	if (value.type == PP_VALUE_TEXT)
		pp_escape_text(out, value.text);
	else
		pp_value_format(out, value);
}

static void add_of_location(struct pp_text_encoder *encoder, struct pp_buf *out,
			    const struct pp_defs *defs, const struct pp_field *field,
			    pp_id location)
{
	add_value(out, pp_field_project(field, &pp_col_specs[PP_COL_IP], defs, location,
					&encoder->scratch));
}

/* "401688 main+0x28 (sort) sort.c:12" */
static void add_location(struct pp_text_encoder *encoder, struct pp_buf *out,
			 const struct pp_defs *defs, pp_id id)
{
	const struct pp_location location = pp_location(defs, id);

	pp_buf_hex(out, location.address);
	if (location.frame) {
		const struct pp_field symoff = pp_field_named("symoff");

		pp_buf_byte(out, ' ');
		add_of_location(encoder, out, defs, &symoff, id);
	}
	pp_buf_text(out, " (");
	pp_escape_text(out, pp_dso_name(defs, location));
	pp_buf_byte(out, ')');
	if (pp_frame(defs, location.frame).file) {
		pp_buf_byte(out, ' ');
		encoder->scratch.size = 0;
		add_value(out, pp_project_srcline(defs, id, &encoder->scratch));
	}
}

static void add_part(struct pp_text_encoder *encoder, struct pp_buf *out,
		     const struct pp_defs *defs, size_t index, pp_id location)
{
	const struct pp_text_part *part = &encoder->parts.items[index];
	const size_t slot = (size_t)location * encoder->parts.count + index, start = out->size;

	if (slot < encoder->cached.count && encoder->cached.items[slot]) {
		pp_buf_bytes(out, pp_pool_get(&encoder->texts, encoder->cached.items[slot]));
		return;
	}
	if (!encoder->selection && location)
		add_location(encoder, out, defs, location);
	for (size_t i = part->first; encoder->selection && i < part->end; i++) {
		pp_buf_fill(out, ' ', i > part->first);
		add_of_location(encoder, out, defs, &encoder->selection->fields.items[i].field,
				location);
	}
	pp_buf_room(out, 1);
	PP_VEC_EXTEND(&encoder->cached, slot + 1)
	[slot] = pp_pool_append(&encoder->texts,
				(struct pp_bytes){ out->data + start, out->size - start });
}

static void lay_out_selected(struct pp_text_encoder *encoder, const struct pp_defs *defs,
			     const struct pp_batch *batch, size_t row)
{
	const struct pp_selected *fields = encoder->selection->fields.items;
	const size_t count = encoder->selection->fields.count;

	for (size_t i = 0; i < count;) {
		const size_t first = i;

		pp_buf_fill(&encoder->fixed, ' ', i > 0);
		while (i < count && pp_field_is_of_ip(&fields[i].field))
			i++;
		if (i > first) {
			PP_VEC_PUSH(&encoder->parts,
				    (struct pp_text_part){ encoder->fixed.size, first, i });
		} else {
			add_value(&encoder->fixed,
				  pp_field_row_value(&fields[i].field, encoder->columns.items[i],
						     defs, batch, row, &encoder->scratch));
			i++;
		}
	}
}

static void add_named(struct pp_text_encoder *encoder, const struct pp_defs *defs,
		      const struct pp_column *column, size_t row, const char *name,
		      const char *before, const char *after)
{
	if (!pp_has(column, row) || (column->spec.kind > PP_STRING && !pp_get(column, row)))
		return;

	const struct pp_field field = pp_field_named(name);

	pp_buf_text(&encoder->fixed, before);
	add_value(&encoder->fixed,
		  pp_field_value(strcmp(field.column, column->spec.name) ? &(struct pp_field){ 0 }
									 : &field,
				 column, defs, row, &encoder->scratch));
	pp_buf_text(&encoder->fixed, after);
}

/* "sort 4242/4242 [0] 1000.000000123: 1 instructions: <location> name=value ..." */
static void lay_out_default(struct pp_text_encoder *encoder, const struct pp_defs *defs,
			    const struct pp_batch *batch, size_t row)
{
	const pp_col_set shown = PP_COL_BIT(PP_COL_EVENT) | PP_COL_BIT(PP_COL_THREAD) |
				 PP_COL_BIT(PP_COL_CPU) | PP_COL_BIT(PP_COL_TIME) |
				 PP_COL_BIT(PP_COL_PERIOD) | PP_COL_BIT(PP_COL_IP);
	const pp_col_set hidden = PP_COL_BIT(PP_COL_PATH) | PP_COL_BIT(PP_COL_FIRST) |
				  PP_COL_BIT(PP_COL_LENGTH) | PP_COL_BIT(PP_COL_TO) |
				  PP_COL_BIT(PP_COL_USER_STACK) | PP_COL_BIT(PP_COL_AUX);

	add_named(encoder, defs, batch->col[PP_COL_THREAD], row, "comm", "", " ");
	add_named(encoder, defs, batch->col[PP_COL_THREAD], row, "pid", "", "/");
	add_named(encoder, defs, batch->col[PP_COL_THREAD], row, "tid", "", " ");
	add_named(encoder, defs, batch->col[PP_COL_CPU], row, "cpu", "[", "] ");
	add_named(encoder, defs, batch->col[PP_COL_TIME], row, "time", "", ": ");
	add_named(encoder, defs, batch->col[PP_COL_PERIOD], row, "period", "", " ");
	add_named(encoder, defs, batch->col[PP_COL_EVENT], row, "event", "", ": ");
	PP_VEC_PUSH(&encoder->parts, (struct pp_text_part){ .fixed_end = encoder->fixed.size });
	for (size_t i = 0; i < batch->column_count; i++) {
		const struct pp_column *column = batch->columns.items[i];
		const char *name = column->spec.name;

		if ((shown | hidden) & PP_COL_BIT(column->col) || !pp_has(column, row) ||
		    (column->spec.kind > PP_STRING && !pp_get(column, row)))
			continue;
		pp_buf_printf(&encoder->fixed, " %s=",
			      name + (pp_starts_with(name, PP_TRACE_FIELD_PREFIX)
					      ? strlen(PP_TRACE_FIELD_PREFIX)
					      : 0));
		add_named(encoder, defs, column, row, name, "", "");
	}
}

static void add_line(struct pp_text_encoder *encoder, struct pp_buf *out,
		     const struct pp_defs *defs, pp_id location)
{
	size_t done = 0;

	for (size_t i = 0; i < encoder->parts.count; i++) {
		pp_buf_add(out, encoder->fixed.data + done,
			   encoder->parts.items[i].fixed_end - done);
		done = encoder->parts.items[i].fixed_end;
		add_part(encoder, out, defs, i, location);
	}
	pp_buf_add(out, encoder->fixed.data + done, encoder->fixed.size - done);
}

static void encode_rows(struct pp_text_encoder *encoder, struct pp_sink *sink,
			const struct pp_defs *defs, const struct pp_batch *batch)
{
	encoder->columns.count = 0;
	for (size_t i = 0; encoder->selection && i < encoder->selection->fields.count; i++)
		PP_VEC_PUSH(&encoder->columns,
			    pp_field_column(&encoder->selection->fields.items[i].field, batch));
	for (size_t row = 0; row < batch->rows && !sink->failure; row++) {
		const struct pp_path path = pp_row_path(defs, batch, row);

		encoder->fixed.size = encoder->parts.count = 0;
		if (encoder->selection)
			lay_out_selected(encoder, defs, batch, row);
		else
			lay_out_default(encoder, defs, batch, row);
		pp_buf_byte(&encoder->fixed, '\n');
		if (!pp_get(batch->col[PP_COL_PATH], row))
			add_line(encoder, &sink->buf, defs, pp_get_id(batch->col[PP_COL_IP], row));
		for (size_t i = 0; i < path.length; i++)
			add_line(encoder, &sink->buf, defs, path.insns[i].location);
		pp_sink_commit(sink);
	}
}

void pp_text_encode(struct pp_text_encoder *encoder, struct pp_sink *sink,
		    const struct pp_defs *defs, const struct pp_item *item)
{
	if (item->type == PP_ITEM_ROWS && pp_batch_is(item->batch, PP_TABLE_RECORDS))
		encode_rows(encoder, sink, defs, item->batch);
	else if (item->type == PP_ITEM_RESET || item->type == PP_ITEM_END)
		forget_locations(encoder);
}
