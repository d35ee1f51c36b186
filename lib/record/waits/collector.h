/*
 * Waits for locks, and kernel work, that BPF pairs and sums in the kernel, as the records that
 * rec-spans would give.
 */
#pragma once

#include "base/error.h"
#include "record/events/numbers.h"
#include "stream/history/history.h"
#include "stream/notes.h"

struct pp_wait_choice {
	bool lock, kwork;
};

struct pp_wait_collector;

/* Watches these processes and their descendants; with none, every process. NULL on failure. */
struct pp_wait_collector *pp_wait_collector_create(struct pp_wait_choice choice,
						   const struct pp_numbers *pids,
						   struct pp_error *error);
void pp_wait_collector_destroy(struct pp_wait_collector *collector);

/* Ends an epoch, or the last. Its sums can be taken once no program can still be adding to them. */
void pp_wait_collector_advance(struct pp_wait_collector *collector, bool last);

/* Adds rows for the epochs that have ended. Returns true if the batch filled up first. */
PP_CHECKED bool pp_wait_collector_take(struct pp_wait_collector *collector, struct pp_batch *batch,
				       struct pp_defs *defs, struct pp_history *history);

/* At the end: says what was lost or unmatched. */
void pp_wait_collector_report(struct pp_wait_collector *collector, struct pp_notes *notes);
