/* Several streams as one, in time order. Rows wait in a queue until every input has passed them. */
#pragma once

#include "base/order.h"
#include "stream/item.h"
#include "stream/notes.h"
#include "stream/row.h"

struct pp_merger {
	struct pp_defs defs;                                     /* of the merged stream */
	bool (*send)(void *context, const struct pp_item *item); /* false to stop */
	void *context;
	struct pp_error failure; /* of the queue, which then gives no more */

	PP_VEC(struct pp_merge_input) inputs;
	uint64_t released;
	bool begun; /* until then, the header and the notes are gathered here */
	size_t headers;
	struct pp_meta meta;
	struct pp_notes notes;
	bool stopped;
	struct pp_order *order;
	struct pp_row_store store;
	struct pp_buf packed;
	struct pp_batch row, out;
};

/* `merger` must not move afterwards. Then set `send`, which gets every item but the end. */
void pp_merger_init(struct pp_merger *merger, size_t inputs);
void pp_merger_deinit(struct pp_merger *merger);

/* That input is any number of streams. It is read to its end before anything is sent. */
void pp_merger_set_series(struct pp_merger *merger, size_t input);

/* Sends the header, unless that has been done: for an end that comes before any rows. */
void pp_merger_begin(struct pp_merger *merger);

/* Which input to read next. False when the merge is over. */
PP_CHECKED bool pp_merger_wants(const struct pp_merger *merger, size_t *input);

/* Takes that input's next item, or NULL if it has no more. Fails if it cannot be merged. */
PP_CHECKED int pp_merger_put(struct pp_merger *merger, size_t index, const struct pp_defs *defs,
			     const struct pp_item *item, struct pp_error *error);
