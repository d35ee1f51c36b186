/* Burns MS milliseconds of CPU in each of the main thread, a second thread and a child process. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long milliseconds;

static inline __attribute__((always_inline)) void burn(void)
{
	struct timespec used;

	do {
		for (volatile int i = 0; i < 200000; i++)
			continue;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	} while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds);
}

__attribute__((noinline)) void in_main(void)
{
	burn();
}

__attribute__((noinline)) void in_child(void)
{
	burn();
}

__attribute__((noinline)) void *in_thread(void *unused)
{
	burn();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	milliseconds = argc > 1 ? atol(argv[1]) : 100;
	if (fork() == 0) {
		in_child();
		_exit(0);
	}
	pthread_create(&thread, NULL, in_thread, NULL);
	in_main();
	pthread_join(thread, NULL);
	wait(NULL);
	return 0;
}
