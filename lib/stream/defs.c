#include "stream/defs.h"

#include "stream/schema.h"

void pp_defs_init(struct pp_defs *defs)
{
	*defs = (struct pp_defs){ 0 };
	for (enum pp_kind kind = PP_EVENT; kind <= PP_STACK; kind++) {
		pp_buf_fill(&defs->tables[kind].items, 0, pp_schema(kind)->size);
		defs->tables[kind].end = defs->tables[kind].indexed = 1;
	}
}

void pp_defs_deinit(struct pp_defs *defs)
{
	pp_pool_free(&defs->strings);
	pp_pool_free(&defs->paths);
	for (size_t i = 0; i < PP_COUNT(defs->tables); i++) {
		pp_buf_free(&defs->tables[i].items);
		pp_index_free(&defs->tables[i].index);
	}
}

size_t pp_defs_memory(const struct pp_defs *defs)
{
	size_t size = defs->strings.memory + defs->paths.memory;

	for (size_t i = 0; i < PP_COUNT(defs->tables); i++)
		size += defs->tables[i].items.size;
	return size;
}

bool pp_defs_have_outgrown(const struct pp_defs *defs, size_t base, size_t limit)
{
	return pp_defs_memory(defs) > base + limit * (defs->paths.strings.count ? 32 : 1);
}

void pp_defs_get(const struct pp_defs *defs, enum pp_kind kind, pp_id id, union pp_any_def *def)
{
	const size_t size = pp_schema(kind)->size;

	memcpy(def, defs->tables[kind].items.data + id * size, size);
}

pp_id pp_defs_append(struct pp_defs *defs, enum pp_kind kind, const void *def)
{
	pp_buf_add(&defs->tables[kind].items, def, pp_schema(kind)->size);
	return defs->tables[kind].end++;
}

pp_id pp_append_stacks(struct pp_defs *defs, pp_id caller, const pp_id *locations, size_t count)
{
	struct pp_def_table *table = &defs->tables[PP_STACK];
	struct pp_stack *stacks = (void *)pp_buf_room(&table->items, count * sizeof(*stacks));

	for (size_t i = 0; i < count; i++) {
		stacks[i] = (struct pp_stack){ caller, locations[i] };
		caller = table->end++;
	}
	table->items.size += count * sizeof(*stacks);
	return caller;
}

/* Compares the first `compared` bytes. Inlined, so that the common sizes are constants. */
static inline __attribute__((always_inline)) pp_id
intern(struct pp_def_table *table, const void *def, size_t size, size_t compared)
{
	for (; table->indexed < table->end; table->indexed++) {
		const struct pp_bytes item = { table->items.data + table->indexed * size, size };

		pp_index_add(&table->index, pp_hash_bytes(item), table->indexed);
	}

	const uint64_t hash = pp_hash_bytes((struct pp_bytes){ def, size });
	struct pp_index_scan scan = pp_index_scan(&table->index, hash);

	for (pp_id id; (id = pp_index_next(&table->index, &scan));)
		if (!memcmp(table->items.data + id * size, def, compared))
			return id;
	pp_buf_add(&table->items, def, size);
	pp_index_add(&table->index, hash, table->indexed++);
	return table->end++;
}

/*
 * A new chain is defined frame by frame, so most stacks lie right after their caller. Those are
 * found there, and stay out of the index, which then is small enough to be cached.
 */
static pp_id intern_stack(struct pp_def_table *table, const struct pp_stack *stack)
{
	const struct pp_stack *stacks = (const void *)table->items.data;
	const pp_id next = stack->caller + 1;

	if (next == table->end) {
		pp_buf_add(&table->items, stack, sizeof(*stack));
		return table->end++;
	}
	if (!memcmp(&stacks[next], stack, sizeof(*stack)))
		return next;
	for (; table->indexed < table->end; table->indexed++)
		if (stacks[table->indexed].caller + 1 != table->indexed)
			pp_index_add(
				&table->index,
				pp_hash_bytes((struct pp_bytes){
					(const uint8_t *)&stacks[table->indexed], sizeof(*stack) }),
				table->indexed);
	return intern(table, stack, sizeof(*stack), sizeof(*stack));
}

pp_id pp_defs_intern(struct pp_defs *defs, enum pp_kind kind, const void *def)
{
	struct pp_def_table *table = &defs->tables[kind];

	if (kind == PP_STACK)
		return intern_stack(table, def);
	if (kind == PP_LOCATION && !((const struct pp_location *)def)->frame)
		return intern(table, def, sizeof(struct pp_location),
			      offsetof(struct pp_location, frame));
	return intern(table, def, pp_schema(kind)->size, pp_schema(kind)->size);
}

void pp_name_location(struct pp_defs *defs, pp_id location, pp_id frame)
{
	((struct pp_location *)(void *)defs->tables[PP_LOCATION].items.data)[location].frame =
		frame;
}
