/* From the command line to the events that the kernel is asked for. */
#pragma once

#include "options.h"

#include "record/probe/probes.h"
#include "record/stacks/stacks.h"

struct plan {
	struct pp_requests requests;
	struct pp_probes probes;
	struct pp_target target; /* borrows from the options */
	struct waits waits;
	struct pp_stacks *stacks; /* or NULL */
	struct pp_notes notes;
	struct pp_meta meta; /* for the header */
};

/* Exits if the options cannot be met. The plan must not move. */
void plan_make(struct plan *plan, const struct recording_options *options);
void plan_free(struct plan *plan);
