/*
 * Deferred call chains. A sample in the kernel may end its chain with a cookie; the user frames
 * come in a record of their own when the thread leaves the kernel. All zero is empty.
 */
#pragma once

#include "format/replay/record.h"

struct pp_deferred_chains {
	struct pp_map awaited; /* cookie, tid -> 1 + the time of the first sample that lacks it */
	struct pp_map arrived; /* cookie, tid -> its place in `chains` */
	struct pp_buf chains;  /* for each: its time, its size, and its frames as they came */
	size_t kept;           /* chains, after the last sweep */
	struct pp_buf joined;
};

void pp_deferred_free(struct pp_deferred_chains *deferred);

/* Show it each record as it is pushed. True if it was a chain, and has been taken. */
bool pp_deferred_push(struct pp_deferred_chains *deferred, const struct pp_attr *attr,
		      struct pp_record record);

/* How far a round that would end at `limit` may go. All up to `done` has been translated. */
uint64_t pp_deferred_limit(struct pp_deferred_chains *deferred, uint64_t done, uint64_t limit);

/* Completes a sample's chain, which then lasts until the next call. False if frames are missing. */
PP_CHECKED bool pp_deferred_join(struct pp_deferred_chains *deferred, struct pp_sample *sample,
				 bool big_endian);
