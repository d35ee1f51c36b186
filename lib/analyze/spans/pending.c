#include "analyze/spans/pending.h"

enum {
	SPANS_MAX = 1 << 17,
	MEMORY_MAX = 128 << 20,
};

void pp_pending_free(struct pp_pending *pending)
{
	for (size_t i = 0; i < pending->slots.count; i++)
		pp_buf_free(&pending->slots.items[i].row);
	PP_VEC_FREE(&pending->slots);
	pp_map_free(&pending->tops);
	pp_row_store_free(&pending->store);
	*pending = (struct pp_pending){ 0 };
}

struct pp_open_span *pp_pending_top(const struct pp_pending *pending, struct pp_span_key key)
{
	const uint64_t slot = pp_map_get(&pending->tops, key.who, key.what);

	return slot ? &pending->slots.items[slot] : NULL;
}

/* Returns the slot below it. */
static uint32_t release(struct pp_pending *pending, uint32_t slot)
{
	struct pp_open_span *span = &pending->slots.items[slot];
	const uint32_t below = span->below;

	pending->count--;
	pending->memory -= span->row.size;
	pp_buf_free(&span->row);
	*span = (struct pp_open_span){ .below = pending->free };
	pending->free = slot;
	return below;
}

void pp_pending_pop(struct pp_pending *pending, struct pp_span_key key)
{
	uint64_t *top = pp_map_find(&pending->tops, key.who, key.what);

	if (top && *top)
		*top = release(pending, (uint32_t)*top);
}

/* Drops the spans that began before `time`, and the keys that have none left. */
static void sweep(struct pp_pending *pending, uint64_t time)
{
	struct pp_map kept = { 0 };

	for (size_t i = 0; i < pending->tops.entries.count; i++) {
		const struct pp_map_entry entry = pending->tops.entries.items[i];
		uint32_t top = (uint32_t)entry.value, *link = &top;

		while (*link && pending->slots.items[*link].start >= time)
			link = &pending->slots.items[*link].below;
		for (; *link; pending->dropped++)
			*link = release(pending, *link);
		if (top)
			*pp_map_at(&kept, entry.key, entry.subkey) = top;
	}
	pp_map_free(&pending->tops);
	pending->tops = kept;
}

static uint64_t median_start(const struct pp_pending *pending)
{
	PP_VEC(uint64_t) starts = { 0 };

	for (size_t i = 0; i < pending->slots.count; i++)
		if (pending->slots.items[i].in_use)
			PP_VEC_PUSH(&starts, pending->slots.items[i].start);
	PP_VEC_SORT(&starts, pp_compare_u64);

	const uint64_t median = starts.count ? starts.items[starts.count / 2] : 0;

	PP_VEC_FREE(&starts);
	return median;
}

struct pp_open_span *pp_pending_push(struct pp_pending *pending, struct pp_span_key key,
				     uint64_t start, const struct pp_batch *batch, size_t row)
{
	if (pending->count >= SPANS_MAX || pending->memory >= MEMORY_MAX)
		sweep(pending, median_start(pending) + 1);
	else if (pending->tops.entries.count >= 2 * SPANS_MAX)
		sweep(pending, 0);
	if (!pending->free) {
		pending->free = (uint32_t)PP_MAX(pending->slots.count, 1);
		PP_VEC_EXTEND(&pending->slots, (size_t)pending->free + 1);
	}

	const uint32_t slot = pending->free;
	struct pp_open_span *span = &pending->slots.items[slot];
	uint64_t *top = pp_map_at(&pending->tops, key.who, key.what);

	pending->free = span->below;
	*span = (struct pp_open_span){ .start = start, .below = (uint32_t)*top, .in_use = true };
	*top = slot;
	pp_row_pack(&pending->store, &span->row, batch, row);
	pending->count++;
	pending->memory += span->row.size;
	return span;
}

uint64_t pp_pending_earliest(const struct pp_pending *pending)
{
	uint64_t earliest = UINT64_MAX;

	for (size_t i = 0; i < pending->slots.count; i++)
		if (pending->slots.items[i].in_use)
			earliest = PP_MIN(earliest, pending->slots.items[i].start);
	return earliest;
}

void pp_pending_carry(struct pp_pending *pending, struct pp_importer *carry,
		      struct pp_batch *scratch)
{
	pending->memory = 0;
	for (size_t i = 0; i < pending->slots.count; i++) {
		struct pp_open_span *span = &pending->slots.items[i];

		if (!span->in_use)
			continue;
		pp_row_unpack(&pending->store, pp_buf_view(&span->row), scratch);
		pp_import_batch(carry, scratch);
		span->row.size = 0;
		pp_row_pack(&pending->store, &span->row, scratch, 0);
		pending->memory += span->row.size;
	}
}
