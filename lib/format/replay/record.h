/* Parses the records of perf_event_open(2). */
#pragma once

#include "base/cursor.h"
#include "format/replay/events.h"

enum {
	PP_RECORD_HEAD_SIZE = 8
};

#define PP_FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct pp_record {
	uint32_t type;
	uint16_t misc;
	struct pp_cursor body;
};

/* `bytes` is a whole record. */
static inline struct pp_record pp_record_open(struct pp_bytes bytes, bool big_endian)
{
	struct pp_record record = { .body = pp_cursor_over(bytes, big_endian) };

	record.type = pp_cursor_u32(&record.body);
	record.misc = pp_cursor_u16(&record.body);
	pp_cursor_u16(&record.body);
	return record;
}

/* Who, where and when. A member that the record lacks is -1; `time` and `id` are then 0. */
struct pp_sample_id {
	int32_t pid, tid;
	uint32_t cpu;
	uint64_t time, id;
};

struct pp_sample_regs {
	uint64_t abi;
	struct pp_bytes values;
};

/* Spans are in the record's byte order. Members that the event does not sample are 0 or empty. */
struct pp_sample {
	struct pp_sample_id who;
	uint64_t ip, addr, period;
	struct pp_bytes counters; /* read values, each of counter_size bytes */
	size_t counter_size, counter_id_offset;
	uint64_t time_enabled, time_running; /* with read values, and 0 unless those have both */
	struct pp_bytes callchain, raw, branches, user_stack, aux;
	struct pp_sample_regs user_regs, intr_regs;
	uint64_t weight, data_src, transaction, phys_addr, cgroup, data_page_size, code_page_size;
	uint64_t absent_fields; /* a bit for each of the first fields of `raw` that has no value */
};

/* The event that a record belongs to; NULL for a sample with an id that was never announced. */
struct pp_perf_event *pp_record_event(const struct pp_perf_events *events,
				      const struct pp_record *record);

/* The record's time, or 0. */
uint64_t pp_record_time(const struct pp_record *record, const struct pp_attr *attr);

/* Takes the trailer off the body of a record other than a sample. */
struct pp_sample_id pp_record_take_trailer(struct pp_record *record, const struct pp_attr *attr);

/* False if the record is too short for what the attr says it holds. */
PP_CHECKED bool pp_sample_parse(const struct pp_cursor *body, const struct pp_attr *attr,
				struct pp_sample *sample);
