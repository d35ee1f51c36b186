/*
 * The records from which perf learns of threads and mappings. A stream's history is translated as
 * it is. Without one, each thread and mapping is announced just before a sample needs it.
 */
#pragma once

#include "format/perfdata/write_file.h"
#include "stream/history/history.h"
#include "stream/history/space.h"

/* All zero but for the first three members is empty. */
struct pp_perf_sideband {
	struct pp_perf_file *file;
	const struct pp_defs *defs;
	struct pp_notes *notes;
	struct pp_map kernel_mappings;
	struct pp_buf body;
	/* What perf has been told, by the stream's ids: */
	struct pp_map threads, thread_times, space_index;
	PP_VEC(struct pp_space) spaces;
};

void pp_perf_sideband_deinit(struct pp_perf_sideband *sideband);
void pp_perf_sideband_forget(struct pp_perf_sideband *sideband);

void pp_perf_translate_change(struct pp_perf_sideband *sideband, const struct pp_change *change);

/* Makes sure that perf will see this thread, and these locations' mappings, at who.time. */
void pp_perf_announce(struct pp_perf_sideband *sideband, struct pp_perf_who who, pp_id thread,
		      const uint64_t *locations, size_t count);
