#include "analyze/aggregate/chains.h"

void pp_chains_forget(struct pp_chains *chains)
{
	PP_VEC_FREE(&chains->by_stack);
	pp_map_free(&chains->other_roots);
	chains->stacks_met = 0;
}

void pp_chains_free(struct pp_chains *chains)
{
	pp_chains_forget(chains);
	PP_VEC_FREE(&chains->nodes);
	pp_index_free(&chains->index);
	PP_VEC_FREE(&chains->roots);
	PP_VEC_FREE(&chains->callers);
}

static uint32_t root_of(struct pp_chains *chains, struct pp_chain_sum sum)
{
	if (sum.context < chains->roots.count && chains->roots.items[sum.context])
		return chains->roots.items[sum.context];
	PP_VEC_EXTEND(&chains->nodes, 1);
	PP_VEC_PUSH(&chains->nodes, (struct pp_chain_node){ 0, sum.context, sum.bucket });
	return PP_VEC_EXTEND(&chains->roots, (size_t)sum.context + 1)[sum.context] =
		       (uint32_t)chains->nodes.count - 1;
}

static uint32_t child_of(struct pp_chains *chains, uint32_t parent, uint32_t step)
{
	const uint64_t hash = pp_hash_mix(0, (uint64_t)parent << 32 | step);
	struct pp_index_scan scan = pp_index_scan(&chains->index, hash);

	for (uint32_t id; (id = pp_index_next(&chains->index, &scan));)
		if (chains->nodes.items[id].parent == parent &&
		    chains->nodes.items[id].step == step)
			return id;
	pp_index_add(&chains->index, hash, (uint32_t)chains->nodes.count);
	PP_VEC_PUSH(&chains->nodes, (struct pp_chain_node){ parent, step });
	return (uint32_t)chains->nodes.count - 1;
}

static uint32_t descend(struct pp_chains *chains, const struct pp_places *places, uint32_t node,
			uint32_t place)
{
	const struct pp_steps steps = pp_place_steps(places, place);

	for (size_t i = steps.count; i-- > 0;)
		node = child_of(chains, node, steps.ids[i]);
	return node;
}

static uint32_t known_node(const struct pp_chains *chains, uint32_t root, pp_id stack)
{
	if (!stack)
		return root;
	if (stack >= chains->by_stack.count)
		return (uint32_t)pp_map_get(&chains->other_roots, stack, root);

	const struct pp_chain_memo memo = chains->by_stack.items[stack];

	return !memo.root || memo.root == root
		       ? memo.node
		       : (uint32_t)pp_map_get(&chains->other_roots, stack, root);
}

/* The place of the innermost caller is often the last that its own stack has seen. */
static uint32_t leaf_of(struct pp_chains *chains, const struct pp_places *places, uint32_t root,
			pp_id stack, uint32_t node, uint32_t place)
{
	struct pp_chain_memo *memo =
		stack < chains->by_stack.count ? &chains->by_stack.items[stack] : NULL;

	if (!memo || memo->root != root)
		return descend(chains, places, node, place);
	if (memo->place != place)
		*memo = (struct pp_chain_memo){ root, node, place,
						descend(chains, places, node, place) };
	return memo->leaf;
}

static uint32_t node_of(struct pp_chains *chains, struct pp_places *places, uint32_t root,
			pp_id stack)
{
	uint32_t node;

	if (chains->by_stack.count <= stack &&
	    pp_is_dense(chains->stacks_met, pp_defs_end(places->defs, PP_STACK)))
		PP_VEC_EXTEND(&chains->by_stack, pp_defs_end(places->defs, PP_STACK));
	for (; !(node = known_node(chains, root, stack));
	     stack = pp_stack(places->defs, stack).caller)
		PP_VEC_PUSH(&chains->callers, stack);
	while (chains->callers.count) {
		stack = chains->callers.items[--chains->callers.count];

		const struct pp_stack frame = pp_stack(places->defs, stack);

		node = leaf_of(chains, places, root, frame.caller, node,
			       pp_place_of(places, frame.location));
		chains->stacks_met++;
		if (stack >= chains->by_stack.count || chains->by_stack.items[stack].root)
			*pp_map_at(&chains->other_roots, stack, root) = node;
		else
			chains->by_stack.items[stack] = (struct pp_chain_memo){ root, node };
	}
	return node;
}

static void end_chain(struct pp_chains *chains, uint32_t node, struct pp_chain_sum sum)
{
	chains->nodes.items[node].bucket = sum.bucket;
	pp_weight_add(&chains->nodes.items[node].weight, sum.weight);
}

void pp_chains_add(struct pp_chains *chains, struct pp_places *places, uint32_t place, pp_id stack,
		   struct pp_chain_sum sum)
{
	const uint32_t root = root_of(chains, sum), node = node_of(chains, places, root, stack);

	end_chain(chains, leaf_of(chains, places, root, stack, node, place), sum);
}

void pp_chains_add_history(struct pp_chains *chains, struct pp_places *places,
			   const struct pp_batch *batch, size_t row, struct pp_chain_sum sum)
{
	const struct pp_list from = pp_get_list(batch->col[PP_COL_BRANCH_FROM], row);
	const struct pp_list to = pp_get_list(batch->col[PP_COL_BRANCH_TO], row);
	uint32_t node = node_of(chains, places, root_of(chains, sum),
				pp_get_id(batch->col[PP_COL_STACK], row));

	for (size_t i = PP_MIN(from.count, to.count); i-- > 0;) {
		node = descend(chains, places, node, pp_place_of(places, (pp_id)from.values[i]));
		node = descend(chains, places, node, pp_place_of(places, (pp_id)to.values[i]));
	}
	end_chain(chains,
		  descend(chains, places, node,
			  pp_place_of(places, pp_get_id(batch->col[PP_COL_IP], row))),
		  sum);
}

void pp_chain_tree_init(struct pp_chain_tree *tree, const struct pp_chains *chains)
{
	const size_t count = PP_MAX(chains->nodes.count, 1);

	*tree = (struct pp_chain_tree){ chains->nodes.items, count,
					pp_alloc(count, sizeof(*tree->child)),
					pp_alloc(count, sizeof(*tree->sibling)),
					pp_alloc(count, sizeof(*tree->totals)) };
	for (uint32_t node = (uint32_t)count; --node;) {
		const uint32_t parent = tree->nodes[node].parent;

		pp_weight_add(&tree->totals[node], tree->nodes[node].weight);
		pp_weight_add(&tree->totals[parent], tree->totals[node]);
		tree->sibling[node] = tree->child[parent];
		tree->child[parent] = node;
	}
}

void pp_chain_tree_deinit(struct pp_chain_tree *tree)
{
	free(tree->child);
	free(tree->sibling);
	free(tree->totals);
}
