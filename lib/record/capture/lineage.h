/* Gives each record the columns `ppid` and `cmdline` of its process, if that is the target's. */
#pragma once

#include "record/capture/target.h"
#include "stream/history/history.h"

struct pp_lineage;

/* Borrows `defs`. */
struct pp_lineage *pp_lineage_create(struct pp_defs *defs);
void pp_lineage_destroy(struct pp_lineage *lineage);

/* Before the target runs. `command` is the workload's, or NULL. */
void pp_lineage_watch(struct pp_lineage *lineage, const struct pp_target *target,
		      char *const *command);

/* Show it the replay's changes. */
void pp_lineage_observe(struct pp_lineage *lineage, const struct pp_change *change);

void pp_lineage_annotate(struct pp_lineage *lineage, struct pp_batch *records);

/* Call when the definitions are dropped. */
void pp_lineage_forget_ids(struct pp_lineage *lineage);
