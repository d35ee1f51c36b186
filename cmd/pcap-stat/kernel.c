/* A run with the kernel's counters. */
#include "command.h"

#include "base/clock.h"
#include "record/capture/existing.h"
#include "record/count/thread_parts.h"
#include "record/events/pmu.h"

#define LOOK_NS (PP_SECOND / 50)

struct run {
	struct counting *counting;
	const struct stat_options *options;
	struct pp_target target;
	struct pp_workload workload;
	struct pp_counters counters;
	struct pp_thread_parts parts;
	bool by_parts;
	struct pp_map comms; /* of the threads attached to: ids in `names` */
	struct pp_pool names;
	struct rlimit limit; /* on descriptors: raised for the counters, but not for the command */
	uint64_t began, taken; /* when counting did; when the counts last were */
};

/* One counter's reading for one thread. */
struct part {
	size_t request;
	int tid, cpu;
	struct pp_reading reading;
};

struct parts {
	PP_VEC(struct part) list;
};

static uint64_t now(void)
{
	return pp_clock_now(CLOCK_MONOTONIC);
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return a->request != b->request ? PP_COMPARE(a->request, b->request)
	       : a->tid != b->tid       ? PP_COMPARE(a->tid, b->tid)
					: PP_COMPARE(a->cpu, b->cpu);
}

static uint64_t less(uint64_t whole, uint64_t part)
{
	return whole - PP_MIN(whole, part);
}

static struct parts take_parts(struct run *run)
{
	struct parts parts = { 0 };

	pp_residency_take(&run->counters.residency);

	for (size_t i = 0; i < run->counters.list.count; i++) {
		struct pp_counter *counter = &run->counters.list.items[i];

		PP_VEC_PUSH(&parts.list, (struct part){ counter->request, counter->tid,
							counter->cpu, pp_counter_take(counter) });
	}
	pp_thread_parts_read(&run->parts);
	for (size_t i = 0; parts.list.count && i < run->parts.list.count; i++) {
		const struct pp_thread_part own = run->parts.list.items[i];
		struct part *whole = &parts.list.items[own.counter];
		const struct part part = { whole->request, own.tid, whole->cpu, own.reading };

		whole->reading =
			(struct pp_reading){ less(whole->reading.value, own.reading.value),
					     less(whole->reading.enabled, own.reading.enabled),
					     less(whole->reading.running, own.reading.running) };
		PP_VEC_PUSH(&parts.list, part);
	}
	PP_VEC_SORT(&parts.list, compare_parts);
	return parts;
}

static struct line *line_of(struct run *run, size_t index, int tid, int cpu, double *scale)
{
	const struct pp_request *request = run->counting->events.requests.list.items[index];
	struct owner owner = { run->options->per_cpu ? cpu : -1,
			       run->options->per_thread ? tid : -1 };
	char name[PP_COMM_SIZE], *unit = event_unit(request, scale);

	pp_thread_parts_name(&run->parts, tid, name);
	if (run->by_parts && tid == run->workload.pid && !pp_thread_parts_are_whole(&run->parts))
		owner = (struct owner){ -1, -1, "[rest]" };
	else if (owner.tid >= 0)
		owner.comm = run->by_parts
				     ? name
				     : (const char *)pp_pool_get(
					       &run->names,
					       (uint32_t)pp_map_get(&run->comms, (uint32_t)tid, 0))
					       .data;

	struct line *line = tally_line(&run->counting->tally, index, request->name, unit, owner);

	free(unit);
	return line;
}

/*
 * A task's counter on one CPU is enabled wherever the task runs, so it is the sum over the CPUs
 * that tells how much of the time the event had a counter. Where the sum cannot be whole, the time
 * on its CPUs takes the place of the time enabled.
 */
static size_t add_task(struct run *run, const struct part *first, size_t left)
{
	const struct pp_request *request =
		run->counting->events.requests.list.items[first->request];
	const bool partial =
		first->tid >= 0 && (request->hybrid_type || run->target.cpus.list.count);
	struct pp_reading task = { 0 };
	size_t count = 0;
	double scale;

	for (; count < (first->tid >= 0 ? left : 1) && first[count].request == first->request &&
	       first[count].tid == first->tid;
	     count++)
		pp_reading_add_cpu(&task, first[count].reading,
				   run->target.workload && !run->options->delay);
	if (!pp_request_needs_counter(request))
		task.enabled = task.running;
	else if (partial)
		task.enabled = pp_residency_expect(&run->counters.residency, first->tid,
						   &request->cpus, task.running);
	for (size_t i = 0; i < count; i++) {
		struct line *line = line_of(run, first->request, first->tid, first[i].cpu, &scale);

		line_add(line, (long double)first[i].reading.value * scale, task.enabled,
			 task.running);
	}
	return count;
}

static void add_counts(struct run *run)
{
	const struct events *events = &run->counting->events;
	struct parts parts = take_parts(run);
	size_t next = 0;
	double scale;

	for (size_t request = 0; request < events->requests.list.count; request++) {
		if (request < events->named &&
		    (next == parts.list.count || parts.list.items[next].request != request))
			line_of(run, request, -1, -1, &scale);
		while (next < parts.list.count && parts.list.items[next].request == request)
			next += add_task(run, &parts.list.items[next], parts.list.count - next);
	}
	PP_VEC_FREE(&parts.list);
}

static uint64_t nanoseconds_of(struct timeval time)
{
	return (uint64_t)time.tv_sec * PP_SECOND + (uint64_t)time.tv_usec * 1000;
}

static void add_measures(struct run *run, uint64_t elapsed)
{
	const struct rusage *usage = &run->workload.usage;
	const uint64_t values[MEASURES] = { elapsed, nanoseconds_of(usage->ru_utime),
					    nanoseconds_of(usage->ru_stime),
					    (uint64_t)usage->ru_maxrss * 1024 };

	for (enum measure measure = 0; measure < MEASURES; measure++)
		if (run->counting->events.measures[measure] &&
		    (measure == MEASURE_ELAPSED || run->workload.exited))
			line_add_exact(tally_line(&run->counting->tally, 0, measure_names[measure],
						  measure == MEASURE_PEAK_MEMORY ? "bytes" : "ns",
						  EVERYONE),
				       values[measure]);
}

static void end_interval(struct run *run, uint64_t time)
{
	struct counting *counting = run->counting;

	add_measures(run, time - run->taken);
	tally_end_run(&counting->tally, time - run->taken);
	run->taken = time;
	tally_note_gaps(&counting->tally, &counting->notes);
	if (!run->options->interval)
		return;
	report_tally(&counting->report, &counting->tally, PP_MAX(time - run->began, 1u));
	tally_free(&counting->tally);
}

static bool goes_on(struct run *run)
{
	if (run->counting->stopped_by || run->counting->report.failure)
		return false;
	return run->options->command ? !pp_workload_poll(&run->workload, false)
				     : !pp_target_has_ended(&run->target);
}

static void wait_until(struct run *run, uint64_t time)
{
	const bool looks =
		run->by_parts || (!run->options->command && pp_target_has_tasks(&run->target));

	while (goes_on(run) && now() < time) {
		command_wait(run->counting, &run->workload,
			     looks ? PP_MIN(time, now() + LOOK_NS) : time);
		pp_thread_parts_read(&run->parts);
	}
}

static void count(struct run *run)
{
	const struct stat_options *options = run->options;

	if (options->delay) {
		wait_until(run, run->began + options->delay);
		run->began = now();
		pp_counters_enable(&run->counters, true);
	}
	run->taken = run->began;

	const uint64_t end = options->duration ? run->began + options->duration : UINT64_MAX;

	for (;;) {
		const uint64_t since = now() - run->began;

		wait_until(run, options->interval ? PP_MIN(end, run->began + since -
									since % options->interval +
									options->interval)
						  : end);
		if (!goes_on(run) || now() >= end)
			return;
		add_counts(run);
		end_interval(run, now());
	}
}

/* If we end the command, its status says nothing. */
static void conclude(struct run *run)
{
	struct counting *counting = run->counting;
	const uint64_t time = now();
	const bool cut_short =
		run->options->command && !run->workload.exited && !counting->stopped_by;

	pp_counters_enable(&run->counters, false);
	add_counts(run);
	if (cut_short)
		pp_workload_signal(&run->workload, SIGTERM);
	if (run->options->command)
		command_await(counting, &run->workload);
	end_interval(run, time);
	if (!pp_thread_parts_are_whole(&run->parts))
		pp_notes_addf(
			&counting->notes, PP_LEVEL_WARNING, "unreported-threads", 0,
			"[rest] is the first thread and those whose counts the kernel did not report, as they still ran or it lacks that; with -p, each existing thread has its own");
	if (cut_short || !run->options->command)
		return;
	counting->status = pp_workload_exit_status(&run->workload);
	if (!counting->stopped_by)
		pp_workload_note_failure(&run->workload, run->options->command[0],
					 &counting->notes);
}

static void name_threads(struct run *run)
{
	for (size_t i = 0; i < run->counters.list.count; i++) {
		const int tid = run->counters.list.items[i].tid;
		uint64_t *id = pp_map_at(&run->comms, (uint32_t)tid, 0);
		char *comm = *id ? NULL : pp_read_proc(tid, "comm");

		if (comm)
			*id = pp_pool_intern(&run->names, (struct pp_bytes){ (const uint8_t *)comm,
									     strcspn(comm, "\n") });
		free(comm);
	}
}

static int check_events(struct run *run)
{
	struct counting *counting = run->counting;
	const struct events *events = &counting->events;
	bool any_hardware = false, any_named = false;

	for (size_t i = 0; i < run->counters.list.count; i++) {
		const size_t request = run->counters.list.items[i].request;

		any_hardware |=
			events->requests.list.items[request]->attr.type != PERF_TYPE_SOFTWARE;
		any_named |= request < events->named;
	}
	if (events->named && !any_named)
		return pp_fail(
			&counting->error, "this machine cannot count %s%s: %s",
			events->requests.list.items[0]->name,
			events->named > 1 ? ", nor the other events" : "",
			pp_pmu_has_core()
				? "pcap-record --list shows what it has; some events need -a, and topdown's a group that slots leads"
				: "most virtual machines have no PMU, and some events need -a; -e soft_pt counts instructions without one");
	if (events->requests.list.count > events->named && !any_hardware)
		pp_notes_addf(
			&counting->notes, PP_LEVEL_INFO, "no-pmu", 0,
			"this machine has no PMU; for exact counts of instructions, use -e soft_pt");
	return 0;
}

static int start(struct run *run)
{
	struct counting *counting = run->counting;
	const struct stat_options *options = run->options;

	if (options->command && command_prepare(counting, &run->workload, options->command) < 0)
		return -1;
	run->target.workload = command_is_target(options) ? run->workload.pid : 0;
	run->by_parts = options->per_thread && run->target.workload;

	const struct pp_counters_config config = {
		.requests = &counting->events.requests,
		.target = &run->target,
		.by_cpu = options->per_cpu || run->by_parts,
		.reports_exit = run->by_parts,
		.at_exec = run->target.workload && !options->delay,
		.notes = &counting->notes,
	};

	if (run->limit.rlim_max)
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){ run->limit.rlim_max, run->limit.rlim_max });
	if (pp_counters_open(&run->counters, &config, &counting->error) < 0 ||
	    check_events(run) < 0 ||
	    (run->by_parts && pp_thread_parts_open(&run->parts, &run->counters, run->workload.pid,
						   &counting->error) < 0)) {
		if (options->command)
			pp_workload_cancel(&run->workload);
		return -1;
	}
	if (options->per_thread)
		name_threads(run);
	run->began = now();
	if (!config.at_exec && !options->delay)
		pp_counters_enable(&run->counters, true);
	return options->command ? command_start(counting, &run->workload, options->command[0]) : 0;
}

int count_with_kernel(struct counting *counting)
{
	struct run run = { counting, counting->options, counting->options->target };
	const bool limited = getrlimit(RLIMIT_NOFILE, &run.limit) == 0;
	const int result = start(&run);

	if (result == 0) {
		count(&run);
		conclude(&run);
	}
	pp_thread_parts_close(&run.parts);
	pp_counters_close(&run.counters);
	pp_map_free(&run.comms);
	pp_pool_free(&run.names);
	if (limited)
		setrlimit(RLIMIT_NOFILE, &run.limit);
	return result;
}
