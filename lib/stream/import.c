#include "stream/import.h"

#include "stream/schema.h"

void pp_importer_forget(struct pp_importer *importer)
{
	for (size_t i = 0; i < PP_COUNT(importer->copied); i++)
		PP_VEC_FREE(&importer->copied[i]);
}

static pp_id *copy_of(struct pp_importer *importer, enum pp_kind kind, pp_id id)
{
	if (id >= importer->copied[kind].count)
		PP_VEC_EXTEND(&importer->copied[kind], (size_t)id + 1);
	return &importer->copied[kind].items[id];
}

static pp_id copy_path(struct pp_importer *importer, pp_id id)
{
	const struct pp_path path = pp_path(importer->from, id);
	struct pp_insn *insns = pp_alloc(path.length, sizeof(*insns));

	for (size_t i = 0; i < path.length; i++) {
		insns[i] = path.insns[i];
		insns[i].location = pp_import(importer, PP_LOCATION, insns[i].location);
	}
	id = pp_add_path(importer->to, (struct pp_path){ insns, path.length });
	free(insns);
	return id;
}

/* From the root down: a stack can be too deep for recursion. */
static pp_id copy_stack(struct pp_importer *importer, pp_id id)
{
	PP_VEC(pp_id) missing = { 0 };

	for (; id && !*copy_of(importer, PP_STACK, id); id = pp_stack(importer->from, id).caller)
		PP_VEC_PUSH(&missing, id);

	pp_id copy = *copy_of(importer, PP_STACK, id);

	while (missing.count) {
		id = missing.items[--missing.count];

		const pp_id location =
			pp_import(importer, PP_LOCATION, pp_stack(importer->from, id).location);

		copy = pp_add_stack(importer->to, (struct pp_stack){ copy, location });
		*copy_of(importer, PP_STACK, id) = copy;
	}
	PP_VEC_FREE(&missing);
	return copy;
}

static pp_id copy_members(struct pp_importer *importer, enum pp_kind kind, pp_id id)
{
	const struct pp_schema *schema = pp_schema(kind);
	union pp_any_def def;

	pp_defs_get(importer->from, kind, id, &def);
	for (size_t i = 0; i < schema->member_count; i++) {
		const struct pp_member *member = &schema->members[i];

		if (member->kind)
			pp_member_set(member, &def,
				      pp_import(importer, member->kind,
						(pp_id)pp_member_get(member, &def)));
	}
	return pp_defs_intern(importer->to, kind, &def);
}

pp_id pp_import(struct pp_importer *importer, enum pp_kind kind, pp_id id)
{
	pp_id copy = *copy_of(importer, kind, id);

	if (copy || !id)
		return copy;
	if (kind == PP_STRING)
		copy = pp_add_blob(importer->to, pp_blob(importer->from, id));
	else if (kind == PP_PATH)
		copy = copy_path(importer, id);
	else if (kind == PP_STACK)
		copy = copy_stack(importer, id);
	else
		copy = copy_members(importer, kind, id);
	*copy_of(importer, kind, id) = copy;
	return copy;
}

void pp_import_batch(struct pp_importer *importer, struct pp_batch *batch)
{
	for (size_t i = 0; i < batch->column_count; i++) {
		struct pp_column *column = batch->columns.items[i];

		if (!column->spec.kind)
			continue;

		size_t count;
		uint64_t *ids = pp_column_numbers(column, batch->rows, &count);

		for (size_t k = 0; k < count; k++)
			ids[k] = pp_import_value(importer, column->spec.kind, ids[k]);
	}
}
