#include "analyze/aggregate/histogram.h"

#include "analyze/aggregate/recent.h"
#include "stream/path_sums.h"

struct recent_bucket {
	uint64_t epoch;
	uint32_t bucket;
};

struct path_place {
	uint32_t place; /* 0 if there are several */
	uint32_t length;
};

/* The work in progress. A context is a tuple less the keys of the location. */
struct pp_histogram_work {
	const struct pp_batch *batch;
	bool constant_context; /* throughout the batch */
	bool context_has_runs; /* it changes only with the thread or the CPU */
	pp_key *keys;          /* of the row at hand */
	uint64_t epoch;        /* changes whenever their context does */
	PP_VEC(struct recent_bucket) by_place;
	struct pp_recent recent; /* for plain samples, once there have been many rows */
	size_t rows;

	enum pp_grain grain;
	struct pp_field stat;
	const struct pp_column *stat_column;
	struct pp_buf scratch;

	/* Executions of whole paths. */
	struct pp_buckets contexts;
	uint32_t context;
	uint64_t context_epoch;
	struct pp_path_sums executions;
	PP_VEC(struct path_place) by_path;
};

struct pp_histogram *pp_histogram_create(const struct pp_defs *defs, struct pp_values *values,
					 const struct pp_field *fields, size_t count,
					 const struct pp_histogram_options *options)
{
	struct pp_histogram *histogram = pp_alloc(1, sizeof(*histogram));
	struct pp_dimension *dimensions = pp_alloc(count, sizeof(*dimensions));
	struct pp_histogram_work *tally = pp_alloc(1, sizeof(*tally));
	size_t context_width = 0;

	for (size_t i = 0; i < count; i++) {
		pp_dimension_init(&dimensions[i], fields[i], defs, values, options->time_quantum);
		context_width += !dimensions[i].of_ip;
	}
	*tally = (struct pp_histogram_work){ .keys = pp_alloc(count, sizeof(pp_key)),
					     .epoch = 1,
					     .contexts.width = count };
	tally->recent.width = 1 + context_width;
	if (options->stat)
		tally->stat = *options->stat;
	*histogram = (struct pp_histogram){
		.buckets.width = count,
		.edges.width = 2,
		.places = { defs, values, dimensions, count, options->label, options->no_inline },
		.view = options->view,
		.tally = tally,
	};
	tally->grain = pp_places_grain(&histogram->places);
	return histogram;
}

void pp_histogram_destroy(struct pp_histogram *histogram)
{
	struct pp_histogram_work *tally = histogram->tally;

	free(tally->keys);
	PP_VEC_FREE(&tally->by_place);
	PP_VEC_FREE(&tally->by_path);
	pp_recent_deinit(&tally->recent);
	pp_buf_free(&tally->scratch);
	pp_buckets_free(&tally->contexts);
	pp_path_sums_free(&tally->executions);
	free(tally);
	for (size_t i = 0; i < histogram->places.width; i++)
		pp_dimension_deinit(&histogram->places.dimensions[i]);
	free(histogram->places.dimensions);
	pp_places_free(&histogram->places);
	pp_chains_free(&histogram->chains);
	pp_buckets_free(&histogram->edges);
	pp_buckets_free(&histogram->buckets);
	free(histogram);
}

static void set_context(struct pp_histogram *histogram, size_t row, size_t element)
{
	struct pp_histogram_work *tally = histogram->tally;

	for (size_t i = 0; i < histogram->places.width; i++) {
		struct pp_dimension *dimension = &histogram->places.dimensions[i];

		if (dimension->of_ip)
			continue;

		const pp_key key = pp_dimension_key(dimension, row, element);

		tally->epoch += key != tally->keys[i];
		tally->keys[i] = key;
	}
}

static uint32_t find_bucket(struct pp_histogram *histogram, uint32_t place)
{
	struct pp_histogram_work *tally = histogram->tally;
	const struct pp_steps steps = pp_place_steps(&histogram->places, place);

	if (place >= tally->by_place.count)
		PP_VEC_EXTEND(&tally->by_place, pp_pool_end(&histogram->places.places));
	pp_step_apply(&histogram->places, steps.ids[steps.count - 1], tally->keys);
	tally->by_place.items[place] =
		(struct recent_bucket){ tally->epoch,
					pp_buckets_index(&histogram->buckets, tally->keys) };
	return tally->by_place.items[place].bucket;
}

static void enter_context(struct pp_histogram *histogram)
{
	struct pp_histogram_work *tally = histogram->tally;

	if (tally->context_epoch == tally->epoch)
		return;
	pp_step_apply(&histogram->places, 0, tally->keys);
	tally->context = pp_buckets_index(&tally->contexts, tally->keys);
	tally->context_epoch = tally->epoch;
}

static struct pp_chain_sum chain_sum(struct pp_histogram *histogram, uint32_t bucket,
				     struct pp_weight weight)
{
	enter_context(histogram);
	return (struct pp_chain_sum){ histogram->tally->context, bucket, weight };
}

/* In the context at hand. */
static inline uint32_t bucket_of(struct pp_histogram *histogram, uint32_t place)
{
	const struct pp_histogram_work *tally = histogram->tally;
	const bool known =
		place < tally->by_place.count && tally->by_place.items[place].epoch == tally->epoch;

	return known ? tally->by_place.items[place].bucket : find_bucket(histogram, place);
}

/* Returns the bucket's index. */
static inline uint32_t add_at(struct pp_histogram *histogram, uint32_t place, pp_id stack,
			      struct pp_weight weight)
{
	const uint32_t bucket = bucket_of(histogram, place);

	pp_weight_add(&histogram->buckets.list.items[bucket].self, weight);
	if (histogram->places.label && histogram->view != PP_VIEW_HISTORY)
		pp_chains_add(&histogram->chains, &histogram->places, place, stack,
			      chain_sum(histogram, bucket, weight));
	return bucket;
}

/* `weight` is that of each instruction. */
static void add_instructions(struct pp_histogram *histogram, struct pp_path path, pp_id stack,
			     struct pp_weight weight)
{
	for (size_t first = 0, end; first < path.length; first = end) {
		const uint32_t place = pp_place_of(&histogram->places, path.insns[first].location);

		for (end = first + 1; end < path.length; end++)
			if (pp_place_of(&histogram->places, path.insns[end].location) != place)
				break;
		add_at(histogram, place, stack,
		       (struct pp_weight){ weight.samples * (end - first),
					   weight.period * (end - first) });
	}
}

/* Most paths of a trace with stacks lie in one place, and come with very many of those. */
static void add_stacked_path(struct pp_histogram *histogram, pp_id id, pp_id stack,
			     struct pp_weight weight)
{
	struct pp_histogram_work *tally = histogram->tally;
	const struct pp_defs *defs = histogram->places.defs;

	if (id >= tally->by_path.count)
		PP_VEC_EXTEND(&tally->by_path, pp_defs_end(defs, PP_PATH));

	struct path_place *known = &tally->by_path.items[id];

	if (!known->length) {
		const struct pp_path path = pp_path(defs, id);

		*known = (struct path_place){ pp_place_of(&histogram->places,
							  path.insns[0].location),
					      (uint32_t)path.length };
		for (size_t i = 1; known->place && i < path.length; i++)
			if (pp_place_of(&histogram->places, path.insns[i].location) != known->place)
				known->place = 0;
	}
	if (known->place)
		add_at(histogram, known->place, stack,
		       (struct pp_weight){ weight.samples * known->length,
					   weight.period * known->length });
	else
		add_instructions(histogram, pp_path(defs, id), stack, weight);
}

static void add_path(struct pp_histogram *histogram, size_t row, pp_id stack,
		     struct pp_weight weight)
{
	struct pp_histogram_work *tally = histogram->tally;
	const struct pp_batch *batch = tally->batch;
	const uint64_t path = pp_get(batch->col[PP_COL_PATH], row);

	if (weight.period != weight.samples || pp_has(batch->col[PP_COL_FIRST], row) ||
	    pp_has(batch->col[PP_COL_LENGTH], row)) {
		add_instructions(histogram, pp_row_path(histogram->places.defs, batch, row), stack,
				 weight);
	} else if (stack) {
		add_stacked_path(histogram, (pp_id)path, stack, weight);
	} else {
		enter_context(histogram);
		pp_path_sums_add(&tally->executions, tally->context, 0, (pp_id)path,
				 weight.samples);
	}
}

static struct pp_value stat_value(struct pp_histogram *histogram, size_t row, size_t element)
{
	struct pp_histogram_work *tally = histogram->tally;
	const struct pp_column *column = tally->stat_column;

	if (element == PP_WHOLE_ROW || !column->spec.list)
		return pp_field_value(&tally->stat, column, histogram->places.defs, row,
				      &tally->scratch);

	const struct pp_list list = pp_get_list(column, row);

	if (element >= list.count)
		return (struct pp_value){ 0 };
	return pp_field_project(&tally->stat, &column->spec, histogram->places.defs,
				list.values[element], &tally->scratch);
}

static void add_stat(struct pp_histogram *histogram, uint32_t bucket, size_t row, size_t element)
{
	const struct pp_histogram_work *tally = histogram->tally;
	const struct pp_value value = stat_value(histogram, row, element);
	const uint64_t count = pp_row_count(tally->batch, row);

	if (value.type == PP_VALUE_MISSING || !count)
		return;
	histogram->stat_type = value.type;
	if (value.type == PP_VALUE_TEXT)
		return;

	struct pp_stats *stats = pp_bucket_stats(&histogram->buckets.list.items[bucket]);
	const long double number = value.type == PP_VALUE_INT ? (long double)(int64_t)value.number
							      : (long double)value.number;

	if (tally->stat_column->col == PP_COL_DURATION) {
		const struct pp_durations durations = pp_row_durations(tally->batch, row);

		pp_stats_add(stats, count, number, (long double)durations.min,
			     (long double)durations.max);
	} else if (pp_column_is_summed(tally->stat_column)) {
		pp_stats_add(stats, count, number, number / (long double)count,
			     number / (long double)count);
	} else {
		pp_stats_add(stats, count, number * (long double)count, number, number);
	}
}

/* A branch lies where it led, as in perf. */
static void add_branches(struct pp_histogram *histogram, size_t row)
{
	const struct pp_batch *batch = histogram->tally->batch;
	const struct pp_list to = pp_get_list(batch->col[PP_COL_BRANCH_TO], row);
	const uint64_t count = pp_row_count(batch, row);

	for (size_t i = 0; i < to.count; i++) {
		set_context(histogram, row, i);

		const uint32_t bucket =
			add_at(histogram, pp_place_of(&histogram->places, (pp_id)to.values[i]), 0,
			       (struct pp_weight){ count, count });

		if (histogram->tally->stat_column)
			add_stat(histogram, bucket, row, i);
	}
}

static inline struct pp_weight weight_of(const struct pp_batch *batch, size_t row,
					 enum pp_view view)
{
	const uint64_t count = pp_row_count(batch, row);

	return (struct pp_weight){ count,
				   view == PP_VIEW_MEMORY
					   ? PP_MAX(pp_get(batch->col[PP_COL_WEIGHT], row), count)
					   : pp_get_or(batch->col[PP_COL_PERIOD], row, count) };
}

static void add_to_edge(struct pp_histogram *histogram, uint32_t caller, uint32_t callee,
			size_t row, enum pp_col inclusive)
{
	const struct pp_places *places = &histogram->places;
	const struct pp_batch *batch = histogram->tally->batch;
	const pp_key labels[] = { caller ? pp_place_label(places, caller) : 0,
				  pp_place_label(places, callee) };
	const uint32_t index = pp_buckets_index(&histogram->edges, labels);
	struct pp_bucket *edge = &histogram->edges.list.items[index];
	const uint64_t self = pp_get(batch->col[PP_COL_EDGE_SELF], row);

	pp_weight_add(&edge->self, (struct pp_weight){ self, self });
	edge->calls += pp_get(batch->col[PP_COL_EDGE_CALLS], row);
	edge->inclusive += pp_get(batch->col[inclusive], row);
}

/* Generated code without names is one row, though the graph has many functions there. */
static enum pp_grain grain_at(const struct pp_histogram *histogram, pp_id id)
{
	const struct pp_defs *defs = histogram->places.defs;
	const struct pp_location location = pp_location(defs, id);
	const struct pp_symbol symbol = pp_symbol(defs, pp_real_frame(defs, location.frame).symbol);
	const bool lumped = symbol.flags & PP_SYMBOL_UNKNOWN && !symbol.size && location.mapping &&
			    pp_location_module(defs, location).kind != PP_MODULE_FILE;

	return lumped ? PP_MIN(histogram->tally->grain, PP_GRAIN_MODULE) : histogram->tally->grain;
}

static void add_edge(struct pp_histogram *histogram, size_t row)
{
	const struct pp_batch *batch = histogram->tally->batch;
	const uint64_t calls = pp_get(batch->col[PP_COL_EDGE_CALLS], row);
	const pp_id site = pp_get_id(batch->col[PP_COL_EDGE_SITE], row);
	const uint32_t place =
		pp_place_of(&histogram->places, pp_get_id(batch->col[PP_COL_IP], row));

	if (!calls && !histogram->places.label)
		return;

	const uint32_t index = bucket_of(histogram, place);
	struct pp_bucket *bucket = &histogram->buckets.list.items[index];
	const enum pp_grain grain = grain_at(histogram, pp_get_id(batch->col[PP_COL_IP], row));

	bucket->calls += calls;
	if (grain != PP_GRAIN_WHOLE)
		bucket->inclusive +=
			pp_get(batch->col[grain == PP_GRAIN_MODULE ? PP_COL_EDGE_MODULE
								   : PP_COL_EDGE_INCLUSIVE],
			       row);
	if (histogram->places.label)
		add_to_edge(histogram, 0, place, row, PP_COL_EDGE_INCLUSIVE);
	if (histogram->places.label && site)
		add_to_edge(histogram, pp_place_of(&histogram->places, site), place, row,
			    PP_COL_EDGE_PAIR);
}

static void add_record(struct pp_histogram *histogram, size_t row)
{
	const struct pp_batch *batch = histogram->tally->batch;
	const pp_id stack = histogram->places.label ? pp_get_id(batch->col[PP_COL_STACK], row) : 0;
	const struct pp_weight weight = weight_of(batch, row, histogram->view);

	if (pp_has(batch->col[PP_COL_EDGE_INCLUSIVE], row)) {
		add_edge(histogram, row);
		return;
	}
	if (pp_get(batch->col[PP_COL_PATH], row)) {
		add_path(histogram, row, stack, weight);
		return;
	}

	const uint32_t bucket = add_at(
		histogram, pp_place_of(&histogram->places, pp_get_id(batch->col[PP_COL_IP], row)),
		stack, weight);

	if (histogram->view == PP_VIEW_HISTORY)
		pp_chains_add_history(&histogram->chains, &histogram->places, batch, row,
				      chain_sum(histogram, bucket, weight));
	if (pp_has(batch->col[PP_COL_DURATION], row)) {
		const struct pp_durations durations = pp_row_durations(batch, row);

		pp_durations_merge(&histogram->buckets.list.items[bucket].durations, &durations);
	}
	if (histogram->tally->stat_column)
		add_stat(histogram, bucket, row, PP_WHOLE_ROW);
}

/* For a row that pp_recent_find() did not know. */
static uint32_t find_sample_bucket(struct pp_histogram *histogram, size_t row)
{
	struct pp_histogram_work *tally = histogram->tally;

	for (size_t i = 0, member = 1; i < histogram->places.width; i++)
		if (!histogram->places.dimensions[i].of_ip)
			tally->keys[i] = pp_recent_members(&tally->recent, member++)[row];
	tally->epoch++;

	const uint32_t bucket = find_bucket(histogram, pp_recent_members(&tally->recent, 0)[row]);

	pp_recent_remember(&tally->recent, row, bucket);
	return bucket;
}

/* What add_record() does for plain samples, a column at a time. */
static void add_samples(struct pp_histogram *histogram, size_t first, size_t count)
{
	struct pp_recent *recent = &histogram->tally->recent;
	const struct pp_batch *batch = histogram->tally->batch;
	const struct pp_column *ips = batch->col[PP_COL_IP];

	if (!recent->slots)
		pp_recent_init(recent, recent->width);

	uint32_t *places = pp_recent_members(recent, 0), buckets[PP_RECENT_ROWS];

	for (size_t i = 0; i < count; i++)
		places[i] = pp_place_of(&histogram->places, pp_get_id(ips, first + i));
	for (size_t i = 0, member = 1; i < histogram->places.width; i++)
		if (!histogram->places.dimensions[i].of_ip)
			pp_dimension_keys(&histogram->places.dimensions[i], first, count,
					  pp_recent_members(recent, member++));
	pp_recent_find(recent, count, buckets);
	for (size_t i = 0; i < count; i++) {
		const uint32_t bucket = PP_LIKELY(buckets[i] != PP_NO_BUCKET)
						? buckets[i]
						: find_sample_bucket(histogram, i);

		pp_weight_add(&histogram->buckets.list.items[bucket].self,
			      weight_of(batch, first + i, histogram->view));
	}
}

void pp_histogram_bind(struct pp_histogram *histogram, const struct pp_batch *records)
{
	struct pp_histogram_work *tally = histogram->tally;

	tally->batch = records;
	tally->constant_context = tally->context_has_runs = true;
	for (size_t i = 0; i < histogram->places.width; i++) {
		struct pp_dimension *dimension = &histogram->places.dimensions[i];

		pp_dimension_bind(dimension, records);
		if (dimension->of_ip || !dimension->column)
			continue;

		const bool plain = dimension->column->complete && !dimension->counts,
			   constant = pp_column_is_constant(dimension->column);

		tally->constant_context &= plain && constant;
		tally->context_has_runs &=
			plain && (constant || dimension->column->col == PP_COL_THREAD ||
				  dimension->column->col == PP_COL_CPU);
	}
	tally->stat_column = tally->stat.name ? pp_field_column(&tally->stat, records) : NULL;
	histogram->any_stacks |= records->col[PP_COL_STACK] != NULL;
	histogram->any_edges |= records->col[PP_COL_EDGE_INCLUSIVE] != NULL;
}

/* Whether the batch is nothing but whole paths, as most of a decoded trace is. */
static bool is_plain_flow(const struct pp_histogram *histogram)
{
	const struct pp_batch *batch = histogram->tally->batch;
	const struct pp_column *paths = batch->col[PP_COL_PATH];

	return histogram->tally->context_has_runs && !pp_column_is_constant(paths) &&
	       paths->complete && !batch->col[PP_COL_IP] && !batch->col[PP_COL_COUNT] &&
	       !batch->col[PP_COL_PERIOD] && !batch->col[PP_COL_FIRST] &&
	       !batch->col[PP_COL_LENGTH] && !(histogram->places.label && batch->col[PP_COL_STACK]);
}

/* Where the rows that have the context of the first one end. */
static size_t end_of_run(const struct pp_histogram *histogram, size_t first, size_t end)
{
	for (size_t i = 0; i < histogram->places.width; i++) {
		const struct pp_dimension *dimension = &histogram->places.dimensions[i];
		size_t row = first + 1;

		if (dimension->of_ip || pp_column_is_constant(dimension->column))
			continue;
		while (row < end &&
		       dimension->column->values[row] == dimension->column->values[first])
			row++;
		end = row;
	}
	return end;
}

static void add_flow(struct pp_histogram *histogram, size_t first, size_t end)
{
	struct pp_histogram_work *tally = histogram->tally;

	for (size_t next; first < end; first = next) {
		next = end_of_run(histogram, first, end);
		set_context(histogram, first, PP_WHOLE_ROW);
		enter_context(histogram);
		pp_path_sums_add_values(&tally->executions, tally->context,
					tally->batch->col[PP_COL_PATH]->values + first,
					next - first);
	}
}

/* Whether each row only adds its weight to one bucket. */
static bool is_plain_samples(const struct pp_histogram *histogram)
{
	const struct pp_batch *batch = histogram->tally->batch;

	return !histogram->places.label && histogram->view != PP_VIEW_HISTORY &&
	       !histogram->tally->stat_column && !batch->col[PP_COL_PATH] &&
	       !batch->col[PP_COL_DURATION] && !batch->col[PP_COL_EDGE_INCLUSIVE];
}

void pp_histogram_add(struct pp_histogram *histogram, size_t first, size_t end)
{
	struct pp_histogram_work *tally = histogram->tally;

	if (histogram->view == PP_VIEW_BRANCHES) {
		for (size_t row = first; row < end; row++)
			add_branches(histogram, row);
	} else if (is_plain_flow(histogram)) {
		add_flow(histogram, first, end);
	} else if ((tally->rows += end - first) >= PP_RECENT_SLOTS / 4 &&
		   is_plain_samples(histogram)) {
		for (size_t row = first; row < end; row += PP_RECENT_ROWS)
			add_samples(histogram, row, PP_MIN(end - row, PP_RECENT_ROWS));
	} else {
		for (size_t row = first; row < end; row++) {
			if (row == first || !tally->constant_context)
				set_context(histogram, row, PP_WHOLE_ROW);
			add_record(histogram, row);
		}
	}
}

void pp_histogram_flush(struct pp_histogram *histogram)
{
	struct pp_histogram_work *tally = histogram->tally;
	uint64_t context = UINT64_MAX;

	pp_path_sums_flush(&tally->executions);
	for (size_t i = 0; i < tally->executions.counts.entries.count; i++) {
		const struct pp_map_entry entry = tally->executions.counts.entries.items[i];

		if (entry.key != context) {
			context = entry.key;
			memcpy(tally->keys, tally->contexts.list.items[context].keys,
			       tally->contexts.width * sizeof(pp_key));
			tally->epoch++;
		}
		add_instructions(histogram, pp_path(histogram->places.defs, (pp_id)entry.subkey),
				 (pp_id)(entry.subkey >> 32),
				 (struct pp_weight){ entry.value, entry.value });
	}
	pp_path_sums_free(&tally->executions);
}

void pp_histogram_release_ids(struct pp_histogram *histogram)
{
	pp_histogram_flush(histogram);
	pp_places_forget(&histogram->places);
	pp_chains_forget(&histogram->chains);
	PP_VEC_FREE(&histogram->tally->by_path);
	for (size_t i = 0; i < histogram->places.width; i++)
		pp_dimension_forget(&histogram->places.dimensions[i]);
}
