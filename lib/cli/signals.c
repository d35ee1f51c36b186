#include "cli/signals.h"

#include <stdint.h>
#include <time.h>

/* timeout(1) signals its command and then its process group, and means it once. */
enum {
	ECHO_MS = 100
};

enum {
	WIND_UP_NS = 700000000
};

/* The tools' one global variable: a signal handler can reach no other kind. */
static volatile struct {
	sig_atomic_t number, typed, hurries, has_timer;
	timer_t timer; /* sends the second signal */
	int64_t milliseconds;
} first;

static void on_signal(int number, siginfo_t *info, void *context)
{
	const bool typed = number == SIGINT && info->si_code == SI_KERNEL;
	struct timespec time;

	(void)context;
	clock_gettime(CLOCK_MONOTONIC, &time);

	const int64_t milliseconds = (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;

	if (!first.number) {
		first.milliseconds = milliseconds;
		first.typed = typed;
		first.number = number;
		if (first.hurries)
			timer_settime(first.timer, 0,
				      &(struct itimerspec){ .it_value.tv_nsec = WIND_UP_NS }, NULL);
	} else if (typed || info->si_code == SI_TIMER ||
		   (number != SIGHUP && milliseconds - first.milliseconds >= ECHO_MS)) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

static void catch_signal(int number)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	sigfillset(&action.sa_mask);
	sigaction(number, &action, NULL);
}

const volatile sig_atomic_t *pp_catch_interrupt(void)
{
	catch_signal(SIGINT);
	return &first.number;
}

const volatile sig_atomic_t *pp_catch_termination(void)
{
	struct sigaction hangup;

	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		catch_signal(SIGHUP);
	catch_signal(SIGTERM);
	return pp_catch_interrupt();
}

bool pp_interrupt_was_typed(void)
{
	return first.typed;
}

void pp_hurry_at_interrupt(bool on)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGINT };
	timer_t timer;

	if (on && !first.has_timer && timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0) {
		first.timer = timer;
		first.has_timer = true;
	}
	first.hurries = on && first.has_timer;
}
