/* Spins for 60 ms of CPU beneath the kind of frame that its argument names. */
#include <signal.h>
#include <string.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE void spin(void)
{
	const clock_t end = clock() + 60 * CLOCKS_PER_SEC / 1000;

	while (clock() < end)
		for (int i = 0; i < 300000; i++)
			sink = i;
}

NOINLINE void handler(int number)
{
	spin();
	sink = number;
}

NOINLINE void interrupted(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler }, NULL);
	sink = raise(SIGUSR1);
}

NOINLINE void large(void)
{
	volatile char frame[16384];

	for (size_t i = 0; i < sizeof(frame); i++)
		frame[i] = 1;
	spin();
	sink = frame[0] != 0;
}

NOINLINE void unused(void)
{
	volatile char frame[1 << 20];

	frame[0] = 1;
	spin();
	sink = frame[0] != 0;
}

NOINLINE void in_vdso(void)
{
	struct timespec now;

	for (int i = 0; i < 1500000; i++)
		sink = clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(int argc, char **argv)
{
	const char *kind = argc > 1 ? argv[1] : "";

	if (!strcmp(kind, "signal"))
		interrupted();
	else if (!strcmp(kind, "large"))
		large();
	else if (!strcmp(kind, "unused"))
		unused();
	else if (!strcmp(kind, "vdso"))
		in_vdso();
	else
		spin();
	return sink < 0;
}
