/* The share of the time that each event had a counter, and the note that it was too little. */
#pragma once

#include "base/map.h"
#include "format/replay/record.h"
#include "stream/notes.h"

/* All zero is empty. */
struct pp_shares {
	struct pp_buf text;
	size_t count;
	bool starved;
};

void pp_shares_add(struct pp_shares *shares, struct pp_bytes event, double share);

/* Adds the note if any share was low, and empties them. */
void pp_shares_finish(struct pp_shares *shares, struct pp_notes *notes);

/*
 * The same from the times in samples' read values. A task's event on one CPU is enabled while the
 * task runs on any, so only intervals count in which it was enabled all along: the task cannot have
 * left its CPU then. That errs towards a higher share. All zero is empty.
 */
struct pp_sampled_times {
	struct pp_map last; /* by the kernel's id: its last sample's times */
	struct pp_map sums; /* by the event's index */
};

void pp_sampled_times_free(struct pp_sampled_times *times);

/* `id` is that of one of the sample's read values, and has to be `event`'s. */
void pp_sampled_times_add(struct pp_sampled_times *times, const struct pp_perf_event *event,
			  uint64_t id, const struct pp_sample *sample);

/* Adds the note if any share was low, and empties them. */
void pp_sampled_times_finish(struct pp_sampled_times *times, const struct pp_perf_events *events,
			     struct pp_notes *notes);
