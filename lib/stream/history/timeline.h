/* A value that changes over time. All zero has never had one. */
#pragma once

#include "base/alloc.h"
#include "base/search.h"
#include "stream/history/range.h"

#include <string.h>

struct pp_moment {
	uint64_t since, value;
};

struct pp_timeline {
	PP_VEC(struct pp_moment) moments;
};

static inline void pp_timeline_set(struct pp_timeline *timeline, uint64_t time, uint64_t value,
				   bool keep_past)
{
	if (!keep_past)
		timeline->moments.count = 0;
	if (timeline->moments.count)
		time = PP_MAX(time, timeline->moments.items[timeline->moments.count - 1].since);
	PP_VEC_PUSH(&timeline->moments, (struct pp_moment){ time, value });
}

/* How many moments began at or before `time`. */
static inline size_t pp_timeline_rank(const struct pp_timeline *timeline, uint64_t time)
{
	return PP_VEC_RANK(&timeline->moments, since, time);
}

/* The value at `time`; before the first moment, the first value; without any, 0. */
static inline uint64_t pp_timeline_at(const struct pp_timeline *timeline, uint64_t time)
{
	const size_t rank = pp_timeline_rank(timeline, time);

	return timeline->moments.count ? timeline->moments.items[rank ? rank - 1 : 0].value : 0;
}

/* Narrows `same` to the moment that holds `time`. */
static inline void pp_timeline_narrow(const struct pp_timeline *timeline, uint64_t time,
				      struct pp_range *same)
{
	const size_t rank = pp_timeline_rank(timeline, time);

	if (!timeline->moments.count)
		return;
	if (rank)
		pp_range_cut(same, time, timeline->moments.items[rank - 1].since);
	if (rank < timeline->moments.count)
		pp_range_cut(same, time, timeline->moments.items[rank].since);
}

static inline void pp_timeline_forget(struct pp_timeline *timeline, uint64_t time)
{
	const size_t rank = pp_timeline_rank(timeline, time);

	if (rank < 2)
		return;
	timeline->moments.count -= rank - 1;
	memmove(timeline->moments.items, timeline->moments.items + rank - 1,
		timeline->moments.count * sizeof(struct pp_moment));
}
