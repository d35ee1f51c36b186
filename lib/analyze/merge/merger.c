#include "analyze/merge/merger.h"

enum {
	ORDER_MEMORY = 32 << 20
};

struct pp_merge_input {
	struct pp_importer importer;
	bool in_time_order, is_series;
	uint64_t reached; /* no row of this input is earlier; UINT64_MAX at its end */
	uint64_t time;    /* of its last row, for rows that have none */
};

void pp_merger_init(struct pp_merger *merger, size_t inputs)
{
	*merger = (struct pp_merger){ .order = pp_order_create(ORDER_MEMORY) };
	PP_VEC_EXTEND(&merger->inputs, inputs);
	pp_defs_init(&merger->defs);
	pp_batch_init(&merger->row, PP_TABLE_RECORDS);
	pp_batch_init(&merger->out, PP_TABLE_RECORDS);
}

void pp_merger_deinit(struct pp_merger *merger)
{
	for (size_t i = 0; i < merger->inputs.count; i++)
		pp_importer_forget(&merger->inputs.items[i].importer);
	PP_VEC_FREE(&merger->inputs);
	pp_meta_free(&merger->meta);
	pp_notes_free(&merger->notes);
	pp_order_destroy(merger->order);
	pp_row_store_free(&merger->store);
	pp_buf_free(&merger->packed);
	pp_batch_deinit(&merger->row);
	pp_batch_deinit(&merger->out);
	pp_defs_deinit(&merger->defs);
}

static void put(struct pp_merger *merger, const struct pp_item *item)
{
	merger->stopped |= !merger->send(merger->context, item);
}

void pp_merger_set_series(struct pp_merger *merger, size_t input)
{
	merger->inputs.items[input].is_series = true;
}

void pp_merger_begin(struct pp_merger *merger)
{
	if (merger->begun)
		return;
	merger->begun = true;
	pp_meta_set(&merger->meta, PP_META_ORDER, PP_ORDER_TIME);
	put(merger, &(struct pp_item){ .type = PP_ITEM_HEADER, .meta = &merger->meta });
	for (size_t i = 0; i < merger->notes.list.count; i++)
		put(merger,
		    &(struct pp_item){ .type = PP_ITEM_NOTE, .note = merger->notes.list.items[i] });
}

static void send_rows(struct pp_merger *merger)
{
	put(merger, &(struct pp_item){ .type = PP_ITEM_ROWS, .batch = &merger->out });
	pp_batch_clear(&merger->out);
}

static void enqueue(struct pp_merger *merger, struct pp_merge_input *input, struct pp_batch *batch)
{
	pp_import_batch(&input->importer, batch);
	for (size_t row = 0; row < batch->rows; row++) {
		input->time = pp_get_or(batch->col[PP_COL_TIME], row, input->time);
		merger->packed.size = 0;
		pp_row_pack(&merger->store, &merger->packed, batch, row);

		const struct pp_order_entry entry = { pp_batch_is(batch, PP_TABLE_FILES)
							      ? 0
							      : input->time,
						      0, pp_buf_view(&merger->packed) };

		if (pp_order_push(merger->order, &entry, &merger->failure) < 0)
			return;
	}
	if (input->in_time_order && pp_batch_is(batch, PP_TABLE_RECORDS))
		input->reached = input->time;
}

static void release(struct pp_merger *merger, uint64_t limit)
{
	struct pp_order_entry entry;

	merger->released = limit;
	pp_merger_begin(merger);
	while (!merger->stopped && pp_order_peek(merger->order, limit, &entry)) {
		pp_row_unpack(&merger->store, entry.bytes, &merger->row);
		if (!pp_batch_is(&merger->out, merger->row.table)) {
			send_rows(merger);
			memcpy(merger->out.table, merger->row.table, sizeof(merger->out.table));
		}
		while (!pp_batch_copy_row(&merger->out, &merger->row, 0))
			send_rows(merger);
		if (pp_order_pop(merger->order, &merger->failure) < 0)
			break;
	}
	send_rows(merger);
	if (limit != UINT64_MAX)
		put(merger, &(struct pp_item){ .type = PP_ITEM_WATERMARK, .time = limit });
}

bool pp_merger_wants(const struct pp_merger *merger, size_t *input)
{
	*input = 0;
	for (size_t i = 1; i < merger->inputs.count; i++)
		if (merger->inputs.items[i].reached < merger->inputs.items[*input].reached)
			*input = i;
	return merger->released != UINT64_MAX && !merger->stopped && !pp_failed(&merger->failure);
}

int pp_merger_put(struct pp_merger *merger, size_t index, const struct pp_defs *defs,
		  const struct pp_item *item, struct pp_error *error)
{
	struct pp_merge_input *input = &merger->inputs.items[index];

	if (!item) {
		input->reached = UINT64_MAX;
	} else if (item->type == PP_ITEM_HEADER) {
		if (input->importer.to && !input->is_series)
			return pp_fail(
				error,
				"holds several streams, each with its own time; name them separately");
		input->importer = (struct pp_importer){ defs, &merger->defs };
		input->time = 0;
		input->in_time_order =
			!input->is_series &&
			!strcmp(pp_meta_get(item->meta, PP_META_ORDER), PP_ORDER_TIME);
		pp_meta_combine(&merger->meta, item->meta, !merger->headers++);
	} else if (pp_item_has_rows(item, PP_TABLE_TRACE)) {
		return pp_fail(
			error,
			"trace bytes have no time to merge by; run pt-decode on each input first");
	} else if (merger->begun && pp_item_has_rows(item, PP_TABLE_FILES)) {
		pp_import_batch(&input->importer, item->batch);
		put(merger, item);
	} else if (item->type == PP_ITEM_ROWS) {
		enqueue(merger, input, item->batch);
	} else if (item->type == PP_ITEM_WATERMARK) {
		if (!input->is_series)
			input->reached = PP_MAX(input->reached, PP_MIN(item->time, UINT64_MAX - 1));
	} else if (pp_item_ends_ids(item)) {
		pp_importer_forget(&input->importer);
	} else if (item->type == PP_ITEM_NOTE && !merger->begun) {
		pp_notes_add(&merger->notes, &item->note);
	} else {
		put(merger, item);
	}
	if (pp_merger_wants(merger, &index) &&
	    merger->inputs.items[index].reached > merger->released)
		release(merger, merger->inputs.items[index].reached);
	return 0;
}
