/* Inside the collector: a sum, as a row. */
#pragma once

#include "stream/history/history.h"

#include <linux/types.h>

#include "record/waits/shared.h"

struct pp_wait {
	struct pp_wait_key key;
	struct pp_wait_sum sum;
	struct pp_list kernel_frames;                /* the innermost first; zeros may follow */
	const struct pp_wait_user_stack *user_stack; /* or NULL */
};

void pp_wait_add_row(struct pp_batch *batch, struct pp_defs *defs, struct pp_history *history,
		     const struct pp_wait *wait);
