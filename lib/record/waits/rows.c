#include "record/waits/rows.h"

#include "analyze/spans/span.h"

#include <linux/perf_event.h>

/* For each register in the order of perf's mask, its place in struct pt_regs. */
#if defined(__aarch64__)
#define REGISTER_MASK UINT64_C(0x1ffffffff)
static const uint8_t places[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
				  11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				  22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 };
enum {
	IP_PLACE = 32
};
#else
#define REGISTER_MASK UINT64_C(0xff01ff) /* ax bx cx dx si di bp sp ip, and r8 to r15 */
static const uint8_t places[] = { 10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0 };
enum {
	IP_PLACE = 16
};
#endif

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
	uint64_t *registers = pp_batch_set_list(row->batch, PP_COL_USER_REGS, PP_COUNT(places));

	for (size_t i = 0; i < PP_COUNT(places); i++)
		registers[i] = stack->registers[places[i]];
	pp_batch_set(row->batch, PP_COL_USER_ABI, PERF_SAMPLE_REGS_ABI_64);
	pp_batch_set(row->batch, PP_COL_USER_MASK, REGISTER_MASK);
	pp_batch_set_bytes(
		row->batch, PP_COL_USER_STACK,
		(struct pp_bytes){ stack->bytes, PP_MIN(stack->size, sizeof(stack->bytes)) });
	pp_batch_set(row->batch, PP_COL_IP,
		     locate(row, stack->registers[IP_PLACE], PP_CPUMODE_USER, PP_ROLE_CODE));
}

/* The innermost frames are the program itself, bpf_trace_run and the tracepoint's glue. */
static void set_kernel_stack(const struct row *row, const struct pp_wait_kernel_stack *stack)
{
	enum {
		OWN_FRAMES = 3
	};
	pp_id callers = 0;

	for (size_t i = PP_WAIT_KERNEL_FRAMES - 1; i > OWN_FRAMES; i--)
		if (stack->frames[i])
			callers = pp_add_stack(
				row->defs, (struct pp_stack){ callers, locate(row, stack->frames[i],
									      PP_CPUMODE_KERNEL,
									      PP_ROLE_RETURN) });
	pp_batch_set(row->batch, PP_COL_IP,
		     locate(row, stack->frames[OWN_FRAMES], PP_CPUMODE_KERNEL, PP_ROLE_RETURN));
	pp_batch_set(row->batch, PP_COL_STACK, callers);
}

/* Returns the name of the row's event. */
static const char *describe(const struct row *row, const struct pp_wait_key *key, const char *name)
{
	if (key->kind == PP_WAIT_LOCK) {
		pp_span_set_lock(row->batch, row->defs, key->detail,
				 locate(row, key->object, PP_CPUMODE_KERNEL, PP_ROLE_DATA));
		return PP_EVENT_LOCK;
	}
	if (key->kind == PP_WAIT_FUTEX) {
		pp_span_set_futex(row->batch, row->defs, key->detail,
				  locate(row, key->object, PP_CPUMODE_USER, PP_ROLE_DATA));
		return PP_EVENT_FUTEX;
	}
	if (key->kind < PP_WAIT_RUNTIME) {
		pp_span_set_state(row->batch, row->defs, key->kind == PP_WAIT_RUNNABLE);
		return PP_EVENT_OFFCPU;
	}

	const enum pp_kwork_class class =
		(key->kind - PP_WAIT_RUNTIME) % (PP_WAIT_LATENCY - PP_WAIT_RUNTIME);

	if (class == PP_KWORK_WORKQUEUE)
		pp_span_set_work(row->batch, row->defs,
				 locate(row, key->object, PP_CPUMODE_KERNEL, PP_ROLE_CODE));
	else
		pp_span_set_interrupt(row->batch, row->defs, class, key->object, name);
	return key->kind < PP_WAIT_LATENCY ? PP_EVENT_KWORK_RUNTIME : PP_EVENT_KWORK_LATENCY;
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
	if (key->kind < PP_WAIT_RUNTIME)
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
	if (wait->kernel_stack)
		set_kernel_stack(&row, wait->kernel_stack);
}
