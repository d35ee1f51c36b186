#include "base/map.h"

void pp_map_free(struct pp_map *map)
{
	PP_VEC_FREE(&map->entries);
	pp_index_free(&map->index);
}

void pp_map_keep(struct pp_map *map,
		 bool (*wanted)(const void *context, const struct pp_map_entry *entry),
		 const void *context)
{
	struct pp_map kept = { 0 };

	for (size_t i = 0; i < map->entries.count; i++) {
		const struct pp_map_entry *entry = &map->entries.items[i];

		if (wanted(context, entry))
			*pp_map_at(&kept, entry->key, entry->subkey) = entry->value;
	}
	pp_map_free(map);
	*map = kept;
}
