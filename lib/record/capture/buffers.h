/* The buffers that a recording's events write to: one for each CPU, and another for each tracer. */
#pragma once

#include "format/replay/replay.h"
#include "record/capture/aux_ring.h"

struct pp_buffer {
	int cpu, tid;                 /* one of them is -1 */
	struct pp_perf_event *traced; /* the event that fills `aux`, or NULL */
	PP_VEC(int) fds;              /* borrowed: all that write here. The first is mapped. */
	size_t hung_up;               /* how many of them can wake us no more */
	struct pp_ring ring;
	struct pp_aux_ring aux;
};

struct pp_buffer_sizes {
	size_t data, aux; /* bytes; powers of two */
	bool overwrite;   /* of the AUX buffers */
};

/* All zero is empty. */
struct pp_buffers {
	PP_VEC(struct pp_buffer) list;
	struct pp_buffer_sizes sizes;

	/* Optional: sees each record first, and returns true to keep it from the replay. */
	bool (*divert)(void *context, struct pp_bytes record);
	void *context;
};

void pp_buffers_free(struct pp_buffers *buffers);
void pp_buffers_join(struct pp_buffers *buffers, int fd, int cpu, int tid,
		     struct pp_perf_event *traced);

/* Maps them all, as large as the limit on locked memory allows: `sizes` then says how large. */
PP_CHECKED int pp_buffers_map(struct pp_buffers *buffers, struct pp_buffer_sizes wanted,
			      struct pp_error *error);

/* Sleeps until a buffer is half full, `other_fd` is readable, or the time is up. */
void pp_buffers_wait(struct pp_buffers *buffers, int other_fd, int milliseconds);

/* Moves what is new to the replay. With `running`, restarts tracers that a full buffer stopped. */
PP_CHECKED int pp_buffers_read(struct pp_buffers *buffers, struct pp_replay *replay, bool running,
			       struct pp_error *error);

/* Moves the contents of the overwriting buffers to the replay, pausing the tracers if they are
 * running. */
PP_CHECKED int pp_buffers_snapshot(struct pp_buffers *buffers, struct pp_replay *replay,
				   bool running, struct pp_error *error);
