#include "analyze/spans/span.h"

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

static const struct pp_column_spec state_spec = { "state", PP_TYPE_ID, PP_STRING };
static const struct pp_column_spec lock_type_spec = { "lock_type", PP_TYPE_ID, PP_STRING };
static const struct pp_column_spec class_spec = { "kwork_class", PP_TYPE_ID, PP_STRING };
static const struct pp_column_spec work_spec = { "kwork", PP_TYPE_ID, PP_LOCATION };

static void set(struct pp_batch *batch, const struct pp_column_spec *spec, pp_id id)
{
	struct pp_column *column = pp_batch_column(batch, spec);

	if (column)
		pp_set(column, batch->rows - 1, id);
}

void pp_span_set_times(struct pp_batch *batch, struct pp_defs *defs, const char *event,
		       uint64_t start, uint64_t duration)
{
	const struct pp_event def = { pp_add_string(defs, event),
				      .flags = PP_EVENT_EXACT | PP_EVENT_NANOSECONDS };

	pp_batch_set(batch, PP_COL_EVENT, pp_add_event(defs, def));
	pp_batch_set(batch, PP_COL_TIME, start);
	pp_batch_set(batch, PP_COL_DURATION, duration);
	pp_batch_set(batch, PP_COL_PERIOD, duration);
}

void pp_span_set_state(struct pp_batch *batch, struct pp_defs *defs, bool runnable)
{
	set(batch, &state_spec, pp_add_string(defs, runnable ? "runnable" : "blocked"));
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
	const pp_id symbol =
		pp_add_symbol(defs, (struct pp_symbol){ .name = pp_add_string(defs, label) });

	set(batch, &class_spec, pp_add_string(defs, class == PP_KWORK_IRQ ? "irq" : "softirq"));
	set(batch, &work_spec,
	    pp_add_location(defs,
			    (struct pp_location){
				    .frame = pp_add_frame(defs, (struct pp_frame){ symbol }) }));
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
