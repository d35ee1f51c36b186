#include "format/perfdata/write_file.h"

#include "base/cursor.h"
#include "base/file.h"
#include "format/perfdata/format.h"
#include "format/perfdata/write_header.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	AUXTRACE_BODY_SIZE = 40,
};

/* The fields that are ever written, in their order. Each is a word of zero where it is absent. */
static const uint64_t field_order[] = {
	PERF_SAMPLE_IP,
	PERF_SAMPLE_TID,
	PERF_SAMPLE_TIME,
	PERF_SAMPLE_ADDR,
	PERF_SAMPLE_CPU,
	PERF_SAMPLE_PERIOD,
	PERF_SAMPLE_CALLCHAIN,
	PERF_SAMPLE_RAW,
	PERF_SAMPLE_BRANCH_STACK,
	PERF_SAMPLE_REGS_USER,
	PERF_SAMPLE_STACK_USER,
	PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT,
	PERF_SAMPLE_DATA_SRC,
	PERF_SAMPLE_TRANSACTION,
	PERF_SAMPLE_REGS_INTR,
	PERF_SAMPLE_PHYS_ADDR,
	PERF_SAMPLE_CGROUP,
	PERF_SAMPLE_DATA_PAGE_SIZE,
	PERF_SAMPLE_CODE_PAGE_SIZE,
	PERF_SAMPLE_AUX,
};

/* What precedes a record's bytes in the temporary file. A sample's fields each have a size. */
struct entry {
	uint64_t size, sample_type;
	uint32_t type;
	uint16_t misc, event;
};

/* The state of one pass over the entries. */
struct pass {
	const struct pp_perf_file *file;
	struct pp_sink *out; /* NULL to measure */
	struct pp_buf record;
	struct pp_perf_layout *layout;
};

int pp_perf_file_init(struct pp_perf_file *file, struct pp_error *error)
{
	const int fd = pp_open_temporary(error);

	*file = (struct pp_perf_file){ 0 };
	if (fd < 0)
		return -1;
	pp_sink_init(&file->spool, fd, false);
	return 0;
}

void pp_perf_file_deinit(struct pp_perf_file *file)
{
	pp_sink_finish(&file->spool);
	close(file->spool.fd);
	PP_VEC_FREE(&file->events);
	pp_pool_free(&file->strings);
	pp_map_free(&file->build_ids);
	pp_meta_free(&file->meta);
}

static void end_field(struct pp_perf_sample *sample)
{
	if (sample->type)
		pp_store_le32(sample->fields.data + sample->last - 4,
			      (uint32_t)(sample->fields.size - sample->last));
}

struct pp_buf *pp_perf_sample_field(struct pp_perf_sample *sample, uint64_t bit)
{
	end_field(sample);
	pp_perf_add_u32(&sample->fields, 0);
	sample->last = sample->fields.size;
	sample->type |= bit;
	return &sample->fields;
}

static void spool(struct pp_perf_file *file, struct entry entry, struct pp_bytes first,
		  struct pp_bytes second)
{
	entry.size = first.size + second.size;
	pp_buf_add(&file->spool.buf, &entry, sizeof(entry));
	pp_buf_bytes(&file->spool.buf, first);
	pp_buf_bytes(&file->spool.buf, second);
	pp_sink_commit(&file->spool);
}

bool pp_perf_file_add_sample(struct pp_perf_file *file, size_t event, uint16_t misc,
			     struct pp_perf_sample *sample)
{
	const size_t present = (size_t)__builtin_popcountll(sample->type);
	const size_t added =
		8 * (2 + PP_COUNT(field_order) - present); /* head, identifier, absent fields */
	const bool fits = sample->fields.size - 4 * present + added <= PP_PERF_RECORD_MAX;

	end_field(sample);
	if (fits) {
		spool(file,
		      (struct entry){ 0, sample->type, PERF_RECORD_SAMPLE, misc, (uint16_t)event },
		      pp_buf_view(&sample->fields), pp_bytes_of(""));
		file->events.items[event].sample_type |= sample->type;
		file->events.items[event].has_samples = true;
	}
	sample->fields.size = 0;
	sample->type = 0;
	return fits;
}

void pp_perf_file_add_record(struct pp_perf_file *file, uint32_t type, uint16_t misc,
			     struct pp_buf *body, struct pp_perf_who who)
{
	uint8_t trailer[24];

	pp_store_le64(trailer, pp_perf_pair((uint32_t)who.pid, (uint32_t)who.tid));
	pp_store_le64(trailer + 8, who.time);
	pp_store_le64(trailer + 16, who.cpu);
	pp_buf_fill(body, 0, pp_align8(body->size) - body->size);
	spool(file, (struct entry){ .type = type, .misc = misc }, pp_buf_view(body),
	      (struct pp_bytes){ trailer, sizeof(trailer) });
	body->size = 0;
}

void pp_perf_file_add_trace(struct pp_perf_file *file, struct pp_bytes body, struct pp_bytes trace)
{
	spool(file, (struct entry){ .type = PP_PERF_AUXTRACE }, body, trace);
	file->has_trace = true;
}

static void build_sample(struct pass *pass, const struct entry *entry, struct pp_cursor in)
{
	const uint64_t type = pass->file->events.items[entry->event].sample_type;

	pp_buf_le64(&pass->record, pp_perf_event_id(entry->event));
	for (size_t i = 0; i < PP_COUNT(field_order); i++) {
		if (entry->sample_type & field_order[i])
			pp_buf_bytes(&pass->record, pp_cursor_bytes(&in, pp_cursor_u32(&in)));
		else if (type &
			 field_order[i]) /* an empty RAW has a size of 4, and that much padding */
			pp_buf_le64(&pass->record, field_order[i] == PERF_SAMPLE_RAW ? 4 : 0);
	}
}

static void build_sideband(struct pass *pass, struct pp_cursor in)
{
	static const uint64_t trailer[] = { PERF_SAMPLE_TID, PERF_SAMPLE_TIME, PERF_SAMPLE_CPU };
	const size_t owner = pass->layout->sideband_event;

	pp_buf_bytes(&pass->record, pp_cursor_bytes(&in, pp_cursor_left(&in) - sizeof(trailer)));
	for (size_t i = 0; i < PP_COUNT(trailer); i++) {
		const struct pp_bytes word = pp_cursor_bytes(&in, 8);

		if (pass->file->events.items[owner].sample_type & trailer[i])
			pp_buf_bytes(&pass->record, word);
	}
	pp_buf_le64(&pass->record, pp_perf_event_id(owner));
}

static void pass_entry(struct pass *pass, const struct entry *entry, struct pp_cursor in)
{
	struct pp_bytes trace = pp_bytes_of("");

	pass->record.size = 0;
	if (entry->type == PERF_RECORD_SAMPLE) {
		build_sample(pass, entry, in);
	} else if (entry->type == PP_PERF_AUXTRACE) {
		pp_buf_bytes(&pass->record, pp_cursor_bytes(&in, AUXTRACE_BODY_SIZE));
		trace = pp_cursor_bytes(&in, pp_cursor_left(&in));
	} else {
		build_sideband(pass, in);
	}
	if (!pass->out) {
		if (entry->type == PP_PERF_AUXTRACE)
			PP_VEC_PUSH(&pass->layout->traces, pass->layout->records_size);
		pass->layout->records_size += 8 + pass->record.size + trace.size;
		return;
	}
	pp_perf_add_head(&pass->out->buf, entry->type, entry->misc, pass->record.size);
	pp_buf_bytes(&pass->out->buf, pp_buf_view(&pass->record));
	pp_buf_bytes(&pass->out->buf, trace);
	pp_sink_commit(pass->out);
}

static void pass_over(struct pass pass, struct pp_bytes entries)
{
	for (struct pp_cursor in = pp_cursor_over(entries, false);
	     pp_cursor_left(&in) && !(pass.out && pass.out->failure);) {
		struct entry entry;

		memcpy(&entry, pp_cursor_bytes(&in, sizeof(entry)).data, sizeof(entry));
		pass_entry(&pass, &entry, pp_cursor_sub(&in, entry.size));
	}
	pp_buf_free(&pass.record);
}

int pp_perf_file_check(const struct pp_perf_file *file, struct pp_error *error)
{
	errno = file->spool.failure;
	return errno ? pp_fail_temporary(error) : 0;
}

int pp_perf_file_write(struct pp_perf_file *file, struct pp_sink *out, bool pipe_form,
		       struct pp_error *error)
{
	struct pp_perf_layout layout;

	pp_sink_flush(&file->spool);
	if (pp_perf_file_check(file, error) < 0)
		return -1;

	void *memory = mmap(NULL, file->spool.written, PROT_READ, MAP_SHARED, file->spool.fd, 0);
	const struct pp_bytes entries = { memory, file->spool.written };

	if (memory == MAP_FAILED)
		return pp_fail_errno(error, "cannot read the temporary file back");
	pp_perf_layout_init(&layout, file);
	if (pipe_form) {
		pp_perf_add_pipe_header(&out->buf, file, &layout);
	} else {
		pass_over((struct pass){ file, .layout = &layout }, entries);
		pp_perf_add_file_header(&out->buf, file, &layout);
	}
	pass_over((struct pass){ file, out, .layout = &layout }, entries);
	if (!pipe_form)
		pp_perf_add_file_features(&out->buf, file, &layout);
	pp_perf_layout_deinit(&layout);
	munmap(memory, entries.size);
	return 0;
}
