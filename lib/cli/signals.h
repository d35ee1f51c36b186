/* The first Ctrl-C asks a tool to wind up; the second ends it. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Installs the handler, and returns the flag that it sets to the signal's number. */
const volatile sig_atomic_t *pp_catch_interrupt(void);

/* The same for SIGTERM and SIGHUP as well, though not against the wish of nohup. */
const volatile sig_atomic_t *pp_catch_termination(void);

/* Whether the signal was a Ctrl-C, which has then reached the whole process group. */
bool pp_interrupt_was_typed(void);

/*
 * While this is on, a tool that has not wound up within a moment of CPU time after a Ctrl-C is
 * ended by it. It is off while a pipe is read, where Ctrl-C means "stop recording, and show me".
 */
void pp_hurry_at_interrupt(bool on);
