#include "aggregate/histogram.h"

#include "base/map.h"

struct dimension {
	struct pp_field field;
	bool of_ip;
	const struct pp_column *column; /* in the batch at hand */
	enum pp_kind cached_kind;
	PP_VEC(uint32_t) by_id; /* keys, or 0 if not worked out */
};

struct pp_histogram {
	const struct pp_defs *defs;
	struct dimension *dimensions;
	size_t width;
	uint32_t *keys; /* of the row at hand */
	struct pp_buf scratch, encoded;
	struct pp_pool values; /* a key is the id of its encoded value */
	struct pp_pool tuples; /* a bucket's index is the id of its keys, less 1 */
	PP_VEC(struct pp_bucket) buckets;

	/* Executions of whole paths. A context is a tuple whose keys of the location are 0. */
	struct pp_pool contexts;
	struct pp_map executions; /* context, path -> count */
	uint32_t hot_context;
	PP_VEC(uint64_t) hot; /* by path: counts in that context, not yet in `executions` */
	PP_VEC(pp_id) touched;
};

struct pp_histogram *pp_histogram_create(const struct pp_defs *defs, const struct pp_field *fields,
					 size_t count)
{
	struct pp_histogram *histogram = pp_alloc(1, sizeof(*histogram));

	histogram->defs = defs;
	histogram->width = count;
	histogram->dimensions = pp_alloc(count, sizeof(*histogram->dimensions));
	histogram->keys = pp_alloc(count, sizeof(*histogram->keys));
	for (size_t i = 0; i < count; i++)
		histogram->dimensions[i] =
			(struct dimension){ .field = fields[i],
					    .of_ip = pp_field_is_of_ip(&fields[i]) };
	return histogram;
}

static void forget_ids(struct pp_histogram *histogram)
{
	for (size_t i = 0; i < histogram->width; i++)
		PP_VEC_FREE(&histogram->dimensions[i].by_id);
	pp_pool_free(&histogram->contexts);
	pp_map_free(&histogram->executions);
	PP_VEC_FREE(&histogram->hot);
	PP_VEC_FREE(&histogram->touched);
	histogram->hot_context = 0;
}

void pp_histogram_destroy(struct pp_histogram *histogram)
{
	forget_ids(histogram);
	pp_buf_free(&histogram->scratch);
	pp_buf_free(&histogram->encoded);
	pp_pool_free(&histogram->values);
	pp_pool_free(&histogram->tuples);
	PP_VEC_FREE(&histogram->buckets);
	free(histogram->dimensions);
	free(histogram->keys);
	free(histogram);
}

static uint32_t key_of_value(struct pp_histogram *histogram, struct pp_value value)
{
	histogram->encoded.size = 0;
	pp_buf_le64(&histogram->encoded, value.number);
	pp_buf_byte(&histogram->encoded, (uint8_t)value.type);
	pp_buf_bytes(&histogram->encoded, value.text);
	return pp_pool_intern(&histogram->values, pp_buf_view(&histogram->encoded));
}

struct pp_value pp_histogram_value(const struct pp_histogram *histogram, uint32_t key)
{
	const struct pp_bytes encoded = pp_pool_get(&histogram->values, key);

	return (struct pp_value){ (enum pp_value_type)encoded.data[8],
				  pp_load_le64(encoded.data),
				  { encoded.data + 9, encoded.size - 9 } };
}

static uint32_t key_of_id(struct pp_histogram *histogram, struct dimension *dimension,
			  const struct pp_column_spec *spec, pp_id id)
{
	if (dimension->cached_kind != spec->kind)
		dimension->by_id.count = 0;
	dimension->cached_kind = spec->kind;
	if (id >= dimension->by_id.count)
		PP_VEC_EXTEND(&dimension->by_id, pp_defs_end(histogram->defs, spec->kind));

	uint32_t *key = &dimension->by_id.items[id];

	if (!*key)
		*key = key_of_value(histogram,
				    pp_field_project(&dimension->field, spec, histogram->defs, id,
						     &histogram->scratch));
	return *key;
}

static uint32_t key_of_row(struct pp_histogram *histogram, struct dimension *dimension, size_t row)
{
	const struct pp_column *column = dimension->column;

	if (pp_has(column, row) && column->spec.kind && !column->spec.list)
		return key_of_id(histogram, dimension, &column->spec, pp_get_id(column, row));
	return key_of_value(histogram, pp_field_value(&dimension->field, column, histogram->defs,
						      row, &histogram->scratch));
}

static struct pp_bytes current_tuple(const struct pp_histogram *histogram)
{
	return (struct pp_bytes){ (const uint8_t *)histogram->keys,
				  histogram->width * sizeof(uint32_t) };
}

static void add_to_bucket(struct pp_histogram *histogram, uint64_t samples, uint64_t period)
{
	const uint32_t id = pp_pool_intern(&histogram->tuples, current_tuple(histogram));

	if (id > histogram->buckets.count)
		PP_VEC_PUSH(
			&histogram->buckets,
			(struct pp_bucket){
				.keys = (const void *)pp_pool_get(&histogram->tuples, id).data });
	histogram->buckets.items[id - 1].samples += samples;
	histogram->buckets.items[id - 1].period += period;
}

/* The other keys are in place already. */
static void add_instructions(struct pp_histogram *histogram, struct pp_path path, uint64_t samples,
			     uint64_t period)
{
	for (size_t k = 0; k < path.length; k++) {
		for (size_t i = 0; i < histogram->width; i++)
			if (histogram->dimensions[i].of_ip)
				histogram->keys[i] =
					key_of_id(histogram, &histogram->dimensions[i],
						  &pp_col_specs[PP_COL_IP], path.insns[k].location);
		add_to_bucket(histogram, samples, period);
	}
}

static void cool(struct pp_histogram *histogram)
{
	for (size_t i = 0; i < histogram->touched.count; i++) {
		const pp_id path = histogram->touched.items[i];

		*pp_map_at(&histogram->executions, histogram->hot_context, path) +=
			histogram->hot.items[path];
		histogram->hot.items[path] = 0;
	}
	histogram->touched.count = 0;
}

static void enter_context(struct pp_histogram *histogram)
{
	const uint32_t context = pp_pool_intern(&histogram->contexts, current_tuple(histogram));

	if (context != histogram->hot_context)
		cool(histogram);
	histogram->hot_context = context;
}

static void count_paths(struct pp_histogram *histogram, const uint64_t *paths, size_t count,
			uint64_t times)
{
	uint64_t *hot = histogram->hot.items;

	for (size_t i = 0; i < count; i++) {
		if (PP_UNLIKELY(!hot[paths[i]]))
			PP_VEC_PUSH(&histogram->touched, (pp_id)paths[i]);
		hot[paths[i]] += times;
	}
}

static void add_row(struct pp_histogram *histogram, const struct pp_batch *batch, size_t row)
{
	const uint64_t path = pp_get(batch->col[PP_COL_PATH], row);
	const uint64_t samples = pp_row_count(batch, row), period = pp_row_period(batch, row);

	for (size_t i = 0; i < histogram->width; i++) {
		struct dimension *dimension = &histogram->dimensions[i];

		histogram->keys[i] =
			path && dimension->of_ip ? 0 : key_of_row(histogram, dimension, row);
	}
	if (!path) {
		add_to_bucket(histogram, samples, period);
	} else if (period != samples || pp_has(batch->col[PP_COL_FIRST], row) ||
		   pp_has(batch->col[PP_COL_LENGTH], row)) {
		add_instructions(histogram, pp_row_path(histogram->defs, batch, row), samples,
				 period);
	} else {
		enter_context(histogram);
		count_paths(histogram, &path, 1, samples);
	}
}

/* Whether the batch is nothing but whole paths in one context, as most of a decoded trace is. */
static bool is_plain_flow(const struct pp_histogram *histogram, const struct pp_batch *batch)
{
	const struct pp_column *paths = batch->col[PP_COL_PATH];

	for (size_t i = 0; i < histogram->width; i++)
		if (!pp_column_is_constant(histogram->dimensions[i].column))
			return false;
	return !pp_column_is_constant(paths) && paths->complete && paths->values[0] &&
	       !batch->col[PP_COL_IP] && !batch->col[PP_COL_COUNT] && !batch->col[PP_COL_PERIOD] &&
	       !batch->col[PP_COL_FIRST] && !batch->col[PP_COL_LENGTH];
}

void pp_histogram_add(struct pp_histogram *histogram, const struct pp_batch *records)
{
	for (size_t i = 0; i < histogram->width; i++)
		histogram->dimensions[i].column =
			pp_field_column(&histogram->dimensions[i].field, records);
	PP_VEC_EXTEND(&histogram->hot, pp_defs_end(histogram->defs, PP_PATH));
	if (is_plain_flow(histogram, records)) {
		add_row(histogram, records, 0);
		count_paths(histogram, records->col[PP_COL_PATH]->values + 1, records->rows - 1, 1);
		return;
	}
	for (size_t row = 0; row < records->rows; row++)
		add_row(histogram, records, row);
}

void pp_histogram_settle(struct pp_histogram *histogram)
{
	cool(histogram);
	for (size_t i = 0; i < histogram->executions.entries.count; i++) {
		const struct pp_map_entry entry = histogram->executions.entries.items[i];
		const struct pp_bytes context =
			pp_pool_get(&histogram->contexts, (uint32_t)entry.key);

		memcpy(histogram->keys, context.data, context.size);
		add_instructions(histogram, pp_path(histogram->defs, (pp_id)entry.subkey),
				 entry.value, entry.value);
	}
	forget_ids(histogram);
}

const struct pp_bucket *pp_histogram_buckets(const struct pp_histogram *histogram, size_t *count)
{
	*count = histogram->buckets.count;
	return histogram->buckets.items;
}
