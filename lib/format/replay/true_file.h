/* Mappings of code whose file is not the one that the kernel names. */
#pragma once

#include "stream/history/history.h"

/*
 * Servers copy their code to anonymous memory at the same address, to get huge pages. If that is
 * what this is, it becomes a mapping of the file again, with its `module` set.
 */
bool pp_see_through_remapping(struct pp_history *history, const struct pp_defs *defs,
			      const struct pp_module *module, struct pp_mapping *mapping);

/* Makes a mapping of a zip file one of the library in it, if the file is at hand. */
void pp_see_into_archive(struct pp_defs *defs, struct pp_module *module,
			 struct pp_mapping *mapping);
