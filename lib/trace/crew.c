#include "trace/crew.h"

#include "base/alloc.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

/* To sleep and be woken takes longer than most waits here, so a thread first yields this often. */
enum {
	PATIENCE = 400
};

struct member {
	struct pp_crew *crew;
	pthread_t thread;
};

struct pp_crew {
	pthread_mutex_t lock;
	pthread_cond_t posted, finished;
	pp_crew_job *work;
	void *context;
	size_t jobs, taken;
	atomic_size_t round, done; /* changed under the lock */
	bool dismissed;
	size_t size, started;
	struct member *members; /* the first is the caller */
};

struct pp_crew *pp_crew_create(size_t size)
{
	struct pp_crew *crew = pp_alloc(1, sizeof(*crew));

	*crew = (struct pp_crew){ PTHREAD_MUTEX_INITIALIZER,
				  PTHREAD_COND_INITIALIZER,
				  PTHREAD_COND_INITIALIZER,
				  .size = size,
				  .started = 1,
				  .members = pp_alloc(size, sizeof(struct member)) };
	return crew;
}

void pp_crew_destroy(struct pp_crew *crew)
{
	pthread_mutex_lock(&crew->lock);
	crew->dismissed = true;
	crew->round++;
	pthread_cond_broadcast(&crew->posted);
	pthread_mutex_unlock(&crew->lock);
	for (size_t i = 1; i < crew->started; i++)
		pthread_join(crew->members[i].thread, NULL);
	free(crew->members);
	free(crew);
}

void pp_crew_lock(pthread_mutex_t *lock)
{
	for (size_t i = 0; i < PATIENCE; i++) {
		if (pthread_mutex_trylock(lock) == 0)
			return;
		sched_yield();
	}
	pthread_mutex_lock(lock);
}

/* These two are called with the lock held. */

static void await(struct pp_crew *crew, const atomic_size_t *value, size_t least,
		  pthread_cond_t *changed)
{
	pthread_mutex_unlock(&crew->lock);
	for (size_t i = 0; i < PATIENCE && *value < least; i++)
		sched_yield();
	pp_crew_lock(&crew->lock);
	while (*value < least)
		pthread_cond_wait(changed, &crew->lock);
}

static void take_jobs(struct pp_crew *crew, size_t member)
{
	while (crew->taken < crew->jobs) {
		const size_t job = crew->taken++;

		pthread_mutex_unlock(&crew->lock);
		crew->work(crew->context, member, job);
		pp_crew_lock(&crew->lock);
		if (++crew->done == crew->jobs)
			pthread_cond_signal(&crew->finished);
	}
}

static void *serve(void *argument)
{
	const struct member *member = argument;
	struct pp_crew *crew = member->crew;

	pthread_mutex_lock(&crew->lock);
	for (;;) {
		take_jobs(crew, (size_t)(member - crew->members));
		if (crew->dismissed)
			break;
		await(crew, &crew->round, crew->round + 1, &crew->posted);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

/* Signals are left to the caller, whose reads they must interrupt. */
static void start_members(struct pp_crew *crew, size_t wanted)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	while (crew->started < PP_MIN(wanted, crew->size)) {
		struct member *member = &crew->members[crew->started];

		member->crew = crew;
		if (pthread_create(&member->thread, NULL, serve, member))
			crew->size = crew->started;
		else
			crew->started++;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void pp_crew_run(struct pp_crew *crew, size_t jobs, pp_crew_job *work, void *context)
{
	if (crew->started < PP_MIN(jobs, crew->size))
		start_members(crew, jobs);
	pthread_mutex_lock(&crew->lock);
	crew->work = work;
	crew->context = context;
	crew->jobs = jobs;
	crew->taken = 0;
	crew->done = 0;
	if (jobs > 1) {
		crew->round++;
		pthread_cond_broadcast(&crew->posted);
	}
	take_jobs(crew, 0);
	await(crew, &crew->done, jobs, &crew->finished);
	pthread_mutex_unlock(&crew->lock);
}

size_t pp_usable_cpus(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);
}
