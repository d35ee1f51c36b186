/*
 * The kernel's records in, stream items out: for perf.data and for live capture alike.
 *
 * Push records as they come from the per-CPU buffers. After each pass over the buffers call
 * pp_replay_round(), then take items with pp_replay_next() until it has no more. The records are
 * sorted, and fork, exec, comm and mmap are played through, so that each row names its thread and
 * mapping. The caller writes the header and the end.
 */
#pragma once

#include "format/replay/trace_queue.h"
#include "stream/item.h"

struct pp_change;
struct pp_sample;

struct pp_replay_config {
	struct pp_defs *defs;
	struct pp_importer *carry;     /* from `defs` to their successor, for reset items */
	struct pp_perf_events *events; /* at least one by the time of the first push */
	const struct pp_meta *meta;    /* for the architecture */
	pp_col_set unwanted;
	bool share_history;  /* give its rows even if no event needs them */
	bool may_use_thread; /* the caller leaves the history alone, and `defs` between items */
	bool reads_events;   /* the caller knows their multiplexing better than samples tell it */
	size_t defs_limit;   /* a reset comes when the definitions have grown by this many bytes */
	size_t stale_defs_limit; /* if not 0: or by this many, mostly of ended processes */
	/* Optional: adds what the caller knows of a module that is about to be mapped, such as its
	 * build-id. */
	void (*identify)(void *context, struct pp_module *module, const struct pp_mapping *mapping);
	void *context;
	/* Optional: sees changes and samples in time order, and may alter or reject a sample. */
	void (*observe)(void *task_filter, const struct pp_change *change);
	bool (*accept)(void *task_filter, const struct pp_perf_event *event,
		       struct pp_sample *sample);
	void *task_filter;
};

struct pp_history;
struct pp_replay;

/* Borrows what the config points to. */
struct pp_replay *pp_replay_create(const struct pp_replay_config *config);
void pp_replay_destroy(struct pp_replay *replay);

/* One whole record, in the events' byte order. Fails only if the temporary file does. */
PP_CHECKED int pp_replay_push(struct pp_replay *replay, struct pp_bytes record,
			      struct pp_error *error);

/* The same for any plain samples that `records` begins with, and faster. Sets how many bytes. */
PP_CHECKED int pp_replay_push_samples(struct pp_replay *replay, struct pp_bytes records,
				      size_t *taken, struct pp_error *error);

/* Trace bytes, which come out after the history that they need. */
PP_CHECKED int pp_replay_push_trace(struct pp_replay *replay, const struct pp_aux *aux,
				    struct pp_bytes bytes, struct pp_error *error);

/* The same for bytes that can be read from `fd` when they are due. */
void pp_replay_push_trace_at(struct pp_replay *replay, const struct pp_aux *aux, int fd,
			     uint64_t position, uint64_t size);

/* Adds what the events' own counters say that the kernel dropped. */
void pp_replay_count_lost(struct pp_replay *replay, uint64_t count);

/* The latest time of any record pushed. */
uint64_t pp_replay_latest(const struct pp_replay *replay);

/*
 * Ends a pass: no record of `limit` or earlier is still to come. Unless `flush` is set, rows may
 * be kept back to make a larger batch.
 */
void pp_replay_round(struct pp_replay *replay, uint64_t limit, bool flush);

/* Ends the last pass. */
void pp_replay_finish(struct pp_replay *replay);

/* Returns 1 with an item, 0 when all that the last round released has been given, or -1. */
PP_CHECKED int pp_replay_next(struct pp_replay *replay, struct pp_item *item,
			      struct pp_error *error);

/* Notes added here come out as items with the next flush. */
struct pp_notes *pp_replay_notes(struct pp_replay *replay);

struct pp_replay_totals {
	uint64_t samples;   /* rows made */
	uint64_t lost;      /* records that the kernel dropped */
	uint64_t malformed; /* records too short for their type, or of an event never announced */
};

struct pp_replay_totals pp_replay_totals(const struct pp_replay *replay);

/* Threads and mappings as of the records released so far. */
struct pp_history *pp_replay_history(struct pp_replay *replay);
