/* The recorder's end of the channel: reads what the emulators send, and makes the stream of it. */
#pragma once

#include "record/softpt/channel.h"
#include "record/softpt/output.h"

struct pp_soft_collector;

/* Borrows the channel, and what the config points to. `inside` is a glob of functions, or NULL. */
struct pp_soft_collector *pp_soft_collector_create(struct pp_soft_channel *channel,
						   const struct pp_soft_config *config,
						   const char *inside);
void pp_soft_collector_destroy(struct pp_soft_collector *collector);

/* Takes what has arrived. If nothing has, waits a few milliseconds. */
PP_CHECKED int pp_soft_collector_pass(struct pp_soft_collector *collector, struct pp_error *error);

/* Sends the trace that is kept for snapshots. It may follow the finish. */
void pp_soft_collector_snapshot(struct pp_soft_collector *collector);

/* Takes the rest, ends every trace, and sends the notes. */
PP_CHECKED int pp_soft_collector_finish(struct pp_soft_collector *collector,
					struct pp_error *error);

/* After the finish: fails if the scope could not have been entered. */
PP_CHECKED int pp_soft_collector_check_scope(const struct pp_soft_collector *collector,
					     struct pp_notes *notes, struct pp_error *error);

uint64_t pp_soft_collector_instructions(const struct pp_soft_collector *collector);
