#include "analyze/export/path_parts.h"

void pp_path_parts_free(struct pp_path_parts *parts)
{
	PP_VEC_FREE(&parts->by_path);
	PP_VEC_FREE(&parts->list);
	pp_map_free(&parts->places);
}

static pp_id place_of(struct pp_path_parts *parts, const struct pp_defs *defs, pp_id id)
{
	const struct pp_location location = pp_location(defs, id);
	const struct pp_frame frame = pp_frame(defs, location.frame);
	uint64_t *place = pp_map_at(&parts->places, (uint64_t)location.mapping << 32 | frame.symbol,
				    (uint64_t)frame.outer << 32 | location.cpumode);

	if (!*place)
		*place = id;
	return (pp_id)*place;
}

static void cut(struct pp_path_parts *parts, const struct pp_defs *defs, struct pp_path path)
{
	struct pp_path_part part = { 0 };

	for (size_t i = 0; i < path.length; i++, part.length++) {
		const struct pp_location location = pp_location(defs, path.insns[i].location);
		const struct pp_location before =
			pp_location(defs, path.insns[i - (i > 0)].location);

		if (i && location.frame == before.frame && location.mapping == before.mapping)
			continue;

		const pp_id place = place_of(parts, defs, path.insns[i].location);

		if (i && place != part.place) {
			PP_VEC_PUSH(&parts->list, part);
			part.length = 0;
		}
		part.place = place;
	}
	PP_VEC_PUSH(&parts->list, part);
	PP_VEC_PUSH(&parts->list, (struct pp_path_part){ 0 });
}

const struct pp_path_part *pp_path_parts_of(struct pp_path_parts *parts, const struct pp_defs *defs,
					    pp_id path)
{
	if (path >= parts->by_path.count)
		PP_VEC_EXTEND(&parts->by_path, pp_defs_end(defs, PP_PATH));
	if (!parts->by_path.items[path]) {
		parts->by_path.items[path] = (uint32_t)parts->list.count + 1;
		cut(parts, defs, pp_path(defs, path));
	}
	return &parts->list.items[parts->by_path.items[path] - 1];
}
