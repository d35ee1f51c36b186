#include "base/map.h"

void pp_map_free(struct pp_map *map)
{
	PP_VEC_FREE(&map->entries);
	pp_index_free(&map->index);
}
