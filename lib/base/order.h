/*
 * A queue that gives its entries back in time order, and in arrival order where times are equal.
 * Input made of sorted runs, as per-CPU buffers are, is merged without being sorted again. Beyond
 * a limit on memory, the queue spills to a temporary file.
 */
#pragma once

#include "base/error.h"

struct pp_order;

struct pp_order_entry {
	uint64_t time;
	uint32_t tag; /* the caller's */
	struct pp_bytes bytes;
};

struct pp_order *pp_order_create(size_t memory_limit);
void pp_order_destroy(struct pp_order *order);

/* Copies the entry. */
PP_CHECKED int pp_order_push(struct pp_order *order, const struct pp_order_entry *entry,
			     struct pp_error *error);

/* The earliest entry, if it is no later than `limit`. Its bytes last until the next push or pop. */
bool pp_order_peek(struct pp_order *order, uint64_t limit, struct pp_order_entry *entry);

/* Removes the entry that was just peeked. */
PP_CHECKED int pp_order_pop(struct pp_order *order, struct pp_error *error);
