/* The recorder's end of the channel: reads what the emulators send, and makes the stream of it. */
#pragma once

#include "record/softpt/channel.h"
#include "record/softpt/output.h"

struct pp_soft_collector;

/* Borrows the channel, and what the config points to. */
struct pp_soft_collector *pp_soft_collector_create(struct pp_soft_channel *channel,
						   const struct pp_soft_config *config);
void pp_soft_collector_destroy(struct pp_soft_collector *collector);

/* Takes what has arrived. If nothing has, waits a few milliseconds. */
PP_CHECKED int pp_soft_collector_pass(struct pp_soft_collector *collector, struct pp_error *error);

/* Takes the rest, ends every trace, and sends the notes. */
PP_CHECKED int pp_soft_collector_finish(struct pp_soft_collector *collector,
					struct pp_error *error);

uint64_t pp_soft_collector_instructions(const struct pp_soft_collector *collector);
