#include "analyze/aggregate/calls.h"

#include "analyze/aggregate/passages.h"
#include "stream/function_name.h"

void pp_sum_children(struct pp_histogram *histogram)
{
	struct pp_chain_tree tree;

	pp_chain_tree_init(&tree, &histogram->chains);
	pp_find_passages(histogram, &tree, NULL, NULL);
	pp_chain_tree_deinit(&tree);
}

int pp_check_call_graph(const struct pp_histogram *histogram, bool trees, struct pp_error *error)
{
	if (!histogram->any_edges || !histogram->places.label)
		return 0;
	if (trees)
		return pp_fail(
			error,
			"a call graph has no whole stacks to draw trees of; use --callers or --callees, or decode with pt-decode --stacks --counts");
	if (histogram->any_stacks)
		return pp_fail(
			error,
			"a call graph and whole stacks cannot be added up; decode all the inputs in the same way");
	if (pp_places_grain(&histogram->places) == PP_GRAIN_OTHER)
		return pp_fail(
			error,
			"a call graph has inclusive costs only by sym and dso; for other places, decode with pt-decode --stacks --counts");
	return 0;
}

struct neighbourhood {
	const struct pp_histogram *histogram;
	struct pp_buckets *buckets;
	bool *named;             /* by label */
	PP_VEC(uint32_t) depths; /* by bucket: how often the chain at hand has met it */
};

static const char *label_text(const struct pp_places *places, pp_key label)
{
	return label ? (const char *)pp_values_get(places->values, label).text.data : "";
}

static bool is_named(const char *label, const char *pattern)
{
	const char *inlined = strstr(label, PP_INLINED);
	char *name = pp_strndup(label, inlined ? (size_t)(inlined - label) : SIZE_MAX);
	const bool named = !strcmp(label, pattern) || pp_name_matches(pattern, name, NULL);

	free(name);
	return named;
}

/* Labels have no linkage names, and parameters only where a function has overloads. */
static bool *find_named(const struct pp_places *places, const char *pattern)
{
	bool *named = pp_alloc(pp_pool_end(&places->values->pool), sizeof(*named));
	char *whole = pp_name_stem(pattern, true);
	char *bare = pp_strndup(whole, pp_name_length_before_parameters(whole));

	for (uint32_t step = 1; step < pp_pool_end(&places->steps); step++) {
		const char *label = label_text(places, pp_step_label(places, step));

		named[pp_step_label(places, step)] =
			is_named(label, pattern) ||
			(strcmp(whole, bare) != 0 &&
			 (is_named(label, whole) || !strcmp(label, bare)));
	}
	free(whole);
	free(bare);
	return named;
}

static struct pp_bucket *neighbour(struct neighbourhood *hood, enum pp_relation relation,
				   pp_key label)
{
	const pp_key keys[] = { relation, label };
	const uint32_t index = pp_buckets_index(hood->buckets, keys);

	return &hood->buckets->list.items[index];
}

static void add_edge(struct pp_bucket *bucket, const struct pp_bucket *edge, uint64_t total)
{
	const uint64_t inclusive = PP_MIN(bucket->children.period + edge->inclusive, total);

	pp_weight_add(&bucket->self, edge->self);
	bucket->children = (struct pp_weight){ inclusive, inclusive };
	bucket->calls += edge->calls;
}

static void add_edges(struct neighbourhood *hood, uint64_t total)
{
	for (size_t i = 0; i < hood->histogram->edges.list.count; i++) {
		const struct pp_bucket *edge = &hood->histogram->edges.list.items[i];
		const pp_key caller = edge->keys[0], callee = edge->keys[1];

		if (hood->named[callee])
			add_edge(caller ? neighbour(hood, PP_RELATION_CALLER, caller)
					: neighbour(hood, PP_RELATION_SELF, callee),
				 edge, total);
		if (hood->named[caller])
			add_edge(neighbour(hood, PP_RELATION_CALLEE, callee), edge, total);
	}
}

/* The callee of a neighbouring pair, as the walk meets it. */
struct meeting {
	struct pp_weight total, own;
	bool leaving;
};

static void meet(struct neighbourhood *hood, enum pp_relation relation, pp_key label,
		 const struct meeting *meeting)
{
	struct pp_bucket *bucket = neighbour(hood, relation, label);
	uint32_t *depth = PP_VEC_EXTEND(&hood->depths, hood->buckets->list.count) +
			  (bucket - hood->buckets->list.items);

	if (meeting->leaving) {
		--*depth;
		return;
	}
	if (!(*depth)++)
		pp_weight_add(&bucket->children, meeting->total);
	pp_weight_add(&bucket->self, meeting->own);
}

static pp_key label_at(const struct pp_histogram *histogram, uint32_t node)
{
	const struct pp_chain_node *at = &histogram->chains.nodes.items[node];

	return at->parent ? pp_step_label(&histogram->places, at->step) : 0;
}

/* By node. As in every table, a sample is the own cost of the function that the symbol table has.
 */
static struct pp_weight *own_weights(const struct pp_histogram *histogram,
				     const struct pp_chain_tree *tree)
{
	struct pp_weight *own = pp_alloc(tree->count, sizeof(*own));

	for (uint32_t node = (uint32_t)tree->count; --node;) {
		pp_weight_add(&own[node], tree->nodes[node].weight);
		if (own[node].samples &&
		    strstr(label_text(&histogram->places, label_at(histogram, node)), PP_INLINED)) {
			pp_weight_add(&own[tree->nodes[node].parent], own[node]);
			own[node] = (struct pp_weight){ 0 };
		}
	}
	return own;
}

static void add_chains(struct neighbourhood *hood, const struct pp_chain_tree *tree)
{
	struct pp_weight *own = own_weights(hood->histogram, tree);

	for (struct pp_chain_walk walk = { 0 }; pp_chain_tree_next(tree, &walk);) {
		const pp_key callee = label_at(hood->histogram, walk.node),
			     caller = label_at(hood->histogram, tree->nodes[walk.node].parent);
		const struct meeting meeting = { tree->totals[walk.node], own[walk.node],
						 walk.leaving };

		if (hood->named[callee])
			meet(hood, PP_RELATION_SELF, callee, &meeting);
		if (hood->named[callee] && caller)
			meet(hood, PP_RELATION_CALLER, caller, &meeting);
		if (hood->named[caller])
			meet(hood, PP_RELATION_CALLEE, callee, &meeting);
	}
	free(own);
}

void pp_sum_neighbours(const struct pp_histogram *histogram, const char *name,
		       struct pp_buckets *neighbours)
{
	struct neighbourhood hood = { histogram, neighbours, find_named(&histogram->places, name) };
	struct pp_chain_tree tree;

	neighbours->width = 2;
	pp_chain_tree_init(&tree, &histogram->chains);
	if (histogram->any_edges)
		add_edges(&hood, tree.totals[0].period);
	else
		add_chains(&hood, &tree);
	pp_chain_tree_deinit(&tree);
	PP_VEC_FREE(&hood.depths);
	free(hood.named);
}
