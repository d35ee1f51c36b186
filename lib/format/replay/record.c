#include "format/replay/record.h"

#define TRAILER_FIELDS                                                                             \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |             \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* Without POPCNT the builtin is a call, and these masks have few bits. */
static size_t words(uint64_t mask)
{
	size_t count = 0;

	for (; mask; mask &= mask - 1)
		count++;
	return count;
}

static uint64_t word_from_start(struct pp_cursor body, size_t before)
{
	pp_cursor_bytes(&body, 8 * before);
	return pp_cursor_u64(&body);
}

static uint64_t word_from_end(struct pp_cursor body, size_t after)
{
	pp_cursor_bytes(&body, pp_cursor_left(&body) - 8 * (after + 1));
	return pp_cursor_u64(&body);
}

/* All the events of a recording put the id in the same place, or none could be found. */
static uint64_t find_id(const struct pp_record *record, const struct pp_attr *attr)
{
	const uint64_t type = attr->sample_type;
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	const bool fixed = type & PERF_SAMPLE_IDENTIFIER;

	if (!fixed && !(type & PERF_SAMPLE_ID))
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		return word_from_start(record->body, fixed ? 0 : words(type & before));
	return attr->flags & PP_ATTR_SAMPLE_ID_ALL
		       ? word_from_end(record->body, fixed ? 0 : words(type & after))
		       : 0;
}

struct pp_perf_event *pp_record_event(const struct pp_perf_events *events,
				      const struct pp_record *record)
{
	struct pp_perf_event *first = events->list.items[0];
	const uint64_t id = events->list.count > 1 ? find_id(record, &first->attr) : 0;
	struct pp_perf_event *event = id ? pp_perf_events_find(events, id) : first;

	return event || record->type == PERF_RECORD_SAMPLE ? event : first;
}

uint64_t pp_record_time(const struct pp_record *record, const struct pp_attr *attr)
{
	const uint64_t type = attr->sample_type;

	if (!(type & PERF_SAMPLE_TIME))
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		return word_from_start(
			record->body,
			words(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)));

	struct pp_record copy = *record;

	return pp_record_take_trailer(&copy, attr).time;
}

static inline uint64_t take_if(struct pp_cursor *in, uint64_t present)
{
	return present ? pp_cursor_u64(in) : 0;
}

/* The part that samples and trailers have in common; a sample has its address in the middle. */
static inline struct pp_sample_id take_who(struct pp_cursor *in, uint64_t type, uint64_t *addr)
{
	struct pp_sample_id who = { .pid = -1, .tid = -1, .cpu = UINT32_MAX };

	if (type & PERF_SAMPLE_TID) {
		who.pid = (int32_t)pp_cursor_u32(in);
		who.tid = (int32_t)pp_cursor_u32(in);
	}
	who.time = take_if(in, type & PERF_SAMPLE_TIME);
	if (addr)
		*addr = take_if(in, type & PERF_SAMPLE_ADDR);
	who.id = take_if(in, type & PERF_SAMPLE_ID);
	take_if(in, type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU) {
		who.cpu = pp_cursor_u32(in);
		pp_cursor_u32(in);
	}
	if (who.time == UINT64_MAX)
		who.time = 0;
	return who;
}

struct pp_sample_id pp_record_take_trailer(struct pp_record *record, const struct pp_attr *attr)
{
	uint64_t type =
		attr->flags & PP_ATTR_SAMPLE_ID_ALL ? attr->sample_type & TRAILER_FIELDS : 0;
	struct pp_cursor trailer = record->body;

	if (8 * words(type) > pp_cursor_left(&trailer))
		type = 0;
	trailer.at = record->body.end -= 8 * words(type);

	struct pp_sample_id who = take_who(&trailer, type, NULL);

	if (type & PERF_SAMPLE_IDENTIFIER)
		who.id = pp_cursor_u64(&trailer);
	return who;
}

static void take_counters(struct pp_cursor *in, uint64_t format, struct pp_sample *sample)
{
	const size_t times = 8 * words(format & PP_FORMAT_TIMES);
	const bool group = format & PERF_FORMAT_GROUP;
	const bool timed = (format & PP_FORMAT_TIMES) == PP_FORMAT_TIMES;

	sample->time_enabled = timed ? word_from_start(*in, 1) : 0;
	sample->time_running = timed ? word_from_start(*in, 2) : 0;

	const uint64_t count = group ? pp_cursor_u64(in) : 1;

	/* A group has its times first; a single counter has them between its value and its id. */
	pp_cursor_bytes(in, group ? times : 0);
	sample->counter_id_offset = 8 + (group ? 0 : times);
	sample->counter_size =
		sample->counter_id_offset + 8 * words(format & (PERF_FORMAT_ID | PP_FORMAT_LOST));
	sample->counters = pp_cursor_array(in, count, sample->counter_size);
}

static struct pp_bytes take_branches(struct pp_cursor *in, uint64_t branch_type)
{
	const uint64_t count = pp_cursor_u64(in);

	take_if(in, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);

	const struct pp_bytes entries = pp_cursor_array(in, count, 24);

	pp_cursor_array(in, branch_type & PP_SAMPLE_BRANCH_COUNTERS ? count : 0, 8);
	return entries;
}

static struct pp_sample_regs take_regs(struct pp_cursor *in, uint64_t mask)
{
	const uint64_t abi = pp_cursor_u64(in);

	return (struct pp_sample_regs){ abi, pp_cursor_bytes(in, abi ? 8 * words(mask) : 0) };
}

static struct pp_bytes take_user_stack(struct pp_cursor *in)
{
	struct pp_bytes stack = pp_cursor_bytes(in, pp_cursor_u64(in));
	const uint64_t filled = take_if(in, stack.size);

	stack.size = PP_MIN(stack.size, filled);
	return stack;
}

bool pp_sample_parse(const struct pp_cursor *body, const struct pp_attr *attr,
		     struct pp_sample *sample)
{
	const uint64_t type = attr->sample_type;
	struct pp_cursor rest = { body->at, body->end, body->big_endian, body->overrun },
			 *in = &rest;
	const uint64_t identifier = take_if(in, type & PERF_SAMPLE_IDENTIFIER);
	const struct pp_bytes none = { rest.at, 0 };

	sample->absent_fields = 0;
	sample->ip = take_if(in, type & PERF_SAMPLE_IP);
	sample->who = take_who(in, type, &sample->addr);
	sample->who.id |= identifier;
	sample->period = type & PERF_SAMPLE_PERIOD ? pp_cursor_u64(in) : attr->period;
	sample->counters = none;
	if (type & PERF_SAMPLE_READ)
		take_counters(in, attr->read_format, sample);
	sample->callchain =
		type & PERF_SAMPLE_CALLCHAIN ? pp_cursor_array(in, pp_cursor_u64(in), 8) : none;
	sample->raw = type & PERF_SAMPLE_RAW ? pp_cursor_bytes(in, pp_cursor_u32(in)) : none;
	sample->branches = type & PERF_SAMPLE_BRANCH_STACK
				   ? take_branches(in, attr->branch_sample_type)
				   : none;
	sample->user_regs = (struct pp_sample_regs){ 0, none };
	sample->intr_regs = (struct pp_sample_regs){ 0, none };
	if (type & PERF_SAMPLE_REGS_USER)
		sample->user_regs = take_regs(in, attr->regs_user);
	sample->user_stack = type & PERF_SAMPLE_STACK_USER ? take_user_stack(in) : none;
	sample->weight = take_if(in, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
	sample->data_src = take_if(in, type & PERF_SAMPLE_DATA_SRC);
	sample->transaction = take_if(in, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		sample->intr_regs = take_regs(in, attr->regs_intr);
	sample->phys_addr = take_if(in, type & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = take_if(in, type & PERF_SAMPLE_CGROUP);
	sample->data_page_size = take_if(in, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = take_if(in, type & PERF_SAMPLE_CODE_PAGE_SIZE);
	sample->aux = type & PERF_SAMPLE_AUX ? pp_cursor_bytes(in, pp_cursor_u64(in)) : none;
	return !in->overrun;
}
