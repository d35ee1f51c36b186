/*
 * Records with a duration, as two tools make them: rec-spans from pairs of records, and
 * pcap-record as it records. A span's time is its start, and its period its
 * duration.
 */
#pragma once

#include "stream/history/history.h"
#include "stream/notes.h"

#define PP_EVENT_OFFCPU "offcpu-time"
#define PP_EVENT_LOCK "lock-wait"
#define PP_EVENT_FUTEX "futex-wait"
#define PP_EVENT_KWORK_RUNTIME "kwork-runtime"
#define PP_EVENT_KWORK_LATENCY "kwork-latency"
#define PP_EVENT_SYSCALL "syscall"

/* No span: the time that a thread ran, less that of its samples of a clock. */
#define PP_EVENT_UNSAMPLED "unsampled-time"

/* A key of the header. It is set if the stream's time off the CPU has been made into spans. */
#define PP_META_OFF_CPU "off-cpu"

enum pp_wait_kind {
	PP_WAIT_OTHER,
	PP_WAIT_DISK,
	PP_WAIT_NETWORK,
	PP_WAIT_PIPE,
	PP_WAIT_TERMINAL,
	PP_WAIT_POLL,
	PP_WAIT_LOCK,
	PP_WAIT_SLEEP,
	PP_WAIT_CHILD,
	PP_WAIT_SIGNAL,
	PP_WAIT_PAGE_FAULT,
	PP_WAIT_STOPPED,
	PP_WAIT_RUN_QUEUE,
	PP_WAIT_THROTTLED,
	PP_WAIT_KINDS,
};

/* The ends of a span that lie outside the recording. */
enum pp_open {
	PP_OPEN_START = 1,
	PP_OPEN_END = 2,
	PP_OPEN_BOTH = PP_OPEN_START | PP_OPEN_END,
};

/* Columns of waits and system calls; rec-spans(1) says what they mean. */
enum pp_span_column {
	PP_SPAN_STATE,
	PP_SPAN_WAIT_KIND,
	PP_SPAN_OPEN,
	PP_SPAN_IDLE,
	PP_SPAN_KERNEL_STACK, /* unlike the row's own stack, these two have their innermost frame */
	PP_SPAN_WAKER_STACK,
	PP_SPAN_WAKER_COMM,
	PP_SPAN_WAKER_PID,
	PP_SPAN_WAKER_TID,
	PP_SPAN_SYSCALL,
	PP_SPAN_ARGUMENTS,
	PP_SPAN_FD,
	PP_SPAN_FILE,
	PP_SPAN_RESULT,
	PP_SPAN_ERRNO,
	PP_SPAN_COLUMNS,
};

extern const struct pp_column_spec pp_span_specs[PP_SPAN_COLUMNS];

/* The column, or NULL if the batch has none of that name and type. */
const struct pp_column *pp_span_column(const struct pp_batch *batch, enum pp_span_column which);

#define PP_STATE_RUNNING "running"

const char *pp_state_name(bool runnable);
const char *pp_wait_kind_name(enum pp_wait_kind kind);
const char *pp_open_name(enum pp_open open);

pp_id pp_span_define_event(struct pp_defs *defs, const char *name);

/* A location that is nothing but a name. */
pp_id pp_span_label(struct pp_defs *defs, const char *name);

/* The frames of `inner`, called from those of `outer`. */
pp_id pp_stack_join(struct pp_defs *defs, pp_id outer, pp_id inner);

/* Whether samples of this event stand for time on the CPU. */
bool pp_event_is_cpu_clock(const char *name);

enum pp_kwork_class {
	PP_KWORK_IRQ,
	PP_KWORK_SOFTIRQ,
	PP_KWORK_WORKQUEUE,
};

/* These set columns in the last row of a batch. */
void pp_span_set_times(struct pp_batch *batch, struct pp_defs *defs, const char *event,
		       uint64_t start, uint64_t duration);
void pp_span_set(struct pp_batch *batch, enum pp_span_column which, uint64_t value);
void pp_span_set_state(struct pp_batch *batch, struct pp_defs *defs, bool runnable);

/* `flags` are those of lock:contention_begin. */
void pp_span_set_lock(struct pp_batch *batch, struct pp_defs *defs, uint64_t flags, pp_id address);
void pp_span_set_futex(struct pp_batch *batch, struct pp_defs *defs, uint64_t operation,
		       pp_id address);

/* An interrupt by its number and handler's name, or a softirq by its number. */
void pp_span_set_interrupt(struct pp_batch *batch, struct pp_defs *defs, enum pp_kwork_class class,
			   uint64_t number, const char *name);
void pp_span_set_work(struct pp_batch *batch, struct pp_defs *defs, pp_id function);

/* Whether an operation of futex(2) may sleep. */
bool pp_futex_waits(uint64_t operation);

void pp_span_note_unmatched(struct pp_notes *notes, uint64_t begins, uint64_t ends);
void pp_span_note_stackless(struct pp_notes *notes);
