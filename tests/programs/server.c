/*
 * The program of docs/recipes.md. One of its requests is slow because of rehash(), and update()
 * waits for table_lock. With -DBENCH it runs only the requests, the same way every time.
 */
#include <pthread.h>
#include <time.h>

#define KEPT __attribute__((noinline))

#ifndef BUCKETS
#define BUCKETS 50000
#endif

pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile long sink;

KEPT void rehash(void)
{
	for (int i = 0; i < BUCKETS; i++)
		sink += i;
}

KEPT void handle_request(int id)
{
	for (int i = 0; i < 1000; i++)
		sink += i;
	if (id == 37)
		rehash();
	sink++;
}

#ifndef BENCH
static volatile int started;

KEPT void warm_up(void)
{
	struct timespec used;

	do {
		for (int i = 0; i < 10000; i++)
			sink += i;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	} while (!used.tv_sec && used.tv_nsec < 30000000);
}

KEPT void *update(void *unused)
{
	started = 1;
	pthread_mutex_lock(&table_lock);
	pthread_mutex_unlock(&table_lock);
	return unused;
}

/* Holds the lock until the other thread has had ample time to wait for it. */
static void contend(void)
{
	pthread_t thread;

	pthread_mutex_lock(&table_lock);
	pthread_create(&thread, NULL, update, NULL);
	for (int naps = 0; naps < 20; naps += started)
		nanosleep(&(struct timespec){ 0, 2000000 }, NULL);
	pthread_mutex_unlock(&table_lock);
	pthread_join(thread, NULL);
}
#endif

int main(void)
{
#ifndef BENCH
	warm_up();
	contend();
#endif
	for (int id = 0; id < 100; id++)
		handle_request(id);
	return 0;
}
