#include "format/replay/assistant.h"

#include "base/thread_pool.h"

#include <sched.h>
#include <signal.h>

enum {
	PATIENCE = 200 /* to sleep and be woken takes longer than most jobs, so it first yields */
};

/* These are called with the lock held. */
static void do_next(struct pp_assistant *assistant)
{
	const size_t job = assistant->done;

	assistant->working = true;
	pthread_mutex_unlock(&assistant->lock);
	assistant->work(assistant->context, job);
	pp_lock_briefly(&assistant->lock);
	assistant->working = false;
	assistant->done++;
	pthread_cond_signal(&assistant->changed);
}

static void idle(struct pp_assistant *assistant, size_t *rounds)
{
	if (++*rounds > PATIENCE) {
		pthread_cond_wait(&assistant->changed, &assistant->lock);
		return;
	}
	pthread_mutex_unlock(&assistant->lock);
	sched_yield();
	pp_lock_briefly(&assistant->lock);
}

static void *serve(void *argument)
{
	struct pp_assistant *assistant = argument;

	pthread_mutex_lock(&assistant->lock);
	while (!assistant->dismissed) {
		if (assistant->done < assistant->posted && !assistant->working)
			do_next(assistant);
		else
			pthread_cond_wait(&assistant->changed, &assistant->lock);
	}
	pthread_mutex_unlock(&assistant->lock);
	return NULL;
}

void pp_assistant_start(struct pp_assistant *assistant)
{
	if (assistant->started || pp_usable_cpus() < 2)
		return;
	assistant->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	assistant->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	assistant->started = pp_start_thread(&assistant->thread, serve, assistant) == 0;
}

void pp_assistant_stop(struct pp_assistant *assistant)
{
	if (!assistant->started)
		return;
	pthread_mutex_lock(&assistant->lock);
	assistant->dismissed = true;
	pthread_cond_signal(&assistant->changed);
	pthread_mutex_unlock(&assistant->lock);
	pthread_join(assistant->thread, NULL);
	assistant->started = false;
}

static void catch_up(struct pp_assistant *assistant, size_t backlog)
{
	for (size_t rounds = 0; assistant->posted - assistant->done > backlog;) {
		if (assistant->working)
			idle(assistant, &rounds);
		else
			do_next(assistant);
	}
}

void pp_assistant_post(struct pp_assistant *assistant, size_t backlog)
{
	pp_lock_briefly(&assistant->lock);
	assistant->posted++;
	/* To wake it costs as much as a short job, so a few are saved up. */
	if (backlog && assistant->posted - assistant->done > backlog / 4)
		pthread_cond_signal(&assistant->changed);
	catch_up(assistant, backlog);
	pthread_mutex_unlock(&assistant->lock);
}

void pp_assistant_wait(struct pp_assistant *assistant)
{
	pp_lock_briefly(&assistant->lock);
	catch_up(assistant, 0);
	pthread_mutex_unlock(&assistant->lock);
}
