/* Spans that have begun, each with the record that began it. Their memory is bounded. */
#pragma once

#include "base/map.h"
#include "stream/row.h"

struct pp_span_key {
	uint64_t who, what;
};

struct pp_open_span {
	uint64_t start;
	uint64_t woken; /* off-CPU: when it became runnable, or 0 */
	uint64_t detail;
	struct pp_buf row; /* packed */
	uint32_t below;    /* an earlier span with the same key, or the next free slot */
	bool in_use;
};

/* All zero is empty. */
struct pp_pending {
	PP_VEC(struct pp_open_span) slots; /* 0 is none */
	struct pp_map tops;                /* key -> slot of the latest span */
	uint32_t free;
	size_t count, memory;
	uint64_t dropped; /* to stay within the bounds */
	struct pp_row_store store;
};

void pp_pending_free(struct pp_pending *pending);

/* The latest open span with this key, or NULL. It moves at the next push. */
struct pp_open_span *pp_pending_top(const struct pp_pending *pending, struct pp_span_key key);

/* If there is no room, the older half of the open spans is dropped first. */
struct pp_open_span *pp_pending_push(struct pp_pending *pending, struct pp_span_key key,
				     uint64_t start, const struct pp_batch *batch, size_t row);
void pp_pending_pop(struct pp_pending *pending, struct pp_span_key key);

/* The earliest start, or UINT64_MAX. */
uint64_t pp_pending_earliest(const struct pp_pending *pending);

/* At a reset. `scratch` is overwritten. */
void pp_pending_carry(struct pp_pending *pending, struct pp_importer *carry,
		      struct pp_batch *scratch);
