#include "trace/pt/sums.h"

struct sum {
	uint64_t order[4];
	struct pp_path path;
	const struct pp_map_entry *entry;
};

void pp_pt_joins_add(struct pp_pt_joins *joins, pp_id path, const pp_id *parts, size_t count)
{
	const size_t first = joins->parts.count;

	*pp_map_at(&joins->places, path, 0) = (uint64_t)first << 32 | count;
	memcpy(PP_VEC_EXTEND(&joins->parts, first + count) + first, parts, count * sizeof(*parts));
}

void pp_pt_joins_free(struct pp_pt_joins *joins)
{
	pp_map_free(&joins->places);
	PP_VEC_FREE(&joins->parts);
}

static void split_joined(struct pp_path_sums *sums, const struct pp_pt_joins *joins)
{
	const size_t count = sums->counts.entries.count;

	for (size_t i = 0; i < count; i++) {
		const struct pp_map_entry sum = sums->counts.entries.items[i];
		const uint64_t place = pp_map_get(&joins->places, (pp_id)sum.subkey, 0);

		if (place)
			sums->counts.entries.items[i].value = 0;
		for (size_t k = 0; k < (uint32_t)place; k++)
			*pp_map_at(&sums->counts, sum.key,
				   sum.subkey >> 32 << 32 |
					   joins->parts.items[(place >> 32) + k]) += sum.value;
	}
}

static struct sum sum_of(const struct pp_defs *defs, const struct pp_map_entry *entry,
			 enum pp_col column)
{
	const struct pp_thread thread = pp_thread(defs, (pp_id)(entry->key >> 32));
	const pp_id id = (pp_id)entry->subkey;
	const struct pp_path path =
		column == PP_COL_PATH ? pp_path(defs, id) : (struct pp_path){ 0 };

	return (struct sum){ { (uint64_t)(uint32_t)thread.tid << 32 | (uint32_t)entry->key,
			       pp_location(defs, path.length ? path.insns[0].location : id).address,
			       pp_hash_bytes(pp_blob(defs, thread.comm)),
			       entry->subkey >> 32 << 32 | path.length },
			     path,
			     entry };
}

/* A path's start, and which of its branches are taken, tell the rest of it. */
static int compare_sums(const void *left, const void *right)
{
	const struct sum *a = left, *b = right;

	for (size_t i = 0; i < PP_COUNT(a->order); i++)
		if (a->order[i] != b->order[i])
			return PP_COMPARE(a->order[i], b->order[i]);
	if (a->entry->value != b->entry->value)
		return PP_COMPARE(a->entry->value, b->entry->value);
	for (size_t i = 0; i < a->path.length; i++)
		if (a->path.insns[i].flags != b->path.insns[i].flags)
			return PP_COMPARE(a->path.insns[i].flags, b->path.insns[i].flags);
	return 0;
}

void pp_pt_add_sum(struct pp_batch *batch, const struct pp_trace_host *host, pp_id event,
		   enum pp_col column, struct pp_map_entry sum)
{
	pp_batch_add_row(batch);
	pp_batch_set(batch, PP_COL_EVENT, event);
	if (sum.key >> 32)
		pp_batch_set(batch, PP_COL_THREAD, sum.key >> 32);
	if ((uint32_t)sum.key != PP_NO_CPU)
		pp_batch_set(batch, PP_COL_CPU, (uint32_t)sum.key);
	if (sum.subkey >> 32)
		pp_batch_set(batch, PP_COL_STACK, sum.subkey >> 32);
	pp_batch_set(batch, column, (pp_id)sum.subkey);
	pp_batch_set(batch, PP_COL_COUNT, sum.value);
	if (pp_batch_is_full(batch))
		host->send(host->context, batch);
}

void pp_pt_sums_send(struct pp_path_sums *sums, const struct pp_pt_joins *joins,
		     const struct pp_trace_host *host, pp_id event, enum pp_col column)
{
	PP_VEC(struct sum) sorted = { 0 };
	struct pp_batch batch;

	pp_path_sums_flush(sums);
	if (column == PP_COL_PATH)
		split_joined(sums, joins);
	for (size_t i = 0; i < sums->counts.entries.count; i++)
		if (sums->counts.entries.items[i].value)
			PP_VEC_PUSH(&sorted,
				    sum_of(host->defs, &sums->counts.entries.items[i], column));
	PP_VEC_SORT(&sorted, compare_sums);
	pp_batch_init(&batch, PP_TABLE_RECORDS);
	for (size_t i = 0; i < sorted.count; i++)
		pp_pt_add_sum(&batch, host, event, column, *sorted.items[i].entry);
	if (batch.rows)
		host->send(host->context, &batch);
	pp_batch_deinit(&batch);
	PP_VEC_FREE(&sorted);
	pp_path_sums_free(sums);
}
