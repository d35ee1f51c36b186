#include "stream/history/space.h"

#include "base/hash.h"
#include "base/search.h"

/* A treap of disjoint regions, by address. A node with several owners is copied before it changes.
 */
struct pp_region_tree {
	struct pp_region region;
	struct pp_region_tree *below, *above;
	uint32_t owners, priority, carried;
};

struct pp_former_regions {
	struct pp_region_tree *tree;
	uint64_t until;
};

struct halves {
	struct pp_region_tree *below, *above;
};

static struct pp_region_tree *share(struct pp_region_tree *tree)
{
	if (tree)
		tree->owners++;
	return tree;
}

static void release(struct pp_region_tree *tree)
{
	if (!tree || --tree->owners)
		return;
	release(tree->below);
	release(tree->above);
	free(tree);
}

/* The priority comes from nothing that an input could choose. */
static struct pp_region_tree *leaf(struct pp_region region)
{
	struct pp_region_tree *node = pp_alloc(1, sizeof(*node));

	*node = (struct pp_region_tree){ region, .owners = 1,
					 .priority = (uint32_t)pp_hash_mix(region.start,
									   (uintptr_t)node) };
	return node;
}

/* This and the next two use up the references that they are given. */
static struct pp_region_tree *unshare(struct pp_region_tree *tree)
{
	if (tree->owners == 1)
		return tree;

	struct pp_region_tree *copy = pp_alloc(1, sizeof(*copy));

	*copy = (struct pp_region_tree){ tree->region, share(tree->below), share(tree->above), 1,
					 tree->priority };
	tree->owners--;
	return copy;
}

static struct pp_region_tree *join(struct pp_region_tree *below, struct pp_region_tree *above)
{
	if (!below || !above)
		return below ? below : above;
	if (below->priority >= above->priority) {
		below = unshare(below);
		below->above = join(below->above, above);
		return below;
	}
	above = unshare(above);
	above->below = join(below, above->below);
	return above;
}

/* A region that lies across the address stays below, and gives up its upper part as `rest`. */
static struct halves split(struct pp_region_tree *tree, uint64_t address, struct pp_region *rest)
{
	if (!tree)
		return (struct halves){ 0 };
	tree = unshare(tree);
	if (address <= tree->region.start) {
		const struct halves halves = split(tree->below, address, rest);

		tree->below = halves.above;
		return (struct halves){ halves.below, tree };
	}
	if (address < tree->region.end) {
		*rest = tree->region;
		rest->start = tree->region.end = address;
	}

	const struct halves halves = split(tree->above, address, rest);

	tree->above = halves.below;
	return (struct halves){ tree, halves.above };
}

static struct halves cut(struct pp_region_tree *tree, uint64_t address)
{
	struct pp_region rest = { 0 };
	struct halves halves = split(tree, address, &rest);

	if (rest.end)
		halves.above = join(leaf(rest), halves.above);
	return halves;
}

static const struct pp_region *first_ending_after(const struct pp_region_tree *tree,
						  uint64_t address)
{
	const struct pp_region *first = NULL;

	for (; tree; tree = address < tree->region.end ? tree->below : tree->above)
		if (address < tree->region.end)
			first = &tree->region;
	return first;
}

/* Returns what lay in the range. It copies no node if that is nothing, or all, as at an exec. */
static struct pp_region_tree *take_out(struct pp_region_tree **tree, uint64_t start, uint64_t end)
{
	const struct pp_region *first = first_ending_after(*tree, start);
	struct pp_region_tree *whole = *tree;

	if (!first || first->start >= end)
		return NULL;
	if (!start && end == UINT64_MAX) {
		*tree = NULL;
		return whole;
	}

	const struct halves at_start = cut(whole, start), at_end = cut(at_start.above, end);

	*tree = join(at_start.below, at_end.above);
	return at_end.below;
}

static void retire(struct pp_space *space, struct pp_region_tree **tree, struct pp_region region,
		   bool keep_past)
{
	struct pp_region_tree *former = take_out(tree, region.start, region.end);

	if (keep_past && former)
		PP_VEC_PUSH(&space->past, (struct pp_former_regions){ former, region.since });
	else
		release(former);
}

static void set_trees(struct pp_space *space, struct pp_region_tree *inherited,
		      struct pp_region_tree *own)
{
	release(space->inherited);
	release(space->own);
	space->inherited = inherited;
	space->own = own;
}

void pp_space_free(struct pp_space *space)
{
	pp_space_forget(space, UINT64_MAX);
	PP_VEC_FREE(&space->past);
	set_trees(space, NULL, NULL);
}

void pp_space_replace(struct pp_space *space, struct pp_region region, bool keep_past)
{
	if (region.start >= region.end)
		return;
	retire(space, &space->inherited, region, keep_past);
	retire(space, &space->own, region, keep_past);
	if (!region.mapping)
		return;

	const struct halves halves = cut(space->own, region.start);

	space->own = join(join(halves.below, leaf(region)), halves.above);
}

void pp_space_inherit(struct pp_space *space, const struct pp_space *parent, uint64_t time)
{
	if (parent->inherited)
		set_trees(space, share(parent->inherited), share(parent->own));
	else
		set_trees(space, share(parent->own), NULL);
	space->began = time;
}

/* The way down meets both neighbours of an address that lies in no region. */
static const struct pp_region *find(const struct pp_region_tree *tree, uint64_t address,
				    struct pp_range *same)
{
	for (; tree; tree = address < tree->region.start ? tree->below : tree->above) {
		pp_range_cut(same, address, tree->region.start);
		pp_range_cut(same, address, tree->region.end);
		if (address >= tree->region.start && address < tree->region.end)
			return &tree->region;
	}
	return NULL;
}

pp_id pp_space_find_around(const struct pp_space *space, uint64_t address, uint64_t time,
			   struct pp_range *same)
{
	const struct pp_region *found = find(space->own, address, same);

	if (!found)
		found = find(space->inherited, address, same);
	if (found && found->since <= time && space->began <= time)
		return found->mapping;
	for (size_t i = PP_VEC_RANK(&space->past, until, time); i < space->past.count; i++) {
		const struct pp_region *former = find(space->past.items[i].tree, address, same);

		if (former)
			return former->mapping;
	}
	return found ? found->mapping : 0;
}

pp_id pp_space_find(const struct pp_space *space, uint64_t address, uint64_t time)
{
	return pp_space_find_around(space, address, time, &PP_WHOLE_RANGE);
}

const struct pp_region *pp_space_next(const struct pp_space *space, uint64_t address)
{
	const struct pp_region *inherited = first_ending_after(space->inherited, address);
	const struct pp_region *own = first_ending_after(space->own, address);

	return !own || (inherited && inherited->start < own->start) ? inherited : own;
}

void pp_space_forget(struct pp_space *space, uint64_t time)
{
	size_t kept = 0;

	for (size_t i = 0; i < space->past.count; i++)
		if (space->past.items[i].until > time)
			space->past.items[kept++] = space->past.items[i];
		else
			release(space->past.items[i].tree);
	space->past.count = kept;
}

static void carry_tree(struct pp_region_tree *tree, struct pp_importer *carry, uint32_t round)
{
	if (!tree || tree->carried == round)
		return;
	tree->carried = round;
	carry_tree(tree->below, carry, round);
	tree->region.mapping = pp_import(carry, PP_MAPPING, tree->region.mapping);
	carry_tree(tree->above, carry, round);
}

void pp_space_carry(struct pp_space *space, struct pp_importer *carry, uint32_t round)
{
	carry_tree(space->inherited, carry, round);
	carry_tree(space->own, carry, round);
	for (size_t i = 0; i < space->past.count; i++)
		carry_tree(space->past.items[i].tree, carry, round);
}
