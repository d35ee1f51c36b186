/*
 * Each thread's part of the counters that a command's threads inherit. The kernel reports it when
 * the thread ends. What is left of the whole is that of the first thread, and of any that has not
 * reported: it still runs, or the kernel is one that omits the reports, as Debian 12's is.
 */
#pragma once

#include "base/map.h"
#include "record/capture/ring.h"
#include "record/count/counters.h"

enum {
	PP_COMM_SIZE = 16
};

struct pp_thread_part {
	int tid;
	size_t counter;
	struct pp_reading reading;
};

/* All zero is closed. */
struct pp_thread_parts {
	PP_VEC(struct pp_thread_part) list;
	uint64_t lost;
	uint64_t started, reported; /* threads, but for the first */

	PP_VEC(struct pp_ring) rings;
	PP_VEC(int) fds;
	struct pp_map counters; /* by the kernel's id: 1 + index */
	struct pp_map names;    /* by tid and half of the name; and with 2, the parent */
};

/* The counters must be `by_cpu`, with `reports_exit`. Close it even if this fails. */
PP_CHECKED int pp_thread_parts_open(struct pp_thread_parts *parts,
				    const struct pp_counters *counters, int workload,
				    struct pp_error *error);
void pp_thread_parts_close(struct pp_thread_parts *parts);

/* Whether what is left of the whole is the first thread's alone. */
static inline bool pp_thread_parts_are_whole(const struct pp_thread_parts *parts)
{
	return !parts->lost && parts->reported >= parts->started;
}

/* Call often, and at the end. */
void pp_thread_parts_read(struct pp_thread_parts *parts);

void pp_thread_parts_name(const struct pp_thread_parts *parts, int tid, char name[PP_COMM_SIZE]);
