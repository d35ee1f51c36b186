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

void pp_space_free(struct pp_space *space)
{
	pp_space_forget(space, UINT64_MAX);
	PP_VEC_FREE(&space->past);
	release(space->live);
	space->live = NULL;
}

void pp_space_replace(struct pp_space *space, struct pp_region region, bool keep_past)
{
	if (region.start >= region.end)
		return;

	const struct halves at_start = cut(space->live, region.start);
	const struct halves at_end = cut(at_start.above, region.end);

	if (keep_past && at_end.below)
		PP_VEC_PUSH(&space->past, (struct pp_former_regions){ at_end.below, region.since });
	else
		release(at_end.below);
	space->live =
		join(join(at_start.below, region.mapping ? leaf(region) : NULL), at_end.above);
}

void pp_space_inherit(struct pp_space *space, const struct pp_space *parent, uint64_t time)
{
	struct pp_region_tree *tree = share(parent->live);

	release(space->live);
	space->live = tree;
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
	const struct pp_region *found = find(space->live, address, same);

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
	const struct pp_region *next = NULL;

	for (const struct pp_region_tree *tree = space->live; tree;
	     tree = address < tree->region.end ? tree->below : tree->above)
		if (address < tree->region.end)
			next = &tree->region;
	return next;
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
	carry_tree(space->live, carry, round);
	for (size_t i = 0; i < space->past.count; i++)
		carry_tree(space->past.items[i].tree, carry, round);
}
