/* What a recording must say about this machine that the kernel's records do not. */
#pragma once

#include "record/capture/announce.h"

void pp_machine_describe(struct pp_meta *meta, char *const *argv);

/* Pushes the mappings of the kernel and its modules. */
PP_CHECKED int pp_machine_push_kernel(const struct pp_announcer *announcer);

/* A replay's `identify`, with the definitions as context: adds build-ids and the vDSO's code. */
void pp_machine_identify(void *defs, struct pp_module *module, const struct pp_mapping *mapping);
