#include "record/waits/rows.h"

#include "analyze/spans/span.h"
#include "record/ebpf/user_dump.h"

struct row {
	struct pp_batch *batch;
	struct pp_defs *defs;
	struct pp_history *history;
	int32_t pid;
};

static pp_id locate(const struct row *row, uint64_t address, enum pp_cpumode cpumode,
		    enum pp_role role)
{
	return pp_history_locate(
		row->history, row->pid, PP_NOW,
		(struct pp_location){ .address = address, .cpumode = cpumode, .role = role });
}

static void set_user_stack(const struct row *row, const struct pp_wait_user_stack *stack)
{
	const struct pp_user_dump dump = pp_user_dump_of_pt_regs(
		stack->registers,
		(struct pp_bytes){ stack->bytes, PP_MIN(stack->size, sizeof(stack->bytes)) });

	pp_user_dump_set(&dump, row->batch);
	pp_batch_set(row->batch, PP_COL_IP,
		     locate(row, pp_user_dump_place(&dump).ip, PP_CPUMODE_USER, PP_ROLE_CODE));
}

static void set_kernel_stack(const struct row *row, struct pp_list frames)
{
	pp_id callers = 0;

	for (size_t i = frames.count - 1; i > 0; i--)
		if (frames.values[i])
			callers = pp_add_stack(
				row->defs, (struct pp_stack){ callers, locate(row, frames.values[i],
									      PP_CPUMODE_KERNEL,
									      PP_ROLE_RETURN) });
	pp_batch_set(row->batch, PP_COL_IP,
		     locate(row, frames.values[0], PP_CPUMODE_KERNEL, PP_ROLE_RETURN));
	pp_batch_set(row->batch, PP_COL_STACK, callers);
}

/* Returns the name of the row's event. */
static const char *describe(const struct row *row, const struct pp_wait_key *key, const char *name)
{
	if (key->kind == PP_SUM_LOCK) {
		pp_span_set_lock(row->batch, row->defs, key->detail,
				 locate(row, key->object, PP_CPUMODE_KERNEL, PP_ROLE_DATA));
		return PP_EVENT_LOCK;
	}
	if (key->kind == PP_SUM_FUTEX) {
		pp_span_set_futex(row->batch, row->defs, key->detail,
				  locate(row, key->object, PP_CPUMODE_USER, PP_ROLE_DATA));
		return PP_EVENT_FUTEX;
	}

	const enum pp_kwork_class class =
		(key->kind - PP_SUM_RUNTIME) % (PP_SUM_LATENCY - PP_SUM_RUNTIME);

	if (class == PP_KWORK_WORKQUEUE)
		pp_span_set_work(row->batch, row->defs,
				 locate(row, key->object, PP_CPUMODE_KERNEL, PP_ROLE_CODE));
	else
		pp_span_set_interrupt(row->batch, row->defs, class, key->object, name);
	return key->kind < PP_SUM_LATENCY ? PP_EVENT_KWORK_RUNTIME : PP_EVENT_KWORK_LATENCY;
}

/* The row's time is that of its longest span. */
void pp_wait_add_row(struct pp_batch *batch, struct pp_defs *defs, struct pp_history *history,
		     const struct pp_wait *wait)
{
	const struct pp_wait_key *key = &wait->key;
	const struct row row = { batch, defs, history, (int32_t)key->pid };
	char name[sizeof(key->name) + 1] = "";

	memcpy(name, key->name, sizeof(key->name));
	pp_batch_add_row(batch);
	pp_span_set_times(batch, defs, describe(&row, key, name), wait->sum.max_start,
			  wait->sum.total);
	if (key->kind < PP_SUM_RUNTIME)
		pp_batch_set(
			batch, PP_COL_THREAD,
			pp_add_thread(defs,
				      (struct pp_thread){
					      row.pid, (int32_t)key->tid,
					      pp_add_string(defs, key->tid ? name : "swapper") }));
	pp_batch_set(batch, PP_COL_CPU, key->cpu);
	pp_batch_set(batch, PP_COL_COUNT, wait->sum.count);
	pp_batch_set(batch, PP_COL_DURATION_MAX, wait->sum.max);
	pp_batch_set(batch, PP_COL_DURATION_MIN, wait->sum.min);
	if (wait->user_stack)
		set_user_stack(&row, wait->user_stack);
	if (wait->kernel_frames.count)
		set_kernel_stack(&row, wait->kernel_frames);
}
