/* Inside the replay: turns records, once they are in order, into rows. */
#pragma once

#include "format/replay/deferred.h"
#include "format/replay/locator.h"
#include "format/replay/record.h"
#include "format/replay/shares.h"
#include "format/replay/stale.h"
#include "stream/history/history.h"

struct pp_translator {
	struct pp_replay_config config;
	struct pp_history *history;
	bool share_history; /* some later tool will need it */
	struct pp_batch records, changes;
	struct pp_notes notes;
	struct pp_replay_totals totals;
	uint64_t counted_lost; /* what the events' own counters of loss add up to */

	struct pp_map counter_values; /* id, tid -> the value last read */
	struct pp_map cgroups;        /* id -> its path in cgroup_paths */
	struct pp_pool cgroup_paths;
	struct pp_sampled_times times;

	struct pp_sample_locator *locator;
	uint64_t latest; /* the time of any record pushed */
	struct pp_stale_check stale;
	struct pp_deferred_chains deferred;
	uint32_t max_stack; /* the kernel's, once it is needed */
};

/* False, with nothing done, if the records batch must be sent first. Adds under PP_BATCH_ROWS / 2
 * rows. */
PP_CHECKED bool pp_translate_sample(struct pp_translator *translator, struct pp_perf_event *event,
				    const struct pp_record *record);

void pp_translate_sideband(struct pp_translator *translator, const struct pp_perf_event *event,
			   struct pp_record record);

/* An MMAP, MMAP2 or KSYMBOL record, without its trailer. False if it is malformed. */
PP_CHECKED bool pp_translate_mapping(struct pp_translator *translator, struct pp_record *record,
				     struct pp_change *change);

/* Whether the kernel stopped a call chain at its limit. If so, adds a note. */
bool pp_chain_is_cut(struct pp_translator *translator, const struct pp_perf_event *event,
		     struct pp_bytes chain, bool big_endian);
