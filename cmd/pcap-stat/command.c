#include "command.h"

#include "base/clock.h"

#include <errno.h>

enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

int command_prepare(struct counting *counting, struct pp_workload *workload, char *const *argv)
{
	const struct pp_workload_options options = { argv, writes_to_stdout(counting->options),
						     &counting->original_mask };

	return pp_workload_prepare(workload, &options, &counting->error);
}

int command_start(struct counting *counting, struct pp_workload *workload, const char *name)
{
	const int cause = pp_workload_start(workload);

	if (!cause)
		return 0;
	counting->status = cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	return pp_fail(&counting->error, "cannot run %s: %s", name, strerror(cause));
}

/* A Ctrl-C has reached the command already. */
void command_wait(struct counting *counting, const struct pp_workload *workload, uint64_t until)
{
	const uint64_t now = pp_clock_now(CLOCK_MONOTONIC);
	const uint64_t left = PP_MIN(until - PP_MIN(until, now), PP_SECOND);
	siginfo_t signal;

	if (sigtimedwait(&counting->awaited, &signal,
			 &(struct timespec){ (time_t)(left / PP_SECOND),
					     (long)(left % PP_SECOND) }) < 0 ||
	    signal.si_signo == SIGCHLD)
		return;
	counting->stopped_by = signal.si_signo;
	if (workload->pid && !workload->exited && signal.si_code != SI_KERNEL)
		pp_workload_signal(workload, signal.si_signo);
}

void command_await(struct counting *counting, struct pp_workload *workload)
{
	while (!pp_workload_poll(workload, false))
		command_wait(counting, workload, UINT64_MAX);
}
