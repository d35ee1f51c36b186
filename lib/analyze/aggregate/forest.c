/* The call trees of aggregate/calls.h. */
#include "analyze/aggregate/calls.h"

#include "analyze/aggregate/ancestry.h"
#include "analyze/aggregate/passages.h"

/* Below either, it is cheaper to move every walker at every step. */
enum {
	RIDING_DEPTH = 128,
	RIDING_WALKERS = 32,
};

/* Some chains on their way through a tree. They are all at one node. */
struct walker {
	uint32_t node;
	uint32_t sibling; /* the index of the branch that its step is in */
	struct pp_weight weight;
};

/*
 * On the way up a deep recursion, walkers meet the same labels for long. They then ride with one of
 * them, which carries their weight, and get off at the last step that they share with it.
 */
struct rider {
	struct walker walker; /* where it gets off */
	uint32_t depth;       /* and when */
};

/* A node yet to be written, and the walkers that go on from it. */
struct branch {
	struct pp_call_node node;
	PP_VEC(struct walker) walkers;
	PP_VEC(struct rider) riders; /* with the first walker; the last gets off next */
};

struct pp_forest {
	const struct pp_histogram *histogram;
	struct pp_tree_options options;
	struct pp_chain_tree chains;
	struct pp_ancestry *ancestry; /* NULL until walkers ride */
	PP_VEC(uint32_t) starts; /* by bucket: the first of the nodes that its tree is made from */
	uint32_t *next_start;    /* by node */
	struct pp_weight *weights; /* by node: of the chains that count there */
	PP_VEC(uint32_t) above;    /* the nodes that have a weight for one tree only */
	pp_key *labels;            /* by step */
	uint32_t *slots;           /* by label: 1 + its index among the siblings at hand, or 0 */
	PP_VEC(struct branch) siblings, agenda;
};

static void add_start(struct pp_forest *forest, uint32_t bucket, uint32_t node)
{
	if (bucket >= forest->starts.count)
		PP_VEC_EXTEND(&forest->starts, (size_t)bucket + 1);
	forest->next_start[node] = forest->starts.items[bucket];
	forest->starts.items[bucket] = node;
}

/* A chain starts where it first meets the bucket: coming down, or coming up. */
static void add_passage(void *visitor, uint32_t bucket, uint32_t node, uint32_t outer)
{
	struct pp_forest *forest = visitor;
	const struct pp_weight total = forest->chains.totals[node];

	forest->weights[node] = total;
	if (!forest->options.top_down || !outer)
		add_start(forest, bucket, node);
	if (!forest->options.top_down && outer)
		pp_weight_subtract(&forest->weights[outer], total);
}

struct pp_forest *pp_forest_create(struct pp_histogram *histogram,
				   const struct pp_tree_options *options)
{
	const struct pp_places *places = &histogram->places;
	struct pp_forest *forest = pp_alloc(1, sizeof(*forest));
	struct pp_chain_tree *chains = &forest->chains;

	forest->histogram = histogram;
	forest->options = *options;
	pp_chain_tree_init(chains, &histogram->chains);
	forest->next_start = pp_alloc(chains->count, sizeof(*forest->next_start));
	forest->weights = pp_alloc(chains->count, sizeof(*forest->weights));
	forest->labels = pp_alloc(pp_pool_end(&places->steps), sizeof(*forest->labels));
	forest->slots = pp_alloc(pp_pool_end(&places->values->pool), sizeof(*forest->slots));
	for (uint32_t step = 1; step < pp_pool_end(&places->steps); step++)
		forest->labels[step] = pp_step_label(places, step);
	if (options->inclusive)
		pp_find_passages(histogram, chains, add_passage, forest);
	for (uint32_t node = 1; !options->inclusive && node < chains->count; node++)
		if (chains->nodes[node].weight.samples)
			add_start(forest, chains->nodes[node].bucket, node);
	PP_VEC_EXTEND(&forest->starts, histogram->buckets.list.count);
	return forest;
}

void pp_forest_destroy(struct pp_forest *forest)
{
	if (!forest)
		return;
	pp_chain_tree_deinit(&forest->chains);
	pp_ancestry_destroy(forest->ancestry);
	PP_VEC_FREE(&forest->starts);
	PP_VEC_FREE(&forest->above);
	PP_VEC_FREE(&forest->siblings);
	PP_VEC_FREE(&forest->agenda);
	free(forest->next_start);
	free(forest->weights);
	free(forest->labels);
	free(forest->slots);
	free(forest);
}

/* The lightest first, as the agenda is worked from its end. */
static int compare_branches(const void *left, const void *right, void *values)
{
	const struct pp_call_node *a = left, *b = right;

	if (a->weight.period != b->weight.period)
		return PP_COMPARE(a->weight.period, b->weight.period);
	return pp_values_compare(values, &b->label, &a->label, 1);
}

static void add_walker(struct branch *branch, uint32_t node, struct pp_weight weight)
{
	if (weight.samples)
		PP_VEC_PUSH(&branch->walkers, (struct walker){ node, 0, weight });
}

static void walk_down(const struct pp_forest *forest, uint32_t node, struct branch *to)
{
	for (node = forest->chains.child[node]; node; node = forest->chains.sibling[node])
		add_walker(to, node, forest->weights[node]);
}

static int compare_riders(const void *left, const void *right)
{
	return PP_COMPARE(((const struct rider *)right)->depth,
			  ((const struct rider *)left)->depth);
}

/* The carrier is chosen at random, as a quicksort's pivot is, so a walker boards only a few times.
 */
static void board_riders(struct pp_forest *forest, struct branch *branch, uint32_t depth)
{
	struct walker *walkers = branch->walkers.items;
	const size_t count = branch->walkers.count, chosen = pp_hash_mix(depth, count) % count;
	const struct walker carrier = walkers[chosen];

	if (!forest->ancestry)
		forest->ancestry = pp_ancestry_create(&forest->chains, forest->labels);
	walkers[chosen] = walkers[0];
	walkers[0] = carrier;
	branch->walkers.count = 1;
	for (size_t i = 1; i < count; i++) {
		struct walker walker = walkers[i];
		const uint32_t shared =
			pp_shared_steps(forest->ancestry, walker.node, carrier.node);

		if (shared < 2) {
			walkers[branch->walkers.count++] = walker;
			continue;
		}
		walker.node = pp_ancestor(forest->ancestry, walker.node, shared - 1);
		PP_VEC_PUSH(&branch->riders, (struct rider){ walker, depth + shared - 1 });
		pp_weight_add(&walkers[0].weight, walker.weight);
	}
	PP_VEC_SORT(&branch->riders, compare_riders);
}

static void update_riders(struct pp_forest *forest, struct branch *branch, uint32_t depth)
{
	if (!branch->riders.count && depth >= RIDING_DEPTH &&
	    branch->walkers.count >= RIDING_WALKERS)
		board_riders(forest, branch, depth);
	while (branch->riders.count &&
	       branch->riders.items[branch->riders.count - 1].depth == depth) {
		const struct walker walker = branch->riders.items[--branch->riders.count].walker;

		pp_weight_subtract(&branch->walkers.items[0].weight, walker.weight);
		PP_VEC_PUSH(&branch->walkers, walker);
	}
}

static void weigh_siblings(struct pp_forest *forest, const struct branch *parent)
{
	forest->siblings.count = 0;
	for (size_t i = 0; i < parent->walkers.count; i++) {
		struct walker *walker = &parent->walkers.items[i];
		const pp_key label = forest->labels[forest->chains.nodes[walker->node].step];

		if (!forest->slots[label]) {
			PP_VEC_PUSH(&forest->siblings, (struct branch){ .node.label = label });
			forest->slots[label] = (uint32_t)forest->siblings.count;
		}
		walker->sibling = forest->slots[label] - 1;
		pp_weight_add(&forest->siblings.items[walker->sibling].node.weight, walker->weight);
	}
}

static bool is_kept(const struct pp_forest *forest, const struct branch *branch)
{
	return branch->node.percent >= forest->options.threshold;
}

/* Moves each walker one step on, into its sibling if that is kept. */
static void hand_on_walkers(struct pp_forest *forest, const struct branch *parent)
{
	for (size_t i = 0; i < parent->walkers.count; i++) {
		const struct walker walker = parent->walkers.items[i];
		const uint32_t caller = forest->chains.nodes[walker.node].parent;
		struct branch *sibling = &forest->siblings.items[walker.sibling];

		if (!is_kept(forest, sibling))
			continue;
		if (forest->options.top_down)
			walk_down(forest, walker.node, sibling);
		else if (!pp_chain_is_root(&forest->chains, caller))
			add_walker(sibling, caller, walker.weight);
	}
}

/* Puts the children that are heavy enough on the agenda, and frees the parent's walkers. */
static void split(struct pp_forest *forest, struct branch *parent, uint32_t depth, uint64_t total)
{
	const size_t first = forest->agenda.count;

	if (!forest->options.top_down)
		update_riders(forest, parent, depth);
	weigh_siblings(forest, parent);
	for (size_t i = 0; i < forest->siblings.count; i++) {
		struct branch *sibling = &forest->siblings.items[i];

		sibling->node.depth = depth;
		sibling->node.percent =
			pp_percent(sibling->node.weight.period,
				   forest->options.relative ? parent->node.weight.period : total);
	}
	hand_on_walkers(forest, parent);
	if (parent->riders.count && is_kept(forest, &forest->siblings.items[0]))
		forest->siblings.items[0].riders = parent->riders;
	else
		PP_VEC_FREE(&parent->riders);
	PP_VEC_FREE(&parent->walkers);
	for (size_t i = 0; i < forest->siblings.count; i++) {
		forest->slots[forest->siblings.items[i].node.label] = 0;
		if (is_kept(forest, &forest->siblings.items[i]))
			PP_VEC_PUSH(&forest->agenda, forest->siblings.items[i]);
	}
	if (forest->agenda.count == first)
		return;
	qsort_r(forest->agenda.items + first, forest->agenda.count - first, sizeof(struct branch),
		compare_branches, forest->histogram->places.values);
	forest->agenda.items[first].node.last = true;
	forest->agenda.items[forest->agenda.count - 1].node.first = true;
}

static int compare_nodes(const void *left, const void *right)
{
	return PP_COMPARE(*(const uint32_t *)right, *(const uint32_t *)left);
}

/* Weighs the nodes above a bucket's own chains, and returns their root. */
static uint32_t weigh_callers(struct pp_forest *forest, size_t bucket)
{
	const struct pp_chain_node *nodes = forest->chains.nodes;
	struct pp_weight *weights = forest->weights;

	while (forest->above.count)
		weights[forest->above.items[--forest->above.count]] = (struct pp_weight){ 0 };
	for (uint32_t start = forest->starts.items[bucket]; start;
	     start = forest->next_start[start])
		for (uint32_t node = start; node && !weights[node].samples++;
		     node = nodes[node].parent)
			PP_VEC_PUSH(&forest->above, node);
	PP_VEC_SORT(&forest->above, compare_nodes);
	for (size_t i = 0; i < forest->above.count; i++)
		weights[forest->above.items[i]].samples = 0;
	for (uint32_t start = forest->starts.items[bucket]; start;
	     start = forest->next_start[start])
		weights[start] = nodes[start].weight;
	for (size_t i = 0; i + 1 < forest->above.count; i++)
		pp_weight_add(&weights[nodes[forest->above.items[i]].parent],
			      weights[forest->above.items[i]]);
	return forest->above.count ? forest->above.items[forest->above.count - 1] : 0;
}

void pp_forest_tree(struct pp_forest *forest, size_t bucket, uint64_t total,
		    struct pp_call_tree *tree)
{
	const struct pp_bucket *sums = &forest->histogram->buckets.list.items[bucket];
	const bool inclusive = forest->options.inclusive;
	struct branch branch = { .node.weight = inclusive ? sums->children : sums->self };

	tree->nodes.count = 0;
	if (!forest->options.relative &&
	    pp_percent(branch.node.weight.period, total) < forest->options.threshold)
		return;
	if (forest->options.top_down && !inclusive)
		walk_down(forest, weigh_callers(forest, bucket), &branch);
	else
		for (uint32_t node = forest->starts.items[bucket]; node;
		     node = forest->next_start[node])
			add_walker(&branch, node,
				   inclusive ? forest->weights[node]
					     : forest->chains.nodes[node].weight);
	split(forest, &branch, 0, total);
	while (forest->agenda.count) {
		branch = forest->agenda.items[--forest->agenda.count];
		PP_VEC_PUSH(&tree->nodes, branch.node);
		split(forest, &branch, branch.node.depth + 1, total);
	}
}
