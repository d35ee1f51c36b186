/*
 * Shrinks a stream to a stream: rows that agree in some columns become one. Columns that declare
 * how they merge are merged, and the others dropped. Every field of a kept column stays exact.
 */
#pragma once

#include "stream/fields/selection.h"
#include "stream/item.h"

struct pp_reducer;

/*
 * Keeps the event, the path and the columns of `kept`, which it borrows. A kept time is
 * rounded down to a multiple of `quantum`.
 */
struct pp_reducer *pp_reducer_create(const struct pp_defs *defs, const struct pp_selection *kept,
				     uint64_t quantum);
void pp_reducer_destroy(struct pp_reducer *reducer);

/* Takes every item of the input. */
void pp_reducer_put(struct pp_reducer *reducer, const struct pp_item *item);

/* What the rows of the result refer to. */
const struct pp_defs *pp_reducer_defs(const struct pp_reducer *reducer);

/* The next batch of the result, or NULL at its end. */
struct pp_batch *pp_reducer_next(struct pp_reducer *reducer);
