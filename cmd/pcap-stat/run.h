/* One run: of the command, or until the target or the time ends. */
#pragma once

#include "events.h"
#include "report.h"

#include <signal.h>

struct counting {
	const struct stat_options *options;
	struct events events;
	struct tally tally;
	struct report report;
	struct pp_notes notes;
	struct pp_error error;

	sigset_t awaited, original_mask; /* the first are blocked */
	int stopped_by;                  /* the signal, if one came */
	int status;                      /* the command's, or why it could not be run */
};

/* Each adds a run to the tally; or with -I, reports each interval. */
PP_CHECKED int count_with_kernel(struct counting *counting);
PP_CHECKED int count_with_emulator(struct counting *counting);
