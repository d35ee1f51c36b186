#include "analyze/browse/branches.h"

/* Shares on their way into branches. */
struct gathering {
	const struct pp_store *store;
	PP_VEC(struct pp_share) shares;
	struct pp_branches branches;
	struct pp_map index;     /* function -> its branch + 1 */
	PP_VEC(uint32_t) owners; /* by share: its branch */
};

void pp_branches_free(struct pp_branches *branches)
{
	PP_VEC_FREE(&branches->list);
	free(branches->shares);
}

static uint32_t add_weight(struct gathering *gathering, uint32_t function, uint64_t weight,
			   uint64_t self)
{
	uint64_t *index = pp_map_at(&gathering->index, function, 0);

	if (!*index) {
		PP_VEC_PUSH(&gathering->branches.list, (struct pp_branch){ function });
		*index = gathering->branches.list.count;
	}
	gathering->branches.list.items[*index - 1].weight += weight;
	gathering->branches.list.items[*index - 1].self += self;
	return (uint32_t)*index - 1;
}

static void add_share(struct gathering *gathering, uint32_t node, uint64_t weight, uint64_t self)
{
	const uint32_t owner =
		add_weight(gathering, gathering->store->nodes.items[node].function, weight, self);

	gathering->branches.list.items[owner].count++;
	PP_VEC_PUSH(&gathering->shares, (struct pp_share){ node, weight });
	PP_VEC_PUSH(&gathering->owners, owner);
}

static int compare_branches(const void *left, const void *right, void *context)
{
	const struct pp_store *store = ((struct gathering *)context)->store;
	const struct pp_branch *a = left, *b = right;

	if (a->weight != b->weight)
		return PP_COMPARE(b->weight, a->weight);
	return strcmp(pp_store_function_name(store, a->function),
		      pp_store_function_name(store, b->function));
}

static struct pp_branches conclude(struct gathering *gathering)
{
	struct pp_branches branches = gathering->branches;
	struct pp_share *next = branches.shares =
		pp_realloc(NULL, gathering->shares.count, sizeof(*next));

	for (size_t i = 0; i < branches.list.count; i++) {
		branches.list.items[i].shares = next;
		next += branches.list.items[i].count;
		branches.list.items[i].count = 0;
	}
	for (size_t i = 0; branches.list.count && i < gathering->shares.count; i++) {
		struct pp_branch *branch = &branches.list.items[gathering->owners.items[i]];

		branch->shares[branch->count++] = gathering->shares.items[i];
	}
	if (branches.list.count)
		qsort_r(branches.list.items, branches.list.count, sizeof(struct pp_branch),
			compare_branches, gathering);
	PP_VEC_FREE(&gathering->shares);
	PP_VEC_FREE(&gathering->owners);
	pp_map_free(&gathering->index);
	return branches;
}

static void add_callees(struct gathering *gathering, const struct pp_sums *sums, uint32_t node)
{
	const struct pp_stored_node *nodes = gathering->store->nodes.items;

	for (uint32_t child = nodes[node].child; child; child = nodes[child].sibling)
		if (child < sums->total.count && sums->total.items[child])
			add_share(gathering, child, sums->total.items[child],
				  sums->self.items[child]);
}

struct pp_branches pp_branches_from(const struct pp_store *store, const struct pp_sums *sums,
				    const struct pp_branch *branch, enum pp_direction direction)
{
	struct gathering gathering = { store };

	if (!branch)
		add_callees(&gathering, sums, 0);
	for (size_t i = 0; branch && i < branch->count; i++) {
		const struct pp_share share = branch->shares[i];
		const uint32_t parent = store->nodes.items[share.node].parent;

		if (direction == PP_TO_CALLEES)
			add_callees(&gathering, sums, share.node);
		else if (parent)
			add_share(&gathering, parent, share.weight, 0);
	}
	return conclude(&gathering);
}

bool pp_branch_goes_on(const struct pp_store *store, const struct pp_branch *branch,
		       enum pp_direction direction)
{
	if (direction == PP_TO_CALLEES)
		return branch->self < branch->weight;
	for (size_t i = 0; i < branch->count; i++)
		if (store->nodes.items[branch->shares[i].node].parent)
			return true;
	return false;
}

/* The node of the function that a node is inlined into, or else itself. */
static uint32_t real_node(const struct pp_store *store, uint32_t node)
{
	while (store->functions.items[store->nodes.items[node].function].inlined)
		node = store->nodes.items[node].parent;
	return node;
}

struct pp_branches pp_branch_of(const struct pp_store *store, const struct pp_sums *sums,
				uint32_t function, bool inclusive)
{
	const uint64_t *weights = inclusive ? sums->total.items : sums->self.items;
	struct gathering gathering = { store };

	for (uint32_t i = 1; i < sums->total.count; i++) {
		if (!weights[i])
			continue;

		const uint32_t node = inclusive ? i : real_node(store, i);

		if (store->nodes.items[node].function == function &&
		    (!inclusive || store->outermost.items[node]))
			add_share(&gathering, node, weights[i], 0);
	}
	return conclude(&gathering);
}

/* A call that is made further up its stack too counts only there. */
struct pp_branches pp_neighbours_of(const struct pp_store *store, const struct pp_sums *sums,
				    uint32_t function, enum pp_direction direction)
{
	const struct pp_stored_node *nodes = store->nodes.items;
	/* By node: the nearest on its stack, or itself, whose call counted. */
	uint32_t *counted = pp_alloc(sums->total.count, sizeof(*counted));
	struct gathering gathering = { store };

	for (uint32_t node = 1; node < sums->total.count; node++) {
		const uint32_t callee = nodes[node].function,
			       caller = nodes[nodes[node].parent].function;
		uint32_t above = counted[node] = counted[nodes[node].parent];

		if ((direction == PP_TO_CALLERS ? callee : caller) != function || !caller ||
		    !sums->total.items[node])
			continue;
		while (above && (nodes[above].function != callee ||
				 nodes[nodes[above].parent].function != caller))
			above = counted[nodes[above].parent];
		if (above)
			continue;
		counted[node] = node;
		add_weight(&gathering, direction == PP_TO_CALLERS ? caller : callee,
			   sums->total.items[node], 0);
	}
	free(counted);
	return conclude(&gathering);
}
