#include "trace/crew.h"

#include "base/alloc.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

struct member {
	struct pp_crew *crew;
	pthread_t thread;
};

struct pp_crew {
	pthread_mutex_t lock;
	pthread_cond_t posted, finished;
	pp_crew_job *work;
	void *context;
	size_t jobs, taken, done;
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
	pthread_cond_broadcast(&crew->posted);
	pthread_mutex_unlock(&crew->lock);
	for (size_t i = 1; i < crew->started; i++)
		pthread_join(crew->members[i].thread, NULL);
	free(crew->members);
	free(crew);
}

/* Called with the lock held. */
static void take_jobs(struct pp_crew *crew, size_t member)
{
	while (crew->taken < crew->jobs) {
		const size_t job = crew->taken++;

		pthread_mutex_unlock(&crew->lock);
		crew->work(crew->context, member, job);
		pthread_mutex_lock(&crew->lock);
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
		pthread_cond_wait(&crew->posted, &crew->lock);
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
	crew->taken = crew->done = 0;
	if (jobs > 1)
		pthread_cond_broadcast(&crew->posted);
	take_jobs(crew, 0);
	while (crew->done < jobs)
		pthread_cond_wait(&crew->finished, &crew->lock);
	pthread_mutex_unlock(&crew->lock);
}

size_t pp_usable_cpus(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);
}
