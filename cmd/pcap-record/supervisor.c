#include "supervisor.h"

#include "cli/message.h"
#include "cli/signals.h"

#include <errno.h>
#include <time.h>

enum {
	LOOKS_A_SECOND = 10,
	PATIENCE_SECONDS = 2, /* before we say what we are waiting for */
};

static sigset_t set_of(const int *numbers)
{
	sigset_t set;

	sigemptyset(&set);
	while (*numbers)
		sigaddset(&set, *numbers++);
	return set;
}

/* Blocked rather than ignored, so that the command inherits nothing of ours. */
void supervisor_init(struct supervisor *supervisor, char *const *command)
{
	const sigset_t blocked = set_of(
		(const int[]){ SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGUSR2, SIGPIPE, SIGXFSZ, 0 });

	*supervisor = (struct supervisor){ .name = command ? command[0] : NULL };
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &blocked, &supervisor->original_mask);
}

int supervisor_prepare(struct supervisor *supervisor, char *const *argv, bool stdout_to_stderr,
		       struct pp_error *error)
{
	const struct pp_workload_options options = { argv, stdout_to_stderr,
						     &supervisor->original_mask };

	return pp_workload_prepare(&supervisor->workload, &options, error);
}

void supervisor_listen(struct supervisor *supervisor)
{
	const sigset_t caught = set_of((const int[]){ SIGINT, SIGTERM, SIGHUP, 0 });

	supervisor->signal = pp_catch_termination();
	sigprocmask(SIG_UNBLOCK, &caught, NULL);
}

static bool is_running(struct supervisor *supervisor)
{
	return supervisor->name && !pp_workload_poll(&supervisor->workload, false);
}

/* A Ctrl-C that ended the command has reached us by the time that we see it ended. */
bool supervisor_goes_on(struct supervisor *supervisor)
{
	const bool running = is_running(supervisor);

	if (!supervisor->stopped_by && *supervisor->signal) {
		supervisor->stopped_by = *supervisor->signal;
		if (running && !pp_interrupt_was_typed())
			pp_workload_signal(&supervisor->workload, supervisor->stopped_by);
	}
	return !supervisor->stopped_by && (running || !supervisor->name);
}

void supervisor_conclude(struct supervisor *supervisor, struct pp_notes *notes)
{
	const struct pp_workload *workload = &supervisor->workload;

	supervisor->cut_short = supervisor_goes_on(supervisor) && supervisor->name;
	if (supervisor->cut_short)
		pp_workload_signal(workload, SIGTERM);
	if (!supervisor->stopped_by)
		pp_workload_note_failure(workload, supervisor->name, notes);
}

/* It is never killed outright: it may be a database that is saving its state. */
int supervisor_await(struct supervisor *supervisor)
{
	const sigset_t child = set_of((const int[]){ SIGCHLD, 0 });

	for (uint64_t looks = 0; is_running(supervisor); looks++) {
		if (looks == (uint64_t)PATIENCE_SECONDS * LOOKS_A_SECOND)
			pp_say("the recording has ended; waiting for %s (pid %d) to end too",
			       supervisor->name, supervisor->workload.pid);
		supervisor_goes_on(supervisor);
		if (!supervisor->workload.exited)
			sigtimedwait(&child, NULL,
				     &(struct timespec){ .tv_nsec = 1000000000 / LOOKS_A_SECOND });
	}
	return supervisor->cut_short ? PP_EXIT_OK : pp_workload_exit_status(&supervisor->workload);
}

int cannot_run(const char *name, int cause, struct pp_error *error)
{
	pp_error_set(error, "cannot run %s: %s", name, strerror(cause));
	return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
