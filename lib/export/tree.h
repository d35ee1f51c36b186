/* The call tree, by names, that folded stacks and flame graphs show. It outlives ids. */
#pragma once

#include "base/map.h"
#include "export/tally.h"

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
	enum pp_tree_kind kind;
	uint64_t self, total, samples; /* `samples` includes the children's, like `total` */
	uint64_t baseline;             /* its total in the baseline */
};

struct pp_tree_event {
	uint32_t root, order;
	bool is_time, has_stacks;
};

struct pp_tree {
	PP_VEC(struct pp_tree_node) nodes;
	struct pp_pool names;
	struct pp_tree_event shown; /* once the tree is finished */

	const struct pp_export_context *context;
	bool by_kind;
	struct pp_tally tally;
	struct pp_map children;
	PP_VEC(struct pp_tree_event) events;
	bool named[2], unnamed[2]; /* whether there were such places; [1] is the baseline */
	struct pp_buf text;

	/* By the stream's ids: */
	struct pp_map roots, stacks;
	PP_VEC(uint32_t) string_names;
	PP_VEC(pp_id) callers, frames;
};

/* With `by_kind`, frames of one name and different kinds are different nodes. */
void pp_tree_init(struct pp_tree *tree, const struct pp_export_context *context, bool by_kind);
void pp_tree_deinit(struct pp_tree *tree);

void pp_tree_put(struct pp_tree *tree, const struct pp_item *item);

/* Picks the event to show, and sums and sorts the nodes. Fails if there is nothing to show. */
PP_CHECKED int pp_tree_finish(struct pp_tree *tree, struct pp_error *error);

/* The node after `node` in a depth-first walk of the shown event, or 0. Keeps `depth` in step. */
uint32_t pp_tree_next(const struct pp_tree *tree, uint32_t node, size_t *depth);
