#include "analyze/aggregate/ancestry.h"

#define MODULUS ((UINT64_C(1) << 61) - 1) /* a prime */
#define RADIX UINT64_C(0x16e8feb86659fd93)

struct lineage {
	uint64_t hash;  /* of the labels from the root down to here */
	uint32_t depth; /* 0 for a root */
	/* An ancestor at a distance of 2^k - 1: Myers, "An applicative random-access stack". */
	uint32_t jump;
};

struct pp_ancestry {
	const struct pp_chain_node *nodes;
	const pp_key *labels;
	struct lineage *by_node;
	PP_VEC(uint64_t) powers; /* of RADIX, by depth */
};

static uint64_t multiply_add(uint64_t factor, uint64_t other_factor, uint64_t term)
{
	const __uint128_t sum = (__uint128_t)factor * other_factor + term;

	return ((uint64_t)(sum & MODULUS) + (uint64_t)(sum >> 61)) % MODULUS;
}

static pp_key label_of(const struct pp_ancestry *ancestry, uint32_t node)
{
	return ancestry->labels[ancestry->nodes[node].step];
}

static struct lineage trace_lineage(const struct pp_ancestry *ancestry, uint32_t node)
{
	const uint32_t parent = ancestry->nodes[node].parent;

	if (!parent)
		return (struct lineage){ .jump = node };

	const struct lineage above = ancestry->by_node[parent], far = ancestry->by_node[above.jump];
	const bool pair = above.depth - far.depth == far.depth - ancestry->by_node[far.jump].depth;

	return (struct lineage){ multiply_add(above.hash, RADIX, label_of(ancestry, node)),
				 above.depth + 1, pair ? far.jump : parent };
}

struct pp_ancestry *pp_ancestry_create(const struct pp_chain_tree *tree, const pp_key *labels)
{
	struct pp_ancestry *ancestry = pp_alloc(1, sizeof(*ancestry));

	*ancestry = (struct pp_ancestry){ tree->nodes, labels,
					  pp_alloc(tree->count, sizeof(struct lineage)) };
	PP_VEC_PUSH(&ancestry->powers, 1);
	for (uint32_t node = 1; node < tree->count; node++) {
		const size_t known = ancestry->powers.count;

		ancestry->by_node[node] = trace_lineage(ancestry, node);
		if (ancestry->by_node[node].depth == known)
			PP_VEC_PUSH(&ancestry->powers,
				    multiply_add(ancestry->powers.items[known - 1], RADIX, 0));
	}
	return ancestry;
}

void pp_ancestry_destroy(struct pp_ancestry *ancestry)
{
	if (!ancestry)
		return;
	PP_VEC_FREE(&ancestry->powers);
	free(ancestry->by_node);
	free(ancestry);
}

uint32_t pp_ancestor(const struct pp_ancestry *ancestry, uint32_t node, uint32_t steps)
{
	const struct lineage *by_node = ancestry->by_node;

	for (const uint32_t depth = by_node[node].depth - steps; by_node[node].depth > depth;)
		node = by_node[by_node[node].jump].depth >= depth ? by_node[node].jump
								  : ancestry->nodes[node].parent;
	return node;
}

/* Of the labels from a node up to an ancestor, whose own is left out. */
static uint64_t hash_between(const struct pp_ancestry *ancestry, uint32_t node, uint32_t ancestor)
{
	const struct lineage low = ancestry->by_node[node], high = ancestry->by_node[ancestor];

	return multiply_add(MODULUS - high.hash, ancestry->powers.items[low.depth - high.depth],
			    low.hash);
}

uint32_t pp_shared_steps(const struct pp_ancestry *ancestry, uint32_t first, uint32_t second)
{
	const struct lineage *by_node = ancestry->by_node;
	const uint32_t start = by_node[first].depth;

	while (by_node[first].depth && by_node[second].depth &&
	       label_of(ancestry, first) == label_of(ancestry, second)) {
		const uint32_t far = by_node[first].jump;
		const uint32_t steps = by_node[first].depth - by_node[far].depth;
		const uint32_t level =
			steps <= by_node[second].depth ? pp_ancestor(ancestry, second, steps) : 0;
		const bool same = level && hash_between(ancestry, first, far) ==
						   hash_between(ancestry, second, level);

		first = same ? far : ancestry->nodes[first].parent;
		second = same ? level : ancestry->nodes[second].parent;
	}
	return start - by_node[first].depth;
}
