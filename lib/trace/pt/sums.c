#include "trace/pt/sums.h"

struct sum {
	uint64_t order[4];
	struct pp_path path;
	const struct pp_map_entry *entry;
};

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

void pp_pt_sums_send(struct pp_path_sums *sums, const struct pp_trace_host *host, pp_id event,
		     enum pp_col column)
{
	pp_path_sums_flush(sums);

	const size_t count = sums->counts.entries.count;
	struct sum *sorted = pp_alloc(count, sizeof(*sorted));
	struct pp_batch batch;

	for (size_t i = 0; i < count; i++)
		sorted[i] = sum_of(host->defs, &sums->counts.entries.items[i], column);
	pp_sort(sorted, count, sizeof(*sorted), compare_sums);
	pp_batch_init(&batch, PP_TABLE_RECORDS);
	for (size_t i = 0; i < count; i++) {
		const struct pp_map_entry entry = *sorted[i].entry;

		pp_batch_add_row(&batch);
		pp_batch_set(&batch, PP_COL_EVENT, event);
		if (entry.key >> 32)
			pp_batch_set(&batch, PP_COL_THREAD, entry.key >> 32);
		if ((uint32_t)entry.key != PP_NO_CPU)
			pp_batch_set(&batch, PP_COL_CPU, (uint32_t)entry.key);
		if (entry.subkey >> 32)
			pp_batch_set(&batch, PP_COL_STACK, entry.subkey >> 32);
		pp_batch_set(&batch, column, (pp_id)entry.subkey);
		pp_batch_set(&batch, PP_COL_COUNT, entry.value);
		if (pp_batch_is_full(&batch) || i + 1 == count)
			host->send(host->context, &batch);
	}
	pp_batch_deinit(&batch);
	free(sorted);
	pp_path_sums_free(sums);
}
