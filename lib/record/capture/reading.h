/* What read(2) tells of an event. */
#pragma once

#include "base/error.h"
#include "format/replay/record.h"

#include <stdint.h>

/* With fewer counters than events, an event runs for only part of the time that it is enabled. */
struct pp_reading {
	uint64_t value, enabled, running;
	uint64_t lost; /* records; 0 before Linux 6.0 */
};

enum pp_read_outcome {
	PP_READ_DONE,
	PP_READ_EVICTED, /* it is pinned, and found no counter */
	PP_READ_FAILED,  /* as that of a group does, while a thread has inherited only a part */
};

/* The time enabled of one that was evicted: some, but nobody knows how much. */
#define PP_ENABLED_UNKNOWN 1

/* `format` is its read_format, with both times, and for a group with ids. Unless it is done, the
 * reading has nothing but PP_ENABLED_UNKNOWN. */
enum pp_read_outcome pp_read_event(int fd, uint64_t format, struct pp_reading *reading);

/*
 * Adds the times of a task's event on one more CPU. Each is enabled while the task runs on any.
 * Unless an exec started them `together`, only for the shortest time were they all. If it did, the
 * longest is nearest: some kernels omit the time that an ended thread last spent on other CPUs.
 */
void pp_reading_add_cpu(struct pp_reading *task, struct pp_reading on_cpu, bool together);
