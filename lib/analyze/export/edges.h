/*
 * What feedback-directed optimisers want to know of one binary: how often each branch was taken,
 * and how often each range ran from its first instruction to its last. The sources are exact paths,
 * branch records and branch stacks. Places are offsets in the file.
 */
#pragma once

#include "analyze/export/export.h"
#include "base/map.h"
#include "code/elf/file.h"

/* A place in some other module. */
#define PP_EDGE_OUTSIDE UINT64_MAX

/* Where one thread, on one CPU, has got to. */
struct pp_edge_walk {
	uint64_t start, last; /* of the open range */
	uint64_t next;        /* the address after the last instruction */
	bool open, branched;
};

struct pp_edges {
	struct pp_map ranges, branches, mispredicted; /* by both ends */
	struct pp_map samples;                        /* by place */
	struct pp_elf *file;

	const struct pp_export_context *context;
	char *event; /* the one in use */
	bool unordered, has_records, has_flow, other_events, other_build;
	struct pp_map walk_index;
	PP_VEC(struct pp_edge_walk) walks;
	PP_VEC(uint64_t) places; /* by location id */
};

PP_CHECKED int pp_edges_init(struct pp_edges *edges, const struct pp_export_context *context,
			     struct pp_error *error);
void pp_edges_deinit(struct pp_edges *edges);
PP_CHECKED int pp_edges_put(struct pp_edges *edges, const struct pp_item *item,
			    struct pp_error *error);

/* The place of each location defined so far. */
const uint64_t *pp_edges_places(struct pp_edges *edges);

/* Fails if nothing was learnt. Sorts the maps' entries, after which they cannot be searched. */
PP_CHECKED int pp_edges_finish(struct pp_edges *edges, struct pp_error *error);
