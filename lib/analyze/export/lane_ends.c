#include "analyze/export/lane_ends.h"

#include "base/alloc.h"

void pp_lane_ends_free(struct pp_lane_ends *ends)
{
	free(ends->tree);
}

static void grow(struct pp_lane_ends *ends)
{
	const struct pp_lane_ends old = *ends;

	ends->leaves = PP_MAX(2 * old.leaves, 1);
	ends->tree = pp_alloc(2 * ends->leaves, sizeof(*ends->tree));
	for (size_t lane = 0; lane < old.leaves; lane++)
		pp_lane_ends_set(ends, lane, old.tree[old.leaves + lane].end);
	free(old.tree);
}

void pp_lane_ends_set(struct pp_lane_ends *ends, size_t lane, uint64_t end)
{
	while (lane >= ends->leaves)
		grow(ends);
	ends->tree[ends->leaves + lane] = (struct pp_time_window){ end, end };
	for (size_t node = (ends->leaves + lane) / 2; node; node /= 2) {
		const struct pp_time_window *halves = &ends->tree[2 * node];

		ends->tree[node] =
			(struct pp_time_window){ PP_MIN(halves[0].start, halves[1].start),
						 PP_MAX(halves[0].end, halves[1].end) };
	}
}

static bool is_inside(struct pp_time_window ends, struct pp_time_window slice)
{
	return ends.start > slice.start && ends.end < slice.end;
}

size_t pp_lane_ends_skip(const struct pp_lane_ends *ends, size_t lane, struct pp_time_window slice)
{
	size_t node = ends->leaves + lane;

	if (lane >= ends->leaves)
		return lane;
	/* Up and to the right, to a node that holds such a lane, and then down to the first. */
	for (; is_inside(ends->tree[node], slice); node++) {
		while (node & 1)
			node /= 2;
		if (!node)
			return ends->leaves;
	}
	while (node < ends->leaves)
		node = 2 * node + is_inside(ends->tree[2 * node], slice);
	return node - ends->leaves;
}
