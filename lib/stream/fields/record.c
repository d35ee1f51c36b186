/* Fields of a record as a whole: what, who and when. */
#include "stream/fields/field.h"

static struct pp_value event(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	(void)scratch;
	return pp_text_value(pp_blob(defs, pp_event(defs, (pp_id)id).name));
}

static struct pp_value comm(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	const struct pp_thread thread = pp_thread(defs, (pp_id)id);

	if (thread.comm)
		return pp_text_value(pp_blob(defs, thread.comm));
	pp_buf_printf(scratch, ":%d", thread.tid);
	return pp_text_value(pp_buf_view(scratch));
}

static struct pp_value pid(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	(void)scratch;
	return pp_number_value(PP_VALUE_INT, (uint64_t)(int64_t)pp_thread(defs, (pp_id)id).pid);
}

static struct pp_value callers(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	for (pp_id stack = (pp_id)id; stack; stack = pp_stack(defs, stack).caller) {
		const struct pp_location location =
			pp_location(defs, pp_stack(defs, stack).location);

		pp_buf_fill(scratch, ';', stack != id);
		if (location.frame || location.role == PP_ROLE_TRUNCATED)
			pp_buf_bytes(scratch, pp_sym_name(defs, location));
		else
			pp_buf_hex(scratch, location.address);
	}
	return pp_text_value(pp_buf_view(scratch));
}

const struct pp_field pp_record_fields[] = {
	{ "event", "event", event, "the event's name" },
	{ "comm", "thread", comm, "the thread's name", "command" },
	{ "pid", "thread", pid, "the process id", "tgid" },
	{ "tid", "thread", NULL, "the thread id" },
	{ "cpu", "cpu", NULL, "the CPU's number" },
	{ "time", "time", NULL, "the time, in seconds" },
	{ "period", "period", NULL, "how many events the record stands for" },
	{ "count", "count", NULL, "how many records the row stands for" },
	{ "stack", "stack", callers, "the callers, innermost first", "callchain" },
	{ "cgroup", "cgroup", NULL, "the control group's path" },
	{ 0 },
};

void pp_add_comm(struct pp_buf *out, const struct pp_defs *defs, pp_id thread)
{
	const struct pp_thread who = pp_thread(defs, thread);

	if (who.comm)
		pp_buf_bytes(out, pp_blob(defs, who.comm));
	else
		pp_buf_printf(out, ":%d", thread ? who.tid : -1);
}
