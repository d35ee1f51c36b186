/* Hashing, and the index on which the hash tables are built. Hashes never leave the process. */
#pragma once

#include "base/bytes.h"

static inline uint64_t pp_hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	hash ^= hash >> 32;
	hash *= 0xd6e8feb86659fd93;
	return hash ^ hash >> 32;
}

static inline uint64_t pp_hash_bytes(struct pp_bytes bytes)
{
	uint64_t hash = bytes.size;
	size_t at = 0;

	for (; at + 8 <= bytes.size; at += 8) {
		hash = (hash ^ pp_load_le64(bytes.data + at)) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 29;
	}
	return pp_hash_mix(hash,
			   at < bytes.size ? pp_load(bytes.data + at, bytes.size - at, false) : 0);
}

/*
 * Finds nonzero ids by hash. The caller stores the items and compares them:
 *
 *	struct pp_index_scan scan = pp_index_scan(&index, hash);
 *	while ((id = pp_index_next(&index, &scan)))
 *		if (matches(id))
 *			return id;
 *	pp_index_add(&index, hash, new_id);
 */
struct pp_index {
	struct pp_index_slot {
		uint32_t hash, id;
	} * slots;
	size_t mask, count;
};

struct pp_index_scan {
	uint32_t hash;
	size_t at;
};

void pp_index_add(struct pp_index *index, uint64_t hash, uint32_t id);
void pp_index_free(struct pp_index *index);

static inline struct pp_index_scan pp_index_scan(const struct pp_index *index, uint64_t hash)
{
	return (struct pp_index_scan){ (uint32_t)hash, (uint32_t)hash & index->mask };
}

/* The next id with the scan's hash, or 0. */
static inline uint32_t pp_index_next(const struct pp_index *index, struct pp_index_scan *scan)
{
	while (index->slots && index->slots[scan->at].id) {
		const struct pp_index_slot slot = index->slots[scan->at];

		scan->at = (scan->at + 1) & index->mask;
		if (slot.hash == scan->hash)
			return slot.id;
	}
	return 0;
}
