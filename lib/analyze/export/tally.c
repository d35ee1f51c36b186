#include "analyze/export/tally.h"

enum {
	GROUP = 128, /* rows whose sums are fetched from memory together */
	EAGER_SUMS_MAX = 1 << 20,
};

static uint64_t hash_of(const struct pp_tally_key *key)
{
	const uint64_t who = (uint64_t)key->event << 32 | key->thread,
		       where = (uint64_t)key->stack << 32 | (key->ip ^ key->path);

	return pp_hash_mix(pp_hash_mix(who, 0) ^ key->first ^ (uint64_t)key->length << 32, where);
}

static struct pp_tally_sum *sum_of(struct pp_tally *tally, const struct pp_tally_key *key,
				   uint64_t hash)
{
	struct pp_index_scan scan = pp_index_scan(&tally->index, hash);

	for (uint32_t id; (id = pp_index_next(&tally->index, &scan));)
		if (!memcmp(&tally->sums.items[id - 1].key, key, sizeof(*key)))
			return &tally->sums.items[id - 1];
	PP_VEC_PUSH(&tally->sums, (struct pp_tally_sum){ .key = *key });
	pp_index_add(&tally->index, hash, (uint32_t)tally->sums.count);
	if (tally->eager && !key->path)
		tally->visit(tally->visitor, &tally->sums.items[tally->sums.count - 1]);
	return &tally->sums.items[tally->sums.count - 1];
}

static uint64_t weight_of(enum pp_export_weight weight, const struct pp_batch *batch, size_t row)
{
	if (weight == PP_EXPORT_DURATION)
		return pp_get(batch->col[PP_COL_DURATION], row);
	return weight == PP_EXPORT_SAMPLES ? pp_row_count(batch, row) : pp_row_period(batch, row);
}

static void survey_events(struct pp_tally *tally)
{
	const struct pp_export_context *context = tally->context;

	while (tally->wanted.count < pp_defs_end(context->defs, PP_EVENT)) {
		const pp_id event = (pp_id)tally->wanted.count;
		const bool wanted = context->options.event
					    ? pp_export_wants(context, event)
					    : !pp_event_is(context->defs, event, PP_EVENT_GAP);

		tally->has_calls |= wanted && pp_event_is(context->defs, event, PP_EVENT_CALLS);
		PP_VEC_PUSH(&tally->wanted, wanted);
	}
}

/* False if it does not count. */
static bool read_row(const struct pp_tally *tally, const struct pp_batch *batch, size_t row,
		     struct pp_tally_sum *sum)
{
	const struct pp_export_context *context = tally->context;
	struct pp_tally_sum one = {
		.key.event = pp_get_id(batch->col[PP_COL_EVENT], row),
		.key.thread = pp_get_id(batch->col[PP_COL_THREAD], row),
		.key.stack = pp_get_id(batch->col[PP_COL_STACK], row),
		.key.path = pp_get_id(batch->col[PP_COL_PATH], row),
		.samples = pp_row_count(batch, row),
		.weight = weight_of(context->options.weight, batch, row),
	};

	if (!tally->wanted.items[one.key.event])
		return false;
	if (one.key.path) {
		const struct pp_path slice = pp_row_path(context->defs, batch, row);

		if (!slice.length)
			return false;
		one.key.first =
			(uint32_t)(slice.insns - pp_path(context->defs, one.key.path).insns);
		one.key.length = (uint32_t)slice.length;
	} else {
		one.key.ip = pp_get_id(batch->col[PP_COL_IP], row);
	}
	*sum = one;
	return true;
}

static void add_group(struct pp_tally *tally, const struct pp_tally_sum *rows, size_t count)
{
	const struct pp_index *index = &tally->index;
	uint64_t hashes[GROUP];

	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_of(&rows[i].key);
		if (index->slots)
			__builtin_prefetch(&index->slots[pp_index_scan(index, hashes[i]).at]);
	}
	for (size_t i = 0; i < count; i++) {
		struct pp_index_scan scan = pp_index_scan(index, hashes[i]);
		const uint32_t id = pp_index_next(index, &scan);

		if (id) {
			__builtin_prefetch(&tally->sums.items[id - 1].key);
			__builtin_prefetch(&tally->sums.items[id - 1].weight);
		}
	}
	for (size_t i = 0; i < count; i++) {
		struct pp_tally_sum *sum = sum_of(tally, &rows[i].key, hashes[i]);

		sum->samples += rows[i].samples;
		sum->weight += rows[i].weight;
	}
}

struct group {
	struct pp_tally_sum rows[GROUP];
	size_t count;
};

static inline void add_row(struct pp_tally *tally, struct group *group,
			   const struct pp_tally_sum *row)
{
	group->rows[group->count++] = *row;
	if (group->count == GROUP) {
		add_group(tally, group->rows, GROUP);
		group->count = 0;
	}
}

static void add_rows(struct pp_tally *tally, const struct pp_batch *batch)
{
	const bool by_function =
		tally->by_function && !batch->col[PP_COL_FIRST] && !batch->col[PP_COL_LENGTH];
	struct pp_tally_sum whole;
	struct group group;

	group.count = 0;
	for (size_t row = 0; row < batch->rows; row++) {
		if (!read_row(tally, batch, row, &whole))
			continue;
		if (!whole.key.path || !by_function) {
			add_row(tally, &group, &whole);
			continue;
		}
		for (const struct pp_path_part *part =
			     pp_path_parts_of(&tally->parts, tally->context->defs, whole.key.path);
		     part->length; part++)
			add_row(tally, &group,
				&(struct pp_tally_sum){ { whole.key.event, whole.key.thread,
							  whole.key.stack, part->place },
							whole.samples * part->length,
							whole.weight * part->length });
	}
	add_group(tally, group.rows, group.count);
}

static void visit_sum(const struct pp_tally *tally, struct pp_tally_sum sum)
{
	if (!sum.key.path)
		tally->visit(tally->visitor, &sum);
	for (size_t at = sum.key.first; at < sum.key.first + sum.key.length; at++) {
		sum.key.ip = pp_path(tally->context->defs, sum.key.path).insns[at].location;
		tally->visit(tally->visitor, &sum);
	}
}

static void visit_all(struct pp_tally *tally)
{
	for (size_t i = 0; i < tally->sums.count; i++)
		visit_sum(tally, tally->sums.items[i]);
	tally->sums.count = 0;
	pp_index_free(&tally->index);
}

void pp_tally_put(struct pp_tally *tally, const struct pp_item *item)
{
	if (pp_item_has_rows(item, PP_TABLE_RECORDS)) {
		survey_events(tally);
		tally->has_durations |= item->batch->col[PP_COL_DURATION] != NULL;
		add_rows(tally, item->batch);
	}
	if (pp_item_ends_ids(item) || (tally->eager && tally->sums.count > EAGER_SUMS_MAX))
		visit_all(tally);
	if (pp_item_ends_ids(item))
		pp_tally_free(tally);
}

int pp_tally_check(const struct pp_tally *tally, struct pp_error *error)
{
	if (tally->context->options.weight != PP_EXPORT_DURATION)
		return 0;
	if (tally->has_calls)
		return pp_fail(
			error,
			"a call's duration includes its callees', so they cannot be added up; use pt-decode --stacks in place of --calls");
	if (!tally->has_durations)
		return pp_fail(
			error,
			"the input has no durations to weigh by; put rec-spans before rec-export");
	return 0;
}

bool pp_tally_is_time(const struct pp_export_context *context, pp_id event)
{
	return context->options.weight == PP_EXPORT_DURATION ||
	       (context->options.weight == PP_EXPORT_PERIOD &&
		pp_event(context->defs, event).flags & PP_EVENT_NANOSECONDS);
}

void pp_tally_free(struct pp_tally *tally)
{
	PP_VEC_FREE(&tally->sums);
	pp_index_free(&tally->index);
	PP_VEC_FREE(&tally->wanted);
	pp_path_parts_free(&tally->parts);
}
