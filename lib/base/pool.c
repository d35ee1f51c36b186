#include "base/pool.h"

enum {
	BLOCK_SIZE = 64 << 10
};

void pp_pool_free(struct pp_pool *pool)
{
	for (size_t i = 0; i < pool->blocks.count; i++)
		free(pool->blocks.items[i]);
	PP_VEC_FREE(&pool->blocks);
	PP_VEC_FREE(&pool->strings);
	pp_index_free(&pool->index);
	*pool = (struct pp_pool){ 0 };
}

static uint8_t *add_block(struct pp_pool *pool, size_t size)
{
	uint8_t *block = pp_realloc(NULL, size, 1);

	PP_VEC_PUSH(&pool->blocks, block);
	return block;
}

static uint8_t *allocate(struct pp_pool *pool, size_t size)
{
	if (size > BLOCK_SIZE / 4)
		return add_block(pool, size);
	if (size > pool->free_size) {
		pool->free = add_block(pool, BLOCK_SIZE);
		pool->free_size = BLOCK_SIZE;
	}
	pool->free += size;
	pool->free_size -= size;
	return pool->free - size;
}

uint32_t pp_pool_append(struct pp_pool *pool, struct pp_bytes bytes)
{
	const size_t size = pp_align8(bytes.size + 1);
	uint8_t *copy = allocate(pool, size);

	if (bytes.size)
		memcpy(copy, bytes.data, bytes.size);
	copy[bytes.size] = '\0';
	pool->memory += size + sizeof(bytes);
	PP_VEC_PUSH(&pool->strings, (struct pp_bytes){ copy, bytes.size });
	return (uint32_t)pool->strings.count;
}

uint32_t pp_pool_intern(struct pp_pool *pool, struct pp_bytes bytes)
{
	if (!bytes.size)
		return 0;
	for (uint32_t id = (uint32_t)pool->index.count + 1; id < pp_pool_end(pool); id++)
		pp_index_add(&pool->index, pp_hash_bytes(pp_pool_get(pool, id)), id);

	const uint64_t hash = pp_hash_bytes(bytes);
	struct pp_index_scan scan = pp_index_scan(&pool->index, hash);
	uint32_t id;

	while ((id = pp_index_next(&pool->index, &scan)))
		if (pp_bytes_equal(pp_pool_get(pool, id), bytes))
			return id;
	id = pp_pool_append(pool, bytes);
	pp_index_add(&pool->index, hash, id);
	return id;
}

bool pp_pool_add(struct pp_pool *pool, const char *text)
{
	const uint32_t fresh = pp_pool_end(pool);

	return pp_pool_intern(pool, pp_bytes_of(text)) == fresh;
}
