/* What a recording must say about this machine that the kernel's records do not. */
#pragma once

#include "code/kernel/module_files.h"
#include "record/capture/announce.h"
#include "record/capture/modules.h"

void pp_machine_describe(struct pp_meta *meta, char *const *argv);

/* The modules that have been announced. All zero is none. */
struct pp_module_watch {
	bool active;
	uint64_t version; /* of `known` */
	struct pp_loaded_modules known;
	struct pp_module_index files;
};

void pp_module_watch_free(struct pp_module_watch *watch);

/* Pushes the mappings of the kernel and its modules. */
PP_CHECKED int pp_machine_push_kernel(const struct pp_announcer *announcer,
				      struct pp_module_watch *watch);

/* Pushes those of the modules that have come since. */
PP_CHECKED int pp_machine_push_modules(const struct pp_announcer *announcer,
				       struct pp_module_watch *watch);

/* A replay's `identify`, with the definitions as context: adds build-ids and the vDSO's code. */
void pp_machine_identify(void *defs, struct pp_module *module, const struct pp_mapping *mapping);
