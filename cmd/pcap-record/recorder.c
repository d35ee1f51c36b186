#include "recorder.h"

#include "destination.h"
#include "supervisor.h"

#include "record/capture/kcore.h"
#include "record/capture/kernel_clock.h"
#include "record/capture/lineage.h"
#include "record/capture/machine.h"
#include "record/capture/multiplexing.h"
#include "record/capture/session.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#define MILLISECOND UINT64_C(1000000)
#define PASS_NS (50 * MILLISECOND)
#define HURRIED_NS MILLISECOND

enum {
	DEFS_LIMIT = 16 << 20,
	STALE_DEFS_LIMIT = 2 << 20,
	READER_NICENESS = -10,
};

struct recorder {
	const struct recording_options *options;
	struct plan *plan;
	struct destination destination;
	struct supervisor supervisor;
	struct pp_session session;
	struct pp_perf_events events;
	struct pp_replay *replay;
	struct pp_lineage *lineage;
	int signals; /* a signalfd for the end of the command, and for snapshots */
	bool timed_out;
	uint64_t starts_at, ends_at, next_pass, next_look_at_modules;
	uint64_t complete_until; /* on the events' clock: the next pass will have seen all up to
				  * this time
				  */
	uint64_t snapshots;
	uint64_t stopped_at;
	struct pp_error error;
};

static int read_buffers(struct recorder *recorder)
{
	waits_read(&recorder->plan->waits);
	pp_stacks_read(recorder->plan->stacks);
	return pp_buffers_read(&recorder->session.buffers, recorder->replay,
			       recorder->session.running, &recorder->error);
}

static int take_snapshot(struct recorder *recorder)
{
	recorder->snapshots++;
	return pp_buffers_snapshot(&recorder->session.buffers, recorder->replay,
				   recorder->session.running, &recorder->error);
}

static void put(void *context, const struct pp_item *item)
{
	struct recorder *recorder = context;

	if (pp_item_has_rows(item, PP_TABLE_RECORDS))
		pp_lineage_annotate(recorder->lineage, item->batch);
	destination_put(&recorder->destination, item);
}

static void observe(void *context, const struct pp_change *change)
{
	struct recorder *recorder = context;

	pp_task_filter_observe(&recorder->session.task_filter, change);
	pp_lineage_observe(recorder->lineage, change);
	waits_observe(&recorder->plan->waits, change);
}

static bool accept_sample(void *context, const struct pp_perf_event *event,
			  struct pp_sample *sample)
{
	struct recorder *recorder = context;

	if (!pp_task_filter_accept(&recorder->session.task_filter, event, sample))
		return false;
	pp_stacks_accept(recorder->plan->stacks, event, sample);
	return true;
}

static int write_released(struct recorder *recorder)
{
	struct pp_item item;
	int result;

	while ((result = pp_replay_next(recorder->replay, &item, &recorder->error)) > 0) {
		const bool wanted = pp_stacks_feed(recorder->plan->stacks, &item);

		waits_feed(&recorder->plan->waits, &item);
		if (item.type == PP_ITEM_RESET)
			pp_lineage_forget_ids(recorder->lineage);
		if (wanted)
			put(recorder, &item);
	}
	return result;
}

static int start_counting(struct recorder *recorder)
{
	const struct recording_options *options = recorder->options;

	if (waits_start_sums(&recorder->plan->waits, &recorder->error) < 0)
		return -1;

	const uint64_t time = pp_kernel_now();

	pp_session_start(&recorder->session);
	waits_start(&recorder->plan->waits, time, options->delay);
	/* However short, it lasts until the threads that wait already have been looked at. */
	recorder->ends_at =
		options->duration ? PP_MAX(time + options->duration, pp_kernel_now()) : UINT64_MAX;
	return 0;
}

/* Whatever is complete happened before the last look, and so in no module that is new. */
static int follow_modules(struct recorder *recorder, uint64_t time)
{
	if (time < recorder->next_look_at_modules)
		return 0;
	recorder->next_look_at_modules = time + PASS_NS;
	return pp_session_follow_modules(&recorder->session, recorder->complete_until + 1,
					 &recorder->error);
}

static bool has_our_clock(const struct recorder *recorder)
{
	return pp_requests_last(&recorder->plan->requests)->attr.use_clockid;
}

/*
 * A record is in its buffer well within a pass of being stamped. One that another depends on, as a
 * stack does on a mapping, is there before that other is stamped; so waits, if they pile up, need
 * not wait for a pass.
 */
static int pass(struct recorder *recorder)
{
	const uint64_t start = pp_kernel_now();

	if (read_buffers(recorder) < 0)
		return -1;
	if (waits_are_behind(&recorder->plan->waits))
		recorder->complete_until = PP_MAX(recorder->complete_until, start - HURRIED_NS);
	else if (start < recorder->next_pass)
		return 0;
	if (follow_modules(recorder, start) < 0)
		return -1;

	const uint64_t complete = recorder->complete_until;

	pp_replay_round(recorder->replay, complete, true);
	recorder->complete_until =
		has_our_clock(recorder) ? start : pp_replay_latest(recorder->replay);
	recorder->next_pass = start + PASS_NS;
	if (write_released(recorder) < 0)
		return -1;
	return waits_advance(&recorder->plan->waits, PP_MIN(complete, recorder->ends_at),
			     pp_kernel_now(), &recorder->error);
}

static int take_signals(struct recorder *recorder)
{
	struct signalfd_siginfo signal;

	while (read(recorder->signals, &signal, sizeof(signal)) == sizeof(signal))
		if (signal.ssi_signo == SIGUSR2 && recorder->options->sizes.overwrite &&
		    take_snapshot(recorder) < 0)
			return -1;
	return 0;
}

/* With a command, only that says how long to record. */
static bool target_has_ended(const struct recorder *recorder)
{
	return !recorder->options->command && pp_target_has_ended(&recorder->plan->target);
}

static int milliseconds_to_wait(const struct recorder *recorder)
{
	const uint64_t time = pp_kernel_now();
	const uint64_t deadline =
		PP_MIN(PP_MIN(recorder->next_pass, time + waits_patience(&recorder->plan->waits)),
		       recorder->session.running ? recorder->ends_at : recorder->starts_at);

	return deadline > time ? (int)((deadline - time - 1) / MILLISECOND + 1) : 0;
}

static void capture(struct recorder *recorder)
{
	while (destination_takes_more(&recorder->destination) && !recorder->timed_out &&
	       supervisor_goes_on(&recorder->supervisor) && !target_has_ended(recorder)) {
		pp_buffers_wait(&recorder->session.buffers,
				pp_stacks_also_wait_for(recorder->plan->stacks, recorder->signals),
				milliseconds_to_wait(recorder));
		if (!recorder->session.running && pp_kernel_now() >= recorder->starts_at &&
		    start_counting(recorder) < 0)
			break;
		recorder->timed_out = pp_kernel_now() >= recorder->ends_at;
		if (take_signals(recorder) < 0 || pass(recorder) < 0)
			break;
	}
	recorder->stopped_at = PP_MIN(pp_kernel_now(), recorder->ends_at);
	pp_session_stop(&recorder->session);
	waits_stop(&recorder->plan->waits);
}

static void pass_on_notes(struct recorder *recorder)
{
	pp_notes_add_all(pp_replay_notes(recorder->replay), &recorder->plan->notes);
	pp_notes_free(&recorder->plan->notes);
}

static void drain(struct recorder *recorder)
{
	if (pp_failed(&recorder->error) || take_signals(recorder) < 0 ||
	    read_buffers(recorder) < 0 ||
	    follow_modules(recorder, recorder->next_look_at_modules) < 0 ||
	    (recorder->options->snapshot_at_exit && take_snapshot(recorder) < 0))
		return;
	if (recorder->options->sizes.overwrite && !recorder->snapshots)
		pp_notes_addf(
			pp_replay_notes(recorder->replay), PP_LEVEL_WARNING, "no-snapshot", 0,
			"no snapshot was taken, so there is no trace; send SIGUSR2, or use --snapshot=e");
	pp_replay_count_lost(recorder->replay, pp_session_lost(&recorder->session));
	pp_session_note_multiplexing(&recorder->session, pp_replay_notes(recorder->replay));
	pass_on_notes(recorder);
	pp_replay_finish(recorder->replay);
	if (write_released(recorder) < 0 ||
	    waits_finish(&recorder->plan->waits, recorder->stopped_at,
			 recorder->supervisor.stopped_by, pp_replay_notes(recorder->replay),
			 &recorder->error) < 0)
		return;
	pp_stacks_finish(recorder->plan->stacks);
	/* What the probes could not read is known only now. */
	pp_probes_report(&recorder->plan->probes, pp_replay_notes(recorder->replay));
	pp_replay_round(recorder->replay, UINT64_MAX, true);
	write_released(recorder);
}

/* Every event takes a descriptor for each CPU and thread; and a reader that waits for a CPU loses
 * records. */
static void claim_resources(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, READER_NICENESS);
}

static int prepare_workload(struct recorder *recorder)
{
	const struct recording_options *options = recorder->options;
	sigset_t wanted;

	supervisor_init(&recorder->supervisor, options->command);
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGCHLD);
	sigaddset(&wanted, SIGUSR2);
	recorder->signals = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
	if (!options->command)
		return 0;
	if (supervisor_prepare(&recorder->supervisor, options->command,
			       recorder->destination.is_stdout, &recorder->error) < 0)
		return -1;
	if (command_is_target(options))
		recorder->plan->target.workload = recorder->supervisor.workload.pid;
	return 0;
}

static int open_events(struct recorder *recorder)
{
	const struct pp_session_config config = {
		.requests = &recorder->plan->requests,
		.target = &recorder->plan->target,
		.sizes = recorder->options->sizes,
		.delayed = recorder->options->delay,
		.events = &recorder->events,
		.meta = &recorder->destination.meta,
		.replay = recorder->replay,
	};

	claim_resources();
	if (pp_session_open(&recorder->session, &config, &recorder->error) < 0 ||
	    pp_stacks_open(recorder->plan->stacks, &recorder->session, &recorder->destination.defs,
			   recorder->options->command, &recorder->error) < 0 ||
	    waits_open(&recorder->plan->waits,
		       &(struct wait_recording){ &recorder->session, &recorder->destination.defs,
						 put, recorder, recorder->plan->stacks },
		       &recorder->error) < 0)
		return -1;
	pp_lineage_watch(recorder->lineage, config.target, recorder->options->command);
	if (pp_probes_attach(&recorder->plan->probes, &recorder->session, &recorder->error) < 0)
		return -1;
	if (pp_stacks_attach_probes(recorder->plan->stacks, &recorder->plan->probes,
				    &recorder->error) < 0)
		return -1;
	pp_session_watch_multiplexing(&recorder->session); /* last: it can do without descriptors */
	return 0;
}

/* Returns 0, or the exit status for a recording that could not begin. */
static int start(struct recorder *recorder)
{
	const struct recording_options *options = recorder->options;

	if ((options->kcore && pp_kcore_check("/proc", &recorder->error) < 0) ||
	    prepare_workload(recorder) < 0)
		return PP_EXIT_FAILED;
	if (open_events(recorder) < 0 || (!options->delay && start_counting(recorder) < 0)) {
		if (options->command)
			pp_workload_cancel(&recorder->supervisor.workload);
		return PP_EXIT_FAILED;
	}

	recorder->starts_at = pp_kernel_now() + options->delay;
	pass_on_notes(recorder);

	const int cause = options->command ? pp_workload_start(&recorder->supervisor.workload) : 0;

	return cause ? cannot_run(options->command[0], cause, &recorder->error) : 0;
}

static char *summarise(const struct recorder *recorder)
{
	enum {
		MOST_NAMED = 3
	};
	const uint64_t spans = waits_count(&recorder->plan->waits);
	const uint64_t samples = pp_replay_totals(recorder->replay).samples + spans;
	struct pp_buf names = { 0 };
	size_t count = 0;
	bool traced = false;

	for (size_t i = 0; i < recorder->events.list.count; i++) {
		const struct pp_perf_event *event = recorder->events.list.items[i];

		traced |= event->trace != NULL;
		if (!event->hidden)
			pp_buf_printf(&names, "%s%s", count++ ? ", " : "", event->name);
	}

	const char *noun = samples == 1 ? "sample" : "samples";
	char *summary = traced && !samples ? pp_format("a trace of %s", pp_buf_c_string(&names))
			: count > MOST_NAMED
				? pp_format("%" PRIu64 " %s of %zu events", samples, noun, count)
				: pp_format("%" PRIu64 " %s%s%s", samples, noun,
					    count && !spans ? " of "
					    : count         ? " of waits and "
							    : "",
					    pp_buf_c_string(&names));

	pp_buf_free(&names);
	return summary;
}

static bool save_kernel(const char *prefix)
{
	struct pp_error error;
	const bool saved = pp_kcore_save("/proc", prefix, &error) == 0;

	if (saved)
		pp_say("use pt-decode --kcore %s.kcore and symbolize --kallsyms %s.kallsyms",
		       prefix, prefix);
	else
		pp_say("%s", error.text);
	return saved;
}

static int run(struct recorder *recorder)
{
	struct pp_item header = { .type = PP_ITEM_HEADER, .meta = &recorder->destination.meta };

	supervisor_listen(&recorder->supervisor);
	destination_begin(&recorder->destination);
	pp_stacks_feed(recorder->plan->stacks, &header);
	waits_feed(&recorder->plan->waits, &header);
	capture(recorder);
	supervisor_conclude(&recorder->supervisor, &recorder->plan->notes);
	drain(recorder);

	char *summary = summarise(recorder);
	const bool whole = destination_finish(&recorder->destination, &recorder->error, summary) &&
			   (!recorder->options->kcore || save_kernel(recorder->options->kcore));
	const int status = supervisor_await(&recorder->supervisor);

	free(summary);
	return whole ? status : PP_EXIT_FAILED;
}

int record(struct plan *plan, const struct recording_options *options)
{
	struct recorder recorder = { options, plan, .events.big_endian = PP_HOST_IS_BIG_ENDIAN,
				     .ends_at = UINT64_MAX };
	struct destination *destination = &recorder.destination;

	destination_open(destination, &options->output, options->argv);
	destination->embed = (enum pp_embed_level)options->embed;
	destination->absorbs_stalls = true;
	for (size_t i = 0; i < plan->meta.entries.count; i++)
		pp_meta_set(&destination->meta, plan->meta.entries.items[i].key,
			    plan->meta.entries.items[i].value);
	recorder.session.task_filter.defs = &destination->defs;
	recorder.replay = pp_replay_create(&(struct pp_replay_config){
		.defs = &destination->defs,
		.carry = &destination->reset.carry,
		.events = &recorder.events,
		.meta = &destination->meta,
		.defs_limit = DEFS_LIMIT,
		.share_history = plan->stacks,
		.reads_events = true,
		.stale_defs_limit = STALE_DEFS_LIMIT,
		.identify = pp_machine_identify,
		.context = &destination->defs,
		.observe = observe,
		.accept = accept_sample,
		.task_filter = &recorder,
	});
	recorder.lineage = pp_lineage_create(&destination->defs);

	int status = start(&recorder);

	if (status) {
		pp_say("%s", recorder.error.text);
		destination_abandon(destination);
	} else {
		status = run(&recorder);
	}
	pp_lineage_destroy(recorder.lineage);
	pp_replay_destroy(recorder.replay);
	pp_session_close(&recorder.session);
	pp_perf_events_free(&recorder.events);
	destination_deinit(destination);
	return status;
}
