/*
 * Byte strings by dense id. All zero is empty, and id 0 is the empty string. A stored string is
 * aligned to 8 bytes, is followed by a NUL, and stays in place until the pool is freed.
 */
#pragma once

#include "base/alloc.h"
#include "base/hash.h"

struct pp_pool {
	PP_VEC(struct pp_bytes) strings; /* id - 1 */
	PP_VEC(uint8_t *) blocks;
	uint8_t *free;
	size_t free_size;
	size_t memory;
	struct pp_index index; /* covers the first index.count strings */
};

void pp_pool_free(struct pp_pool *pool);

/* The id of an equal string, stored now if need be. */
uint32_t pp_pool_intern(struct pp_pool *pool, struct pp_bytes bytes);

/* A new id, without the cost of looking for an equal string. */
uint32_t pp_pool_append(struct pp_pool *pool, struct pp_bytes bytes);

static inline struct pp_bytes pp_pool_get(const struct pp_pool *pool, uint32_t id)
{
	return id ? pool->strings.items[id - 1] : pp_bytes_of("");
}

/* A terminated copy that lasts as long as the pool. Equal texts give one pointer. */
static inline const char *pp_pool_keep(struct pp_pool *pool, struct pp_bytes text)
{
	return (const char *)pp_pool_get(pool, pp_pool_intern(pool, text)).data;
}

/* For a pool that serves as a set: adds the text, and returns whether it is new. */
bool pp_pool_add(struct pp_pool *pool, const char *text);

/* One more than the highest id. */
static inline uint32_t pp_pool_end(const struct pp_pool *pool)
{
	return (uint32_t)pool->strings.count + 1;
}
