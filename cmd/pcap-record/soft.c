#include "soft.h"

#include "destination.h"

#include "capture/workload.h"
#include "softpt/collector.h"
#include "softpt/emulator.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/personality.h>
#include <unistd.h>

enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

struct recorder {
	char **command;
	struct pp_soft_event event;
	struct destination destination;
	struct pp_soft_channel *channel;
	int channel_fd;
	struct pp_workload workload;
	sigset_t stop_signals;
	int stopped_by; /* the signal that ended the recording, if any */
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

static void put_note(struct recorder *recorder, enum pp_level level, const char *kind,
		     char *message)
{
	put(&recorder->destination,
	    &(struct pp_item){ .type = PP_ITEM_NOTE, .note = { kind, message, level } });
	free(message);
}

static void block_signals(struct recorder *recorder, sigset_t *original)
{
	sigemptyset(&recorder->stop_signals);
	sigaddset(&recorder->stop_signals, SIGINT);
	sigaddset(&recorder->stop_signals, SIGTERM);
	sigaddset(&recorder->stop_signals, SIGHUP);

	sigset_t blocked = recorder->stop_signals;

	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, original);
}

/* The workload inherits the environment and, so that counts repeat, a fixed address space. */
static int spawn(struct recorder *recorder, const struct pp_soft_launch *launch)
{
	char **own_environment = environ;
	sigset_t original;

	block_signals(recorder, &original);
	personality((unsigned int)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
	environ = launch->envp.list.items;

	const int result = pp_workload_prepare(
		&recorder->workload,
		&(struct pp_workload_options){ .argv = launch->argv.list.items,
					       .stdout_to_stderr = recorder->destination.is_stdout,
					       .mask = &original },
		&recorder->error);

	environ = own_environment;
	if (result < 0)
		return -1;
	errno = pp_workload_start(&recorder->workload);
	return errno ? pp_fail_errno(&recorder->error, "cannot run %s", launch->argv.list.items[0])
		     : 0;
}

/* Returns 0, or the exit status for a recording that could not begin. */
static int start(struct recorder *recorder)
{
	signal(SIGCHLD, SIG_DFL);
	recorder->channel = pp_soft_channel_create(&recorder->channel_fd, &recorder->error);
	if (!recorder->channel ||
	    pp_soft_emulator_find(&recorder->channel->emulator, &recorder->error) < 0)
		return PP_EXIT_FAILED;

	struct pp_soft_launch launch =
		pp_soft_emulator_plan(&recorder->channel->emulator, recorder->command);
	int status = 0;

	if (launch.cause) {
		pp_error_set(&recorder->error, "cannot run %s: %s", recorder->command[0],
			     strerror(launch.cause));
		status = launch.cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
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
	char *cpu = pp_format(PP_SOFT_CPU_NAME " emulated by QEMU %u.%u", emulator->major,
			      emulator->minor);

	pp_meta_set(meta, PP_META_ARCH, "x86_64");
	pp_meta_set(meta, PP_META_CPU, cpu);
	pp_meta_set(meta, PP_META_CPUID, PP_SOFT_CPUID);
	pp_meta_set(meta, PP_META_TIME_CONV, PP_SOFT_TIME_CONV);
	destination_begin(&recorder->destination);
	put_note(recorder, PP_LEVEL_INFO, "emulated",
		 pp_format(
			 "traced on a %s; time is derived from the instruction count, at 1 ns each",
			 cpu));
	free(cpu);
}

static void take_signal(struct recorder *recorder)
{
	siginfo_t signal;

	if (sigtimedwait(&recorder->stop_signals, &signal, &(struct timespec){ 0 }) < 0)
		return;
	recorder->stopped_by = signal.si_signo;
	if (signal.si_code != SI_KERNEL &&
	    !recorder->workload.exited) /* a terminal signals it itself */
		kill(recorder->workload.pid, signal.si_signo);
}

/* Returns the number of instructions traced. */
static uint64_t capture(struct recorder *recorder)
{
	struct destination *destination = &recorder->destination;
	struct pp_soft_collector *collector = pp_soft_collector_create(
		recorder->channel,
		&(struct pp_soft_config){ &recorder->event, &destination->defs, &destination->carry,
					  put, destination });

	while (!destination->write_failure && !recorder->stopped_by &&
	       !pp_workload_poll(&recorder->workload, false) &&
	       pp_soft_collector_pass(collector, &recorder->error) == 0)
		take_signal(recorder);
	take_signal(recorder);
	if (pp_soft_collector_finish(collector, &recorder->error) == 0 &&
	    !recorder->channel->last_process && !recorder->stopped_by)
		pp_error_set(&recorder->error, "%s could not start %s with the soft_pt plugin",
			     recorder->channel->emulator.path, recorder->command[0]);

	const uint64_t instructions = pp_soft_collector_instructions(collector);

	pp_soft_collector_destroy(collector);
	return instructions;
}

static void note_failure(struct recorder *recorder)
{
	const int status = recorder->workload.status;

	if (recorder->workload.exited && status && !recorder->stopped_by)
		put_note(recorder, PP_LEVEL_LOSS, "workload-failed",
			 pp_format("%s %s %d", recorder->command[0],
				   WIFSIGNALED(status) ? "was killed by signal"
						       : "exited with status",
				   WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status)));
}

/* The stream has ended. A second Ctrl-C now ends us, should the workload outlast the first. */
static int await_workload(struct recorder *recorder)
{
	if (!recorder->workload.exited && !recorder->stopped_by)
		kill(recorder->workload.pid, SIGTERM);
	sigprocmask(SIG_UNBLOCK, &recorder->stop_signals, NULL);
	pp_workload_poll(&recorder->workload, true);
	return pp_workload_exit_status(&recorder->workload);
}

static int run(struct recorder *recorder)
{
	begin_stream(recorder);

	char *summary = pp_format("%" PRIu64 " instructions in %s", capture(recorder),
				  recorder->event.name);

	pp_soft_channel_close(recorder->channel, recorder->channel_fd);
	note_failure(recorder);

	const bool whole = destination_finish(&recorder->destination, &recorder->error, summary);
	const int status = await_workload(recorder);

	free(summary);
	return whole ? status : PP_EXIT_FAILED;
}

int soft_record(const char *event, char **command, char **argv,
		const struct pp_output_options *output)
{
	struct recorder recorder = { .command = command };

	if (pp_soft_event_parse(&recorder.event, event, &recorder.error) < 0)
		pp_usage_error("%s", recorder.error.text);
	destination_open(&recorder.destination, output, argv);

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
	return status;
}
