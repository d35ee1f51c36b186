/*
 * The life of the recorded command, if there is one, and the signals that end a recording. Call
 * these in the order given. The command never outlasts us unasked: if we are killed, it gets
 * SIGTERM.
 */
#pragma once

#include "record/capture/workload.h"
#include "stream/notes.h"

enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

struct supervisor {
	const char *name; /* of the command, for messages */
	struct pp_workload workload;
	int stopped_by; /* the signal that ended the recording, if any */

	/* Private. */
	sigset_t original_mask;
	const volatile sig_atomic_t *signal;
	bool cut_short;
};

/* Signals wait from here on. SIGCHLD and SIGUSR2 stay blocked, for a signalfd. */
void supervisor_init(struct supervisor *supervisor, char *const *command);

/* Forks, and holds the child before it runs `argv`. */
PP_CHECKED int supervisor_prepare(struct supervisor *supervisor, char *const *argv,
				  bool stdout_to_stderr, struct pp_error *error);

/* The recording has begun: one signal now ends it cleanly, and a second ends us wherever we are. */
void supervisor_listen(struct supervisor *supervisor);

/* False once the command has ended, or a signal has come. The signal is passed on to it. */
bool supervisor_goes_on(struct supervisor *supervisor);

/* Nothing more is recorded: asks the command to end, or notes that it failed. */
void supervisor_conclude(struct supervisor *supervisor, struct pp_notes *notes);

/* Waits for the command. Returns its exit status; 0 if there is none, or if we ended it. */
int supervisor_await(struct supervisor *supervisor);

/* The exit status for a command whose exec failed with this errno. */
int cannot_run(const char *name, int cause, struct pp_error *error);
