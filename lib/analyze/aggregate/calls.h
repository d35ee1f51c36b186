/* What call chains, or a call graph, tell: inclusive costs, trees, and a function's neighbours. */
#pragma once

#include "analyze/aggregate/histogram.h"

struct pp_tree_options {
	bool top_down;    /* towards the callees; otherwise towards the callers */
	bool inclusive;   /* from every chain that passes through a bucket, not just those that end
			     there */
	bool relative;    /* shares are of the parent, not of the whole profile */
	double threshold; /* in percent: lighter branches are left out */
};

/* A tree is its nodes in the order of reading, with the heaviest child first. */
struct pp_call_node {
	pp_key label;
	uint32_t depth;
	bool first, last; /* among its siblings */
	struct pp_weight weight;
	double percent;
};

struct pp_call_tree {
	PP_VEC(struct pp_call_node) nodes;
};

/* Sets each bucket's `children`, counting recursion once, and adds buckets for mere callers. */
void pp_sum_children(struct pp_histogram *histogram);

/* Fails if the histogram holds a call graph, and that cannot answer what is asked. */
PP_CHECKED int pp_check_call_graph(const struct pp_histogram *histogram, bool trees,
				   struct pp_error *error);

/* The chains of each bucket. It lasts until the histogram is next added to. */
struct pp_forest;

struct pp_forest *pp_forest_create(struct pp_histogram *histogram,
				   const struct pp_tree_options *options);
void pp_forest_destroy(struct pp_forest *forest);

/* Replaces `tree` with that of a bucket. `total` is the period of the whole profile. */
void pp_forest_tree(struct pp_forest *forest, size_t bucket, uint64_t total,
		    struct pp_call_tree *tree);

enum pp_relation {
	PP_RELATION_CALLER,
	PP_RELATION_SELF,
	PP_RELATION_CALLEE,
};

/*
 * Adds up, in buckets keyed by relation and label, the functions next to those of a name. Each
 * counts once in a chain: in `children` always, in `self` if the chain ends in the callee.
 */
void pp_sum_neighbours(const struct pp_histogram *histogram, const char *name,
		       struct pp_buckets *neighbours);
