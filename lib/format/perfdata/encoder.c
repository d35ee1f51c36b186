#include "format/perfdata/encoder.h"

#include "base/parse.h"
#include "format/perfdata/format.h"
#include "format/perfdata/write_sample.h"
#include "format/perfdata/write_sideband.h"
#include "stream/event.h"
#include "stream/trace.h"

#define ATTR_AT(attr, member) ((attr) + offsetof(struct perf_event_attr, member))
#define ATTR_FLAGS(attr) (ATTR_AT(attr, read_format) + 8)
#define ATTR_WRITE_BACKWARD (UINT64_C(1) << 27)

enum {
	EVENTS_MAX = UINT16_MAX,
	CPUS_MAX = 1 << 16,
	PARAMS_MAX = PP_PERF_RECORD_MAX - 16,
};

struct known_event {
	size_t index; /* in the file, from 1 */
	const struct tep_event *format;
	bool wanted;
};

struct pp_perf_encoder {
	const char *wanted_events;
	const struct pp_defs *defs; /* of the item at hand */
	struct pp_perf_file file;
	struct pp_perf_sideband sideband;
	struct pp_perf_sampler sampler;
	struct pp_raw_formats formats;
	struct pp_map events_by_name, cgroups;
	PP_VEC(struct known_event) events;     /* by the stream's ids */
	struct pp_buf body, trace_head, trace; /* a chunk waits for its later pieces */
	bool has_history, stream_has_trace;
	uint64_t samples, oversized, summed;
};

/* Events that a decoder or a user made get the numbers that perf's own decoder gives them. */
static void make_up_attr(uint8_t *attr, const char *name, uint32_t flags)
{
	const size_t length = strcspn(name, ":");
	uint32_t type = PERF_TYPE_HARDWARE;
	uint64_t config = 0;

	if (length == strlen("instructions") && pp_starts_with(name, "instructions")) {
		config = PERF_COUNT_HW_INSTRUCTIONS;
	} else if (length == strlen("branches") && pp_starts_with(name, "branches")) {
		config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
	} else {
		type = flags & PP_EVENT_NANOSECONDS ? PERF_TYPE_SOFTWARE : PERF_TYPE_RAW;
	}
	pp_store_le32(ATTR_AT(attr, type), type);
	pp_store_le64(ATTR_AT(attr, config), config);
	pp_store_le64(ATTR_AT(attr, sample_period), 1);
}

static void set_attr(uint8_t *attr, const struct pp_defs *defs, struct pp_event event,
		     bool has_format)
{
	const struct pp_bytes recorded = pp_blob(defs, event.attr);
	const uint64_t unwritten = PERF_SAMPLE_BRANCH_HW_INDEX | PP_SAMPLE_BRANCH_COUNTERS;

	memcpy(attr, recorded.data, PP_MIN(recorded.size, PP_PERF_ATTR_SIZE));
	/* perf refuses a tracepoint without its format. */
	if (!recorded.size || (pp_load_le32(attr) == PERF_TYPE_TRACEPOINT && !has_format))
		make_up_attr(attr, pp_string(defs, event.name), event.flags);
	pp_store_le32(ATTR_AT(attr, size), PP_PERF_ATTR_SIZE);
	pp_store_le64(ATTR_AT(attr, read_format), 0);
	pp_store_le64(ATTR_FLAGS(attr), (pp_load_le64(ATTR_FLAGS(attr)) | PP_ATTR_SAMPLE_ID_ALL) &
						~ATTR_WRITE_BACKWARD);
	pp_store_le64(ATTR_AT(attr, branch_sample_type),
		      pp_load_le64(ATTR_AT(attr, branch_sample_type)) & ~unwritten);
}

static struct known_event declare_event(struct pp_perf_encoder *perf, pp_id id)
{
	const struct pp_defs *defs = perf->defs;
	const struct pp_event event = pp_event(defs, id);
	struct pp_pool *strings = &perf->file.strings;
	const uint32_t name = pp_pool_intern(strings, pp_bytes_of(pp_event_name(defs, id)));
	const struct tep_event *format = pp_raw_format(&perf->formats, pp_blob(defs, event.format));
	uint64_t *index = pp_map_at(&perf->events_by_name, name, event.order);

	if (!*index) {
		PP_VEC_PUSH(&perf->file.events,
			    (struct pp_perf_declared){ .name = name,
						       .order = event.order ? event.order
									    : UINT32_MAX });
		*index = perf->file.events.count;
		set_attr(perf->file.events.items[*index - 1].attr, defs, event, format);
	}

	struct pp_perf_declared *declared = &perf->file.events.items[*index - 1];

	declared->wanted =
		(!perf->wanted_events || pp_event_matches(defs, id, perf->wanted_events, false)) &&
		!pp_event_is(defs, id, PP_EVENT_GAP);
	if (event.leader)
		declared->leader = pp_pool_intern(strings, pp_blob(defs, event.leader));
	if (format)
		declared->format = pp_pool_intern(strings, pp_blob(defs, event.format));
	if (event.trace) {
		declared->trace = pp_pool_intern(strings, pp_blob(defs, event.trace));
		declared->params = pp_pool_intern(strings, pp_blob(defs, event.params));
	}
	return (struct known_event){ *index, format, declared->wanted };
}

static int declare_new_events(struct pp_perf_encoder *perf, struct pp_error *error)
{
	while (perf->events.count < pp_defs_end(perf->defs, PP_EVENT))
		PP_VEC_PUSH(&perf->events, declare_event(perf, (pp_id)perf->events.count));
	if (perf->file.events.count > EVENTS_MAX)
		return pp_fail(error, "more than %d different events", EVENTS_MAX);
	return 0;
}

static void count_cpu(struct pp_perf_encoder *perf, uint64_t cpu)
{
	if (cpu < CPUS_MAX)
		perf->file.cpus = PP_MAX(perf->file.cpus, (uint32_t)cpu + 1);
}

static void announce_cgroup(struct pp_perf_encoder *perf, pp_id path)
{
	const struct pp_defs *defs = perf->defs;
	const uint64_t id = pp_hash_bytes(pp_blob(defs, path));
	uint64_t *known = pp_map_at(&perf->cgroups, id, 0);

	if (*known)
		return;
	*known = true;
	pp_buf_le64(&perf->body, id);
	pp_perf_add_text(&perf->body, pp_string(defs, path));
	pp_perf_file_add_record(&perf->file, PERF_RECORD_CGROUP, 0, &perf->body,
				(struct pp_perf_who){ 0 });
}

static void add_sample(struct pp_perf_encoder *perf, const struct pp_batch *batch, size_t row,
		       const struct known_event *event)
{
	const struct pp_defs *defs = perf->defs;
	const pp_id id = pp_get_id(batch->col[PP_COL_THREAD], row);
	const struct pp_thread thread = id ? pp_thread(defs, id) : (struct pp_thread){ -1, -1 };
	const struct pp_perf_who who = { thread.pid, thread.tid,
					 (uint32_t)pp_get(batch->col[PP_COL_CPU], row),
					 pp_get(batch->col[PP_COL_TIME], row) };
	struct pp_perf_sampler *sampler = &perf->sampler;

	sampler->defs = defs;
	sampler->batch = batch;
	sampler->row = row;

	const uint16_t cpumode = pp_perf_sampler_build(
		sampler, who, perf->file.events.items[event->index - 1].attr, event->format);

	/* A decoder's clock is too coarse for perf to place its rows among the changes of the
	 * history. */
	if (!perf->has_history || !who.time ||
	    !pp_event(defs, pp_get_id(batch->col[PP_COL_EVENT], row)).order)
		pp_perf_announce(&perf->sideband, who, id, sampler->locations.items,
				 sampler->locations.count);
	if (pp_get(batch->col[PP_COL_CGROUP], row))
		announce_cgroup(perf, pp_get_id(batch->col[PP_COL_CGROUP], row));
	if (batch->col[PP_COL_CPU])
		count_cpu(perf, who.cpu);
	perf->summed += pp_row_count(batch, row) > 1;
	if (pp_perf_file_add_sample(&perf->file, event->index - 1, cpumode, &sampler->sample))
		perf->samples++;
	else
		perf->oversized++;
}

static int add_records(struct pp_perf_encoder *perf, const struct pp_batch *batch,
		       struct pp_error *error)
{
	for (size_t row = 0; row < batch->rows; row++) {
		const struct known_event *event =
			&perf->events.items[pp_get(batch->col[PP_COL_EVENT], row)];

		if (!event->wanted)
			continue;
		if (pp_get(batch->col[PP_COL_PATH], row))
			return pp_fail(
				error,
				"perf.data cannot hold an exact flow; make samples with pt-decode --itrace=, "
				"or leave pt-decode out to keep the raw trace");
		add_sample(perf, batch, row, event);
	}
	return 0;
}

static void send_trace(struct pp_perf_encoder *perf)
{
	if (!perf->trace_head.size)
		return;
	pp_buf_fill(&perf->trace, 0, pp_align8(perf->trace.size) - perf->trace.size);
	pp_store_le64(perf->trace_head.data, perf->trace.size);
	pp_perf_file_add_trace(&perf->file, pp_buf_view(&perf->trace_head),
			       pp_buf_view(&perf->trace));
	perf->trace_head.size = perf->trace.size = 0;
}

static int add_chunk(struct pp_perf_encoder *perf, struct pp_trace_chunk chunk,
		     struct pp_error *error)
{
	const struct pp_defs *defs = perf->defs;
	const struct pp_event event = pp_event(defs, chunk.event);
	struct pp_buf *head = &perf->trace_head;

	if (!pp_attr_parse(pp_blob(defs, event.attr)).sample_type ||
	    pp_blob(defs, event.params).size > PARAMS_MAX ||
	    !pp_perf_trace_number(pp_string(defs, event.trace)))
		return pp_fail(
			error,
			"the trace lacks the description that perf needs; put pt-decode --itrace= before rec-export");
	if (perf->file.has_trace && !perf->stream_has_trace)
		return pp_fail(
			error,
			"one perf.data cannot hold the raw traces of two recordings; export them one by one");
	perf->stream_has_trace = true;
	if (!chunk.continued || !head->size || pp_load_le32(head->data + 24) != chunk.buffer) {
		send_trace(perf);
		pp_buf_le64(head, 0);
		pp_buf_le64(head, chunk.offset);
		pp_buf_le64(head, chunk.reference);
		pp_buf_le64(head,
			    pp_perf_pair(chunk.buffer,
					 chunk.thread ? (uint32_t)pp_thread(defs, chunk.thread).tid
						      : UINT32_MAX));
		pp_buf_le64(head, chunk.cpu);
		count_cpu(perf, chunk.cpu);
	}
	pp_buf_bytes(&perf->trace, chunk.bytes);
	return 0;
}

static int add_rows(struct pp_perf_encoder *perf, const struct pp_batch *batch,
		    struct pp_error *error)
{
	if (declare_new_events(perf, error) < 0)
		return -1;
	if (pp_batch_is(batch, PP_TABLE_RECORDS))
		return add_records(perf, batch, error);
	for (size_t row = 0; pp_batch_is(batch, PP_TABLE_TRACE) && row < batch->rows; row++)
		if (pp_get_bytes(batch->col[PP_COL_BYTES], row).size &&
		    add_chunk(perf, pp_trace_chunk_at(batch, row), error) < 0)
			return -1;
	for (size_t row = 0; pp_batch_is(batch, PP_TABLE_HISTORY) && row < batch->rows; row++) {
		const struct pp_change change = pp_change_at(batch, perf->defs, row);

		perf->has_history = true;
		count_cpu(perf, change.cpu);
		pp_perf_translate_change(&perf->sideband, &change);
	}
	return 0;
}

static void take_header(struct pp_perf_encoder *perf, const struct pp_meta *meta)
{
	for (size_t i = 0; i < meta->entries.count; i++)
		if (!pp_meta_get(&perf->file.meta, meta->entries.items[i].key)[0])
			pp_meta_set(&perf->file.meta, meta->entries.items[i].key,
				    meta->entries.items[i].value);
	perf->has_history = perf->stream_has_trace = false;
}

static void take_note(struct pp_perf_encoder *perf, const struct pp_note *note)
{
	if (strcmp(note->kind, "lost-samples") != 0)
		return;
	pp_buf_le64(&perf->body, 0);
	pp_buf_le64(&perf->body, note->count);
	pp_perf_file_add_record(&perf->file, PERF_RECORD_LOST, 0, &perf->body,
				(struct pp_perf_who){ 0 });
}

int pp_perf_encode(struct pp_perf_encoder *perf, const struct pp_defs *defs,
		   const struct pp_item *item, struct pp_notes *notes, struct pp_error *error)
{
	perf->defs = perf->sideband.defs = defs;
	perf->sideband.notes = notes;
	if (item->type == PP_ITEM_ROWS)
		return add_rows(perf, item->batch, error) < 0
			       ? -1
			       : pp_perf_file_check(&perf->file, error);
	if (item->type == PP_ITEM_HEADER)
		take_header(perf, item->meta);
	if (item->type == PP_ITEM_NOTE)
		take_note(perf, &item->note);
	if (item->type == PP_ITEM_END)
		send_trace(perf);
	if (pp_item_ends_ids(item)) {
		pp_perf_sideband_forget(&perf->sideband);
		perf->events.count = 0;
	}
	return 0;
}

int pp_perf_encoder_finish(struct pp_perf_encoder *perf, struct pp_sink *out, bool pipe_form,
			   struct pp_notes *notes, struct pp_error *error)
{
	if (perf->oversized)
		pp_notes_addf(
			notes, PP_LEVEL_LOSS, "not-exported", perf->oversized,
			"samples are larger than a record of perf.data can be, and are left out");
	if (perf->sampler.cut_stacks)
		pp_notes_addf(
			notes, PP_LEVEL_WARNING, "truncated-stacks", perf->sampler.cut_stacks,
			"stacks are too deep for perf.data, and lack their outermost callers");
	if (perf->summed)
		pp_notes_addf(
			notes, PP_LEVEL_WARNING, "summed-rows", perf->summed,
			"rows stand for several samples each; perf will show their period, but count them once");
	if (!perf->samples && !perf->file.has_trace)
		return 0;
	return pp_perf_file_write(&perf->file, out, pipe_form, error) < 0 ? -1 : 1;
}

void pp_perf_encoder_destroy(struct pp_perf_encoder *perf)
{
	pp_perf_file_deinit(&perf->file);
	pp_perf_sideband_deinit(&perf->sideband);
	pp_perf_sampler_free(&perf->sampler);
	pp_raw_formats_free(&perf->formats);
	pp_map_free(&perf->events_by_name);
	pp_map_free(&perf->cgroups);
	PP_VEC_FREE(&perf->events);
	pp_buf_free(&perf->body);
	pp_buf_free(&perf->trace_head);
	pp_buf_free(&perf->trace);
	free(perf);
}

struct pp_perf_encoder *pp_perf_encoder_create(const char *events, struct pp_error *error)
{
	struct pp_perf_encoder *perf = pp_alloc(1, sizeof(*perf));

	*perf = (struct pp_perf_encoder){ events, .sideband = { &perf->file } };
	if (pp_perf_file_init(&perf->file, error) == 0)
		return perf;
	free(perf);
	return NULL;
}
