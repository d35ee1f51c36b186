/*
 * churn SECONDS: starts short processes without pause, on about a tenth of a CPU. Each runs this
 * program anew, and works in a thread. A few also work in code that they generate; only a few, as
 * each of those is a module, and so a row of any report.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	ROUNDS = 200000,
	SHARE_OF_CPU = 10,
	ONE_JIT_IN = 16,
};

static void *work(void *unused)
{
	for (volatile int i = 0; i < ROUNDS; i++)
		continue;
	return unused;
}

static void work_in_generated_code(void)
{
#ifdef __x86_64__
	static const unsigned char count_down[] = { 0xff, 0xcf, 0x75, 0xfc, 0xc3 };
	void *code = mmap(NULL, sizeof(count_down), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code != MAP_FAILED)
		((void (*)(int))memcpy(code, count_down, sizeof(count_down)))(4 * ROUNDS);
#endif
}

static long microseconds(struct timeval time)
{
	return time.tv_sec * 1000000 + time.tv_usec;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	struct rusage usage;

	if (argc < 2) {
		if (getpid() % ONE_JIT_IN == 0)
			work_in_generated_code();
		return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
	}
	for (const time_t end = time(NULL) + strtol(argv[1], NULL, 10); time(NULL) < end;) {
		if (fork() == 0)
			_exit(execl(argv[0], argv[0], NULL));
		if (wait3(NULL, 0, &usage) < 0)
			return 1;
		usleep((useconds_t)((SHARE_OF_CPU - 1) *
				    (microseconds(usage.ru_utime) + microseconds(usage.ru_stime))));
	}
	return 0;
}
