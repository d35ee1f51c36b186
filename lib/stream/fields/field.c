#include "stream/fields/field.h"

#include "base/parse.h"

static bool has_alias(const struct pp_field *field, const char *name)
{
	for (const char *alias = field->aliases; alias && *alias;) {
		const size_t length = strcspn(alias, " ");

		if (length == strlen(name) && !strncmp(alias, name, length))
			return true;
		alias += length + (alias[length] == ' ');
	}
	return false;
}

struct pp_field pp_field_named(const char *name)
{
	for (const struct pp_field *const *part = pp_field_table; *part; part++)
		for (const struct pp_field *field = *part; field->name; field++)
			if (!strcmp(field->name, name) || has_alias(field, name))
				return *field;
	return (struct pp_field){ .name = name, .column = name };
}

struct pp_field pp_field_of_column(const char *column)
{
	const struct pp_field named = pp_field_named(column);

	if (named.help && !strcmp(named.column, column))
		return named;
	for (const struct pp_field *const *part = pp_field_table; *part; part++)
		for (const struct pp_field *field = *part; field->name; field++)
			if (!strcmp(field->column, column))
				return *field;
	return (struct pp_field){ .name = column, .column = column };
}

const struct pp_column *pp_field_column(const struct pp_field *field, const struct pp_batch *batch)
{
	const struct pp_column *found = pp_batch_find(batch, field->column);

	for (size_t i = 0; !found && !strcmp(field->name, field->column) && i < batch->column_count;
	     i++) {
		const char *name = batch->columns.items[i]->spec.name;

		if (pp_starts_with(name, PP_TRACE_FIELD_PREFIX) &&
		    !strcmp(name + strlen(PP_TRACE_FIELD_PREFIX), field->column))
			found = batch->columns.items[i];
	}
	return found;
}

static struct pp_value project_id(const struct pp_defs *defs, enum pp_kind kind, uint64_t value,
				  struct pp_buf *scratch)
{
	const pp_id id = (pp_id)value;

	if (kind == PP_STRING)
		return pp_text_value(pp_blob(defs, id));
	if (kind == PP_LOCATION)
		return pp_project_address(defs, value, scratch);
	if (kind == PP_THREAD)
		return pp_number_value(PP_VALUE_INT, (uint64_t)(int64_t)pp_thread(defs, id).tid);
	return (struct pp_value){ 0 };
}

struct pp_value pp_field_project(const struct pp_field *field, const struct pp_column_spec *spec,
				 const struct pp_defs *defs, uint64_t number,
				 struct pp_buf *scratch)
{
	static const enum pp_value_type types[PP_TYPE_END] = {
		[PP_TYPE_UINT] = PP_VALUE_UINT,
		[PP_TYPE_INT] = PP_VALUE_INT,
		[PP_TYPE_HEX] = PP_VALUE_HEX,
		[PP_TYPE_TIME] = PP_VALUE_TIME,
	};

	scratch->size = 0;
	if (spec->kind > PP_STRING && !number)
		return (struct pp_value){ 0 };
	/* Readers check the types of listed columns only. */
	if (field->project && !strcmp(spec->name, field->column) &&
	    (spec->kind == field->kind || pp_col_named(spec->name) != PP_COL_UNLISTED))
		return field->project(defs, number, scratch);
	return spec->kind ? project_id(defs, spec->kind, number, scratch)
			  : pp_number_value(types[spec->type], number);
}

struct pp_value pp_field_value(const struct pp_field *field, const struct pp_column *column,
			       const struct pp_defs *defs, size_t row, struct pp_buf *scratch)
{
	if (!pp_has(column, row))
		return (struct pp_value){ 0 };
	if (!pp_column_spec_is_variable(&column->spec))
		return pp_field_project(field, &column->spec, defs, pp_get(column, row), scratch);
	scratch->size = 0;
	if (column->spec.list) {
		const struct pp_list list = pp_get_list(column, row);
		struct pp_buf element = { 0 };

		for (size_t i = 0; i < list.count; i++) {
			pp_buf_fill(scratch, ',', i > 0);
			pp_value_format(scratch, pp_field_project(field, &column->spec, defs,
								  list.values[i], &element));
		}
		pp_buf_free(&element);
	} else {
		pp_buf_hex_bytes(scratch, pp_get_bytes(column, row));
	}
	return pp_text_value(pp_buf_view(scratch));
}

struct pp_value pp_field_row_value(const struct pp_field *field, const struct pp_column *column,
				   const struct pp_defs *defs, const struct pp_batch *batch,
				   size_t row, struct pp_buf *scratch)
{
	if (!pp_has(column, row) && !strcmp(field->column, "period"))
		return pp_number_value(PP_VALUE_UINT, pp_row_period(batch, row));
	if (!pp_has(column, row) && !strcmp(field->column, "count"))
		return pp_number_value(PP_VALUE_UINT, 1);
	return pp_field_value(field, column, defs, row, scratch);
}

void pp_value_format(struct pp_buf *out, struct pp_value value)
{
	switch (value.type) {
	case PP_VALUE_MISSING:
		pp_buf_byte(out, '-');
		break;
	case PP_VALUE_UINT:
		pp_buf_decimal(out, value.number);
		break;
	case PP_VALUE_INT:
		pp_buf_signed(out, (int64_t)value.number);
		break;
	case PP_VALUE_HEX:
		pp_buf_hex(out, value.number);
		break;
	case PP_VALUE_TIME:
		pp_buf_seconds(out, value.number);
		break;
	case PP_VALUE_TEXT:
		pp_buf_bytes(out, value.text);
		break;
	}
}

int pp_value_compare(struct pp_value a, struct pp_value b)
{
	if (a.type != b.type)
		return PP_COMPARE(a.type, b.type);
	if (a.type == PP_VALUE_INT)
		return PP_COMPARE((int64_t)a.number, (int64_t)b.number);

	const size_t common = PP_MIN(a.text.size, b.text.size);
	const int order = common ? memcmp(a.text.data, b.text.data, common) : 0;

	if (order || a.text.size != b.text.size)
		return order ? order : PP_COMPARE(a.text.size, b.text.size);
	return PP_COMPARE(a.number, b.number);
}
