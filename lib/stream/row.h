/* Single rows as bytes, to be kept for later. The bytes mean something only to the store that made
 * them. */
#pragma once

#include "stream/import.h"

/* All zero is empty. */
struct pp_row_store {
	struct pp_pool specs; /* of columns, and names of tables */
	struct pp_buf key;
};

void pp_row_store_free(struct pp_row_store *store);

/* Appends a row to `out`. */
void pp_row_pack(struct pp_row_store *store, struct pp_buf *out, const struct pp_batch *batch,
		 size_t row);

/* Makes `batch` a batch of just that row. */
void pp_row_unpack(const struct pp_row_store *store, struct pp_bytes packed,
		   struct pp_batch *batch);
