#include "record/capture/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void run_child(const struct pp_workload_options *options, int go, int report)
{
	char byte;

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (read(go, &byte, 1) != 1)
		_exit(1);
	/* Replacing the descriptor also keeps the workload from holding the pipe open. */
	if (options->stdout_to_stderr && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		close(STDOUT_FILENO);
	sigprocmask(SIG_SETMASK, options->mask, NULL);
	execvp(options->argv[0], options->argv);

	const int cause = errno;

	_exit(write(report, &cause, sizeof(cause)) == sizeof(cause) ? 127 : 1);
}

int pp_workload_prepare(struct pp_workload *workload, const struct pp_workload_options *options,
			struct pp_error *error)
{
	int go[2], report[2];

	*workload = (struct pp_workload){ 0 };
	if (pipe2(go, O_CLOEXEC) < 0 || pipe2(report, O_CLOEXEC) < 0 ||
	    (workload->pid = fork()) < 0)
		return pp_fail_errno(error, "cannot start a process");
	if (workload->pid == 0) {
		close(go[1]);
		run_child(options, go[0], report[1]);
	}
	close(go[0]);
	close(report[1]);
	workload->go = go[1];
	workload->report = report[0];
	return 0;
}

int pp_workload_start(struct pp_workload *workload)
{
	int cause = 0;

	if (write(workload->go, "", 1) != 1)
		cause = errno;
	else if (read(workload->report, &cause, sizeof(cause)) != sizeof(cause))
		cause = 0;
	close(workload->go);
	close(workload->report);
	if (cause)
		pp_workload_poll(workload, true);
	return cause;
}

void pp_workload_cancel(struct pp_workload *workload)
{
	close(workload->go);
	close(workload->report);
	pp_workload_poll(workload, true);
}

void pp_workload_signal(const struct pp_workload *workload, int number)
{
	kill(workload->pid, number);
	kill(workload->pid, SIGCONT);
}

bool pp_workload_poll(struct pp_workload *workload, bool wait)
{
	if (!workload->exited)
		workload->exited = wait4(workload->pid, &workload->status, wait ? 0 : WNOHANG,
					 &workload->usage) == workload->pid;
	return workload->exited;
}

int pp_workload_exit_status(const struct pp_workload *workload)
{
	return WIFSIGNALED(workload->status) ? 128 + WTERMSIG(workload->status)
					     : WEXITSTATUS(workload->status);
}

void pp_workload_note_failure(const struct pp_workload *workload, const char *name,
			      struct pp_notes *notes)
{
	const bool killed = WIFSIGNALED(workload->status);

	if (workload->exited && workload->status)
		pp_notes_addf(notes, PP_LEVEL_LOSS, "workload-failed", 0, "%s %s %d", name,
			      killed ? "was killed by signal" : "exited with status",
			      killed ? WTERMSIG(workload->status) : WEXITSTATUS(workload->status));
}
