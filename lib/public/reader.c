#include "public/state.h"

struct perfpipe_reader *perfpipe_open(const char *path)
{
	struct perfpipe_reader *reader = pp_alloc(1, sizeof(*reader));

	pp_defs_init(&reader->defs);
	reader->input = pp_reader_open(path, &reader->defs, &(struct pp_read_options){ 0 });
	return reader;
}

void perfpipe_close(struct perfpipe_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->fields.count; i++) {
		pp_buf_free(&reader->fields.items[i]->scratch);
		pp_buf_free(&reader->fields.items[i]->text);
		PP_VEC_FREE(&reader->fields.items[i]->texts);
		free(reader->fields.items[i]);
	}
	PP_VEC_FREE(&reader->fields);
	PP_VEC_FREE(&reader->uniform);
	pp_reader_close(reader->input);
	pp_selection_free(&reader->selection);
	pp_pool_free(&reader->texts);
	pp_notes_free(&reader->notes);
	pp_buf_free(&reader->notes_text);
	pp_defs_deinit(&reader->defs);
	free(reader);
}

struct perfpipe_field *perfpipe_field(struct perfpipe_reader *reader, const char *name)
{
	if (reader->started)
		return NULL;

	const size_t index = pp_selection_add(&reader->selection, name);
	struct perfpipe_field *field = pp_alloc(1, sizeof(*field));

	*field = (struct perfpipe_field){ reader, reader->selection.fields.items[index].field };
	field->of_ip = pp_field_is_of_ip(&field->field);
	PP_VEC_PUSH(&reader->fields, field);
	return field;
}

static const char *format(struct perfpipe_field *field, struct pp_value value)
{
	field->text.size = 0;
	pp_value_format(&field->text, value);
	return value.type == PP_VALUE_MISSING ? NULL : pp_buf_c_string(&field->text);
}

PP_COLD static const char *learn_text(struct perfpipe_field *field,
				      const struct pp_column_spec *spec, pp_id id)
{
	struct perfpipe_reader *reader = field->reader;
	const char *text = format(
		field, pp_field_project(&field->field, spec, &reader->defs, id, &field->scratch));

	if (field->kind != spec->kind)
		PP_VEC_FREE(&field->texts);
	field->kind = spec->kind;
	return PP_VEC_EXTEND(&field->texts, (size_t)id + 1)[id] =
		       text ? pp_pool_keep(&reader->texts, pp_buf_view(&field->text)) : NULL;
}

static inline const char *text_of(struct perfpipe_field *field, const struct pp_column_spec *spec,
				  pp_id id)
{
	if (PP_LIKELY(field->kind == spec->kind && id < field->texts.count &&
		      field->texts.items[id]))
		return field->texts.items[id];
	return learn_text(field, spec, id);
}

static struct pp_value value_of(struct perfpipe_field *field)
{
	const struct perfpipe_reader *reader = field->reader;

	if (!reader->batch)
		return (struct pp_value){ 0 };
	if (field->of_ip)
		return pp_field_project(&field->field, &pp_col_specs[PP_COL_IP], &reader->defs,
					reader->ip, &field->scratch);
	if (!strcmp(field->field.column, "count"))
		return pp_number_value(PP_VALUE_UINT, perfpipe_count(reader));
	if (!strcmp(field->field.column, "period"))
		return pp_number_value(PP_VALUE_UINT, perfpipe_period(reader));
	return pp_field_value(&field->field, field->column, &reader->defs, reader->record.row,
			      &field->scratch);
}

bool perfpipe_number(struct perfpipe_field *field, uint64_t *value)
{
	const struct pp_value found = value_of(field);
	const bool is_number = found.type != PP_VALUE_MISSING && found.type != PP_VALUE_TEXT;

	*value = is_number ? found.number : 0;
	return is_number;
}

const char *perfpipe_text(struct perfpipe_field *field)
{
	const struct perfpipe_reader *reader = field->reader;
	const struct pp_column *column = field->column;

	if (!reader->batch)
		return NULL;
	if (field->of_ip)
		return text_of(field, &pp_col_specs[PP_COL_IP], reader->ip);
	if (pp_has(column, reader->record.row) && column->spec.kind && !column->spec.list &&
	    !pp_displacement(pp_get(column, reader->record.row)))
		return text_of(field, &column->spec, pp_get_id(column, reader->record.row));
	return format(field, value_of(field));
}

uint64_t perfpipe_count(const struct perfpipe_reader *reader)
{
	const struct pp_slice record = reader->record;

	return reader->batch ? pp_row_count(reader->batch, record.row) * (record.end - record.first)
			     : 0;
}

uint64_t perfpipe_period(const struct perfpipe_reader *reader)
{
	const struct pp_slice record = reader->record;

	return reader->batch
		       ? pp_row_period(reader->batch, record.row) * (record.end - record.first)
		       : 0;
}

static bool look_alike(struct perfpipe_reader *reader, pp_id a, pp_id b)
{
	for (size_t i = 0; i < reader->fields.count; i++) {
		struct perfpipe_field *field = reader->fields.items[i];

		if (field->of_ip && text_of(field, &pp_col_specs[PP_COL_IP], a) !=
					    text_of(field, &pp_col_specs[PP_COL_IP], b))
			return false;
	}
	return true;
}

static uint32_t end_of_run(struct perfpipe_reader *reader, struct pp_path path, uint32_t first)
{
	uint32_t end = first + 1;

	while (end < path.length &&
	       look_alike(reader, path.insns[first].location, path.insns[end].location))
		end++;
	return end;
}

/* False if the row has an empty slice of a path. */
static bool enter_path(struct perfpipe_reader *reader, uint32_t row, pp_id id)
{
	const struct pp_path path = pp_row_path(&reader->defs, reader->batch, row);

	if (!path.length)
		return false;
	reader->path = path;
	reader->ip = path.insns[0].location;
	reader->record.end = end_of_run(reader, path, 0);
	if (reader->record.end == pp_path(&reader->defs, id).length)
		PP_VEC_EXTEND(&reader->uniform, (size_t)id + 1)
	[id] = (struct pp_uniform_path){ reader->ip, reader->record.end };
	return true;
}

static inline bool enter_row(struct perfpipe_reader *reader, uint32_t row)
{
	const struct pp_batch *batch = reader->batch;
	const pp_id id = pp_get_id(batch->col[PP_COL_PATH], row);

	reader->record = (struct pp_slice){ row, 0, 1 };
	reader->path.length = 0;
	if (!id) {
		reader->ip = pp_get_id(batch->col[PP_COL_IP], row);
		return true;
	}
	if (id >= reader->uniform.count || !reader->uniform.items[id].length ||
	    pp_has(batch->col[PP_COL_FIRST], row) || pp_has(batch->col[PP_COL_LENGTH], row))
		return enter_path(reader, row, id);
	reader->ip = reader->uniform.items[id].ip;
	reader->record.end = reader->uniform.items[id].length;
	return true;
}

static void fail(struct perfpipe_reader *reader, const char *why)
{
	if (why && !pp_failed(&reader->error))
		pp_error_set(&reader->error, "%s", why);
}

static void forget_ids(struct perfpipe_reader *reader)
{
	for (size_t i = 0; i < reader->fields.count; i++)
		PP_VEC_FREE(&reader->fields.items[i]->texts);
	PP_VEC_FREE(&reader->uniform);
	pp_pool_free(&reader->texts);
}

static bool next_batch(struct perfpipe_reader *reader)
{
	struct pp_error error;
	struct pp_item item;

	if (reader->writer)
		pp_public_pass(reader->writer, NULL);
	reader->batch = NULL;
	reader->started = true;
	while (!(reader->writer && reader->writer->write_failure)) {
		if (!pp_reader_next(reader->input, &item))
			return false;
		if (pp_item_has_rows(&item, PP_TABLE_RECORDS)) {
			if (pp_selection_observe(&reader->selection, &reader->defs, item.batch,
						 &error) < 0)
				fail(reader, error.text);
			reader->batch = item.batch;
			for (size_t i = 0; i < reader->fields.count; i++)
				reader->fields.items[i]->column = pp_field_column(
					&reader->fields.items[i]->field, item.batch);
			return true;
		}
		if (item.type == PP_ITEM_NOTE)
			pp_notes_add(&reader->notes, &item.note);
		if (pp_item_has_rows(&item, PP_TABLE_TRACE))
			pp_notes_addf(
				&reader->notes, PP_LEVEL_WARNING, "undecoded-trace", 0,
				"the input holds an undecoded trace; put pt-decode earlier in the pipeline to see it");
		if (item.type == PP_ITEM_END && !item.failure &&
		    pp_selection_verify(&reader->selection, &error) < 0)
			item.failure = error.text;
		fail(reader, item.failure);
		if (pp_item_ends_ids(&item))
			forget_ids(reader);
		if (reader->writer)
			pp_public_pass(reader->writer, &item);
	}
	pp_error_set(&error, "cannot write: %s", strerror(reader->writer->write_failure));
	fail(reader, error.text);
	return false;
}

int perfpipe_read(struct perfpipe_reader *reader)
{
	struct pp_slice *record = &reader->record;

	if (reader->batch && record->end < reader->path.length) {
		record->first = record->end;
		record->end = end_of_run(reader, reader->path, record->first);
		reader->ip = reader->path.insns[record->first].location;
		return 1;
	}
	for (uint32_t row = record->row + 1;; row++) {
		for (; !reader->batch || row == reader->batch->rows; row = 0)
			if (!next_batch(reader))
				return pp_failed(&reader->error) ? -1 : 0;
		if (enter_row(reader, row))
			return 1;
	}
}

const char *perfpipe_error(const struct perfpipe_reader *reader)
{
	return reader->error.text;
}

const char *perfpipe_notes(struct perfpipe_reader *reader)
{
	reader->notes_text.size = 0;
	for (size_t i = 0; i < reader->notes.list.count; i++) {
		pp_note_format(&reader->notes_text, &reader->notes.list.items[i]);
		pp_buf_byte(&reader->notes_text, '\n');
	}
	return pp_buf_c_string(&reader->notes_text);
}
