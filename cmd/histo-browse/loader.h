/* Reads the inputs into a store, each on a thread of its own, while the store is being browsed. */
#pragma once

#include "analyze/browse/store.h"
#include "cli/input.h"

#include <pthread.h>

struct loader {
	struct pp_input inputs[2]; /* the profile, and any baseline */
	struct reading {
		struct loader *loader;
		pthread_t thread;
	} readings[2];
	size_t count;
	pthread_mutex_t turnstile, lock;

	/* Under the lock: */
	struct pp_store store;
	struct pp_notes notes;
	uint64_t changes;
	size_t running;
	enum pp_exit status;
	struct pp_time_window window; /* that --time has left */
};

/* `baseline` may have no names. `loader` must not move. */
void loader_open(struct loader *loader, struct pp_operands files, struct pp_operands baseline,
		 const struct pp_time_range *time, bool no_inline);

/* Returns 0, or the errno of a thread that could not start. */
int loader_start(struct loader *loader);

void loader_lock(struct loader *loader);
void loader_unlock(struct loader *loader);

/* Only once nothing is running. */
void loader_free(struct loader *loader);
