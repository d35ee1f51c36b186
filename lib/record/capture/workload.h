/*
 * The command being measured: forked at once, and held before its exec until events are open. It
 * gets SIGTERM if the thread that forked it dies.
 */
#pragma once

#include "base/error.h"
#include "stream/notes.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

struct pp_workload {
	pid_t pid;
	int go, report; /* pipes to it, and from it */
	bool exited;
	int status; /* as from waitpid() */
	struct rusage usage;
};

struct pp_workload_options {
	char *const *argv;
	bool stdout_to_stderr; /* our stdout carries the stream */
	const sigset_t *mask;  /* the signal mask to run it with */
};

PP_CHECKED int pp_workload_prepare(struct pp_workload *workload,
				   const struct pp_workload_options *options,
				   struct pp_error *error);

/* Lets it exec. Returns 0, or the errno of an exec that failed. */
PP_CHECKED int pp_workload_start(struct pp_workload *workload);

/* Ends one that was never started. */
void pp_workload_cancel(struct pp_workload *workload);

/* For one that has not exited. One that is stopped is continued, to act on the signal. */
void pp_workload_signal(const struct pp_workload *workload, int number);

/* Whether it has exited. */
bool pp_workload_poll(struct pp_workload *workload, bool wait);

/* Its exit status as a shell would give it. */
int pp_workload_exit_status(const struct pp_workload *workload);

/* Adds a note if it has ended with anything but success. */
void pp_workload_note_failure(const struct pp_workload *workload, const char *name,
			      struct pp_notes *notes);
