#include "analyze/aggregate/dimension.h"

void pp_dimension_init(struct pp_dimension *dimension, struct pp_field field,
		       const struct pp_defs *defs, struct pp_values *values, uint64_t quantum)
{
	*dimension = (struct pp_dimension){ .field = field,
					    .of_ip = pp_field_is_of_ip(&field),
					    .defs = defs,
					    .values = values,
					    .quantum = strcmp(field.name, "time") ? 0 : quantum };
}

void pp_dimension_deinit(struct pp_dimension *dimension)
{
	pp_memo_free(&dimension->by_id);
	pp_buf_free(&dimension->scratch);
}

void pp_dimension_forget(struct pp_dimension *dimension)
{
	pp_memo_free(&dimension->by_id);
	memset(dimension->by_number, 0, sizeof(dimension->by_number));
}

void pp_dimension_bind(struct pp_dimension *dimension, const struct pp_batch *batch)
{
	const struct pp_column *column = pp_field_column(&dimension->field, batch);

	if (column && !pp_column_spec_equal(&column->spec, &dimension->cached_spec)) {
		pp_dimension_forget(dimension);
		dimension->cached_spec = column->spec;
	}
	dimension->column = column;
	dimension->counts = pp_column_is_summed(column) ? batch->col[PP_COL_COUNT] : NULL;
}

static pp_key project(struct pp_dimension *dimension, const struct pp_column_spec *spec,
		      uint64_t number)
{
	const char *stage = dimension->field.stage;
	struct pp_value value = pp_field_project(&dimension->field, spec, dimension->defs, number,
						 &dimension->scratch);

	/* What was never symbolized is all one unknown. */
	if (spec->kind == PP_LOCATION && value.type == PP_VALUE_TEXT && stage &&
	    !strcmp(stage, "symbolize") && !pp_location(dimension->defs, (pp_id)number).frame)
		value.number = 0;
	else
		dimension->seen |= value.type != PP_VALUE_MISSING;
	if (spec->kind == PP_LOCATION && (dimension->field.project == pp_project_srcline ||
					  dimension->field.project == pp_project_srcfile))
		return pp_values_key_in_file(dimension->values, value,
					     pp_source_path(dimension->defs, (pp_id)number));
	return pp_values_key(dimension->values, value);
}

pp_key pp_dimension_key_of_location(struct pp_dimension *dimension, pp_id location)
{
	return project(dimension, &pp_col_specs[PP_COL_IP], location);
}

static inline pp_key key_of_id(struct pp_dimension *dimension, pp_id id)
{
	const struct pp_column_spec *spec = &dimension->column->spec;
	const pp_key key = pp_memo_get(&dimension->by_id, id);

	return PP_LIKELY(key) ? key
			      : pp_memo_set(&dimension->by_id, id,
					    pp_defs_end(dimension->defs, spec->kind),
					    project(dimension, spec, id));
}

static inline pp_key key_of_number(struct pp_dimension *dimension, uint64_t number)
{
	if (dimension->column->spec.kind && !pp_displacement(number))
		return key_of_id(dimension, (pp_id)number);
	if (dimension->quantum)
		number -= number % dimension->quantum;

	struct pp_cached_number *cached =
		&dimension->by_number[(number * 0x9e3779b97f4a7c15 >> 54) % PP_DIMENSION_CACHE];

	if (PP_UNLIKELY(!cached->key || cached->number != number))
		*cached = (struct pp_cached_number){
			number, project(dimension, &dimension->column->spec, number)
		};
	return cached->key;
}

pp_key pp_dimension_key(struct pp_dimension *dimension, size_t row, size_t element)
{
	const struct pp_column *column = dimension->column;

	if (!pp_has(column, row))
		return 0;
	if (!pp_column_spec_is_variable(&column->spec))
		return key_of_number(dimension, pp_per_record(column, pp_get(column, row),
							      pp_get(dimension->counts, row)));
	if (element != PP_WHOLE_ROW && column->col >= PP_COL_BRANCH_FROM &&
	    column->col <= PP_COL_BRANCH_INFO) {
		const struct pp_list list = pp_get_list(column, row);

		return element < list.count ? key_of_number(dimension, list.values[element]) : 0;
	}
	dimension->seen = true;
	return pp_values_key(dimension->values,
			     pp_field_value(&dimension->field, column, dimension->defs, row,
					    &dimension->scratch));
}

void pp_dimension_keys(struct pp_dimension *dimension, size_t first, size_t count, pp_key *keys)
{
	const struct pp_column *column = dimension->column;

	if (!column || !column->complete || dimension->counts ||
	    pp_column_spec_is_variable(&column->spec)) {
		for (size_t i = 0; i < count; i++)
			keys[i] = pp_dimension_key(dimension, first + i, PP_WHOLE_ROW);
	} else if (pp_column_is_constant(column)) {
		const pp_key key = key_of_number(dimension, column->values[0]);

		for (size_t i = 0; i < count; i++)
			keys[i] = key;
	} else {
		for (size_t i = 0; i < count; i++)
			keys[i] = key_of_number(dimension, column->values[first + i]);
	}
}
