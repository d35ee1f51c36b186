#include "stream/fields/selection.h"

#include "base/parse.h"
#include "stream/event.h"

void pp_selection_free(struct pp_selection *selection)
{
	PP_VEC_FREE(&selection->fields);
	pp_pool_free(&selection->names);
}

size_t pp_selection_add(struct pp_selection *selection, const char *name)
{
	const uint32_t kept = pp_pool_intern(&selection->names, pp_bytes_of(name));
	const struct pp_field field =
		pp_field_named((const char *)pp_pool_get(&selection->names, kept).data);

	for (size_t i = 0; i < selection->fields.count; i++)
		if (!strcmp(selection->fields.items[i].field.name, field.name))
			return i;
	PP_VEC_PUSH(&selection->fields, (struct pp_selected){ .field = field });
	return selection->fields.count - 1;
}

void pp_selection_remove(struct pp_selection *selection, const char *name)
{
	size_t kept = 0;

	for (size_t i = 0; i < selection->fields.count; i++)
		if (strcmp(selection->fields.items[i].field.name, name) != 0)
			selection->fields.items[kept++] = selection->fields.items[i];
	selection->fields.count = kept;
}

int pp_selection_parse(struct pp_selection *selection, const char *list, struct pp_error *error)
{
	if (!list[strspn(list, ", ")])
		return pp_fail(error, "no field is named in '%s'; perfpipe(7) lists them", list);

	char *copy = pp_strdup(list), *rest = copy;
	int result = 0;

	for (const char *name; result == 0 && (name = strsep(&rest, ", "));) {
		if (pp_name_is_valid(pp_bytes_of(name)))
			pp_selection_add(selection, name);
		else if (*name)
			result = pp_fail(error,
					 "'%s' is not the name of a field; perfpipe(7) lists them",
					 name);
	}
	free(copy);
	return result;
}

pp_col_set pp_selection_columns(const struct pp_selection *selection)
{
	pp_col_set set = PP_COL_BIT(PP_COL_EVENT) | PP_COL_BIT(PP_COL_COUNT) |
			 PP_COL_BIT(PP_COL_PERIOD) | PP_COL_BIT(PP_COL_PATH) |
			 PP_COL_BIT(PP_COL_FIRST) | PP_COL_BIT(PP_COL_LENGTH);

	for (size_t i = 0; i < selection->fields.count; i++)
		set |= PP_COL_BIT(pp_col_named(selection->fields.items[i].field.column)) |
		       (selection->fields.items[i].field.kind == PP_STACK ? PP_COL_BIT(PP_COL_STACK)
									  : 0);
	return set;
}

static int fail_unknown(const char *name, struct pp_error *error)
{
	struct pp_suggestion suggestion = { .typed = name };

	for (const struct pp_field *const *part = pp_field_table; *part; part++)
		for (const struct pp_field *field = *part; field->name; field++)
			pp_suggestion_offer(&suggestion, field->name);
	if (suggestion.best)
		return pp_fail(error, "unknown field '%s'; did you mean '%s'?", name,
			       suggestion.best);
	return pp_fail(error, "unknown field '%s'; perfpipe(7) lists the fields", name);
}

static bool is_symbolized(const struct pp_defs *defs)
{
	return pp_defs_end(defs, PP_FRAME) > 1;
}

static bool has_field(const struct pp_field *field, const struct pp_defs *defs,
		      const struct pp_batch *batch)
{
	if (field->stage && !strcmp(field->stage, "symbolize") && !is_symbolized(defs))
		return false;
	for (pp_id id = 1; field->events && id < pp_defs_end(defs, PP_EVENT); id++)
		if (pp_event_matches(defs, id, field->events, false))
			return true;
	return pp_field_column(field, batch) ||
	       (pp_field_is_of_ip(field) && batch->col[PP_COL_PATH]) ||
	       !strcmp(field->column, "count") || !strcmp(field->column, "period");
}

/* Later records can bring new columns: those of another tracepoint, or any key in NDJSON. */
static bool may_bring_columns(const struct pp_defs *defs, const struct pp_batch *batch)
{
	for (pp_id id = 1; id < pp_defs_end(defs, PP_EVENT); id++)
		if (pp_event(defs, id).format)
			return true;
	for (size_t i = 0; i < batch->column_count; i++)
		if (batch->columns.items[i]->col == PP_COL_UNLISTED &&
		    !pp_field_named(batch->columns.items[i]->spec.name).of_process)
			return true;
	return false;
}

int pp_selection_observe(struct pp_selection *selection, const struct pp_defs *defs,
			 const struct pp_batch *batch, struct pp_error *error)
{
	const bool first = !selection->any_rows;

	selection->any_rows = true;
	for (size_t i = 0; i < selection->fields.count; i++) {
		struct pp_selected *selected = &selection->fields.items[i];

		selected->seen = selected->seen || has_field(&selected->field, defs, batch);
		if (first && !selected->seen && !selected->field.help &&
		    !may_bring_columns(defs, batch))
			return fail_unknown(selected->field.name, error);
	}
	return 0;
}

int pp_selection_verify(const struct pp_selection *selection, struct pp_error *error)
{
	for (size_t i = 0; selection->any_rows && i < selection->fields.count; i++) {
		const struct pp_field *field = &selection->fields.items[i].field;

		if (selection->fields.items[i].seen)
			continue;
		if (!field->help)
			return fail_unknown(field->name, error);
		if (field->stage && !strcmp(field->stage, "pt-decode"))
			return pp_fail(
				error,
				"the input has no '%s' (%s); only some kinds of hardware trace have it, after pt-decode",
				field->name, field->help);
		if (field->stage)
			return pp_fail(error,
				       "the input has no '%s'; put %s earlier in the pipeline",
				       field->name, field->stage);
		return pp_fail(error, "the input has no '%s' (%s): it was not recorded",
			       field->name, field->help);
	}
	return 0;
}
