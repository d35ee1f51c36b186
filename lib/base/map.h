/*
 * A hash table from a pair of integers to an integer. All zero is empty. The entries lie in
 * `entries` in the order of their insertion; removal is in bulk only.
 */
#pragma once

#include "base/alloc.h"
#include "base/hash.h"

struct pp_map_entry {
	uint64_t key, subkey, value;
};

struct pp_map {
	PP_VEC(struct pp_map_entry) entries;
	struct pp_index index;
};

void pp_map_free(struct pp_map *map);

/* Drops the entries that `wanted` refuses. It may look at the map, which is whole until the end. */
void pp_map_keep(struct pp_map *map,
		 bool (*wanted)(const void *context, const struct pp_map_entry *entry),
		 const void *context);

static inline uint64_t pp_map_hash(uint64_t key, uint64_t subkey)
{
	return pp_hash_mix(key * 0x100000001b3, subkey);
}

/* Begins to fetch the memory that a look-up will need first. */
static inline void pp_map_prefetch(const struct pp_map *map, uint64_t key, uint64_t subkey)
{
	if (map->index.slots)
		__builtin_prefetch(
			&map->index.slots[pp_index_scan(&map->index, pp_map_hash(key, subkey)).at]);
}

/* The value's place, or NULL. It moves at the next insertion. */
static inline uint64_t *pp_map_find(const struct pp_map *map, uint64_t key, uint64_t subkey)
{
	struct pp_index_scan scan = pp_index_scan(&map->index, pp_map_hash(key, subkey));

	for (uint32_t id; map->entries.items && (id = pp_index_next(&map->index, &scan));) {
		struct pp_map_entry *entry = &map->entries.items[id - 1];

		if (entry->key == key && entry->subkey == subkey)
			return &entry->value;
	}
	return NULL;
}

/* The value, or 0. */
static inline uint64_t pp_map_get(const struct pp_map *map, uint64_t key, uint64_t subkey)
{
	const uint64_t *value = pp_map_find(map, key, subkey);

	return value ? *value : 0;
}

/* The value's place, inserted as 0 if the key is new. */
static inline uint64_t *pp_map_at(struct pp_map *map, uint64_t key, uint64_t subkey)
{
	uint64_t *value = pp_map_find(map, key, subkey);

	if (value)
		return value;
	PP_VEC_PUSH(&map->entries, (struct pp_map_entry){ key, subkey, 0 });
	pp_index_add(&map->index, pp_map_hash(key, subkey), (uint32_t)map->entries.count);
	return &map->entries.items[map->entries.count - 1].value;
}
