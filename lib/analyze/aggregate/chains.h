/*
 * The call chains of a histogram, as a tree of steps from the outermost caller down. So memory
 * follows the number of distinct chains, whatever their depth.
 */
#pragma once

#include "analyze/aggregate/buckets.h"
#include "analyze/aggregate/places.h"

/* Node 0 stands above the roots. A parent has a lower index than its children. */
struct pp_chain_node {
	uint32_t parent;
	uint32_t step;   /* in a root: a number for its chains' keys other than the location's */
	uint32_t bucket; /* of the chain that ends here, if one does; in a root, of any below it */
	struct pp_weight weight;
};

/* What a stack has led to. Most have one root, and one place at a time. */
struct pp_chain_memo {
	uint32_t root, node;
	uint32_t place, leaf;
};

/* All zero is empty. */
struct pp_chains {
	PP_VEC(struct pp_chain_node) nodes;
	struct pp_index index;
	PP_VEC(uint32_t) roots;                /* by context */
	PP_VEC(struct pp_chain_memo) by_stack; /* only as far as enough have been met */
	size_t stacks_met;
	struct pp_map other_roots; /* stack, root -> node */
	PP_VEC(pp_id) callers;
};

/* What is added to a chain, and where it goes in the histogram. */
struct pp_chain_sum {
	uint32_t context; /* a small number for the bucket's keys, less those of the location */
	uint32_t bucket;
	struct pp_weight weight;
};

void pp_chains_free(struct pp_chains *chains);

/* Call when ids die. */
void pp_chains_forget(struct pp_chains *chains);

void pp_chains_add(struct pp_chains *chains, struct pp_places *places, uint32_t place, pp_id stack,
		   struct pp_chain_sum sum);

/* Adds a row whose branches, newest first, are put between its place and its callers. */
void pp_chains_add_history(struct pp_chains *chains, struct pp_places *places,
			   const struct pp_batch *batch, size_t row, struct pp_chain_sum sum);

/* The chains as they are now, for walking down. The arrays are by node. */
struct pp_chain_tree {
	const struct pp_chain_node *nodes;
	size_t count;
	uint32_t *child, *sibling;
	struct pp_weight *totals; /* of the chains that pass through it or end there */
};

void pp_chain_tree_init(struct pp_chain_tree *tree, const struct pp_chains *chains);
void pp_chain_tree_deinit(struct pp_chain_tree *tree);

/* Where a depth-first walk is. It meets each node twice. All zero is the start. */
struct pp_chain_walk {
	uint32_t node;
	bool leaving;
};

/* False at the end. */
static inline bool pp_chain_tree_next(const struct pp_chain_tree *tree, struct pp_chain_walk *walk)
{
	const uint32_t next = walk->leaving ? tree->sibling[walk->node] : tree->child[walk->node];

	if (next)
		*walk = (struct pp_chain_walk){ next, false };
	else
		*walk = (struct pp_chain_walk){ walk->leaving ? tree->nodes[walk->node].parent
							      : walk->node,
						true };
	return walk->node;
}

static inline bool pp_chain_is_root(const struct pp_chain_tree *tree, uint32_t node)
{
	return !tree->nodes[node].parent;
}
