#include "record/activity/rows.h"

#include "base/clock.h"

#define SUMMING_NS (PP_SECOND / 2)

void pp_span_rows_init(struct pp_span_rows *rows, const struct pp_tracker_config *config)
{
	*rows = (struct pp_span_rows){ config };
	pp_batch_init(&rows->batch, PP_TABLE_RECORDS);
}

void pp_span_rows_deinit(struct pp_span_rows *rows)
{
	pp_batch_deinit(&rows->batch);
	pp_pool_free(&rows->summed);
	PP_VEC_FREE(&rows->sums);
}

static pp_id event_id(struct pp_span_rows *rows, pp_id *id, const char *name)
{
	return *id ? *id : (*id = pp_span_define_event(rows->config->defs, name));
}

static pp_id string_id(struct pp_span_rows *rows, pp_id *id, const char *text)
{
	return *id ? *id : (*id = pp_add_string(rows->config->defs, text));
}

void pp_span_rows_define_events(struct pp_span_rows *rows)
{
	if (rows->config->off_cpu)
		event_id(rows, &rows->ids.off_cpu, PP_EVENT_OFFCPU);
	if (rows->config->syscalls)
		event_id(rows, &rows->ids.syscall, PP_EVENT_SYSCALL);
}

static pp_id stand_in(struct pp_defs *defs, const char *name)
{
	return pp_add_thread(defs, (struct pp_thread){ 0, 0, pp_add_string(defs, name) });
}

pp_id pp_span_rows_interrupt(struct pp_span_rows *rows)
{
	if (!rows->ids.interrupt)
		rows->ids.interrupt = stand_in(rows->config->defs, "[interrupt]");
	return rows->ids.interrupt;
}

pp_id pp_span_rows_host(struct pp_span_rows *rows)
{
	return stand_in(rows->config->defs, "[host]");
}

static void send(struct pp_span_rows *rows)
{
	if (rows->batch.rows)
		rows->config->send(rows->config->context, &rows->batch);
	memset(rows->columns, 0, sizeof(rows->columns));
}

static struct pp_column *column_of(struct pp_span_rows *rows, enum pp_span_column which)
{
	if (!rows->columns[which])
		rows->columns[which] = pp_batch_column(&rows->batch, &pp_span_specs[which]);
	return rows->columns[which];
}

static void set(struct pp_span_rows *rows, enum pp_span_column which, uint64_t value)
{
	pp_set(column_of(rows, which), rows->batch.rows - 1, value);
}

static void set_id(struct pp_span_rows *rows, enum pp_span_column which, pp_id id)
{
	if (id)
		set(rows, which, id);
}

static void add_row(struct pp_span_rows *rows, pp_id event, pp_id thread, uint64_t start,
		    uint64_t period)
{
	struct pp_batch *batch = &rows->batch;

	if (pp_batch_is_full(batch))
		send(rows);
	pp_batch_add_row(batch);
	pp_batch_set(batch, PP_COL_EVENT, event);
	pp_batch_set(batch, PP_COL_THREAD, thread);
	pp_batch_set(batch, PP_COL_TIME, start);
	pp_batch_set(batch, PP_COL_PERIOD, period);
}

static void set_place(struct pp_span_rows *rows, pp_id stack, uint32_t cpu, uint8_t open)
{
	const struct pp_stack innermost = pp_stack(rows->config->defs, stack);

	if (cpu != PP_NO_CPU)
		pp_batch_set(&rows->batch, PP_COL_CPU, cpu);
	if (stack) {
		pp_batch_set(&rows->batch, PP_COL_IP, innermost.location);
		pp_batch_set(&rows->batch, PP_COL_STACK, innermost.caller);
	}
	if (open)
		set(rows, PP_SPAN_OPEN, string_id(rows, &rows->ids.open[open], pp_open_name(open)));
}

static void add_wait(struct pp_span_rows *rows, const struct pp_wait_row *wait, uint64_t start,
		     uint64_t duration)
{
	const bool runnable = wait->kind == PP_WAIT_RUN_QUEUE || wait->kind == PP_WAIT_THROTTLED;
	struct pp_span_ids *ids = &rows->ids;

	add_row(rows, event_id(rows, &ids->off_cpu, PP_EVENT_OFFCPU), wait->thread, start,
		duration);
	pp_batch_set(&rows->batch, PP_COL_DURATION, duration);
	set(rows, PP_SPAN_STATE, string_id(rows, &ids->states[runnable], pp_state_name(runnable)));
	set(rows, PP_SPAN_WAIT_KIND,
	    string_id(rows, &ids->kinds[wait->kind], pp_wait_kind_name(wait->kind)));
	set_place(rows, wait->stack, wait->cpu, wait->open);
	set_id(rows, PP_SPAN_KERNEL_STACK, wait->kernel_stack);
	if (wait->waker) {
		const struct pp_thread waker = pp_thread(rows->config->defs, wait->waker);

		set_id(rows, PP_SPAN_WAKER_COMM, waker.comm);
		set(rows, PP_SPAN_WAKER_PID, (uint64_t)waker.pid);
		set(rows, PP_SPAN_WAKER_TID, (uint64_t)waker.tid);
	}
	set_id(rows, PP_SPAN_WAKER_STACK, wait->waker_stack);
	if (wait->idle)
		set(rows, PP_SPAN_IDLE, true);
}

void pp_span_rows_put_wait(struct pp_span_rows *rows, const struct pp_wait_row *wait,
			   uint64_t start, uint64_t end)
{
	const uint64_t duration = end - start;

	if (!duration)
		return;
	rows->spans++;
	if (!rows->config->sums) {
		add_wait(rows, wait, start, duration);
		return;
	}

	const uint32_t id = pp_pool_intern(
		&rows->summed, (struct pp_bytes){ (const uint8_t *)wait, sizeof(*wait) });
	struct pp_duration_sums *sum = &PP_VEC_EXTEND(&rows->sums, (size_t)id + 1)[id];

	sum->min = sum->count++ ? PP_MIN(sum->min, duration) : duration;
	sum->max_start = duration > sum->max ? start : sum->max_start;
	sum->max = PP_MAX(sum->max, duration);
	sum->total += duration;
}

/* A sum's time is that of its longest span. */
static void add_sums(struct pp_span_rows *rows)
{
	for (uint32_t id = 1; id < rows->sums.count; id++) {
		const struct pp_duration_sums *sum = &rows->sums.items[id];

		add_wait(rows, (const void *)pp_pool_get(&rows->summed, id).data, sum->max_start,
			 sum->total);
		pp_batch_set(&rows->batch, PP_COL_COUNT, sum->count);
		pp_batch_set(&rows->batch, PP_COL_DURATION_MAX, sum->max);
		pp_batch_set(&rows->batch, PP_COL_DURATION_MIN, sum->min);
	}
	pp_pool_free(&rows->summed);
	PP_VEC_FREE(&rows->sums);
}

void pp_span_rows_put_call(struct pp_span_rows *rows, const struct pp_call_row *call,
			   uint64_t start, uint64_t end)
{
	struct pp_syscall *syscall = call->syscall;
	const size_t size = syscall->arguments * sizeof(uint64_t);
	char room[PP_ERRNO_NAME_SIZE];

	rows->spans++;
	add_row(rows, event_id(rows, &rows->ids.syscall, PP_EVENT_SYSCALL), call->thread, start,
		end - start);
	pp_batch_set(&rows->batch, PP_COL_DURATION, end - start);
	set(rows, PP_SPAN_SYSCALL, string_id(rows, &syscall->id, syscall->name));
	set_place(rows, call->stack, call->cpu, call->open);
	set_id(rows, PP_SPAN_FILE, call->file);
	if (call->arguments)
		memcpy(pp_set_span(&rows->batch, column_of(rows, PP_SPAN_ARGUMENTS),
				   rows->batch.rows - 1, size),
		       call->arguments, size);
	if (call->arguments && syscall->file >= PP_FILE_DESCRIPTOR &&
	    syscall->file <= PP_FILE_ACCEPTED)
		set(rows, PP_SPAN_FD, (uint64_t)(int64_t)(int32_t)call->arguments[0]);
	if (call->open & PP_OPEN_END)
		return;

	const char *error = pp_errno_name(call->result, room);

	set(rows, PP_SPAN_RESULT, error ? UINT64_MAX : (uint64_t)call->result);
	set_id(rows, PP_SPAN_ERRNO, pp_add_string(rows->config->defs, error));
}

void pp_span_rows_put_remainder(struct pp_span_rows *rows, pp_id thread, uint64_t time,
				uint64_t length)
{
	struct pp_defs *defs = rows->config->defs;
	const pp_id running = pp_add_string(defs, PP_STATE_RUNNING);

	add_row(rows, pp_span_define_event(defs, PP_EVENT_UNSAMPLED), thread, time, length);
	pp_batch_set(&rows->batch, PP_COL_IP, pp_span_label(defs, "[unsampled]"));
	set(rows, PP_SPAN_STATE, running);
}

void pp_span_rows_flush(struct pp_span_rows *rows, uint64_t time)
{
	if (time - rows->summed_since >= SUMMING_NS) {
		add_sums(rows);
		rows->summed_since = time;
	}
	send(rows);
}

uint64_t pp_span_rows_earliest(const struct pp_span_rows *rows)
{
	uint64_t earliest = UINT64_MAX;

	for (size_t id = 1; id < rows->sums.count; id++)
		earliest = PP_MIN(earliest, rows->sums.items[id].max_start);
	return earliest;
}

void pp_span_rows_release_ids(struct pp_span_rows *rows)
{
	add_sums(rows);
	send(rows);
	rows->ids = (struct pp_span_ids){ 0 };
}
