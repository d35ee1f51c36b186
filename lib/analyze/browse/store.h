/*
 * A profile that can be asked again and again: every sample, with its stack as a node of one tree.
 * Nothing in it refers to the ids of a stream, and functions are named as histograms name them.
 *
 * The tree follows the stream's stacks, so siblings may be the same function. Those who walk it
 * merge them, which costs less than to look each frame up while loading.
 */
#pragma once

#include "analyze/aggregate/places.h"
#include "base/map.h"
#include "base/parse.h"
#include "stream/item.h"

#define PP_NO_TIME UINT64_MAX

/* Text is by its id in the store's `names`. */
struct pp_stored_function {
	uint32_t name, dso;
	uint32_t plain_name; /* without the mark of an inlined one */
	bool inlined, kernel;
	bool called; /* some stack has a caller of it */
};

/* Node 0 is the root. A parent has a lower index than its children. */
struct pp_stored_node {
	uint32_t parent, function;
	uint32_t child, sibling;
};

struct pp_stored_thread {
	int32_t pid, tid;
	uint32_t comm;
	bool baseline;
};

struct pp_stored_event {
	uint32_t name, order;
	pp_id definition; /* in the store's `defs` */
	bool is_time;
	bool shown; /* the main input has records of it */
};

struct pp_stored_sample {
	uint64_t time, period, count;
	uint32_t node;
	uint32_t function; /* the real one, which the node may be inlined into */
	pp_id ip, path;    /* one of them, in the store's `defs`; a path lies within the function */
	uint32_t thread, event;
};

/* The functions on a node's stack, each once, so that searching it skips recursion. */
struct pp_distinct_callers {
	uint64_t filter; /* Bloom's, of them and the node's own */
	uint32_t next;   /* the nearest caller that is outermost */
};

/* Index 0 of `functions` and of `threads` is none. */
struct pp_store {
	struct pp_defs defs;
	struct pp_meta meta; /* of the first stream */
	struct pp_pool names;
	PP_VEC(struct pp_stored_function) functions;
	PP_VEC(struct pp_stored_node) nodes;
	PP_VEC(bool) outermost; /* by node: its function is not also further up its stack */
	PP_VEC(struct pp_stored_thread) threads;
	PP_VEC(struct pp_stored_event) events;
	PP_VEC(struct pp_stored_sample) samples;
	struct pp_time_window extent; /* of the main input; backwards while it has no time */

	/* At this many, samples that differ only a little in time are merged. */
	size_t sample_limit;

	struct pp_values values;
	struct pp_dimension dimensions[2];
	struct pp_places places;
	PP_VEC(uint32_t) function_of_step;
	PP_VEC(struct pp_distinct_callers) distinct; /* by node */
	struct pp_map function_index, thread_index, leaves;
};

/* `store` must not move. */
void pp_store_init(struct pp_store *store, bool no_inline);
void pp_store_deinit(struct pp_store *store);

static inline const char *pp_store_text(const struct pp_store *store, uint32_t name)
{
	return (const char *)pp_pool_get(&store->names, name).data;
}

static inline const char *pp_store_function_name(const struct pp_store *store, uint32_t function)
{
	return pp_store_text(store, store->functions.items[function].name);
}

/* The columns that it uses. */
pp_col_set pp_store_columns(void);

/* A stretch of a path that lies in one function. */
struct pp_path_piece {
	pp_id path, ip;
	uint32_t length;
	bool last;
};

/* Adds one input to a store. Set the first members, and leave the rest zero. */
struct pp_store_feed {
	struct pp_store *store;
	const struct pp_defs *defs;
	bool baseline;
	const char *chosen; /* the only events that it is fed, as --event names them; or NULL */

	/* By the stream's ids: */
	struct pp_importer importer;
	PP_VEC(uint32_t) nodes, threads, events;
	struct pp_map first_pieces;
	PP_VEC(struct pp_path_piece) pieces;
	PP_VEC(pp_id) callers;
};

/* Adds one row of a batch of records, which need not be put as a whole. */
void pp_store_add_row(struct pp_store_feed *feed, const struct pp_batch *batch, size_t row);

/* Takes every item of the input. After an end it holds no memory. */
void pp_store_put(struct pp_store_feed *feed, const struct pp_item *item);
