/*
 * Notices files that are not what a process mapped or wrote, where no build-id can tell: a binary
 * overwritten in place, or the JIT map of an earlier process with the same pid. That takes the
 * times of the records, which later tools do not have, and works only on the recording machine.
 */
#pragma once

#include "format/replay/replay.h"

/* All zero is fresh. */
struct pp_stale_check {
	bool surveyed, local;
	bool clock_read;
	uint64_t event_now, real_now, boot_now; /* one moment by three clocks */
};

/* When a mapping was made and its process began, by the events' clock. 0 is unknown. */
struct pp_mapping_times {
	uint64_t mapped_by, process_began;
};

/* Sets the module's `mtime` if there is such a file, as formats/stream.md describes. */
void pp_mark_stale(struct pp_stale_check *check, const struct pp_replay_config *config,
		   struct pp_module *module, const struct pp_mapping *mapping,
		   struct pp_mapping_times times);
