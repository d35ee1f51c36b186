#include "cli/signals.h"

#include <stddef.h>

/* The project's one global variable: a signal handler can reach no other kind. */
static volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
	interrupted = number;
}

const volatile sig_atomic_t *pp_catch_interrupt(void)
{
	const struct sigaction action = { .sa_handler = on_signal,
					  .sa_flags = (int)(SA_RESETHAND | SA_RESTART) };

	sigaction(SIGINT, &action, NULL);
	return &interrupted;
}
