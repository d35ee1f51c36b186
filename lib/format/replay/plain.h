/*
 * Inside the replay: samples as perf record and perf record -g make them, with a place, a thread, a
 * time and at most a call chain. They are most of any large recording, and need no parser.
 */
#pragma once

#include "format/replay/translator.h"

/* Offsets in the whole record; 0 for what it lacks. The thread and the time follow the ip. */
struct pp_plain_layout {
	size_t ip, cpu, period;
	size_t end; /* of those, and the place of any chain's length */
	bool has_chain;
};

enum {
	PP_PLAIN_PID = 8, /* from the ip */
	PP_PLAIN_TID = 12,
	PP_PLAIN_TIME = 16,
};

/* False if the event's samples are not plain. */
bool pp_plain_layout_of(const struct pp_translator *translator, const struct pp_perf_event *event,
			struct pp_plain_layout *layout);

/* How much of a sample has to be kept, or 0 if it is malformed. */
static inline size_t pp_plain_size(const struct pp_plain_layout *layout, struct pp_bytes record,
				   bool with_chain)
{
	if (record.size < layout->end + (layout->has_chain ? 8 : 0))
		return 0;
	if (!layout->has_chain)
		return layout->end;

	const uint64_t entries = pp_load_le64(record.data + layout->end);

	if (entries > (record.size - layout->end - 8) / 8)
		return 0;
	return with_chain ? layout->end + 8 + 8 * (size_t)entries : layout->end;
}

/* Adds the row of a sample that has been cut to that size. */
void pp_translate_plain(struct pp_translator *translator, struct pp_perf_event *event,
			const struct pp_plain_layout *layout, struct pp_bytes record);
