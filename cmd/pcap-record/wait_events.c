/* Which events, and which route, the options for waits call for. */
#include "waits.h"

#include "analyze/spans/span.h"
#include "cli/message.h"
#include "record/events/syntax.h"

/* The operations that can sleep, and a few rare ones that a filter cannot tell from them. */
#define FUTEX_FILTER "!(op & 1) || op & 8"

struct tracepoint {
	const char *name;
	enum pp_call_graph_mode call_graph;
	enum pp_scope scope;
	const char *filter;
};

/* For rec-spans to pair. A thread's return to a CPU is told by a context-switch record. */
static const struct tracepoint scheduler_events[] = {
	{ "sched:sched_switch", PP_CALL_GRAPH_DWARF, PP_SCOPE_TARGET, "prev_pid != 0" },
	{ "sched:sched_wakeup", PP_CALL_GRAPH_NONE, PP_SCOPE_SYSTEM },
	{ 0 },
};

static const struct tracepoint lock_events[] = {
	{ "lock:contention_begin", PP_CALL_GRAPH_FP },
	{ "lock:contention_end", PP_CALL_GRAPH_NONE },
	{ "syscalls:sys_enter_futex", PP_CALL_GRAPH_BEST, PP_SCOPE_TARGET, FUTEX_FILTER },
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

bool waits_are_wanted(const struct waits *waits)
{
	return waits->off_cpu || waits->syscalls || waits->choice.lock || waits->choice.kwork;
}

bool waits_take_event(struct waits *waits, const char *event)
{
	if (strcmp(event, PP_EVENT_OFFCPU) != 0)
		return false;
	waits->off_cpu = waits->alone = true;
	return true;
}

bool waits_want_samples(const struct waits *waits)
{
	return !waits->alone && !waits->choice.lock && !waits->choice.kwork &&
	       (waits->off_cpu || !waits->syscalls);
}

/* Whether --call-graph named a method that leaves the unwinding to symbolize, or does none. */
static bool leaves_unwinding(const struct wait_plan *plan)
{
	const enum pp_call_graph_mode mode = plan->sampling->call_graph.mode;

	return mode && mode < PP_CALL_GRAPH_BEST;
}

static int add_events(const struct wait_plan *plan, const struct tracepoint *events,
		      struct pp_error *error)
{
	pp_meta_set(plan->meta, PP_META_NEEDS, "rec-spans");
	for (; events->name; events++) {
		if (pp_parse_events(plan->requests, events->name, error) < 0)
			return -1;

		struct pp_request *request = pp_requests_last(plan->requests);

		request->attr.sample_period = 1;
		request->call_graph.mode = events->call_graph;
		if (events->call_graph == PP_CALL_GRAPH_BEST && leaves_unwinding(plan))
			request->call_graph.mode = PP_CALL_GRAPH_DWARF;
		request->scope = events->scope;
		request->filter = events->filter ? pp_strdup(events->filter) : NULL;
	}
	return 0;
}

/* The rows of BPF need the kernel's mappings, and its stacks need the history. */
static void add_history(const struct wait_plan *plan)
{
	struct pp_request *request =
		pp_requests_add_hidden(plan->requests, "waits", PP_SCOPE_TARGET);

	request->attr.exclude_kernel = 0;
	request->call_graph.mode = PP_CALL_GRAPH_DWARF;
}

static bool has_tracer(const struct pp_requests *requests)
{
	for (size_t i = 0; i < requests->list.count; i++)
		if (requests->list.items[i]->trace)
			return true;
	return false;
}

/* A trace is on another clock than the tracker, so beside one the pairing is left to rec-spans. */
static void request_beside_trace(struct waits *waits, const struct wait_plan *plan)
{
	struct pp_error unprivileged;

	if (waits->syscalls)
		pp_usage_error("--syscalls cannot be recorded beside a hardware trace");
	if (!waits->off_cpu)
		return;
	plan->sampling->switches = true;
	if (add_events(plan, scheduler_events, &unprivileged) < 0)
		pp_requests_add_hidden(plan->requests, "waits", PP_SCOPE_TARGET)->call_graph.mode =
			PP_CALL_GRAPH_NONE;
}

/* Why BPF is not to be tried, or NULL. */
static const char *obstacle_to_bpf(const struct waits *waits, const struct wait_plan *plan)
{
	if (waits->no_bpf)
		return "--no-bpf was given";
	if (plan->target->cpus.list.count || plan->target->cgroup)
		return "BPF cannot watch some CPUs or a cgroup";
	if (!waits->bpf && plan->sampling->call_graph.stack_size > PP_ACTIVITY_DUMP)
		return "BPF cannot copy that much of a stack";
	return NULL;
}

/* BPF serves wherever it can: it copies a stack only once, and can name files. */
static void request_tracker(struct waits *waits, const struct wait_plan *plan)
{
	const char *obstacle = obstacle_to_bpf(waits, plan);
	struct pp_error error;

	waits->tracked = true;
	if (obstacle)
		pp_error_set(&error, "%s", obstacle);
	else
		waits->programs = pp_bpf_source_create(waits->off_cpu, waits->syscalls, &error);
	if (waits->off_cpu)
		pp_meta_set(plan->meta, PP_META_OFF_CPU, waits->programs ? "bpf" : "tracepoints");
	if (waits->programs)
		return;
	if (waits->bpf)
		pp_die(PP_EXIT_FAILED, "%s; " WITHOUT_BPF, error.text);
	if (waits->syscalls) {
		pp_notes_addf(
			plan->notes, PP_LEVEL_WARNING, "syscalls-without-files", 0,
			"system calls come from tracepoints, which are slower and name no files: %s",
			error.text);
		if (pp_tracepoint_source_add_syscalls(&waits->tracepoints, plan->requests, &error) <
		    0)
			pp_die(PP_EXIT_FAILED, "--syscalls: %s", error.text);
	}
	if (waits->off_cpu)
		pp_tracepoint_source_add_off_cpu(&waits->tracepoints, plan->requests);
}

void waits_request(struct waits *waits, const struct wait_plan *plan)
{
	const struct pp_target *target = plan->target;
	struct pp_error error;

	if (waits->bpf && waits->no_bpf)
		pp_usage_error("give --bpf or --no-bpf, not both");
	if (waits->bpf && !waits_are_wanted(waits))
		pp_usage_error("--bpf goes with --off-cpu, --lock or --kwork");
	if (waits->bpf && (target->tids.list.count || target->cpus.list.count || target->cgroup))
		pp_die(PP_EXIT_FAILED,
		       "--bpf watches a command, -p or -a; use rec-filter to keep some threads or CPUs");
	plan->sampling->data_mappings |= waits->choice.lock;
	if (has_tracer(plan->requests))
		request_beside_trace(waits, plan);
	else if (waits->off_cpu || waits->syscalls)
		request_tracker(waits, plan);
	if (waits->bpf || waits->tracked) {
		pp_meta_set(plan->meta, PP_META_SPANS, waits->bpf ? "bpf" : "pcap-record");
		pp_meta_set(plan->meta, PP_META_ORDER, PP_ORDER_NONE);
	}
	if (waits->bpf || waits->programs)
		add_history(plan);
	if (waits->bpf)
		return;
	if (waits->choice.lock && add_events(plan, lock_events, &error) < 0)
		pp_die(PP_EXIT_FAILED, "--lock: %s", error.text);
	if (waits->choice.kwork && add_events(plan, kwork_events, &error) < 0)
		pp_die(PP_EXIT_FAILED, "--kwork: %s", error.text);
}
