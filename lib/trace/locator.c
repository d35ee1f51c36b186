#include "trace/locator.h"

void pp_locator_init(struct pp_locator *locator, struct pp_history *history, struct pp_defs *defs)
{
	memset(locator, 0, sizeof(*locator));
	locator->history = history;
	locator->defs = defs;
}

pp_id pp_locate_anew(struct pp_locator *locator, const struct pp_place *place, uint64_t address,
		     enum pp_cpumode cpumode, enum pp_role role)
{
	struct pp_location location = { address, .cpumode = cpumode, .role = role };

	if (cpumode == PP_CPUMODE_USER && place->pid != PP_KERNEL_PID)
		location.mapping =
			pp_history_mapping(locator->history, place->pid, address, place->time);
	/* The files of --elf are kept with the kernel's mappings. */
	if (!location.mapping && (cpumode == PP_CPUMODE_USER || cpumode == PP_CPUMODE_KERNEL))
		location.mapping =
			pp_history_mapping(locator->history, PP_KERNEL_PID, address, place->time);
	return pp_append_location(locator->defs, location);
}
