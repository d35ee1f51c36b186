#include "analyze/browse/store.h"

#include "stream/event.h"

enum {
	SAMPLE_LIMIT = 1 << 21,
	TIME_STEPS = 1024, /* what is kept of time, when samples are merged */
	DSO_KEY = 1,       /* in a step, after its label */
	SYM_KEY = 2,
};

void pp_store_init(struct pp_store *store, bool no_inline)
{
	*store = (struct pp_store){ .extent = { UINT64_MAX, 0 }, .sample_limit = SAMPLE_LIMIT };
	pp_defs_init(&store->defs);
	pp_dimension_init(&store->dimensions[0], pp_field_named("dso"), &store->defs,
			  &store->values, 0);
	pp_dimension_init(&store->dimensions[1], pp_field_named("sym"), &store->defs,
			  &store->values, 0);
	store->places = (struct pp_places){ &store->defs,      &store->values,
					    store->dimensions, PP_COUNT(store->dimensions),
					    PP_LABEL_FUNCTION, no_inline };
	PP_VEC_EXTEND(&store->functions, 1);
	PP_VEC_EXTEND(&store->nodes, 1);
	PP_VEC_EXTEND(&store->outermost, 1);
	PP_VEC_EXTEND(&store->distinct, 1);
	PP_VEC_EXTEND(&store->threads, 1);
}

void pp_store_deinit(struct pp_store *store)
{
	pp_places_free(&store->places);
	for (size_t i = 0; i < PP_COUNT(store->dimensions); i++)
		pp_dimension_deinit(&store->dimensions[i]);
	pp_values_free(&store->values);
	pp_defs_deinit(&store->defs);
	pp_meta_free(&store->meta);
	pp_pool_free(&store->names);
	PP_VEC_FREE(&store->functions);
	PP_VEC_FREE(&store->nodes);
	PP_VEC_FREE(&store->outermost);
	PP_VEC_FREE(&store->distinct);
	PP_VEC_FREE(&store->threads);
	PP_VEC_FREE(&store->events);
	PP_VEC_FREE(&store->samples);
	PP_VEC_FREE(&store->function_of_step);
	pp_map_free(&store->function_index);
	pp_map_free(&store->thread_index);
	pp_map_free(&store->leaves);
}

pp_col_set pp_store_columns(void)
{
	return PP_COL_BIT(PP_COL_EVENT) | PP_COL_BIT(PP_COL_THREAD) | PP_COL_BIT(PP_COL_TIME) |
	       PP_COL_BIT(PP_COL_IP) | PP_COL_BIT(PP_COL_STACK) | PP_COL_BIT(PP_COL_COUNT) |
	       PP_COL_BIT(PP_COL_PERIOD) | PP_COL_BIT(PP_COL_PATH) | PP_COL_BIT(PP_COL_FIRST) |
	       PP_COL_BIT(PP_COL_LENGTH);
}

static uint32_t name_of_key(struct pp_store *store, pp_key key, size_t suffix)
{
	struct pp_bytes text =
		key ? pp_values_get(&store->values, key).text : pp_bytes_of(PP_UNKNOWN);

	text.size -= PP_MIN(suffix, text.size);
	return pp_pool_intern(&store->names, text);
}

static PP_COLD uint32_t add_function(struct pp_store *store, uint32_t step, pp_id location,
				     bool inlined)
{
	const pp_key *keys = pp_steps_in(&store->places.steps, step).ids;
	uint64_t *index = pp_map_at(&store->function_index, keys[DSO_KEY], keys[SYM_KEY]);

	if (!*index) {
		const struct pp_stored_function function = {
			name_of_key(store, keys[SYM_KEY], 0),
			name_of_key(store, keys[DSO_KEY], 0),
			name_of_key(store, keys[SYM_KEY], inlined ? strlen(PP_INLINED) : 0),
			inlined,
			pp_location(&store->defs, location).cpumode == PP_CPUMODE_KERNEL,
		};

		*index = store->functions.count;
		PP_VEC_PUSH(&store->functions, function);
	}
	return PP_VEC_EXTEND(&store->function_of_step, (size_t)step + 1)[step] = (uint32_t)*index;
}

static inline uint32_t function_at(struct pp_store *store, struct pp_steps steps, size_t index,
				   pp_id location)
{
	const uint32_t step = steps.ids[index];

	if (step < store->function_of_step.count && store->function_of_step.items[step])
		return store->function_of_step.items[step];
	return add_function(store, step, location, index + 1 < steps.count);
}

static uint32_t add_node(struct pp_store *store, uint32_t parent, uint32_t function)
{
	struct pp_stored_node *nodes = store->nodes.items;
	const struct pp_stored_node node = { parent, function, 0, nodes[parent].child };
	const struct pp_distinct_callers *known = store->distinct.items;
	const uint64_t bit = UINT64_C(1) << function % 64;
	const struct pp_distinct_callers own = { known[parent].filter | bit,
						 store->outermost.items[parent]
							 ? parent
							 : known[parent].next };
	const uint32_t id = nodes[parent].child = (uint32_t)store->nodes.count;
	uint32_t above = own.next;

	while (known[above].filter & bit && nodes[above].function != function)
		above = known[above].next;
	PP_VEC_PUSH(&store->outermost, nodes[above].function != function);
	PP_VEC_PUSH(&store->distinct, own);
	PP_VEC_PUSH(&store->nodes, node);
	store->functions.items[function].called |= parent != 0;
	return id;
}

/* Adds a node for a location's function, and one for each that is inlined there. */
static uint32_t descend(struct pp_store *store, uint32_t node, pp_id location)
{
	const struct pp_steps steps =
		pp_place_steps(&store->places, pp_place_of(&store->places, location));

	for (size_t i = steps.count; i-- > 0;)
		node = add_node(store, node, function_at(store, steps, i, location));
	return node;
}

static inline pp_id import_location(struct pp_store_feed *feed, pp_id location)
{
	return pp_import(&feed->importer, PP_LOCATION, location);
}

static uint32_t node_of_stack(struct pp_store_feed *feed, pp_id stack)
{
	for (; stack && !feed->nodes.items[stack]; stack = pp_stack(feed->defs, stack).caller)
		PP_VEC_PUSH(&feed->callers, stack);

	uint32_t node = feed->nodes.items[stack];

	while (feed->callers.count) {
		stack = feed->callers.items[--feed->callers.count];
		node = descend(feed->store, node,
			       import_location(feed, pp_stack(feed->defs, stack).location));
		feed->nodes.items[stack] = node;
	}
	return node;
}

/* A thread that changes its name stays one thread, under the last. */
static uint32_t add_thread(struct pp_store_feed *feed, pp_id id)
{
	struct pp_store *store = feed->store;
	const struct pp_thread who = id ? pp_thread(feed->defs, id) : (struct pp_thread){ -1, -1 };
	struct pp_buf text = { 0 };

	pp_add_comm(&text, feed->defs, id);

	const uint32_t comm = pp_pool_intern(&store->names, pp_buf_view(&text));
	uint64_t *index =
		pp_map_at(&store->thread_index, (uint64_t)feed->baseline << 32 | (uint32_t)who.tid,
			  who.tid < 0 ? comm : 0);

	if (!*index)
		*index = store->threads.count;
	PP_VEC_EXTEND(&store->threads, *index + 1)
	[*index] = (struct pp_stored_thread){ who.pid, who.tid, comm, feed->baseline };
	pp_buf_free(&text);
	return (uint32_t)*index;
}

/* Returns its index + 1. */
static uint32_t add_event(struct pp_store_feed *feed, pp_id id)
{
	struct pp_store *store = feed->store;
	const struct pp_event event = pp_event(feed->defs, id);
	struct pp_event_stem stem;
	const uint32_t name = pp_pool_intern(
		&store->names,
		pp_bytes_of(pp_profile_name(feed->defs, pp_event_name(feed->defs, id), feed->chosen,
					    &stem)));
	const uint32_t order = pp_event_is(feed->defs, id, PP_EVENT_GAP) ? UINT32_MAX : event.order;
	uint32_t index = 0;

	while (index < store->events.count && store->events.items[index].name != name)
		index++;
	if (index == store->events.count)
		PP_VEC_PUSH(&store->events,
			    (struct pp_stored_event){ name, order,
						      pp_import(&feed->importer, PP_EVENT, id),
						      event.flags & PP_EVENT_NANOSECONDS });
	store->events.items[index].shown |= !feed->baseline;
	return index + 1;
}

static bool are_alike(const struct pp_stored_sample *a, const struct pp_stored_sample *b)
{
	return a->time == b->time && a->node == b->node && a->ip == b->ip && a->path == b->path &&
	       a->thread == b->thread && a->event == b->event;
}

static PP_COLD void merge_samples(struct pp_store *store)
{
	const struct pp_time_window extent = store->extent;
	struct pp_stored_sample *samples = store->samples.items;
	struct pp_index index = { 0 };
	uint64_t quantum = 1;
	uint32_t kept = 0;

	while (extent.end > extent.start && quantum <= (extent.end - extent.start) / TIME_STEPS / 2)
		quantum *= 2;
	for (size_t i = 0; i < store->samples.count; i++) {
		struct pp_stored_sample sample = samples[i];

		if (sample.time != PP_NO_TIME)
			sample.time = PP_MAX(sample.time - sample.time % quantum, extent.start);

		const uint64_t hash = pp_hash_mix(
			pp_hash_mix(sample.time, (uint64_t)sample.thread << 32 | sample.node),
			(uint64_t)sample.path << 32 | sample.ip);
		struct pp_index_scan scan = pp_index_scan(&index, hash);
		uint32_t id;

		while ((id = pp_index_next(&index, &scan)) && !are_alike(&samples[id - 1], &sample))
			continue;
		if (id) {
			samples[id - 1].period += sample.period;
			samples[id - 1].count += sample.count;
		} else {
			samples[kept++] = sample;
			pp_index_add(&index, hash, kept);
		}
	}
	pp_index_free(&index);
	store->samples.count = kept;
	store->sample_limit = PP_MAX(store->sample_limit, 2 * (size_t)kept);
}

/* `sample.node` arrives as that of the callers. */
static void add_sample(struct pp_store *store, struct pp_stored_sample sample, pp_id location)
{
	const uint32_t place = pp_place_of(&store->places, location);
	const struct pp_steps steps = pp_place_steps(&store->places, place);
	uint64_t *leaf = pp_map_at(&store->leaves, sample.node, place);

	if (!*leaf)
		*leaf = descend(store, sample.node, location);
	sample.node = (uint32_t)*leaf;
	sample.function = function_at(store, steps, steps.count - 1, location);
	if (store->samples.count >= store->sample_limit)
		merge_samples(store);
	PP_VEC_PUSH(&store->samples, sample);
}

/* Cuts a path wherever it enters another function. */
static void add_pieces(struct pp_store_feed *feed, struct pp_path path)
{
	struct pp_store *store = feed->store;
	struct pp_insn *insns = pp_alloc(path.length, sizeof(*insns));

	for (size_t i = 0; i < path.length; i++) {
		insns[i] = path.insns[i];
		insns[i].location = import_location(feed, insns[i].location);
	}
	for (size_t first = 0, end = 1; first < path.length; first = end++) {
		const uint32_t place = pp_place_of(&store->places, insns[first].location);

		while (end < path.length &&
		       pp_place_of(&store->places, insns[end].location) == place)
			end++;
		PP_VEC_PUSH(&feed->pieces,
			    (struct pp_path_piece){
				    pp_add_path(&store->defs,
						(struct pp_path){ insns + first, end - first }),
				    insns[first].location, (uint32_t)(end - first),
				    end == path.length });
	}
	free(insns);
}

static void add_path(struct pp_store_feed *feed, struct pp_stored_sample each, struct pp_path path)
{
	uint64_t *first = pp_map_at(&feed->first_pieces, (uintptr_t)path.insns, path.length);

	if (!*first) {
		*first = feed->pieces.count + 1;
		add_pieces(feed, path);
	}
	for (const struct pp_path_piece *piece = &feed->pieces.items[*first - 1];; piece++) {
		struct pp_stored_sample sample = each;

		sample.path = piece->path;
		sample.count *= piece->length;
		sample.period *= piece->length;
		add_sample(feed->store, sample, piece->ip);
		if (piece->last)
			return;
	}
}

static void make_room_for_ids(struct pp_store_feed *feed)
{
	feed->importer.from = feed->defs;
	feed->importer.to = &feed->store->defs;
	PP_VEC_EXTEND(&feed->nodes, pp_defs_end(feed->defs, PP_STACK));
	PP_VEC_EXTEND(&feed->threads, pp_defs_end(feed->defs, PP_THREAD));
	PP_VEC_EXTEND(&feed->events, pp_defs_end(feed->defs, PP_EVENT));
}

static void add_row(struct pp_store_feed *feed, const struct pp_batch *batch, size_t row)
{
	struct pp_store *store = feed->store;
	const pp_id thread = pp_get_id(batch->col[PP_COL_THREAD], row),
		    event = pp_get_id(batch->col[PP_COL_EVENT], row);

	if (!feed->threads.items[thread])
		feed->threads.items[thread] = add_thread(feed, thread);
	if (!feed->events.items[event])
		feed->events.items[event] = add_event(feed, event);

	struct pp_stored_sample sample = {
		.time = feed->baseline ? PP_NO_TIME
				       : pp_get_or(batch->col[PP_COL_TIME], row, PP_NO_TIME),
		.period = pp_row_period(batch, row),
		.count = pp_row_count(batch, row),
		.node = node_of_stack(feed, pp_get_id(batch->col[PP_COL_STACK], row)),
		.thread = feed->threads.items[thread],
		.event = feed->events.items[event] - 1,
	};

	if (sample.time != PP_NO_TIME) {
		store->extent.start = PP_MIN(store->extent.start, sample.time);
		store->extent.end = PP_MAX(store->extent.end, sample.time);
	}
	if (!pp_get(batch->col[PP_COL_PATH], row)) {
		sample.ip = import_location(feed, pp_get_id(batch->col[PP_COL_IP], row));
		add_sample(store, sample, sample.ip);
	} else if (pp_row_path(feed->defs, batch, row).length) {
		add_path(feed, sample, pp_row_path(feed->defs, batch, row));
	}
}

void pp_store_add_row(struct pp_store_feed *feed, const struct pp_batch *batch, size_t row)
{
	make_room_for_ids(feed);
	add_row(feed, batch, row);
}

static void forget_ids(struct pp_store_feed *feed)
{
	pp_importer_forget(&feed->importer);
	PP_VEC_FREE(&feed->nodes);
	PP_VEC_FREE(&feed->threads);
	PP_VEC_FREE(&feed->events);
	PP_VEC_FREE(&feed->pieces);
	PP_VEC_FREE(&feed->callers);
	pp_map_free(&feed->first_pieces);
}

void pp_store_put(struct pp_store_feed *feed, const struct pp_item *item)
{
	struct pp_store *store = feed->store;

	if (item->type == PP_ITEM_HEADER && !feed->baseline && !store->meta.entries.count)
		pp_meta_combine(&store->meta, item->meta, true);
	if (pp_item_has_rows(item, PP_TABLE_RECORDS)) {
		make_room_for_ids(feed);
		for (size_t row = 0; row < item->batch->rows; row++)
			add_row(feed, item->batch, row);
	}
	if (pp_item_ends_ids(item))
		forget_ids(feed);
}
