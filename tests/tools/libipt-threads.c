/*
 * An oracle: decodes a stream's per-thread traces with libipt, reading code as the stream's history
 * says. Prints "PID TID ADDRESS" for each instruction, and fails at any error.
 */
#include "base/file.h"
#include "cli/input.h"
#include "stream/history/history.h"
#include "stream/trace.h"

#include <intel-pt.h>
#include <stdio.h>

struct buffer {
	struct pp_thread thread;
	struct pp_buf bytes;
};

struct memory {
	struct pp_defs *defs;
	struct pp_history *history;
	PP_VEC(struct pp_buf) files; /* by module */
	int32_t pid;
	uint64_t time;
};

static int read_code(uint8_t *to, size_t size, const struct pt_asid *asid, uint64_t ip,
		     void *context)
{
	struct memory *memory = context;
	const struct pp_mapping mapping = pp_mapping(
		memory->defs, pp_history_mapping(memory->history, memory->pid, ip, memory->time));
	const struct pp_module module = pp_module(memory->defs, mapping.module);
	struct pp_buf *file = &PP_VEC_EXTEND(&memory->files, mapping.module + 1)[mapping.module];
	const uint64_t offset = ip - mapping.start + mapping.pgoff;

	(void)asid;
	if (!module.image && !file->size &&
	    pp_read_file(pp_string(memory->defs, module.path), file) < 0)
		return -pte_nomap;

	const struct pp_bytes code =
		module.image ? pp_blob(memory->defs, module.image) : pp_buf_view(file);

	if (offset >= code.size)
		return -pte_nomap;
	size = PP_MIN(size, code.size - offset);
	memcpy(to, code.data + offset, size);
	return (int)size;
}

static void decode(struct memory *memory, const struct buffer *buffer)
{
	struct pt_config config;

	pt_config_init(&config);
	config.begin = buffer->bytes.data;
	config.end = config.begin + buffer->bytes.size;
	memory->pid = buffer->thread.pid;

	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
	struct pt_insn insn = { 0 };
	struct pt_event event;
	int status;

	pt_image_set_callback(pt_insn_get_image(decoder), read_code, memory);
	for (status = pt_insn_sync_forward(decoder); status >= 0;) {
		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			if (status >= 0 && event.type == ptev_enabled)
				memory->time = event.tsc;
		} else if ((status = pt_insn_next(decoder, &insn, sizeof(insn))) >= 0) {
			printf("%d %d %jx\n", buffer->thread.pid, buffer->thread.tid,
			       (uintmax_t)insn.ip);
		}
	}
	if (status != -pte_eos)
		pp_die(PP_EXIT_FAILED, "after %jx: %s", (uintmax_t)insn.ip,
		       pt_errstr(pt_errcode(status)));
	pt_insn_free_decoder(decoder);
}

int main(void)
{
	PP_VEC(struct buffer) buffers = { 0 };
	struct pp_input input;
	struct pp_item item;

	pp_input_open(&input, (struct pp_operands){ 0 }, &(struct pp_read_options){ 0 });

	struct memory memory = { &input.defs, pp_history_create(&input.defs, true) };

	while (pp_input_next(&input, &item) && item.type != PP_ITEM_END) {
		if (item.type != PP_ITEM_ROWS)
			continue;
		if (pp_batch_is(item.batch, PP_TABLE_HISTORY)) {
			for (size_t row = 0; row < item.batch->rows; row++) {
				const struct pp_change change =
					pp_change_at(item.batch, &input.defs, row);

				pp_history_apply(memory.history, &change);
			}
			continue;
		}
		for (size_t row = 0; row < item.batch->rows; row++) {
			const struct pp_trace_chunk chunk = pp_trace_chunk_at(item.batch, row);
			struct buffer *buffer =
				&PP_VEC_EXTEND(&buffers, chunk.buffer + 1)[chunk.buffer];

			buffer->thread = pp_thread(&input.defs, chunk.thread);
			pp_buf_bytes(&buffer->bytes, chunk.bytes);
		}
	}
	for (size_t i = 0; i < buffers.count; i++)
		if (buffers.items[i].bytes.size)
			decode(&memory, &buffers.items[i]);
	fflush(stdout);
	_Exit(0);
}
