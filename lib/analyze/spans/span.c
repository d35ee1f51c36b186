#include "analyze/spans/span.h"

#include "base/parse.h"

#include <inttypes.h>
#include <linux/futex.h>

enum {
	FUTEX_LOCK_PI_V2 = 13
};

enum lock_flag {
	SPIN = 1,
	READ = 2,
	WRITE = 4,
	REALTIME = 8,
	PERCPU = 16,
	MUTEX = 32
};

const struct pp_column_spec pp_span_specs[PP_SPAN_COLUMNS] = {
	[PP_SPAN_STATE] = { "state", PP_TYPE_ID, PP_STRING },
	[PP_SPAN_WAIT_KIND] = { "wait_kind", PP_TYPE_ID, PP_STRING },
	[PP_SPAN_OPEN] = { "open", PP_TYPE_ID, PP_STRING },
	[PP_SPAN_IDLE] = { "idle", PP_TYPE_UINT },
	[PP_SPAN_KERNEL_STACK] = { "kernel_stack", PP_TYPE_ID, PP_STACK },
	[PP_SPAN_WAKER_STACK] = { "waker_stack", PP_TYPE_ID, PP_STACK },
	[PP_SPAN_WAKER_COMM] = { "waker_comm", PP_TYPE_ID, PP_STRING },
	[PP_SPAN_WAKER_PID] = { "waker_pid", PP_TYPE_INT },
	[PP_SPAN_WAKER_TID] = { "waker_tid", PP_TYPE_INT },
	[PP_SPAN_SYSCALL] = { "syscall", PP_TYPE_ID, PP_STRING },
	[PP_SPAN_ARGUMENTS] = { "arguments", PP_TYPE_HEX, .list = true },
	[PP_SPAN_FD] = { "fd", PP_TYPE_INT },
	[PP_SPAN_FILE] = { "file", PP_TYPE_ID, PP_STRING },
	[PP_SPAN_RESULT] = { "result", PP_TYPE_INT },
	[PP_SPAN_ERRNO] = { "errno", PP_TYPE_ID, PP_STRING },
};

static const struct pp_column_spec lock_type_spec = { "lock_type", PP_TYPE_ID, PP_STRING };
static const struct pp_column_spec class_spec = { "kwork_class", PP_TYPE_ID, PP_STRING };
static const struct pp_column_spec work_spec = { "kwork", PP_TYPE_ID, PP_LOCATION };

const struct pp_column *pp_span_column(const struct pp_batch *batch, enum pp_span_column which)
{
	const struct pp_column_spec *spec = &pp_span_specs[which];
	const struct pp_column *column = pp_batch_find(batch, spec->name);

	return column && column->spec.kind == spec->kind && column->spec.list == spec->list &&
			       column->spec.type != PP_TYPE_BYTES
		       ? column
		       : NULL;
}

const char *pp_state_name(bool runnable)
{
	return runnable ? "runnable" : "blocked";
}

const char *pp_wait_kind_name(enum pp_wait_kind kind)
{
	static const char *const names[PP_WAIT_KINDS] = {
		[PP_WAIT_OTHER] = "other",
		[PP_WAIT_DISK] = "disk",
		[PP_WAIT_NETWORK] = "network",
		[PP_WAIT_PIPE] = "pipe",
		[PP_WAIT_TERMINAL] = "terminal",
		[PP_WAIT_POLL] = "poll",
		[PP_WAIT_LOCK] = "lock",
		[PP_WAIT_SLEEP] = "sleep",
		[PP_WAIT_CHILD] = "child",
		[PP_WAIT_SIGNAL] = "signal",
		[PP_WAIT_PAGE_FAULT] = "page-fault",
		[PP_WAIT_STOPPED] = "stopped",
		[PP_WAIT_RUN_QUEUE] = "run-queue",
		[PP_WAIT_THROTTLED] = "cgroup-throttling",
	};

	return names[kind];
}

const char *pp_open_name(enum pp_open open)
{
	return open == PP_OPEN_BOTH ? "both" : open == PP_OPEN_START ? "start" : "end";
}

pp_id pp_span_define_event(struct pp_defs *defs, const char *name)
{
	return pp_add_event(defs,
			    (struct pp_event){ pp_add_string(defs, name),
					       .flags = PP_EVENT_EXACT | PP_EVENT_NANOSECONDS });
}

pp_id pp_span_label(struct pp_defs *defs, const char *name)
{
	const pp_id symbol =
		pp_add_symbol(defs, (struct pp_symbol){ .name = pp_add_string(defs, name) });

	return pp_add_location(
		defs,
		(struct pp_location){ .frame = pp_add_frame(defs, (struct pp_frame){ symbol }) });
}

pp_id pp_stack_join(struct pp_defs *defs, pp_id outer, pp_id inner)
{
	PP_VEC(pp_id) locations = { 0 };

	for (; inner; inner = pp_stack(defs, inner).caller)
		PP_VEC_PUSH(&locations, pp_stack(defs, inner).location);
	while (locations.count)
		outer = pp_add_stack(
			defs, (struct pp_stack){ outer, locations.items[--locations.count] });
	PP_VEC_FREE(&locations);
	return outer;
}

bool pp_event_is_cpu_clock(const char *name)
{
	return pp_starts_with(name, "cpu-clock") || pp_starts_with(name, "task-clock");
}

static void set(struct pp_batch *batch, const struct pp_column_spec *spec, uint64_t value)
{
	struct pp_column *column = pp_batch_column(batch, spec);

	if (column)
		pp_set(column, batch->rows - 1, value);
}

void pp_span_set(struct pp_batch *batch, enum pp_span_column which, uint64_t value)
{
	set(batch, &pp_span_specs[which], value);
}

void pp_span_set_times(struct pp_batch *batch, struct pp_defs *defs, const char *event,
		       uint64_t start, uint64_t duration)
{
	pp_batch_set(batch, PP_COL_EVENT, pp_span_define_event(defs, event));
	pp_batch_set(batch, PP_COL_TIME, start);
	pp_batch_set(batch, PP_COL_DURATION, duration);
	pp_batch_set(batch, PP_COL_PERIOD, duration);
}

void pp_span_set_state(struct pp_batch *batch, struct pp_defs *defs, bool runnable)
{
	pp_span_set(batch, PP_SPAN_STATE, pp_add_string(defs, pp_state_name(runnable)));
}

void pp_span_set_lock(struct pp_batch *batch, struct pp_defs *defs, uint64_t flags, pp_id address)
{
	static const char *const types[] = {
		[0] = "semaphore",
		[SPIN] = "spinlock",
		[SPIN | READ] = "rwlock:R",
		[SPIN | WRITE] = "rwlock:W",
		[READ] = "rwsem:R",
		[WRITE] = "rwsem:W",
		[REALTIME] = "rtmutex",
		[REALTIME | READ] = "rwlock-rt:R",
		[REALTIME | WRITE] = "rwlock-rt:W",
		[PERCPU | READ] = "pcpu-sem:R",
		[PERCPU | WRITE] = "pcpu-sem:W",
		[MUTEX] = "mutex",
		[MUTEX | SPIN] = "mutex",
	};

	set(batch, &lock_type_spec,
	    pp_add_string(defs,
			  flags < PP_COUNT(types) && types[flags] ? types[flags] : "unknown"));
	pp_batch_set(batch, PP_COL_ADDR, address);
}

static const char *futex_type(uint64_t operation)
{
	switch ((int)operation & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
		return "futex";
	case FUTEX_WAIT_BITSET:
	case FUTEX_WAIT_REQUEUE_PI:
		return "futex:bitset";
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI_V2:
		return "futex:pi";
	default:
		return NULL;
	}
}

bool pp_futex_waits(uint64_t operation)
{
	return futex_type(operation) != NULL;
}

void pp_span_set_futex(struct pp_batch *batch, struct pp_defs *defs, uint64_t operation,
		       pp_id address)
{
	set(batch, &lock_type_spec, pp_add_string(defs, futex_type(operation)));
	pp_batch_set(batch, PP_COL_ADDR, address);
}

/* A work item is a location, for symbolize to name its function. An interrupt's comes named. */
void pp_span_set_interrupt(struct pp_batch *batch, struct pp_defs *defs, enum pp_kwork_class class,
			   uint64_t number, const char *name)
{
	static const char *const softirqs[] = { "HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
						"IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };
	char *label =
		class == PP_KWORK_IRQ
			? pp_format("%s:%" PRIu64, name, number)
			: pp_format("(s)%s:%" PRIu64,
				    number < PP_COUNT(softirqs) ? softirqs[number] : "?", number);

	set(batch, &class_spec, pp_add_string(defs, class == PP_KWORK_IRQ ? "irq" : "softirq"));
	set(batch, &work_spec, pp_span_label(defs, label));
	free(label);
}

void pp_span_set_work(struct pp_batch *batch, struct pp_defs *defs, pp_id function)
{
	set(batch, &class_spec, pp_add_string(defs, "workqueue"));
	set(batch, &work_spec, function);
}

void pp_span_note_unmatched(struct pp_notes *notes, uint64_t begins, uint64_t ends)
{
	if (begins)
		pp_notes_addf(notes, PP_LEVEL_INFO, "unmatched-begins", begins,
			      "spans began and were not seen to end, and are left out");
	if (ends)
		pp_notes_addf(notes, PP_LEVEL_INFO, "unmatched-ends", ends,
			      "spans ended and were not seen to begin, and are left out");
}

void pp_span_note_stackless(struct pp_notes *notes)
{
	pp_notes_addf(
		notes, PP_LEVEL_WARNING, "offcpu-without-stacks", 0,
		"off-CPU time comes from context switches alone: it has no stacks, and \"blocked\" includes the wait for a CPU after waking; record as root for both");
}
