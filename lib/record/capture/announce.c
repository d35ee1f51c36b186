#include "record/capture/announce.h"

int pp_announce(const struct pp_announcer *announcer, struct perf_event_header header,
		const void *body, size_t size, const char *text)
{
	const uint64_t trailer = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
				 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	struct pp_buf record = { 0 };

	pp_buf_add(&record, &header, sizeof(header));
	pp_buf_add(&record, body, size);
	pp_buf_text(&record, text);
	pp_buf_fill(&record, 0, 8 - record.size % 8);
	pp_buf_fill(&record, 0,
		    8 * (size_t)__builtin_popcountll(announcer->event->attr.sample_type & trailer));
	if (announcer->time) /* it follows the task, and comes before the CPU and the identifier */
		memcpy(record.data + record.size - 3 * sizeof(uint64_t), &announcer->time,
		       sizeof(uint64_t));

	const int result =
		pp_replay_push(announcer->replay, pp_buf_view(&record), announcer->error);

	pp_buf_free(&record);
	return result;
}
