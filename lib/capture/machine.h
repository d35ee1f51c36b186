/* What a recording must say about this machine that the kernel's records do not. */
#pragma once

#include "replay/replay.h"

void pp_machine_describe(struct pp_meta *meta, char *const *argv);

/* Pushes the mappings of the kernel and its modules, as the kernel would announce them to `event`.
 */
PP_CHECKED int pp_machine_push_kernel(struct pp_replay *replay, const struct pp_perf_event *event,
				      struct pp_error *error);

/* Pushes an event's own count of the records that it lost. */
PP_CHECKED int pp_machine_push_lost(struct pp_replay *replay, const struct pp_perf_event *event,
				    uint64_t lost, struct pp_error *error);

/* A replay's `identify`, with the definitions as its context: adds build-ids, and the vDSO's code.
 */
void pp_machine_identify(void *defs, struct pp_module *module, const struct pp_mapping *mapping);
