/* Inside the tracker: spans, as rows. It may write a million a second, so it keeps their ids. */
#pragma once

#include "analyze/spans/span.h"
#include "record/activity/syscall_table.h"
#include "record/activity/tracker.h"

/* Waits that agree in all this can be summed. It has no padding. */
struct pp_wait_row {
	pp_id thread;
	pp_id stack, kernel_stack, waker_stack; /* each with its innermost frame */
	pp_id waker;
	uint32_t cpu;
	uint8_t kind, open, idle, reserved;
};

struct pp_call_row {
	pp_id thread, stack, file;
	uint32_t cpu;
	struct pp_syscall *syscall;
	const uint64_t *arguments; /* or NULL */
	int64_t result;            /* unless it is open at its end */
	uint8_t open;
};

struct pp_duration_sums {
	uint64_t count, total, max, min;
	uint64_t max_start;
};

struct pp_span_rows {
	const struct pp_tracker_config *config;
	struct pp_batch batch;
	struct pp_column *columns[PP_SPAN_COLUMNS]; /* of the batch, once they are in use */
	uint64_t spans;

	struct pp_pool summed; /* of struct pp_wait_row */
	PP_VEC(struct pp_duration_sums) sums;
	uint64_t summed_since;

	/* Each is 0 until it is needed. */
	struct pp_span_ids {
		pp_id off_cpu, syscall;
		pp_id states[2], kinds[PP_WAIT_KINDS], open[PP_OPEN_BOTH + 1];
		pp_id interrupt;
	} ids;
};

/* Borrows the config. */
void pp_span_rows_init(struct pp_span_rows *rows, const struct pp_tracker_config *config);
void pp_span_rows_deinit(struct pp_span_rows *rows);

/* So that a reader knows what was recorded, even if it never happened. */
void pp_span_rows_define_events(struct pp_span_rows *rows);

/* Stand-ins for a waker: an interrupt, and a thread outside our PID namespace. */
pp_id pp_span_rows_interrupt(struct pp_span_rows *rows);
pp_id pp_span_rows_host(struct pp_span_rows *rows);

/* A wait that took no time is left out. */
void pp_span_rows_put_wait(struct pp_span_rows *rows, const struct pp_wait_row *wait,
			   uint64_t start, uint64_t end);
void pp_span_rows_put_call(struct pp_span_rows *rows, const struct pp_call_row *call,
			   uint64_t start, uint64_t end);
void pp_span_rows_put_remainder(struct pp_span_rows *rows, pp_id thread, uint64_t time,
				uint64_t length);

/* Sends the rows, and the sums if they are due by this time. */
void pp_span_rows_flush(struct pp_span_rows *rows, uint64_t time);

/* The earliest time of a sum that has not been sent, or UINT64_MAX. */
uint64_t pp_span_rows_earliest(const struct pp_span_rows *rows);

/* Before the definitions are dropped. */
void pp_span_rows_release_ids(struct pp_span_rows *rows);
