/*
 * How long a thread was held back by a cgroup's CPU quota. The scheduler has no event for that, but
 * adds to the group's cpu.stat each time that it lets the group run again. So the counters of the
 * groups that have a quota are watched, and what they gain is laid against waits for a CPU.
 */
#pragma once

#include "base/map.h"
#include "base/pool.h"

/* All zero is empty. A group is known by its number; 0 is none. */
struct pp_throttling {
	bool looked, unified;
	char *root; /* where the cpu controller is mounted, or NULL */
	struct pp_pool paths;
	PP_VEC(struct pp_cpu_group) groups; /* by the ids of `paths` */
};

struct pp_cpu_group {
	uint32_t parent;
	bool has_quota;
	uint64_t checked; /* when the quota was last looked at */
	uint64_t read, total;
	PP_VEC(struct pp_throttled) gains;
};

/* The counter gained this much between two readings. */
struct pp_throttled {
	uint64_t after, before, gain;
};

void pp_throttling_free(struct pp_throttling *throttling);

/*
 * A thread's present group, or 0 if it has gone. The group is watched from now on. If it is new,
 * what its counter holds may date from `since` on.
 */
uint32_t pp_throttling_group_of(struct pp_throttling *throttling, int32_t tid, uint64_t since);

/* Reads the counters. The more often, the better waits are told apart. */
void pp_throttling_poll(struct pp_throttling *throttling);

/* How much of a wait for a CPU was due to the quota of this group, or of one above it. */
uint64_t pp_throttling_within(const struct pp_throttling *throttling, uint32_t group,
			      uint64_t start, uint64_t end);
