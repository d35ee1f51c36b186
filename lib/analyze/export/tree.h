/* The call tree, by names, that folded stacks and flame graphs show. It outlives ids. */
#pragma once

#include "analyze/export/tally.h"
#include "base/map.h"

enum pp_tree_kind {
	PP_TREE_USER,
	PP_TREE_INLINED,
	PP_TREE_KERNEL,
	PP_TREE_JIT,
	PP_TREE_UNKNOWN,
	PP_TREE_THREAD,
	PP_TREE_EVENT,
};

/* Node 0 is none. A parent has a lower index than its children. */
struct pp_tree_node {
	uint32_t parent, name;
	uint32_t child, sibling; /* in the order of their names, once the tree is finished */
	uint8_t kind;
	uint8_t fanout; /* its children, counted only as far as it matters */
	uint64_t self;
};

/* A node's figures for a picture. Once the tree is finished they include its children's. */
struct pp_tree_sums {
	uint64_t total, samples, baseline;
};

struct pp_tree_event {
	uint32_t root, order;
	bool is_time, has_records, has_stacks;
};

/* A stack's node under the first root that it was seen under. Most have no other. */
struct pp_tree_memo {
	uint32_t root, node;
};

struct pp_tree_label {
	uint32_t name;
	uint8_t kind;
	bool has_inlines;
};

struct pp_tree {
	PP_VEC(struct pp_tree_node) nodes;
	PP_VEC(struct pp_tree_sums) sums; /* by node */
	struct pp_pool names;
	struct pp_tree_event shown; /* once the tree is finished */

	const struct pp_export_context *context;
	bool for_picture;
	struct pp_tally tally;
	struct pp_map children; /* of the nodes that have too many to search */
	PP_VEC(struct pp_tree_event) events;
	bool named[2], unnamed[2]; /* whether there were such places; [1] is the baseline */
	struct pp_buf text;

	/* By the stream's ids: */
	struct pp_map roots, other_stacks;
	PP_VEC(struct pp_tree_memo) stacks;
	PP_VEC(struct pp_tree_label) labels;
	PP_VEC(uint32_t) string_names;
	PP_VEC(pp_id) callers, inlined;
};

/* For a picture, there are sums, and frames of different kinds differ. `tree` must not move. */
void pp_tree_init(struct pp_tree *tree, const struct pp_export_context *context, bool for_picture);
void pp_tree_deinit(struct pp_tree *tree);

void pp_tree_put(struct pp_tree *tree, const struct pp_item *item);

/* Picks the event to show, and sums and sorts the nodes. Fails if there is nothing to show. */
PP_CHECKED int pp_tree_finish(struct pp_tree *tree, struct pp_error *error);

/* The node after `node` in a depth-first walk of the shown event, or 0; one of its own children
 * only if `enter`. Keeps `depth` in step. */
uint32_t pp_tree_next(const struct pp_tree *tree, uint32_t node, bool enter, size_t *depth);
