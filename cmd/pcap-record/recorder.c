#include "recorder.h"

#include "capture/machine.h"
#include "capture/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
	PASS_MS = 50,
	DEFS_LIMIT = 16 << 20,
};

struct recorder {
	const struct recording_options *options;
	struct pp_workload workload;
	struct pp_sampler sampler;
	struct pp_perf_events events;
	struct pp_meta meta;
	struct pp_notes notes;
	struct pp_defs defs, successor;
	struct pp_importer carry;
	struct pp_replay *replay;
	struct pp_writer *writer;
	int signals, write_failure;
	int stopped_by; /* the signal that ended the recording, if any */
	uint64_t previous_pass;
	struct pp_error error;
};

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void put(struct recorder *recorder, const struct pp_item *item)
{
	recorder->write_failure = pp_writer_put(recorder->writer, item);
	if (item->type == PP_ITEM_NOTE)
		pp_notes_add(&recorder->notes, &item->note);
	if (item->type == PP_ITEM_RESET)
		pp_importer_hand_over(&recorder->carry, &recorder->defs);
}

static int read_rings(struct recorder *recorder)
{
	for (size_t i = 0; i < recorder->sampler.cpus.count; i++) {
		struct pp_ring *ring = &recorder->sampler.cpus.items[i].ring;
		struct pp_bytes record;

		for (pp_ring_begin(ring); pp_ring_next(ring, &record);)
			if (pp_replay_push(recorder->replay, record, &recorder->error) < 0)
				return -1;
		pp_ring_end(ring);
	}
	return 0;
}

static int write_released(struct recorder *recorder)
{
	struct pp_item item;
	int result;

	while ((result = pp_replay_next(recorder->replay, &item, &recorder->error)) > 0)
		put(recorder, &item);
	return result;
}

/* A record is in its ring well within a pass of being stamped, so the last pass's start is a safe
 * limit. */
static int pass(struct recorder *recorder)
{
	const uint64_t start = now();

	if (read_rings(recorder) < 0)
		return -1;
	if (start - recorder->previous_pass < PASS_MS * UINT64_C(1000000))
		return 0;
	pp_replay_round(recorder->replay, recorder->previous_pass, true);
	recorder->previous_pass = start;
	return write_released(recorder);
}

static void take_signal(struct recorder *recorder)
{
	struct signalfd_siginfo signal;

	while (read(recorder->signals, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGCHLD || signal.ssi_signo == SIGPIPE)
			continue;
		recorder->stopped_by = (int)signal.ssi_signo;
		if (signal.ssi_code != SI_KERNEL) /* a terminal signals the workload itself */
			kill(recorder->workload.pid, recorder->stopped_by);
	}
}

static int capture(struct recorder *recorder)
{
	const size_t count = recorder->sampler.cpus.count;
	struct pollfd *waits = pp_alloc(count + 1, sizeof(*waits));
	int result = 0;

	for (size_t i = 0; i <= count; i++)
		waits[i] = (struct pollfd){ .fd = i < count ? recorder->sampler.cpus.items[i].fd
							    : recorder->signals,
					    .events = POLLIN };
	while (result == 0 && !recorder->write_failure && !recorder->stopped_by &&
	       !pp_workload_poll(&recorder->workload, false)) {
		poll(waits, count + 1, PASS_MS);
		for (size_t i = 0; i < count; i++)
			if (waits[i].revents & POLLHUP)
				waits[i].fd = -1;
		take_signal(recorder);
		result = pass(recorder);
	}
	free(waits);
	take_signal(recorder);
	pp_sampler_stop(&recorder->sampler);
	return result;
}

static void finish_stream(struct recorder *recorder)
{
	const struct pp_perf_event *event = recorder->events.list.items[0];
	const int status = pp_workload_exit_status(&recorder->workload);
	struct pp_error failure = { 0 };

	if (recorder->workload.exited && status && !recorder->stopped_by)
		pp_notes_addf(pp_replay_notes(recorder->replay), PP_LEVEL_LOSS, "workload-failed",
			      0, "%s %s %d", recorder->options->command[0],
			      status > 128 ? "was killed by signal" : "exited with status",
			      status > 128 ? status - 128 : status);
	if (!pp_failed(&recorder->error) && read_rings(recorder) == 0 &&
	    pp_machine_push_lost(recorder->replay, event, pp_sampler_lost(&recorder->sampler),
				 &recorder->error) == 0) {
		pp_replay_finish(recorder->replay);
		write_released(recorder);
	}
	if (pp_failed(&recorder->error))
		pp_error_set(&failure, "%s: %s", pp_tool_name(), recorder->error.text);
	put(recorder, &(struct pp_item){ .type = PP_ITEM_END,
					 .failure = pp_failed(&failure) ? failure.text : NULL });
}

/* Opened before the workload starts, but emptied only afterwards: a failed start spares an old
 * recording. */
static int open_file(const char *path, bool *created)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC | O_NOCTTY, 0600);

	*created = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		pp_die(PP_EXIT_FAILED, "%s: cannot create: %s", path, strerror(errno));
	return fd;
}

static void empty_file(struct recorder *recorder, int fd)
{
	struct stat status;

	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	    (ftruncate(fd, 0) < 0 || (fchmod(fd, 0600) < 0 && errno != EPERM)))
		recorder->write_failure = errno;
}

/* Returns 0, or the exit status for a recording that could not begin. */
static int start(struct recorder *recorder, bool to_stdout)
{
	const struct recording_options *options = recorder->options;
	sigset_t blocked, original;

	sigemptyset(&blocked);
	for (const int *number = (const int[]){ SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGPIPE, 0 };
	     *number; number++)
		sigaddset(&blocked, *number);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &blocked, &original);
	recorder->signals = signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);
	if (pp_workload_prepare(
		    &recorder->workload,
		    &(struct pp_workload_options){ options->command, to_stdout, &original },
		    &recorder->error) < 0)
		return PP_EXIT_FAILED;
	if (pp_sampler_open(&recorder->sampler, &options->sampler, recorder->workload.pid,
			    &recorder->events, pp_replay_notes(recorder->replay),
			    &recorder->error) < 0 ||
	    (!recorder->sampler.attr.exclude_kernel &&
	     pp_machine_push_kernel(recorder->replay, recorder->events.list.items[0],
				    &recorder->error) < 0)) {
		pp_workload_cancel(&recorder->workload);
		return PP_EXIT_FAILED;
	}
	recorder->previous_pass = now();

	const int cause = pp_workload_start(&recorder->workload);

	if (cause)
		pp_error_set(&recorder->error, "cannot run %s: %s", options->command[0],
			     strerror(cause));
	return !cause ? 0 : cause == ENOENT ? 127 : 126;
}

/* The stream has ended. A second Ctrl-C now ends us, should the workload outlast the first. */
static int await_workload(struct recorder *recorder)
{
	sigset_t none;

	if (!recorder->workload.exited && !recorder->stopped_by)
		kill(recorder->workload.pid, SIGTERM);
	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	pp_workload_poll(&recorder->workload, true);
	return pp_workload_exit_status(&recorder->workload);
}

static int run(struct recorder *recorder, int fd, const struct pp_write_options *output)
{
	const char *path = recorder->options->output.path;
	uint64_t size;

	recorder->writer = pp_writer_create(fd, &recorder->defs, output);
	if (!recorder->write_failure)
		put(recorder, &(struct pp_item){ .type = PP_ITEM_HEADER, .meta = &recorder->meta });
	capture(recorder);
	finish_stream(recorder);

	const int failure = pp_writer_close(recorder->writer, &size);
	const bool unwritten = pp_close_output(path, fd, failure) != PP_EXIT_OK;

	if (pp_failed(&recorder->error))
		pp_say("%s", recorder->error.text);
	if (!failure) {
		pp_say_notes(&recorder->notes);
		pp_say("%" PRIu64 " samples of %s, %.3f MB",
		       pp_replay_totals(recorder->replay).samples,
		       recorder->events.list.items[0]->name, (double)size / 1e6);
	}

	const int status = await_workload(recorder);

	return unwritten || pp_failed(&recorder->error) ? PP_EXIT_FAILED : status;
}

int record(const struct recording_options *options)
{
	struct recorder recorder = { .options = options,
				     .events.big_endian = PP_HOST_IS_BIG_ENDIAN };
	const char *path = options->output.path;
	const bool to_stdout = !path || !strcmp(path, "-");
	bool created = false;
	const int fd = to_stdout ? STDOUT_FILENO : open_file(path, &created);
	const struct pp_write_options output = pp_output_settle(&options->output, fd);

	pp_defs_init(&recorder.defs);
	pp_defs_init(&recorder.successor);
	pp_importer_init(&recorder.carry, &recorder.defs, &recorder.successor);
	pp_machine_describe(&recorder.meta, options->argv);
	recorder.replay = pp_replay_create(&(struct pp_replay_config){
		.defs = &recorder.defs,
		.carry = &recorder.carry,
		.events = &recorder.events,
		.meta = &recorder.meta,
		.defs_limit = DEFS_LIMIT,
		.identify = pp_machine_identify,
		.context = &recorder.defs,
	});

	int status = start(&recorder, to_stdout);

	if (status) {
		pp_say("%s", recorder.error.text);
		if (created)
			unlink(path);
	} else {
		if (!to_stdout)
			empty_file(&recorder, fd);
		status = run(&recorder, fd, &output);
	}
	pp_replay_destroy(recorder.replay);
	pp_sampler_close(&recorder.sampler);
	pp_perf_events_free(&recorder.events);
	pp_meta_free(&recorder.meta);
	pp_notes_free(&recorder.notes);
	pp_importer_deinit(&recorder.carry);
	pp_defs_deinit(&recorder.successor);
	pp_defs_deinit(&recorder.defs);
	return status;
}
