/* --format stream: the sums as a stream that histo can add to others. */
#pragma once

#include "settings.h"

#include "analyze/aggregate/reducer.h"
#include "cli/input.h"

/* Adds the fields that the stream must keep, so that the same options give the same tables. */
void choose_kept_fields(struct pp_selection *kept, const struct settings *settings);

/* Returns 0, or the errno of a failed write. */
int write_sums(int fd, struct pp_reducer *reducer, struct pp_meta *meta,
	       const struct pp_input *input, const struct settings *settings);
