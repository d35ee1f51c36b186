/*
 * Accounts for every moment of the recorded threads, and for their system calls.
 *
 * A source, be it tracepoints or BPF, pushes activities as it reads them. The tracker sorts them,
 * and once the history has caught up follows each thread from running to blocked to runnable. It
 * writes spans, with stacks already unwound, and nothing about a thread that is not the target's
 * unless it woke one that is.
 */
#pragma once

#include "record/activity/user_stacks.h"
#include "stream/history/history.h"

/* An activity and its parts. The sizes in the head are not looked at. */
struct pp_activity_parts {
	struct pp_activity head;
	struct pp_bytes arguments, frames, text;
	const struct pp_user_dump *dump; /* or NULL */
};

enum pp_tracked {
	PP_TRACK_FOUND,       /* the threads that are said to be there */
	PP_TRACK_DESCENDANTS, /* and all that they start */
	PP_TRACK_HEARD,       /* any that a source tells of, as when a cgroup is recorded */
	PP_TRACK_GLIMPSED,    /* likewise, but only on some CPUs: waits may end unseen */
};

struct pp_tracker_config {
	struct pp_defs *defs;
	struct pp_history *history; /* for the kernel's mappings */
	enum pp_tracked tracked;
	bool off_cpu, syscalls;
	bool sums;      /* equal waits become one row, twice a second */
	bool remainder; /* running time that no sample stands for becomes a row */
	bool stackless; /* the source knows neither stacks nor wakers */
	void (*send)(void *context, struct pp_batch *batch); /* writes and clears it */
	void *context;
	/* Optional: as in struct pp_user_stacks_config. */
	void (*publish)(void *listener, const struct pp_place_key *place,
			const struct pp_place_stacks *stacks);
	void *listener;
	struct pp_stacks *walks;
};

struct pp_tracker;

struct pp_tracker *pp_tracker_create(const struct pp_tracker_config *config);
void pp_tracker_destroy(struct pp_tracker *tracker);

/* A process whose time begins with its exec. */
void pp_tracker_await_exec(struct pp_tracker *tracker, int32_t pid);

/* Nothing before this time is counted; until then, threads are only followed. */
void pp_tracker_start(struct pp_tracker *tracker, uint64_t time);

void pp_tracker_push(struct pp_tracker *tracker, const struct pp_activity_parts *activity);

/* The name of a thread that has ended, in case that it was a waker. */
void pp_tracker_name_ended(struct pp_tracker *tracker, int32_t tid, struct pp_bytes name);

/* Whether so much has been pushed that the history should catch up at once. */
bool pp_tracker_is_behind(const struct pp_tracker *tracker);

/* Call after each reading of the sources. */
void pp_tracker_poll(struct pp_tracker *tracker);

/*
 * Show it each change that the replay makes, and then each item before it is written. It marks the
 * samples of a clock as running, and holds watermarks back.
 */
void pp_tracker_observe(struct pp_tracker *tracker, const struct pp_change *change);
void pp_tracker_feed(struct pp_tracker *tracker, struct pp_item *item);

/* Handles the activities up to a time that the history has reached. */
PP_CHECKED int pp_tracker_advance(struct pp_tracker *tracker, uint64_t time,
				  struct pp_error *error);

/*
 * Handles the rest up to `time`, and ends there whatever is open. If a signal ended the recording,
 * a wait that a signal has just broken counts as open, too.
 */
PP_CHECKED int pp_tracker_finish(struct pp_tracker *tracker, uint64_t time, bool by_signal,
				 struct pp_notes *notes, struct pp_error *error);

/* How many spans it has written. */
uint64_t pp_tracker_spans(const struct pp_tracker *tracker);
