/*
 * A second thread that does numbered jobs in their order, one at a time, while its owner goes on.
 * An owner that has to wait for jobs which have not begun does them itself.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* Set the first two members, and leave the rest zero. It must not move. */
struct pp_assistant {
	void (*work)(void *context, size_t job);
	void *context;

	bool started;
	pthread_t thread;
	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	size_t posted, done;
	bool working, dismissed;
};

/* Sets `started` if there is a CPU and a thread to be had. Only then may jobs be posted. */
void pp_assistant_start(struct pp_assistant *assistant);
void pp_assistant_stop(struct pp_assistant *assistant);

/* Posts the job with the number `posted`, and returns when at most `backlog` are unfinished. */
void pp_assistant_post(struct pp_assistant *assistant, size_t backlog);

/* Returns when all are finished. */
void pp_assistant_wait(struct pp_assistant *assistant);
