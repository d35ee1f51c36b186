/* Threads that share out a list of jobs. The caller is one of them, and waits for the rest. */
#pragma once

#include <pthread.h>
#include <stddef.h>

/* `worker` is below the pool's size, and no two jobs that run at once have the same. */
typedef void pp_thread_pool_job(void *context, size_t worker, size_t job);

struct pp_thread_pool;

/* Threads start when there is first work for them; if one cannot, the others do its share. */
struct pp_thread_pool *pp_thread_pool_create(size_t size);
void pp_thread_pool_destroy(struct pp_thread_pool *pool);

void pp_thread_pool_run(struct pp_thread_pool *pool, size_t jobs, pp_thread_pool_job *work,
			void *context);

/*
 * As pthread_create(), for a thread that takes no signals but its own faults. So they reach the
 * first thread, whose reads they must interrupt.
 */
int pp_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* Takes a mutex that jobs share and hold only briefly. */
void pp_lock_briefly(pthread_mutex_t *lock);

/* How many CPUs this process may use. */
size_t pp_usable_cpus(void);
