/* Any two events, paired by fields. Spans with the same key nest, as recursive calls do. */
#include "analyze/spans/rules.h"

#include "stream/fields/field.h"

/* A 128-bit hash of the key's values. */
static bool find_key(struct pp_pairer *pairer, const struct pp_occurrence *at, bool is_end,
		     struct pp_span_key *key)
{
	char *names = pp_strdup(pairer->pairing.keys), *rest = names;
	struct pp_buf scratch = { 0 };

	*key = pp_span_key(PP_FAMILY_CUSTOM, 0, 0);
	for (char *name; (name = strsep(&rest, ",")) && !pp_failed(&pairer->mistake);) {
		const char *at_begin = strsep(&name, "=");
		const struct pp_field field = pp_field_named(is_end && name ? name : at_begin);
		const struct pp_value value =
			pp_field_value(&field, pp_field_column(&field, at->batch), pairer->defs,
				       at->row, &scratch);

		if (value.type == PP_VALUE_MISSING)
			pp_error_set(&pairer->mistake, "event %s has no field '%s' to pair by",
				     is_end ? pairer->pairing.end : pairer->pairing.begin,
				     field.name);
		key->who =
			pp_hash_mix(pp_hash_mix(key->who, value.number), pp_hash_bytes(value.text));
		key->what = pp_hash_mix(key->what + value.text.size, value.number);
	}
	pp_buf_free(&scratch);
	free(names);
	return !pp_failed(&pairer->mistake);
}

/* The span also gets those of the end's fields that the beginning lacks, such as a return value. */
static void add_end_fields(struct pp_batch *span, const struct pp_occurrence *at)
{
	for (size_t i = 0; i < at->batch->column_count; i++) {
		const struct pp_column *from = at->batch->columns.items[i];

		if (from->col != PP_COL_UNLISTED || !pp_has(from, at->row) ||
		    pp_batch_find(span, from->spec.name))
			continue;

		struct pp_column *to = pp_batch_column(span, &from->spec);

		if (to && pp_column_spec_is_variable(&from->spec)) {
			const struct pp_bytes bytes = pp_get_bytes(from, at->row);

			memcpy(pp_set_span(span, to, 0, bytes.size), bytes.data, bytes.size);
		} else if (to) {
			pp_set(to, 0, pp_get(from, at->row));
		}
	}
}

void pp_custom_apply(struct pp_pairer *pairer, const struct pp_occurrence *at, int is_end)
{
	struct pp_span_key key;

	if (!find_key(pairer, at, is_end, &key))
		return;
	if (!is_end) {
		pp_pending_push(&pairer->pending, key, at->time, at->batch, at->row);
		return;
	}

	const struct pp_open_span *span = pp_pairer_match(pairer, key);

	if (!span)
		return;
	add_end_fields(pp_pairer_load(pairer, span, true), at);
	pp_pairer_emit(pairer, pairer->pairing.name, span->start, at->time);
	pp_pending_pop(&pairer->pending, key);
}
