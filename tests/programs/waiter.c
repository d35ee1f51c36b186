/*
 * Sleeps in nap(), waits in contend() for a mutex that hold() keeps, and computes in work().
 * Prints the nanoseconds that it measured for each, and for the main thread's life.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

pthread_mutex_t the_mutex = PTHREAD_MUTEX_INITIALIZER;

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

__attribute__((noinline)) int64_t nap(void)
{
	const int64_t start = now();

	for (int i = 0; i < 3; i++)
		nanosleep(&(struct timespec){ 0, 100000000 }, NULL);
	return now() - start;
}

__attribute__((noinline)) void *contend(void *waited)
{
	const int64_t start = now();

	pthread_mutex_lock(&the_mutex);
	*(int64_t *)waited = now() - start;
	pthread_mutex_unlock(&the_mutex);
	return NULL;
}

__attribute__((noinline)) int64_t hold(void)
{
	pthread_t thread;
	int64_t waited;

	pthread_mutex_lock(&the_mutex);
	pthread_create(&thread, NULL, contend, &waited);
	nanosleep(&(struct timespec){ 0, 500000000 }, NULL);
	pthread_mutex_unlock(&the_mutex);
	pthread_join(thread, NULL);
	return waited;
}

__attribute__((noinline)) void work(void)
{
	for (const int64_t start = now(); now() - start < 200000000;)
		continue;
}

int main(void)
{
	const int64_t start = now(), napped = nap(), waited = hold();

	work();
	printf("%jd %jd %jd\n", (intmax_t)napped, (intmax_t)waited, (intmax_t)(now() - start));
	return 0;
}
