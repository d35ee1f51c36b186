#include "stream/history/space.h"

#include "base/search.h"

void pp_space_free(struct pp_space *space)
{
	PP_VEC_FREE(&space->live);
	PP_VEC_FREE(&space->past);
}

/* The index of the first live region that ends after `address`. */
static size_t first_after(const struct pp_space *space, uint64_t address)
{
	return PP_VEC_RANK(&space->live, end, address);
}

static struct pp_region clip(struct pp_region region, uint64_t start, uint64_t end)
{
	region.start = PP_MAX(region.start, start);
	region.end = PP_MIN(region.end, end);
	return region;
}

void pp_space_replace(struct pp_space *space, struct pp_region region, bool keep_past)
{
	if (region.start >= region.end)
		return;

	struct pp_region *live = PP_VEC_RESERVE(&space->live, space->live.count + 2);
	const size_t first = first_after(space, region.start);
	struct pp_region pieces[3];
	size_t end = first, count = 0;

	for (; end < space->live.count && live[end].start < region.end; end++) {
		struct pp_region covered = clip(live[end], region.start, region.end);

		covered.until = region.since;
		if (keep_past)
			PP_VEC_PUSH(&space->past, covered);
	}
	if (first < end && live[first].start < region.start)
		pieces[count++] = clip(live[first], 0, region.start);
	if (region.mapping)
		pieces[count++] = region;
	if (first < end && live[end - 1].end > region.end)
		pieces[count++] = clip(live[end - 1], region.end, UINT64_MAX);
	memmove(live + first + count, live + end, (space->live.count - end) * sizeof(*live));
	memcpy(live + first, pieces, count * sizeof(*live));
	space->live.count = space->live.count - (end - first) + count;
}

static bool holds(const struct pp_region *region, uint64_t address, struct pp_range *same)
{
	pp_range_cut(same, address, region->start);
	pp_range_cut(same, address, region->end);
	return address >= region->start && address < region->end;
}

pp_id pp_space_find_around(const struct pp_space *space, uint64_t address, uint64_t time,
			   struct pp_range *same)
{
	const size_t at = first_after(space, address);
	pp_id found = 0;

	if (at)
		pp_range_cut(same, address, space->live.items[at - 1].end);
	if (at < space->live.count && holds(&space->live.items[at], address, same)) {
		found = space->live.items[at].mapping;
		if (space->live.items[at].since <= time)
			return found;
	}
	for (size_t i = space->past.count; i-- > 0 && space->past.items[i].until > time;)
		if (holds(&space->past.items[i], address, same))
			found = space->past.items[i].mapping;
	return found;
}

pp_id pp_space_find(const struct pp_space *space, uint64_t address, uint64_t time)
{
	return pp_space_find_around(space, address, time, &PP_WHOLE_RANGE);
}

void pp_space_forget(struct pp_space *space, uint64_t time)
{
	size_t kept = 0;

	for (size_t i = 0; i < space->past.count; i++)
		if (space->past.items[i].until > time)
			space->past.items[kept++] = space->past.items[i];
	space->past.count = kept;
}

static void carry_regions(struct pp_region *regions, size_t count, struct pp_importer *carry)
{
	for (size_t i = 0; i < count; i++)
		regions[i].mapping = pp_import(carry, PP_MAPPING, regions[i].mapping);
}

void pp_space_carry(struct pp_space *space, struct pp_importer *carry)
{
	carry_regions(space->live.items, space->live.count, carry);
	carry_regions(space->past.items, space->past.count, carry);
}
