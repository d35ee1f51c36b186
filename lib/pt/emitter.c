#include "pt/emitter.h"

#include "history/history.h"

void pp_pt_emitter_init(struct pp_pt_emitter *emitter, const struct pp_trace_host *host)
{
	*emitter = (struct pp_pt_emitter){ .host = host };
	pp_batch_init(&emitter->batch, PP_TABLE_RECORDS);
}

void pp_pt_emitter_deinit(struct pp_pt_emitter *emitter)
{
	pp_batch_deinit(&emitter->batch);
	pp_map_free(&emitter->counts);
	PP_VEC_FREE(&emitter->hot);
}

static pp_id event_of(const struct pp_pt_emitter *emitter)
{
	struct pp_defs *defs = emitter->host->defs;

	if (emitter->addresses_only)
		return pp_add_event(
			defs, (struct pp_event){ .name = pp_add_string(defs, "packet-addresses") });
	return pp_add_event(defs, (struct pp_event){ .name = pp_add_string(defs, "instructions"),
						     .flags = PP_EVENT_EXACT });
}

static enum pp_col id_column(const struct pp_pt_emitter *emitter)
{
	return emitter->addresses_only ? PP_COL_IP : PP_COL_PATH;
}

static size_t mark_end(const struct pp_pt_trail *trail, size_t index)
{
	return index + 1 < trail->marks.count ? trail->marks.items[index + 1].row : trail->count;
}

PP_VECTORIZED static void widen(uint64_t *restrict to, const uint32_t *restrict from, size_t count)
{
	for (size_t i = 0; i < count; i++)
		to[i] = from[i];
}

PP_VECTORIZED static void repeat(uint64_t *to, size_t count, uint64_t value)
{
	for (size_t i = 0; i < count; i++)
		to[i] = value;
}

static uint64_t marked(const struct pp_pt_mark *mark, enum pp_col col)
{
	return col == PP_COL_TIME ? mark->time : mark->thread;
}

static void fill_from_marks(struct pp_batch *batch, enum pp_col col,
			    const struct pp_pt_trail *trail, size_t first)
{
	const struct pp_pt_mark *marks = trail->marks.items;
	bool constant = true;

	for (size_t i = 1; i < trail->marks.count; i++)
		constant &= marked(&marks[i], col) == marked(&marks[0], col);
	if (constant) {
		if (marked(&marks[0], col))
			pp_batch_fill_constant(batch, col, marked(&marks[0], col));
		return;
	}

	uint64_t *values = pp_batch_fill(batch, col);

	for (size_t i = 0; i < trail->marks.count; i++) {
		const size_t start = PP_MAX(marks[i].row, first), end = mark_end(trail, i);

		if (start < end)
			repeat(values + start - first, end - start, marked(&marks[i], col));
	}
}

/* Sends the rows [first, end), the first of them from instruction `offset` on. */
static void send_rows(struct pp_pt_emitter *emitter, const struct pp_pt_trail *trail, size_t first,
		      size_t end, uint64_t offset)
{
	struct pp_batch *batch = &emitter->batch;

	batch->rows = end - first;
	pp_batch_fill_constant(batch, PP_COL_EVENT, event_of(emitter));
	fill_from_marks(batch, PP_COL_THREAD, trail, first);
	if (trail->cpu != PP_NO_CPU)
		pp_batch_fill_constant(batch, PP_COL_CPU, trail->cpu);
	fill_from_marks(batch, PP_COL_TIME, trail, first);
	widen(pp_batch_fill(batch, id_column(emitter)), trail->ids + first, batch->rows);
	if (offset)
		pp_set(pp_batch_col(batch, PP_COL_FIRST), 0, offset);
	for (const struct pp_pt_mark *mark = trail->marks.items;
	     mark < trail->marks.items + trail->marks.count; mark++)
		if (mark->left_for && mark->row > first && mark->row <= end)
			pp_set(pp_batch_col(batch, PP_COL_TO), mark->row - 1 - first,
			       mark->left_for);
	emitter->host->send(emitter->host->context, batch);
}

static void cool(struct pp_pt_emitter *emitter)
{
	for (size_t id = 0; id < emitter->hot.count; id++)
		if (emitter->hot.items[id])
			*pp_map_at(&emitter->counts, emitter->hot_context, id) +=
				emitter->hot.items[id];
	emitter->hot.count = 0;
}

static void count_rows(struct pp_pt_emitter *emitter, const struct pp_pt_trail *trail, size_t first)
{
	for (size_t i = 0; i < trail->marks.count; i++) {
		const uint64_t context = (uint64_t)trail->marks.items[i].thread << 32 | trail->cpu;
		const size_t start = PP_MAX(trail->marks.items[i].row, first),
			     end = mark_end(trail, i);

		if (start >= end)
			continue;
		if (context != emitter->hot_context)
			cool(emitter);
		emitter->hot_context = context;

		uint64_t *hot = PP_VEC_EXTEND(
			&emitter->hot,
			pp_defs_end(emitter->host->defs, pp_col_specs[id_column(emitter)].kind));

		for (size_t row = start; row < end; row++)
			hot[trail->ids[row]]++;
	}
}

void pp_pt_emit(void *context, const struct pp_pt_trail *trail)
{
	struct pp_pt_emitter *emitter = context;
	uint64_t *skip = emitter->host->skip;
	size_t first = 0;

	emitter->addresses_only = trail->addresses_only;
	for (; *skip && first < trail->count; first++) {
		const size_t length =
			trail->addresses_only
				? 1
				: pp_path(emitter->host->defs, trail->ids[first]).length;

		if (length > *skip)
			send_rows(emitter, trail, first, first + 1, *skip);
		*skip -= PP_MIN(length, *skip);
	}
	if (emitter->host->options->counts)
		count_rows(emitter, trail, first);
	else if (first < trail->count)
		send_rows(emitter, trail, first, trail->count, 0);
}

void pp_pt_emitter_flush(struct pp_pt_emitter *emitter)
{
	struct pp_batch *batch = &emitter->batch;

	cool(emitter);
	for (size_t i = 0; i < emitter->counts.entries.count; i++) {
		const struct pp_map_entry entry = emitter->counts.entries.items[i];

		pp_batch_add_row(batch);
		pp_batch_set(batch, PP_COL_EVENT, event_of(emitter));
		if (entry.key >> 32)
			pp_batch_set(batch, PP_COL_THREAD, entry.key >> 32);
		if ((uint32_t)entry.key != PP_NO_CPU)
			pp_batch_set(batch, PP_COL_CPU, (uint32_t)entry.key);
		pp_batch_set(batch, id_column(emitter), entry.subkey);
		pp_batch_set(batch, PP_COL_COUNT, entry.value);
		if (pp_batch_is_full(batch) || i + 1 == emitter->counts.entries.count)
			emitter->host->send(emitter->host->context, batch);
	}
	pp_map_free(&emitter->counts);
}
