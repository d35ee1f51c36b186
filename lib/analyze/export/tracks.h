/* What the viewers of timelines show: each thread's samples and slices. All is held to the end. */
#pragma once

#include "analyze/browse/store.h"
#include "analyze/export/export.h"

enum pp_slice_type {
	PP_SLICE_CALL,
	PP_SLICE_SPAN,
	PP_SLICE_GAP,
	PP_SLICE_WAIT,    /* a span off the CPU */
	PP_SLICE_POINT,   /* a tracepoint or a probe that was hit */
	PP_SLICE_SAMPLED, /* a function that consecutive samples were in */
};

/* Texts are ids in the timeline's `texts`, and are JSON. */
struct pp_track_slice {
	uint64_t start, end;
	uint32_t thread, depth;
	uint32_t name, members; /* a string, and the members of an object */
	uint32_t node;          /* of the store, for a span or a point with a stack; or 0 */
	enum pp_slice_type type;
};

struct pp_track_sample {
	uint64_t time, period;
	uint32_t thread, node;
	uint32_t event; /* of the store */
};

struct pp_track {
	int32_t pid, tid;
	uint32_t comm; /* in `texts`, but plain */
	uint64_t named_at;
	bool has_calls;
};

struct pp_tracks {
	const struct pp_export_context *context;
	PP_VEC(struct pp_track_slice) slices;
	PP_VEC(struct pp_track_sample) samples;
	PP_VEC(struct pp_track) threads;
	struct pp_pool texts;
	struct pp_store store; /* for its tree of stacks, and its events */

	/* Once it is finished: */
	uint32_t sampled_event; /* the recording's first that has samples */
	uint64_t interval;      /* the usual time between a thread's samples of that */

	struct pp_store_feed feed;
	struct pp_map thread_index;
	PP_VEC(uint32_t) depths; /* by stack id */
	uint64_t timed, too_short, untimed;
	bool named, unnamed;
	struct pp_buf text, scratch;
};

/* `timeline` must not move. */
void pp_tracks_init(struct pp_tracks *timeline, const struct pp_export_context *context);
void pp_tracks_deinit(struct pp_tracks *timeline);
void pp_tracks_put(struct pp_tracks *timeline, const struct pp_item *item);

/* Sorts the samples by thread and time, and notes what was left out. Fails if nothing is left. */
PP_CHECKED int pp_tracks_finish(struct pp_tracks *timeline, struct pp_error *error);

/* By time, and a slice before those that it holds. */
void pp_tracks_sort_slices(struct pp_tracks *timeline);
