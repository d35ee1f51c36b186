/*
 * What happens when ids die, at a reset and at an end. Whatever keeps ids from one item to the next
 * is a holder. A tool lists its holders in its struct pp_input, which takes them through the steps.
 * What is given every item, as a writer or an exporter is, flushes at pp_item_ends_ids() itself.
 */
#pragma once

#include "stream/item.h"

/* Any step may be NULL. */
struct pp_id_holder {
	void *state;
	/* 1. The ids are valid for the last time: sum or send what waits. `last` at an end. */
	void (*flush)(void *state, bool last);
	/* 2. At a reset only: replace each id that must live on with pp_import(carry, ...). */
	void (*carry)(void *state, struct pp_importer *carry);
	/* 3. The item has passed, and the definitions go: empty what is indexed by id. */
	void (*forget)(void *state);
};

/* Steps 1 and 2, before anything else sees the item. */
void pp_holders_release(const struct pp_id_holder *holders, size_t count,
			const struct pp_item *item);
void pp_holders_forget(const struct pp_id_holder *holders, size_t count);

/* The side of a stream's source. It must not move. Put `&carry` into each reset item. */
struct pp_reset {
	struct pp_importer carry;
	struct pp_defs successor;
};

void pp_reset_init(struct pp_reset *reset, const struct pp_defs *defs);
void pp_reset_deinit(struct pp_reset *reset);

/* Once the item has passed: `defs` become what was carried. */
void pp_reset_complete(struct pp_reset *reset, struct pp_defs *defs);
