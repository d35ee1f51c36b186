#include "analyze/aggregate/passages.h"

/* The buckets that the steps under one root fall in. */
struct resolver {
	struct pp_histogram *histogram;
	uint32_t root;
	pp_key *keys;
	struct resolved {
		uint32_t root, bucket;
	} * by_step;
};

static void enter_root(struct resolver *resolver, uint32_t root)
{
	const struct pp_histogram *histogram = resolver->histogram;

	resolver->root = root;
	memcpy(resolver->keys,
	       histogram->buckets.list.items[histogram->chains.nodes.items[root].bucket].keys,
	       histogram->buckets.width * sizeof(pp_key));
}

static uint32_t resolve(struct resolver *resolver, uint32_t step)
{
	struct resolved *resolved = &resolver->by_step[step];

	if (resolved->root != resolver->root) {
		pp_step_apply(&resolver->histogram->places, step, resolver->keys);
		*resolved = (struct resolved){ resolver->root,
					       pp_buckets_index(&resolver->histogram->buckets,
								resolver->keys) };
	}
	return resolved->bucket;
}

/* Code without symbols may be one row here, and several functions to the call graph. */
static void sum_from_edges(struct pp_buckets *buckets, uint64_t total)
{
	for (size_t i = 0; i < buckets->list.count; i++) {
		struct pp_bucket *bucket = &buckets->list.items[i];
		const uint64_t inclusive = PP_MIN(bucket->inclusive, total);

		bucket->children = (struct pp_weight){ PP_MAX(inclusive, bucket->self.samples),
						       PP_MAX(inclusive, bucket->self.period) };
	}
}

void pp_find_passages(struct pp_histogram *histogram, const struct pp_chain_tree *tree,
		      pp_passage_visit *visit, void *visitor)
{
	struct pp_buckets *buckets = &histogram->buckets;

	if (histogram->any_edges) {
		sum_from_edges(buckets, tree->totals[0].period);
		return;
	}

	struct resolver resolver = { histogram, 0, pp_alloc(buckets->width, sizeof(pp_key)),
				     pp_alloc(pp_pool_end(&histogram->places.steps),
					      sizeof(struct resolved)) };
	PP_VEC(uint32_t) innermost = { 0 }; /* by bucket */
	PP_VEC(uint32_t) outers = { 0 };    /* by depth */

	for (size_t i = 0; i < buckets->list.count; i++)
		buckets->list.items[i].children = (struct pp_weight){ 0 };
	for (struct pp_chain_walk walk = { 0 }; pp_chain_tree_next(tree, &walk);) {
		if (pp_chain_is_root(tree, walk.node)) {
			enter_root(&resolver, walk.node);
			continue;
		}

		const uint32_t bucket = resolve(&resolver, tree->nodes[walk.node].step);

		if (bucket >= innermost.count)
			PP_VEC_EXTEND(&innermost, buckets->list.count);

		const uint32_t outer = innermost.items[bucket];

		if (walk.leaving) {
			innermost.items[bucket] = outers.items[--outers.count];
			continue;
		}
		PP_VEC_PUSH(&outers, outer);
		innermost.items[bucket] = walk.node;
		if (!outer)
			pp_weight_add(&buckets->list.items[bucket].children,
				      tree->totals[walk.node]);
		if (visit)
			visit(visitor, bucket, walk.node, outer);
	}
	PP_VEC_FREE(&innermost);
	PP_VEC_FREE(&outers);
	free(resolver.keys);
	free(resolver.by_step);
}
