#include "record/softpt/output.h"

#include "base/file.h"
#include "base/map.h"

#include <sys/mman.h>

enum {
	DEFS_LIMIT = 16 << 20,
	TRACE_BATCH_BYTES = 256 << 10,
};

void pp_soft_output_init(struct pp_soft_output *output, const struct pp_soft_config *config)
{
	*output = (struct pp_soft_output){ *config, .totals.clock = PP_SOFT_FIRST_TICK };
	pp_batch_init(&output->history, PP_TABLE_HISTORY);
	pp_batch_init(&output->trace, PP_TABLE_TRACE);
	pp_batch_init(&output->records, PP_TABLE_RECORDS);
	pp_batch_init(&output->repeats, PP_TABLE_REPEATS);
	output->snapshot.limit = config->event->snapshot_size;
	pp_soft_event_define(config->event, config->defs);
}

void pp_soft_output_deinit(struct pp_soft_output *output)
{
	pp_batch_deinit(&output->history);
	pp_batch_deinit(&output->trace);
	pp_batch_deinit(&output->records);
	pp_batch_deinit(&output->repeats);
	pp_soft_snapshot_free(&output->snapshot);
}

static void send_rows(const struct pp_soft_config *config, struct pp_batch *batch)
{
	if (batch->rows)
		config->put(config->context,
			    &(struct pp_item){ .type = PP_ITEM_ROWS, .batch = batch });
	pp_batch_clear(batch);
}

void pp_soft_output_send_rows(struct pp_soft_output *output)
{
	send_rows(&output->config, &output->history);
	send_rows(&output->config, &output->trace);
	send_rows(&output->config, &output->records);
	send_rows(&output->config, &output->repeats);
}

struct pp_batch *pp_soft_output_row(struct pp_soft_output *output, bool repeats)
{
	struct pp_batch *batch = repeats ? &output->repeats : &output->records;

	if (pp_batch_is_full(batch))
		pp_soft_output_send_rows(output);
	pp_batch_add_row(batch);
	return batch;
}

void pp_soft_output_flush(struct pp_soft_output *output)
{
	const struct pp_soft_config *config = &output->config;

	pp_soft_output_send_rows(output);
	if (pp_defs_memory(config->defs) > DEFS_LIMIT)
		config->put(config->context,
			    &(struct pp_item){ .type = PP_ITEM_RESET, .carry = config->carry });
}

pp_id pp_soft_define_task(struct pp_defs *defs, const struct pp_soft_task *task)
{
	return task ? pp_add_thread(defs, (struct pp_thread){ task->pid, task->tid,
							      pp_add_string(defs, task->comm) })
		    : 0;
}

static void add_change(struct pp_soft_output *output, const struct pp_soft_task *task,
		       struct pp_change change)
{
	change.time = output->totals.clock;
	change.cpu = PP_NO_CPU;
	change.thread = pp_soft_define_task(output->config.defs, task);
	pp_change_append(&output->history, output->config.defs, &change);
	if (pp_batch_is_full(&output->history))
		pp_soft_output_flush(output);
}

void pp_soft_output_change(struct pp_soft_output *output, enum pp_change_type type,
			   const struct pp_soft_task *task, const struct pp_soft_task *parent)
{
	add_change(output, task,
		   (struct pp_change){ type,
				       .other = pp_soft_define_task(output->config.defs, parent) });
}

static pp_id define_module(struct pp_defs *defs, const struct pp_soft_mapping *mapping, int32_t pid)
{
	const struct pp_soft_file *file = mapping->file;
	char *jit_name = pp_format("[JIT] tid %d", pid);
	struct pp_module module = {
		.path = pp_add_string(defs, file ? file->path : "//anon"),
		.name = pp_add_string(defs, file ? pp_basename(file->path) : jit_name),
		.arch = pp_add_string(defs, "x86_64"),
	};

	if (!file || mapping->image.size) {
		module.kind = PP_MODULE_CODE;
		module.image = pp_add_blob(defs, mapping->image);
	} else if (file->image.size) {
		module.kind = PP_MODULE_VDSO;
		module.image = pp_add_blob(defs, pp_buf_view(&file->image));
	} else {
		module.inode = file->inode;
		module.build_id = pp_add_blob(defs, pp_buf_view(&file->build_id));
		module.mtime = file->build_id.size ? 0 : file->mtime;
	}
	free(jit_name);
	return pp_add_module(defs, module);
}

pp_id pp_soft_define_mapping(struct pp_defs *defs, const struct pp_soft_mapping *mapping,
			     int32_t pid)
{
	return pp_add_mapping(defs, (struct pp_mapping){
					    .start = mapping->start,
					    .end = mapping->end,
					    .pgoff = mapping->pgoff,
					    .module = define_module(defs, mapping, pid),
					    .pid = pid,
					    .prot = PROT_READ | PROT_EXEC,
				    });
}

void pp_soft_output_map(struct pp_soft_output *output, const struct pp_soft_task *task,
			const struct pp_soft_mapping *mapping)
{
	const pp_id id = pp_soft_define_mapping(output->config.defs, mapping, task->pid);

	add_change(output, task, (struct pp_change){ PP_CHANGE_MAP, .mapping = id });
}

static void add_chunk(struct pp_soft_output *output, const struct pp_soft_chunk *chunk,
		      bool continued)
{
	struct pp_defs *defs = output->config.defs;

	pp_trace_chunk_append(&output->trace,
			      &(struct pp_trace_chunk){
				      .event = pp_soft_event_define(output->config.event, defs),
				      .thread = pp_soft_define_task(defs, &chunk->task),
				      .buffer = chunk->buffer,
				      .cpu = PP_NO_CPU,
				      .offset = chunk->offset,
				      .reference = chunk->clock,
				      .continued = continued,
				      .idle = !chunk->bytes.size,
				      .bytes = pp_buf_view(&chunk->bytes),
			      });
	if (pp_batch_is_full(&output->trace) || output->trace.heap_size >= TRACE_BATCH_BYTES)
		pp_soft_output_flush(output);
}

void pp_soft_output_trace(struct pp_soft_output *output, const struct pp_soft_task *task,
			  uint32_t buffer, struct pp_soft_encoder *encoder)
{
	const struct pp_soft_chunk chunk = { *task, buffer, encoder->offset, output->totals.clock,
					     encoder->out.bytes };

	if (!chunk.bytes.size)
		return;
	if (output->snapshot.limit)
		pp_soft_snapshot_add(&output->snapshot, chunk);
	else
		add_chunk(output, &chunk, false);
	pp_soft_encoder_drop_bytes(encoder);
}

void pp_soft_output_idle(struct pp_soft_output *output, const struct pp_soft_task *task,
			 uint32_t buffer, struct pp_soft_encoder *encoder)
{
	if (!output->snapshot.limit && pp_soft_encode_idle(encoder))
		add_chunk(output,
			  &(struct pp_soft_chunk){ *task, buffer, encoder->offset,
						   output->totals.clock },
			  false);
}

void pp_soft_output_snapshot(struct pp_soft_output *output)
{
	const struct pp_soft_snapshot *snapshot = &output->snapshot;
	struct pp_map pieces = { 0 }; /* of each buffer so far */

	for (size_t i = snapshot->first; i < snapshot->chunks.count; i++) {
		const struct pp_soft_chunk *chunk = &snapshot->chunks.items[i];

		add_chunk(output, chunk, (*pp_map_at(&pieces, chunk->buffer, 0))++);
	}
	pp_map_free(&pieces);
	pp_soft_output_flush(output);
}
