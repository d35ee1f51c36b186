#include "base/thread_pool.h"

#include "base/alloc.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

/* To sleep and be woken takes longer than most waits here, so a thread first yields this often. */
enum {
	PATIENCE = 400
};

struct worker {
	struct pp_thread_pool *pool;
	pthread_t thread;
};

struct pp_thread_pool {
	pthread_mutex_t lock;
	pthread_cond_t posted, finished;
	pp_thread_pool_job *work;
	void *context;
	size_t jobs, taken;
	atomic_size_t round, done; /* changed under the lock */
	bool dismissed;
	size_t size, started;
	struct worker *workers; /* the first is the caller */
};

struct pp_thread_pool *pp_thread_pool_create(size_t size)
{
	struct pp_thread_pool *pool = pp_alloc(1, sizeof(*pool));

	*pool = (struct pp_thread_pool){ PTHREAD_MUTEX_INITIALIZER,
					 PTHREAD_COND_INITIALIZER,
					 PTHREAD_COND_INITIALIZER,
					 .size = size,
					 .started = 1,
					 .workers = pp_alloc(size, sizeof(struct worker)) };
	return pool;
}

void pp_thread_pool_destroy(struct pp_thread_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->dismissed = true;
	pool->round++;
	pthread_cond_broadcast(&pool->posted);
	pthread_mutex_unlock(&pool->lock);
	for (size_t i = 1; i < pool->started; i++)
		pthread_join(pool->workers[i].thread, NULL);
	free(pool->workers);
	free(pool);
}

void pp_lock_briefly(pthread_mutex_t *lock)
{
	for (size_t i = 0; i < PATIENCE; i++) {
		if (pthread_mutex_trylock(lock) == 0)
			return;
		sched_yield();
	}
	pthread_mutex_lock(lock);
}

/* These two are called with the lock held. */

static void await(struct pp_thread_pool *pool, const atomic_size_t *value, size_t least,
		  pthread_cond_t *changed)
{
	pthread_mutex_unlock(&pool->lock);
	for (size_t i = 0; i < PATIENCE && *value < least; i++)
		sched_yield();
	pp_lock_briefly(&pool->lock);
	while (*value < least)
		pthread_cond_wait(changed, &pool->lock);
}

static void take_jobs(struct pp_thread_pool *pool, size_t worker)
{
	while (pool->taken < pool->jobs) {
		const size_t job = pool->taken++;

		pthread_mutex_unlock(&pool->lock);
		pool->work(pool->context, worker, job);
		pp_lock_briefly(&pool->lock);
		if (++pool->done == pool->jobs)
			pthread_cond_signal(&pool->finished);
	}
}

static void *serve(void *argument)
{
	const struct worker *worker = argument;
	struct pp_thread_pool *pool = worker->pool;

	pthread_mutex_lock(&pool->lock);
	for (;;) {
		take_jobs(pool, (size_t)(worker - pool->workers));
		if (pool->dismissed)
			break;
		await(pool, &pool->round, pool->round + 1, &pool->posted);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

int pp_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	static const int faults[] = { SIGBUS, SIGFPE, SIGILL, SIGSEGV };
	sigset_t blocked, before;

	sigfillset(&blocked);
	for (size_t i = 0; i < PP_COUNT(faults); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);

	const int failure = pthread_create(thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return failure;
}

static void start_members(struct pp_thread_pool *pool, size_t wanted)
{
	while (pool->started < PP_MIN(wanted, pool->size)) {
		struct worker *worker = &pool->workers[pool->started];

		worker->pool = pool;
		if (pp_start_thread(&worker->thread, serve, worker))
			pool->size = pool->started;
		else
			pool->started++;
	}
}

void pp_thread_pool_run(struct pp_thread_pool *pool, size_t jobs, pp_thread_pool_job *work,
			void *context)
{
	if (pool->started < PP_MIN(jobs, pool->size))
		start_members(pool, jobs);
	pthread_mutex_lock(&pool->lock);
	pool->work = work;
	pool->context = context;
	pool->jobs = jobs;
	pool->taken = 0;
	pool->done = 0;
	if (jobs > 1) {
		pool->round++;
		pthread_cond_broadcast(&pool->posted);
	}
	take_jobs(pool, 0);
	await(pool, &pool->done, jobs, &pool->finished);
	pthread_mutex_unlock(&pool->lock);
}

size_t pp_usable_cpus(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);
}
