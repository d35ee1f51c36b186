#include "analyze/aggregate/reducer.h"

#include "analyze/aggregate/buckets.h"
#include "analyze/aggregate/dimension.h"
#include "base/map.h"
#include "stream/trace.h"

#include <stdio.h>

/* A column of the batch at hand, with the index of its spec. */
struct bound {
	const struct pp_column *column;
	uint32_t spec;
};

/*
 * A row's key is a run of words: whether it is of the table of repeats; then for each kept column
 * that it has, the index of the spec and the number; or the index, a size and the padded bytes. Its
 * ids are those of `own`.
 */
struct pp_reducer {
	const struct pp_selection *kept;
	uint64_t quantum;
	struct pp_defs own;
	struct pp_importer importer;
	PP_VEC(struct pp_column_spec) specs;
	PP_VEC(struct bound) keys, merged;
	PP_VEC(uint64_t) key;
	struct pp_pool rows;
	PP_VEC(struct pp_weight) sums;         /* by row, from 0 */
	PP_VEC(struct pp_durations) durations; /* likewise, as far as rows have any */
	struct pp_map values;                  /* row, spec -> its merged value */
	bool in_repeats;                       /* the batch at hand */
	uint32_t sent;
	struct pp_batch out;
};

struct pp_reducer *pp_reducer_create(const struct pp_defs *defs, const struct pp_selection *kept,
				     uint64_t quantum)
{
	struct pp_reducer *reducer = pp_alloc(1, sizeof(*reducer));

	reducer->kept = kept;
	reducer->quantum = PP_MAX(quantum, 1);
	pp_defs_init(&reducer->own);
	reducer->importer = (struct pp_importer){ defs, &reducer->own };
	pp_batch_init(&reducer->out, PP_TABLE_RECORDS);
	return reducer;
}

void pp_reducer_destroy(struct pp_reducer *reducer)
{
	pp_batch_deinit(&reducer->out);
	pp_map_free(&reducer->values);
	PP_VEC_FREE(&reducer->sums);
	PP_VEC_FREE(&reducer->durations);
	pp_pool_free(&reducer->rows);
	PP_VEC_FREE(&reducer->key);
	PP_VEC_FREE(&reducer->merged);
	PP_VEC_FREE(&reducer->keys);
	PP_VEC_FREE(&reducer->specs);
	pp_importer_forget(&reducer->importer);
	pp_defs_deinit(&reducer->own);
	free(reducer);
}

const struct pp_defs *pp_reducer_defs(const struct pp_reducer *reducer)
{
	return &reducer->own;
}

static uint32_t index_of_spec(struct pp_reducer *reducer, const struct pp_column_spec *spec)
{
	for (uint32_t i = 0; i < reducer->specs.count; i++)
		if (pp_column_spec_equal(&reducer->specs.items[i], spec))
			return i;
	PP_VEC_PUSH(&reducer->specs, *spec);
	return (uint32_t)reducer->specs.count - 1;
}

static bool is_kept(const struct pp_reducer *reducer, const struct pp_batch *batch,
		    const struct pp_column *column)
{
	const enum pp_col col = column->col;

	for (size_t i = 0; i < reducer->kept->fields.count; i++)
		if (pp_field_column(&reducer->kept->fields.items[i].field, batch) == column)
			return col != PP_COL_COUNT;
	return col == PP_COL_EVENT || col == PP_COL_PATH || col == PP_COL_FIRST ||
	       col == PP_COL_LENGTH || col == PP_COL_EDGE_SITE ||
	       (col == PP_COL_IP &&
		(batch->col[PP_COL_EDGE_INCLUSIVE] || pp_batch_is(batch, PP_TABLE_REPEATS)));
}

static int compare_bound(const void *a, const void *b)
{
	return PP_COMPARE(((const struct bound *)a)->spec, ((const struct bound *)b)->spec);
}

static void bind(struct pp_reducer *reducer, const struct pp_batch *batch)
{
	reducer->keys.count = reducer->merged.count = 0;
	for (size_t i = 0; i < batch->column_count; i++) {
		const struct pp_column *column = batch->columns.items[i];
		const struct bound bound = { column, index_of_spec(reducer, &column->spec) };

		if (is_kept(reducer, batch, column))
			PP_VEC_PUSH(&reducer->keys, bound);
		if (column->spec.merge && !column->spec.kind &&
		    !pp_column_spec_is_variable(&column->spec) && column->col != PP_COL_COUNT &&
		    column->col != PP_COL_PERIOD)
			PP_VEC_PUSH(&reducer->merged, bound);
	}
	PP_VEC_SORT(&reducer->keys, compare_bound);
}

static uint64_t own_number(struct pp_reducer *reducer, const struct pp_column *column,
			   uint64_t number)
{
	if (column->spec.kind)
		return pp_import_value(&reducer->importer, column->spec.kind, number);
	return column->col == PP_COL_TIME ? number - number % reducer->quantum : number;
}

static void add_to_key(struct pp_reducer *reducer, const struct pp_column *column, size_t row,
		       uint64_t count)
{
	if (!pp_column_spec_is_variable(&column->spec)) {
		const uint64_t number = own_number(reducer, column, pp_get(column, row));

		PP_VEC_PUSH(&reducer->key, pp_column_is_summed(column)
						   ? pp_per_record(column, number, count)
						   : number);
		return;
	}

	const struct pp_bytes bytes = pp_get_bytes(column, row);

	PP_VEC_PUSH(&reducer->key, bytes.size);
	for (size_t at = 0; at < bytes.size; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, bytes.data + at, PP_MIN(bytes.size - at, sizeof(word)));
		PP_VEC_PUSH(&reducer->key, own_number(reducer, column, word));
	}
}

static void merge(struct pp_reducer *reducer, uint32_t row, uint32_t index, uint64_t number)
{
	const struct pp_column_spec *spec = &reducer->specs.items[index];
	const size_t known = reducer->values.entries.count;
	uint64_t *value = pp_map_at(&reducer->values, row, index);
	const bool less =
		spec->type == PP_TYPE_INT ? (int64_t)number < (int64_t)*value : number < *value;

	if (spec->merge == PP_MERGE_SUM)
		*value += number;
	else if (reducer->values.entries.count > known || less == (spec->merge == PP_MERGE_MIN))
		*value = number;
}

static void add_row(struct pp_reducer *reducer, const struct pp_batch *batch, size_t row)
{
	const uint64_t count = pp_row_count(batch, row);

	reducer->key.count = 0;
	PP_VEC_PUSH(&reducer->key, reducer->in_repeats);
	for (size_t i = 0; i < reducer->keys.count; i++) {
		if (pp_has(reducer->keys.items[i].column, row)) {
			PP_VEC_PUSH(&reducer->key, reducer->keys.items[i].spec);
			add_to_key(reducer, reducer->keys.items[i].column, row, count);
		}
	}

	const uint32_t id = pp_pool_intern(
		&reducer->rows, (struct pp_bytes){ (const uint8_t *)reducer->key.items,
						   reducer->key.count * sizeof(uint64_t) });

	if (id > reducer->sums.count)
		PP_VEC_EXTEND(&reducer->sums, id);
	pp_weight_add(&reducer->sums.items[id - 1],
		      (struct pp_weight){ count, pp_row_period(batch, row) });
	for (size_t i = 0; i < reducer->merged.count; i++)
		if (pp_has(reducer->merged.items[i].column, row))
			merge(reducer, id, reducer->merged.items[i].spec,
			      pp_get(reducer->merged.items[i].column, row));
	if (pp_has(batch->col[PP_COL_DURATION], row)) {
		const struct pp_durations durations = pp_row_durations(batch, row);

		PP_VEC_EXTEND(&reducer->durations, id);
		pp_durations_merge(&reducer->durations.items[id - 1], &durations);
	}
}

void pp_reducer_put(struct pp_reducer *reducer, const struct pp_item *item)
{
	if (pp_item_ends_ids(item))
		pp_importer_forget(&reducer->importer);
	reducer->in_repeats = pp_item_has_rows(item, PP_TABLE_REPEATS);
	if (!pp_item_has_rows(item, PP_TABLE_RECORDS) && !reducer->in_repeats)
		return;
	bind(reducer, item->batch);
	for (size_t row = 0; row < item->batch->rows; row++)
		add_row(reducer, item->batch, row);
}

/* Sets a row's columns at the end of the batch; if `dry_run`, only tells whether they fit. */
static bool put_row(struct pp_reducer *reducer, uint32_t id, bool dry_run)
{
	const struct pp_bytes key = pp_pool_get(&reducer->rows, id);
	const uint64_t *words = (const void *)key.data;
	struct pp_batch *out = &reducer->out;

	for (size_t at = 1; at < key.size / sizeof(*words); at += 2) {
		const struct pp_column_spec *spec = &reducer->specs.items[words[at]];
		struct pp_column *column = pp_batch_column(out, spec);
		const uint64_t number = words[at + 1];

		if (!column)
			return false;
		if (pp_column_spec_is_variable(spec)) {
			if (!dry_run)
				memcpy(pp_set_span(out, column, out->rows - 1, number),
				       &words[at + 2], number);
			at += pp_align8(number) / sizeof(*words);
		} else if (!dry_run) {
			pp_set(column, out->rows - 1, number);
		}
	}
	for (size_t i = 0; i < reducer->specs.count; i++) {
		const uint64_t *value = pp_map_find(&reducer->values, id, i);
		struct pp_column *column =
			value ? pp_batch_column(out, &reducer->specs.items[i]) : NULL;

		if (value && !column)
			return false;
		if (value && !dry_run)
			pp_set(column, out->rows - 1, *value);
	}
	return true;
}

static void put_extremes(struct pp_batch *out, struct pp_durations durations)
{
	if (!durations.count)
		return;
	pp_batch_set(out, PP_COL_DURATION_MAX, durations.max);
	pp_batch_set(out, PP_COL_DURATION_MIN, durations.min);
	if (durations.max_time)
		pp_batch_set(out, PP_COL_TIME, durations.max_time);
}

static const char *table_of(const struct pp_reducer *reducer, uint32_t id)
{
	return *(const uint64_t *)(const void *)pp_pool_get(&reducer->rows, id).data
		       ? PP_TABLE_REPEATS
		       : PP_TABLE_RECORDS;
}

struct pp_batch *pp_reducer_next(struct pp_reducer *reducer)
{
	struct pp_batch *out = &reducer->out;

	pp_batch_clear(out);
	if (reducer->sent < reducer->sums.count)
		snprintf(out->table, sizeof(out->table), "%s",
			 table_of(reducer, reducer->sent + 1));
	while (reducer->sent < reducer->sums.count && !pp_batch_is_full(out) &&
	       pp_batch_is(out, table_of(reducer, reducer->sent + 1)) &&
	       (put_row(reducer, reducer->sent + 1, true) || !out->rows)) {
		const struct pp_weight sums = reducer->sums.items[reducer->sent++];

		pp_batch_add_row(out);
		put_row(reducer, reducer->sent, false);
		pp_batch_set(out, PP_COL_COUNT, sums.samples);
		pp_batch_set(out, PP_COL_PERIOD, sums.period);
		if (reducer->sent <= reducer->durations.count)
			put_extremes(out, reducer->durations.items[reducer->sent - 1]);
	}
	return out->rows ? out : NULL;
}
