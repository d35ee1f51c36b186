#include "merge.h"

#include "cli/input.h"
#include "replay/order.h"
#include "stream/row.h"

enum {
	ORDER_MEMORY = 64 << 20
};

struct source {
	struct pp_input input;
	struct pp_importer importer;
	bool in_time_order;
	uint64_t reached; /* no row of this input is earlier; UINT64_MAX at its end */
	uint64_t time;    /* of its last row, for rows that have none */
};

/* Rows wait in a queue, which spills to disk, until every input has passed their time. */
struct merger {
	struct source *sources;
	size_t count;
	struct pp_selection *fields;
	struct pp_defs defs;
	struct pp_order *order;
	struct pp_row_store store;
	struct pp_buf packed;
	struct pp_batch row, out;
	struct pp_writer *writer;
	int write_failure;
	struct pp_error queue_failure; /* entries are missing from the queue: give no more */
	struct pp_notes notes;
	struct pp_error failure;
};

static void put(struct merger *merger, const struct pp_item *item)
{
	merger->write_failure = pp_writer_put(merger->writer, item);
}

static void send_rows(struct merger *merger)
{
	put(merger, &(struct pp_item){ .type = PP_ITEM_ROWS, .batch = &merger->out });
	pp_batch_clear(&merger->out);
}

static void enqueue(struct merger *merger, struct source *source, struct pp_batch *batch)
{
	struct pp_error error;

	if (pp_batch_is(batch, PP_TABLE_TRACE))
		pp_die(PP_EXIT_FAILED,
		       "%s: trace bytes have no time to merge by; run pt-decode on each input first",
		       source->input.name);
	if (pp_batch_is(batch, PP_TABLE_RECORDS) &&
	    pp_selection_observe(merger->fields, &source->input.defs, batch, &error) < 0)
		pp_die(PP_EXIT_USAGE, "%s", error.text);
	pp_import_batch(&source->importer, batch);
	for (size_t row = 0; row < batch->rows; row++) {
		source->time = pp_get_or(batch->col[PP_COL_TIME], row, source->time);
		merger->packed.size = 0;
		pp_row_pack(&merger->store, &merger->packed, batch, row);
		if (pp_order_push(merger->order,
				  &(struct pp_order_entry){ source->time,
							    .bytes = pp_buf_view(&merger->packed) },
				  &merger->queue_failure) < 0)
			return;
	}
	if (source->in_time_order && pp_batch_is(batch, PP_TABLE_RECORDS))
		source->reached = source->time;
}

static void release(struct merger *merger, uint64_t limit)
{
	struct pp_order_entry entry;

	while (!merger->write_failure && pp_order_peek(merger->order, limit, &entry)) {
		pp_row_unpack(&merger->store, entry.bytes, &merger->row);
		if (!pp_batch_is(&merger->out, merger->row.table)) {
			send_rows(merger);
			memcpy(merger->out.table, merger->row.table, sizeof(merger->out.table));
		}
		while (!pp_batch_copy_row(&merger->out, &merger->row, 0))
			send_rows(merger);
		if (pp_order_pop(merger->order, &merger->queue_failure) < 0)
			break;
	}
	send_rows(merger);
	if (limit && limit != UINT64_MAX)
		put(merger, &(struct pp_item){ .type = PP_ITEM_WATERMARK, .time = limit });
}

/* The merged stream takes its header from the first input. */
static void take_header(struct merger *merger, struct source *source, struct pp_meta *meta)
{
	const bool again = source->importer.to != NULL;

	if (again)
		pp_die(PP_EXIT_FAILED,
		       "%s: holds several streams, each with its own time; name them separately",
		       source->input.name);
	pp_importer_init(&source->importer, &source->input.defs, &merger->defs);
	source->in_time_order = !strcmp(pp_meta_get(meta, PP_META_ORDER), PP_ORDER_TIME);
	pp_meta_set(meta, PP_META_ORDER, PP_ORDER_TIME);
	if (source == merger->sources)
		put(merger, &(struct pp_item){ .type = PP_ITEM_HEADER, .meta = meta });
}

static void advance(struct merger *merger, struct source *source)
{
	struct pp_item item;

	if (!pp_input_next(&source->input, &item)) {
		source->reached = UINT64_MAX;
	} else if (item.type == PP_ITEM_HEADER) {
		take_header(merger, source, item.meta);
	} else if (item.type == PP_ITEM_ROWS) {
		enqueue(merger, source, item.batch);
	} else if (item.type == PP_ITEM_WATERMARK) {
		source->reached = PP_MAX(source->reached, PP_MIN(item.time, UINT64_MAX - 1));
	} else if (pp_item_ends_ids(&item)) {
		pp_importer_forget(&source->importer);
		if (item.failure)
			pp_error_set(&merger->failure, "%s", item.failure);
	} else {
		if (item.type == PP_ITEM_NOTE)
			pp_notes_add(&merger->notes, &item.note);
		put(merger, &item);
	}
}

static struct source *furthest_behind(const struct merger *merger)
{
	struct source *behind = merger->sources;

	for (size_t i = 1; i < merger->count; i++)
		if (merger->sources[i].reached < behind->reached)
			behind = &merger->sources[i];
	return behind;
}

static void merge_all(struct merger *merger)
{
	for (uint64_t released = 0; released != UINT64_MAX && !merger->write_failure &&
				    !pp_failed(&merger->queue_failure);) {
		advance(merger, furthest_behind(merger));
		if (furthest_behind(merger)->reached > released)
			release(merger, released = furthest_behind(merger)->reached);
	}
	if (pp_failed(&merger->queue_failure)) {
		pp_say("%s", merger->queue_failure.text);
		pp_error_set(&merger->failure, "%s: %s", pp_tool_name(),
			     merger->queue_failure.text);
	} else if (pp_selection_verify(merger->fields, &merger->failure) < 0) {
		pp_say("%s", merger->failure.text);
	}
}

int merge(struct pp_operands files, const struct pp_output_options *output,
	  struct pp_selection *fields)
{
	struct merger merger = { .fields = fields,
				 .count = PP_MAX(files.count, 1),
				 .order = pp_order_create(ORDER_MEMORY) };
	const int fd = pp_open_output(output->path, files);
	const struct pp_write_options settled = pp_output_settle(output, fd);

	merger.sources = pp_alloc(merger.count, sizeof(*merger.sources));
	for (size_t i = 0; i < merger.count; i++)
		pp_input_open(&merger.sources[i].input,
			      (struct pp_operands){ files.names + i, files.count > 0 },
			      &(struct pp_read_options){ 0 });
	pp_defs_init(&merger.defs);
	pp_batch_init(&merger.row, PP_TABLE_RECORDS);
	pp_batch_init(&merger.out, PP_TABLE_RECORDS);
	merger.writer = pp_writer_create(fd, &merger.defs, &settled);
	merge_all(&merger);
	put(&merger, &(struct pp_item){ .type = PP_ITEM_END,
					.failure = pp_failed(&merger.failure) ? merger.failure.text
									      : NULL });

	const enum pp_exit written = pp_close_stream(output->path, fd, settled.format,
						     pp_writer_close(merger.writer, NULL));

	pp_say_notes(&merger.notes);
	for (size_t i = 0; i < merger.count; i++) {
		pp_importer_deinit(&merger.sources[i].importer);
		pp_input_close(&merger.sources[i].input);
	}
	free(merger.sources);
	pp_order_destroy(merger.order);
	pp_row_store_free(&merger.store);
	pp_buf_free(&merger.packed);
	pp_batch_deinit(&merger.row);
	pp_batch_deinit(&merger.out);
	pp_notes_free(&merger.notes);
	pp_defs_deinit(&merger.defs);
	return (int)(pp_failed(&merger.failure) ? PP_EXIT_FAILED : written);
}
