#include "waits.h"

#include "analyze/spans/span.h"
#include "record/events/syntax.h"

#define EPOCH_NS UINT64_C(500000000)

/* The operations that can sleep, and a few rare ones that a filter cannot tell from them. */
#define FUTEX_FILTER "!(op & 1) || op & 8"

struct tracepoint {
	const char *name;
	enum pp_call_graph_mode call_graph;
	enum pp_scope scope;
	const char *filter;
};

/* A thread is woken by others, and its return to a CPU is told by a context-switch record. */
static const struct tracepoint off_cpu_events[] = {
	{ "sched:sched_switch", PP_CALL_GRAPH_DWARF, PP_SCOPE_TARGET, "prev_pid != 0" },
	{ "sched:sched_wakeup", PP_CALL_GRAPH_NONE, PP_SCOPE_SYSTEM },
	{ 0 },
};

static const struct tracepoint lock_events[] = {
	{ "lock:contention_begin", PP_CALL_GRAPH_FP },
	{ "lock:contention_end", PP_CALL_GRAPH_NONE },
	{ "syscalls:sys_enter_futex", PP_CALL_GRAPH_DWARF, PP_SCOPE_TARGET, FUTEX_FILTER },
	{ "syscalls:sys_exit_futex", PP_CALL_GRAPH_NONE },
	{ 0 },
};

static const struct tracepoint kwork_events[] = {
	{ "irq:irq_handler_entry", PP_CALL_GRAPH_NONE, PP_SCOPE_SYSTEM },
	{ "irq:irq_handler_exit", PP_CALL_GRAPH_NONE, PP_SCOPE_SYSTEM },
	{ "irq:softirq_raise", PP_CALL_GRAPH_NONE, PP_SCOPE_SYSTEM },
	{ "irq:softirq_entry", PP_CALL_GRAPH_NONE, PP_SCOPE_SYSTEM },
	{ "irq:softirq_exit", PP_CALL_GRAPH_NONE, PP_SCOPE_SYSTEM },
	{ "workqueue:workqueue_activate_work", PP_CALL_GRAPH_NONE, PP_SCOPE_SYSTEM },
	{ "workqueue:workqueue_execute_start", PP_CALL_GRAPH_NONE, PP_SCOPE_SYSTEM },
	{ "workqueue:workqueue_execute_end", PP_CALL_GRAPH_NONE, PP_SCOPE_SYSTEM },
	{ 0 },
};

bool waits_take_event(struct waits *waits, const char *event)
{
	if (strcmp(event, PP_EVENT_OFFCPU) != 0)
		return false;
	waits->choice.off_cpu = waits->alone = true;
	return true;
}

bool waits_want_samples(const struct waits *waits)
{
	return !waits->alone && !waits->choice.lock && !waits->choice.kwork;
}

static int add_events(struct pp_requests *requests, const struct tracepoint *events,
		      struct pp_error *error)
{
	for (; events->name; events++) {
		if (pp_parse_events(requests, events->name, error) < 0)
			return -1;

		struct pp_request *request = pp_requests_last(requests);

		request->attr.sample_period = 1;
		request->call_graph.mode = events->call_graph;
		request->scope = events->scope;
		request->filter = events->filter ? pp_strdup(events->filter) : NULL;
	}
	return 0;
}

int waits_request(struct waits *waits, struct pp_requests *requests, struct pp_sampling *sampling,
		  struct pp_meta *meta, struct pp_error *error)
{
	const struct pp_wait_choice choice = waits->choice;
	struct pp_error unprivileged;

	if (!choice.off_cpu && !choice.lock && !choice.kwork)
		return waits->bpf ? pp_fail(error, "--bpf goes with --off-cpu, --lock or --kwork")
				  : 0;
	sampling->data_mappings |= choice.lock;
	if (waits->bpf) {
		/* The rows need the kernel's mappings, and saved stacks need the history. */
		struct pp_request *request =
			pp_requests_add_hidden(requests, "waits", PP_SCOPE_TARGET);

		request->attr.exclude_kernel = 0;
		request->call_graph.mode = PP_CALL_GRAPH_DWARF;
		pp_meta_set(meta, PP_META_SPANS, "bpf");
		pp_meta_set(meta, PP_META_ORDER, PP_ORDER_NONE);
		return 0;
	}
	pp_meta_set(meta, PP_META_NEEDS, "rec-spans");
	sampling->switches |= choice.off_cpu;
	/* Context switches alone still give totals, and rec-spans says what they lack. */
	if (choice.off_cpu && add_events(requests, off_cpu_events, &unprivileged) < 0)
		pp_requests_add_hidden(requests, "waits", PP_SCOPE_TARGET)->call_graph.mode =
			PP_CALL_GRAPH_NONE;
	if (choice.lock && add_events(requests, lock_events, error) < 0)
		return pp_fail(error, "--lock: %s", error->text);
	if (choice.kwork && add_events(requests, kwork_events, error) < 0)
		return pp_fail(error, "--kwork: %s", error->text);
	return 0;
}

int waits_start(struct waits *waits, const struct pp_target *target, struct pp_error *error)
{
	const bool attached = target->pids.list.count > 0;

	if (!waits->bpf)
		return 0;
	if (target->tids.list.count || target->cpus.list.count || target->cgroup)
		return pp_fail(
			error,
			"--bpf watches a command, -p or -a; use rec-filter to keep some threads or CPUs");
	pp_batch_init(&waits->batch, PP_TABLE_RECORDS);
	waits->collector = pp_wait_collector_create(
		waits->choice, attached ? target->pids.list.items : &target->workload,
		attached ? target->pids.list.count : target->workload != 0, error);
	return waits->collector ? 0 : -1;
}

static uint64_t write_sums(struct waits *waits, struct destination *destination,
			   struct pp_history *history)
{
	uint64_t spans = 0;

	for (bool more = true; more; pp_batch_clear(&waits->batch)) {
		more = pp_wait_collector_take(waits->collector, &waits->batch, &destination->defs,
					      history);
		for (size_t row = 0; row < waits->batch.rows; row++)
			spans += pp_row_count(&waits->batch, row);
		destination_put(destination,
				&(struct pp_item){ .type = PP_ITEM_ROWS, .batch = &waits->batch });
	}
	return spans;
}

/* An epoch's sums are taken well after its end, when the history has caught up with them. */
uint64_t waits_drain(struct waits *waits, struct destination *destination,
		     struct pp_history *history, uint64_t now, bool last)
{
	struct pp_notes notes = { 0 };

	if (!waits->collector)
		return 0;
	if (last || now - waits->epoch_start >= EPOCH_NS) {
		pp_wait_collector_advance(waits->collector, last);
		waits->epoch_start = now;
		waits->epoch_ended = true;
	}
	if (!last && (!waits->epoch_ended || now - waits->epoch_start < EPOCH_NS / 3))
		return 0;
	waits->epoch_ended = false;

	const uint64_t spans = write_sums(waits, destination, history);

	if (last)
		pp_wait_collector_report(waits->collector, &notes);
	for (size_t i = 0; i < notes.list.count; i++)
		destination_put(destination, &(struct pp_item){ .type = PP_ITEM_NOTE,
								.note = notes.list.items[i] });
	pp_notes_free(&notes);
	return spans;
}

void waits_deinit(struct waits *waits)
{
	pp_wait_collector_destroy(waits->collector);
	pp_batch_deinit(&waits->batch);
}
