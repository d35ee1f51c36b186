#include "trace/locator.h"

pp_id pp_locate(struct pp_locator *locator, struct pp_history *history, struct pp_defs *defs,
		const struct pp_place *place, struct pp_location location)
{
	const bool kernel = location.address >> 63;
	const int32_t pid = kernel ? PP_KERNEL_PID : place->pid;
	const uint64_t layout =
		(kernel ? pp_history_layout(history, pid, place->time) : place->layout) << 3 |
		location.cpumode;
	const size_t slot =
		(location.address + (layout << 40)) * 0x9e3779b97f4a7c15 >> (64 - PP_LOCATOR_BITS);
	struct pp_located *known =
		location.role == PP_ROLE_DATA ? &locator->data[slot] : &locator->code[slot];

	if (known->location && known->address == location.address && known->layout == layout &&
	    known->pid == pid)
		return known->location;
	if (location.cpumode == PP_CPUMODE_USER || location.cpumode == PP_CPUMODE_KERNEL) {
		location.mapping = pp_history_mapping(history, pid, location.address, place->time);
		/* The files of --elf are kept with the kernel's mappings. */
		if (!location.mapping && pid != PP_KERNEL_PID)
			location.mapping = pp_history_mapping(history, PP_KERNEL_PID,
							      location.address, place->time);
	}
	*known = (struct pp_located){ location.address, layout, pid,
				      pp_defs_append(defs, PP_LOCATION, &location) };
	return known->location;
}
