#include "format/replay/plain.h"

#define REQUIRED (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define ALLOWED                                                                                    \
	(REQUIRED | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID | PERF_SAMPLE_CPU |                    \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)

enum {
	MISC_AT = 4,
	WORD = 8,
};

bool pp_plain_layout_of(const struct pp_translator *translator, const struct pp_perf_event *event,
			struct pp_plain_layout *layout)
{
	const uint64_t type = event->attr.sample_type;

	*layout = (struct pp_plain_layout){ .has_chain = type & PERF_SAMPLE_CALLCHAIN };
	layout->ip = PP_RECORD_HEAD_SIZE + (type & PERF_SAMPLE_IDENTIFIER ? WORD : 0);
	layout->end = layout->ip + PP_PLAIN_TIME + WORD + (type & PERF_SAMPLE_ID ? WORD : 0);
	if (type & PERF_SAMPLE_CPU) {
		layout->cpu = layout->end;
		layout->end += WORD;
	}
	if (type & PERF_SAMPLE_PERIOD) {
		layout->period = layout->end;
		layout->end += WORD;
	}
	return (type & REQUIRED) == REQUIRED && !(type & ~(uint64_t)ALLOWED) &&
	       event->attr.flags & PP_ATTR_SAMPLE_ID_ALL && !event->tracepoint &&
	       !(event->attr.flags & PP_ATTR_DEFER_CALLCHAIN) && !event->shown_as &&
	       !translator->config.accept && !translator->config.events->big_endian;
}

void pp_translate_plain(struct pp_translator *translator, struct pp_perf_event *event,
			const struct pp_plain_layout *layout, struct pp_bytes record)
{
	struct pp_batch *batch = &translator->records;
	const uint8_t *at = record.data + layout->ip;
	const uint64_t ip = pp_load_le64(at), time = pp_load_le64(at + PP_PLAIN_TIME);
	const struct pp_sample_owner *owner =
		pp_sample_owner(translator->locator, (int32_t)pp_load_le32(at + PP_PLAIN_PID),
				(int32_t)pp_load_le32(at + PP_PLAIN_TID));
	const size_t chain_at = PP_MIN(layout->end + WORD, record.size);
	const struct pp_bytes chain = { record.data + chain_at, record.size - chain_at };
	const struct pp_address_context context = {
		&owner->place,
		.cut_chain = chain.size && pp_chain_is_cut(translator, event, chain, false)
	};

	if (!event->id) {
		pp_sample_locator_pause(translator->locator);
		pp_perf_event_define(event, translator->config.defs);
	}
	translator->totals.samples++;
	pp_batch_add_row(batch);
	pp_batch_set(batch, PP_COL_EVENT, event->id);
	pp_batch_set(batch, PP_COL_THREAD, owner->thread);
	if (layout->cpu)
		pp_batch_set(batch, PP_COL_CPU, pp_load_le32(record.data + layout->cpu));
	pp_batch_set(batch, PP_COL_TIME, time == UINT64_MAX ? 0 : time);
	pp_batch_set(batch, PP_COL_PERIOD,
		     layout->period ? pp_load_le64(record.data + layout->period)
				    : event->attr.period);
	pp_locate_plain_sample(translator->locator, &context, ip,
			       record.size > layout->end ? &chain : NULL,
			       record.data[MISC_AT] & PERF_RECORD_MISC_CPUMODE_MASK);
}
