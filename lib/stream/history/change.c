/* Rows of the history table, to and from struct pp_change. */
#include "stream/history/history.h"

#include "base/parse.h"

static const char *const names[] = {
	[PP_CHANGE_MAP] = "map",
	[PP_CHANGE_UNMAP] = "unmap",
	[PP_CHANGE_COMM] = "comm",
	[PP_CHANGE_EXEC] = "exec",
	[PP_CHANGE_FORK] = "fork",
	[PP_CHANGE_FOUND] = "found",
	[PP_CHANGE_EXIT] = "exit",
	[PP_CHANGE_SWITCH_IN] = "switch-in",
	[PP_CHANGE_SWITCH_OUT] = "switch-out",
	[PP_CHANGE_PREEMPT] = "preempt",
	[PP_CHANGE_TRACE_START] = "trace-start",
	[PP_CHANGE_TRACE_LOST] = "trace-lost",
	[PP_CHANGE_TEXT_POKE] = "text-poke",
	[PP_CHANGE_TRACE_COUNTER] = "trace-counter",
};

const char *pp_change_name(enum pp_change_type type)
{
	return names[type] ? names[type] : "unknown";
}

void pp_change_append(struct pp_batch *batch, struct pp_defs *defs, const struct pp_change *change)
{
	pp_batch_add_row(batch);
	pp_batch_set(batch, PP_COL_CHANGE, pp_add_string(defs, names[change->type]));
	pp_batch_set(batch, PP_COL_TIME, change->time);
	pp_batch_set(batch, PP_COL_THREAD, change->thread);
	if (change->cpu != PP_NO_CPU)
		pp_batch_set(batch, PP_COL_CPU, change->cpu);
	if (change->other)
		pp_batch_set(batch, PP_COL_OTHER, change->other);
	if (change->mapping)
		pp_batch_set(batch, PP_COL_MAPPING, change->mapping);
	if (change->event)
		pp_batch_set(batch, PP_COL_EVENT, change->event);
	if (change->type == PP_CHANGE_TRACE_LOST || change->type == PP_CHANGE_TRACE_COUNTER)
		pp_batch_set(batch, PP_COL_OFFSET, change->offset);
	if (change->type == PP_CHANGE_TEXT_POKE) {
		pp_batch_set(batch, PP_COL_ADDR, change->address);
		pp_batch_set_bytes(batch, PP_COL_OLD_BYTES, change->old_bytes);
		pp_batch_set_bytes(batch, PP_COL_BYTES, change->new_bytes);
	}
}

struct pp_change pp_change_at(const struct pp_batch *batch, const struct pp_defs *defs, size_t row)
{
	const char *name = pp_string(defs, pp_get_id(batch->col[PP_COL_CHANGE], row));
	const int type = pp_parse_choice(name, names, PP_COUNT(names));

	return (struct pp_change){
		.type = type < 0 ? PP_CHANGE_UNKNOWN : (enum pp_change_type)type,
		.time = pp_get(batch->col[PP_COL_TIME], row),
		.cpu = (uint32_t)pp_get_or(batch->col[PP_COL_CPU], row, PP_NO_CPU),
		.thread = pp_get_id(batch->col[PP_COL_THREAD], row),
		.other = pp_get_id(batch->col[PP_COL_OTHER], row),
		.mapping = pp_get_id(batch->col[PP_COL_MAPPING], row),
		.address = pp_get_id(batch->col[PP_COL_ADDR], row),
		.event = pp_get_id(batch->col[PP_COL_EVENT], row),
		.offset = pp_get(batch->col[PP_COL_OFFSET], row),
		.old_bytes = pp_get_bytes(batch->col[PP_COL_OLD_BYTES], row),
		.new_bytes = pp_get_bytes(batch->col[PP_COL_BYTES], row),
	};
}
