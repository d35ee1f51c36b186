#include "record/activity/tracepoints.h"

#include "record/events/syntax.h"

#include <stdio.h>

enum role {
	UNTAPPED,
	SWITCHES, /* no tracepoint: both ends of a wait come from context-switch records */
	LEAVING,  /* and the return to a CPU from such a record */
	WAKING,
	ENDING,
	CALLING,
	RETURNING,
};

/* Bits of sched_switch's prev_state. With none of the low ones the thread was preempted. */
enum {
	STATES_OF_SLEEP = 0xff,
	STATES_OF_DEATH = 0x30,
	COMM_SIZE = 16,
};

struct tracepoint {
	const char *name;
	enum role role;
	const char *fields[2];
	enum pp_scope scope;
	bool frames, dump; /* of the kernel's stack, and of the user's */
	const char *filter;
};

/* Anyone may wake a thread, but only the target's own stacks are copied. */
static const struct tracepoint off_cpu_events[] = {
	{ "sched:sched_switch",
	  LEAVING,
	  { "prev_pid", "prev_state" },
	  .frames = true,
	  .dump = true,
	  .filter = "prev_pid != 0" },
	{ "sched:sched_waking", WAKING, { "pid" }, PP_SCOPE_SYSTEM, .frames = true },
	{ "sched:sched_waking", WAKING, { "pid" }, .dump = true },
	{ "sched:sched_process_exit", ENDING, { "comm" }, PP_SCOPE_SYSTEM },
	{ 0 },
};

static const struct tracepoint syscall_events[] = {
	{ "raw_syscalls:sys_enter", CALLING, { "id", "args" }, .dump = true },
	{ "raw_syscalls:sys_exit", RETURNING, { "id", "ret" } },
	{ 0 },
};

void pp_tracepoint_source_free(struct pp_tracepoint_source *source)
{
	PP_VEC_FREE(&source->events);
}

/* A line reads "field:char comm[16];	offset:8; ...". 0 if there is none. */
static uint32_t offset_of(const char *format, const char *field)
{
	const size_t length = strlen(field);

	for (const char *at = format; (at = strstr(at + 1, field));) {
		const char *offset = strstr(at, "offset:");

		if (at[-1] == ' ' && (at[length] == ';' || at[length] == '[') && offset)
			return (uint32_t)strtoul(offset + strlen("offset:"), NULL, 10);
	}
	return 0;
}

static struct pp_tapped_event *tap_last(struct pp_tracepoint_source *source,
					struct pp_requests *requests, enum role role)
{
	struct pp_request *request = pp_requests_last(requests);

	request->hidden = request->diverted = true;
	request->attr.sample_period = 1;
	request->attr.context_switch = role == SWITCHES || role == LEAVING;
	PP_VEC_EXTEND(&source->events, requests->list.count);
	source->events.items[requests->list.count - 1].role = (int)role;
	return &source->events.items[requests->list.count - 1];
}

static int add_events(struct pp_tracepoint_source *source, struct pp_requests *requests,
		      const struct tracepoint *event, struct pp_error *error)
{
	for (; event->name; event++) {
		if (pp_parse_events(requests, event->name, error) < 0)
			return -1;

		struct pp_request *request = pp_requests_last(requests);
		struct pp_tapped_event *tapped = tap_last(source, requests, event->role);

		request->scope = event->scope;
		request->filter = event->filter ? pp_strdup(event->filter) : NULL;
		request->call_graph.mode = event->dump     ? PP_CALL_GRAPH_DWARF
					   : event->frames ? PP_CALL_GRAPH_FP
							   : PP_CALL_GRAPH_NONE;
		request->attr.exclude_callchain_user = 1;
		request->no_kernel_frames = !event->frames;
		for (size_t i = 0; i < PP_COUNT(event->fields) && event->fields[i]; i++)
			if (!(tapped->fields[i] = offset_of(request->format, event->fields[i])))
				return pp_fail(error, "this kernel's %s has no field %s",
					       event->name, event->fields[i]);
	}
	return 0;
}

void pp_tracepoint_source_add_off_cpu(struct pp_tracepoint_source *source,
				      struct pp_requests *requests)
{
	const size_t count = requests->list.count;
	struct pp_error unprivileged;

	if (add_events(source, requests, off_cpu_events, &unprivileged) == 0)
		return;
	while (requests->list.count > count)
		pp_request_destroy(requests->list.items[--requests->list.count]);
	source->events.count = PP_MIN(source->events.count, count);
	source->stackless = true;
	pp_requests_add_hidden(requests, "waits", PP_SCOPE_TARGET)->call_graph.mode =
		PP_CALL_GRAPH_NONE;
	tap_last(source, requests, SWITCHES);
}

int pp_tracepoint_source_add_syscalls(struct pp_tracepoint_source *source,
				      struct pp_requests *requests, struct pp_error *error)
{
	return add_events(source, requests, syscall_events, error);
}

static struct pp_activity head_of(const struct pp_sample_id *who, enum pp_activity_type type)
{
	return (struct pp_activity){ who->time, .pid = who->pid, .tid = who->tid,
				     .cpu = (uint16_t)who->cpu, .type = (uint8_t)type };
}

static void take_switch(const struct pp_tracepoint_source *source, enum role role,
			const struct pp_perf_event *event, struct pp_record *record)
{
	const struct pp_sample_id who = pp_record_take_trailer(record, &event->attr);
	const bool out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	const enum pp_activity_type type = !out ? PP_ACTIVITY_ARRIVE
					   : record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
						   ? PP_ACTIVITY_PREEMPT
						   : PP_ACTIVITY_BLOCK;

	if (who.tid > 0 && (!out || role == SWITCHES))
		pp_tracker_push(source->tracker,
				&(struct pp_activity_parts){ head_of(&who, type) });
}

/* Empty if the raw data is too short. */
static struct pp_bytes field_at(const struct pp_sample *sample, uint32_t offset, size_t size)
{
	const bool whole = offset + size <= sample->raw.size;

	return (struct pp_bytes){ sample->raw.data + (whole ? offset : 0), whole ? size : 0 };
}

static int32_t pid_at(const struct pp_sample *sample, uint32_t offset)
{
	const struct pp_bytes bytes = field_at(sample, offset, sizeof(int32_t));
	int32_t pid = 0;

	memcpy(&pid, bytes.data, bytes.size);
	return pid;
}

static long long_at(const struct pp_sample *sample, uint32_t offset)
{
	const struct pp_bytes bytes = field_at(sample, offset, sizeof(long));
	long value = 0;

	memcpy(&value, bytes.data, bytes.size);
	return value;
}

/* Returns false if there is nothing to tell. */
static bool describe(const struct pp_tracepoint_source *source, const struct pp_tapped_event *event,
		     const struct pp_sample *sample, struct pp_activity_parts *activity)
{
	struct pp_activity *head = &activity->head;

	switch ((enum role)event->role) {
	case LEAVING: {
		const long state = long_at(sample, event->fields[1]);

		head->type = state & STATES_OF_SLEEP ? PP_ACTIVITY_BLOCK : PP_ACTIVITY_PREEMPT;
		head->subject = pid_at(sample, event->fields[0]);
		return !(state & STATES_OF_DEATH);
	}
	case WAKING:
		head->type = PP_ACTIVITY_WAKE;
		head->subject = pid_at(sample, event->fields[0]);
		return true;
	case CALLING:
		head->type = PP_ACTIVITY_CALL;
		head->subject = (int32_t)long_at(sample, event->fields[0]);
		if (activity->dump && (uint32_t)head->subject < PP_SYSCALL_LIMIT &&
		    pp_user_dump_enters_32_bit_call(
			    activity->dump, (unsigned long)long_at(sample, event->fields[1]),
			    (unsigned long)long_at(sample, event->fields[1] + sizeof(long))))
			head->subject += PP_SYSCALL_32_BIT;
		activity->arguments =
			field_at(sample, event->fields[1], PP_SYSCALL_ARGUMENTS * sizeof(long));
		return head->pid != source->recorder;
	case RETURNING:
		head->type = PP_ACTIVITY_RETURN;
		head->subject = (int32_t)long_at(sample, event->fields[0]);
		head->value = (uint64_t)long_at(sample, event->fields[1]);
		return head->pid != source->recorder;
	default:
		pp_tracker_name_ended(source->tracker, head->tid,
				      field_at(sample, event->fields[0], COMM_SIZE));
		return false;
	}
}

static void take_sample(const struct pp_tracepoint_source *source,
			const struct pp_perf_event *event, const struct pp_sample *sample)
{
	struct pp_activity_parts activity = { head_of(&sample->who, 0) };
	struct pp_user_dump dump;

	if (sample->callchain.size) /* it begins with a marker */
		activity.frames = (struct pp_bytes){ sample->callchain.data + sizeof(uint64_t),
						     sample->callchain.size - sizeof(uint64_t) };
	if (sample->user_regs.abi) {
		dump.abi = sample->user_regs.abi;
		dump.mask = event->attr.regs_user;
		dump.bytes = sample->user_stack;
		memcpy(dump.registers, sample->user_regs.values.data,
		       PP_MIN(sample->user_regs.values.size, sizeof(dump.registers)));
		activity.dump = pp_user_dump_place(&dump).ip ? &dump : NULL;
	}
	if (describe(source, &source->events.items[event->index], sample, &activity))
		pp_tracker_push(source->tracker, &activity);
}

bool pp_tracepoint_source_take(void *context, struct pp_bytes bytes)
{
	const struct pp_tracepoint_source *source = context;
	struct pp_record record = pp_record_open(bytes, source->opened->big_endian);
	struct pp_sample sample;

	if (record.type != PERF_RECORD_SAMPLE && record.type != PERF_RECORD_SWITCH &&
	    record.type != PERF_RECORD_SWITCH_CPU_WIDE)
		return false;

	const struct pp_perf_event *event = pp_record_event(source->opened, &record);
	const enum role role = event && event->index < source->events.count
				       ? (enum role)source->events.items[event->index].role
				       : UNTAPPED;

	if (role == UNTAPPED)
		return false;
	if (record.type != PERF_RECORD_SAMPLE)
		take_switch(source, role, event, &record);
	else if (pp_sample_parse(&record.body, &event->attr, &sample))
		take_sample(source, event, &sample);
	return true;
}
