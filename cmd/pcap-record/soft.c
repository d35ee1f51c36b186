#include "soft.h"

#include "destination.h"
#include "supervisor.h"

#include "base/clock.h"
#include "record/events/filter.h"
#include "record/softpt/collector.h"
#include "record/softpt/emulator.h"
#include "record/softpt/model.h"
#include "record/softpt/scope.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/personality.h>
#include <unistd.h>

enum {
	SNAPSHOT_SIZE = 4 << 20
};

struct recorder {
	const struct recording_options *options;
	struct pp_buf filters;
	struct pp_soft_scope scope;
	struct pp_notes notes;
	char **command;
	struct pp_soft_event event;
	struct destination destination;
	struct pp_soft_channel *channel;
	int channel_fd;
	struct supervisor supervisor;
	struct pp_error error;
};

bool soft_is_event(const char *event)
{
	return pp_soft_event_matches(event);
}

static void put(void *destination, const struct pp_item *item)
{
	destination_put(destination, item);
}

/* Sends and clears them. */
static void put_notes(struct recorder *recorder)
{
	struct pp_notes *notes = &recorder->notes;

	for (size_t i = 0; i < notes->list.count; i++)
		put(&recorder->destination,
		    &(struct pp_item){ .type = PP_ITEM_NOTE, .note = notes->list.items[i] });
	pp_notes_free(notes);
}

/* The workload inherits the environment and, so that counts repeat, a fixed address space. */
static int spawn(struct recorder *recorder, const struct pp_soft_launch *launch)
{
	char **own_environment = environ;

	personality((unsigned int)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
	environ = launch->envp.list.items;

	const int result = supervisor_prepare(&recorder->supervisor, launch->argv.list.items,
					      recorder->destination.is_stdout, &recorder->error);

	environ = own_environment;
	if (result < 0)
		return -1;
	errno = pp_workload_start(&recorder->supervisor.workload);
	return errno ? pp_fail_errno(&recorder->error, "cannot run %s", launch->argv.list.items[0])
		     : 0;
}

/* Returns 0, or the exit status for a recording that could not begin. */
static int start(struct recorder *recorder)
{
	supervisor_init(&recorder->supervisor, recorder->command);
	recorder->channel = pp_soft_channel_create(&recorder->channel_fd, &recorder->error);
	if (!recorder->channel ||
	    pp_soft_emulator_find(&recorder->channel->emulator, &recorder->error) < 0)
		return PP_EXIT_FAILED;
	recorder->channel->scope = recorder->scope;
	recorder->channel->accesses = recorder->event.model;

	struct pp_soft_launch launch =
		pp_soft_emulator_plan(&recorder->channel->emulator, recorder->command);
	int status = 0;

	if (launch.cause) {
		status = cannot_run(recorder->command[0], launch.cause, &recorder->error);
	} else if (launch.obstacle) {
		pp_error_set(&recorder->error, "soft_pt cannot trace %s: %s", recorder->command[0],
			     launch.obstacle);
		status = EXIT_CANNOT_RUN;
	} else if (spawn(recorder, &launch) < 0) {
		status = PP_EXIT_FAILED;
	}
	pp_soft_launch_free(&launch);
	return status;
}

static void begin_stream(struct recorder *recorder)
{
	const struct pp_soft_emulator *emulator = &recorder->channel->emulator;
	struct pp_meta *meta = &recorder->destination.meta;
	char *cpu = pp_format(PP_SOFT_CPU_NAME PP_CPU_EMULATED " %u.%u", emulator->major,
			      emulator->minor);

	pp_meta_set(meta, PP_META_ARCH, "x86_64");
	pp_meta_set(meta, PP_META_CPU, cpu);
	pp_meta_set(meta, PP_META_CPUID, PP_SOFT_CPUID);
	pp_meta_set(meta, PP_META_TIME_CONV, PP_SOFT_TIME_CONV);
	if (!recorder->event.snapshot_size)
		pp_meta_set(meta, PP_META_REPEATS, "counted");
	destination_begin(&recorder->destination);
	pp_notes_addf(&recorder->notes, PP_LEVEL_INFO, "emulated", 0,
		      "traced on a %s; time is derived from the instruction count, at 1 ns each",
		      cpu);
	if (recorder->event.model)
		pp_notes_addf(
			&recorder->notes, PP_LEVEL_INFO, PP_NOTE_MODELLED, 0,
			"misses and estimated-cycles are modelled, not measured: " PP_SOFT_MODEL_TEXT);
	put_notes(recorder);
	free(cpu);
}

static bool snapshot_is_asked(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR2);
	return sigtimedwait(&set, NULL, &(struct timespec){ 0 }) == SIGUSR2;
}

/* Returns whether it took a snapshot. */
static bool follow(struct recorder *recorder, struct pp_soft_collector *collector)
{
	const struct recording_options *options = recorder->options;
	const uint64_t began = pp_clock_now(CLOCK_MONOTONIC);
	bool any_snapshot = false;

	for (bool more = true; more;) {
		const uint64_t elapsed = pp_clock_now(CLOCK_MONOTONIC) - began;

		if (recorder->channel->scope.waiting && elapsed >= options->delay)
			recorder->channel->scope.waiting = false;
		more = destination_takes_more(&recorder->destination) &&
		       supervisor_goes_on(&recorder->supervisor) &&
		       (!options->duration || elapsed < options->delay + options->duration);

		const bool asked = options->sizes.overwrite && snapshot_is_asked();

		more &= pp_soft_collector_pass(collector, &recorder->error) == 0;
		if (asked)
			pp_soft_collector_snapshot(collector);
		any_snapshot |= asked;
	}
	return any_snapshot;
}

static void explain_empty_trace(struct recorder *recorder)
{
	const struct pp_soft_scope *scope = &recorder->channel->scope;

	if (scope->waiting)
		pp_notes_addf(&recorder->notes, PP_LEVEL_LOSS, "empty-scope", 0,
			      "nothing was traced: the command ended before the delay did");
	else if (scope->inside && !scope->marks)
		pp_notes_addf(&recorder->notes, PP_LEVEL_LOSS, "empty-scope", 0,
			      "nothing was traced: %s never ran%s, unless it was inlined",
			      recorder->options->inside, scope->delayed ? " after the delay" : "");
	else if (pp_soft_scope_is_partial(scope))
		pp_notes_addf(&recorder->notes, PP_LEVEL_LOSS, "empty-scope", 0,
			      "nothing was traced: no code ran that the options let through");
}

/* Returns the number of instructions traced. */
static uint64_t capture(struct recorder *recorder)
{
	struct destination *destination = &recorder->destination;
	struct pp_soft_collector *collector = pp_soft_collector_create(
		recorder->channel,
		&(struct pp_soft_config){ &recorder->event, &destination->defs,
					  &destination->reset.carry, put, destination },
		recorder->options->inside);
	const bool any_snapshot = follow(recorder, collector);
	int result = pp_soft_collector_finish(collector, &recorder->error);
	const uint64_t instructions = pp_soft_collector_instructions(collector);

	if (result == 0 && !recorder->channel->last_process &&
	    recorder->supervisor.workload.exited && !recorder->supervisor.stopped_by)
		result = pp_fail(&recorder->error, "%s could not start %s with the soft_pt plugin",
				 recorder->channel->emulator.path, recorder->command[0]);
	if (result == 0 &&
	    pp_soft_collector_check_scope(collector, &recorder->notes, &recorder->error) == 0 &&
	    !instructions)
		explain_empty_trace(recorder);
	if (recorder->options->snapshot_at_exit)
		pp_soft_collector_snapshot(collector);
	else if (recorder->event.snapshot_size && !any_snapshot)
		pp_notes_addf(
			&recorder->notes, PP_LEVEL_WARNING, "no-snapshot", 0,
			"no snapshot was taken, so there is no trace; send SIGUSR2, or use --snapshot=e");
	pp_soft_collector_destroy(collector);
	return instructions;
}

static int run(struct recorder *recorder)
{
	supervisor_listen(&recorder->supervisor);
	begin_stream(recorder);

	char *summary = pp_format("%" PRIu64 " instructions in %s", capture(recorder),
				  recorder->event.name);

	pp_soft_channel_close(recorder->channel, recorder->channel_fd);
	supervisor_conclude(&recorder->supervisor, &recorder->notes);
	put_notes(recorder);

	const bool whole = destination_finish(&recorder->destination, &recorder->error, summary);
	const int status = supervisor_await(&recorder->supervisor);

	free(summary);
	return whole ? status : PP_EXIT_FAILED;
}

static bool asks_for_kernel(const struct recording_options *options)
{
	struct recording_options rest = *options;

	rest.delay = rest.duration = 0;
	if (rest.sizes.overwrite)
		rest.sizes = (struct pp_buffer_sizes){ .data = rest.sizes.data };
	for (size_t i = 1; i < options->events.list.count; i++)
		if (!options->events.list.items[i].is_filter)
			return true;
	return has_kernel_options(&rest);
}

static int read_options(struct recorder *recorder)
{
	const struct recording_options *options = recorder->options;
	const struct event_argument *arguments = options->events.list.items;
	struct pp_soft_event *event = &recorder->event;
	struct pp_error *error = &recorder->error;

	if (asks_for_kernel(options) || !soft_is_event(arguments[0].text))
		return pp_fail(
			error,
			"soft_pt traces one command under an emulator; it takes no other event, target or sampling option (for stacks, use pt-decode --stacks)");
	if (pp_soft_event_parse(event, arguments[0].text, error) < 0)
		return -1;
	for (size_t i = 1; i < options->events.list.count; i++)
		if (pp_resolve_address_filters(arguments[i].text, &recorder->filters, error) < 0)
			return pp_fail(error, "--filter: %s", error->text);
	event->filters = pp_buf_c_string(&recorder->filters);
	if (options->sizes.overwrite)
		event->snapshot_size = options->sizes.aux ? options->sizes.aux : SNAPSHOT_SIZE;
	if (event->model && event->snapshot_size)
		return pp_fail(error,
			       "the model sums over the whole trace, so it takes no --snapshot");
	recorder->scope.inside = options->inside;
	recorder->scope.waiting = recorder->scope.delayed = options->delay;
	return pp_soft_scope_set_filters(&recorder->scope, event->filters, error);
}

int soft_record(const struct recording_options *options)
{
	struct recorder recorder = { options, .command = options->command };

	if (read_options(&recorder) < 0)
		pp_usage_error("%s", recorder.error.text);
	destination_open(&recorder.destination, &options->output, options->argv);
	recorder.destination.embed = (enum pp_embed_level)options->embed;

	int status = start(&recorder);

	if (status) {
		pp_say("%s", recorder.error.text);
		destination_abandon(&recorder.destination);
		if (recorder.channel)
			pp_soft_channel_close(recorder.channel, recorder.channel_fd);
	} else {
		status = run(&recorder);
	}
	destination_deinit(&recorder.destination);
	pp_buf_free(&recorder.filters);
	return status;
}
