/*
 * Writes perf.data, little-endian. It begins by declaring every event and the fields of its
 * samples, which a stream reveals only row by row. So records wait in a temporary file, each with
 * the fields that it has, and are brought to their event's final layout at the end.
 */
#pragma once

#include "base/error.h"
#include "base/io/sink.h"
#include "base/map.h"
#include "stream/attr.h"
#include "stream/item.h"

#include <limits.h>

enum {
	PP_PERF_ATTR_SIZE = 128, /* the largest that perf 5.13 to 6.2 read */
	PP_PERF_RECORD_MAX = 0xfff8,
	PP_PERF_BUILD_ID_MAX = 20,
};

struct pp_perf_who {
	int32_t pid, tid;
	uint32_t cpu;
	uint64_t time;
};

/* Its members of type uint32_t are ids among the file's strings. */
struct pp_perf_declared {
	uint8_t attr[PP_PERF_ATTR_SIZE]; /* without its sample_type */
	uint64_t sample_type;
	uint32_t name, leader, format, trace, params;
	unsigned int order;
	bool wanted, has_samples;
};

struct pp_perf_file {
	PP_VEC(struct pp_perf_declared) events;
	struct pp_pool strings;
	struct pp_map build_ids; /* string id of the id, by that of the path and by cpumode */
	struct pp_meta meta;
	bool has_trace;
	uint32_t cpus;
	struct pp_sink spool;
};

PP_CHECKED int pp_perf_file_init(struct pp_perf_file *file, struct pp_error *error);
void pp_perf_file_deinit(struct pp_perf_file *file);

/*
 * A sample is built field by field, in the order of perf_event_open(2), without its identifier:
 * append a field to `fields` after each pp_perf_sample_field(), which returns that buffer.
 */
struct pp_perf_sample {
	struct pp_buf fields;
	uint64_t type;
	size_t last; /* where the last field begins */
};

struct pp_buf *pp_perf_sample_field(struct pp_perf_sample *sample, uint64_t bit);

/* Empties `sample`. False if it is too large for a record. */
PP_CHECKED bool pp_perf_file_add_sample(struct pp_perf_file *file, size_t event, uint16_t misc,
					struct pp_perf_sample *sample);

/* One of the kernel's other records. `body` is padded, given its trailer, and emptied. */
void pp_perf_file_add_record(struct pp_perf_file *file, uint32_t type, uint16_t misc,
			     struct pp_buf *body, struct pp_perf_who who);

/* An AUXTRACE record's body, then its trace. */
void pp_perf_file_add_trace(struct pp_perf_file *file, struct pp_bytes body, struct pp_bytes trace);

/* Fails if the temporary file has. */
PP_CHECKED int pp_perf_file_check(const struct pp_perf_file *file, struct pp_error *error);

PP_CHECKED int pp_perf_file_write(struct pp_perf_file *file, struct pp_sink *out, bool pipe_form,
				  struct pp_error *error);

static inline void pp_perf_add_u32(struct pp_buf *out, uint32_t value)
{
	pp_store_le32(pp_buf_room(out, sizeof(value)), value);
	out->size += sizeof(value);
}

static inline uint64_t pp_perf_pair(uint32_t first, uint32_t second)
{
	return (uint64_t)second << 32 | first;
}

static inline void pp_perf_add_head(struct pp_buf *out, uint32_t type, uint16_t misc,
				    size_t body_size)
{
	pp_buf_le64(out, pp_perf_pair(type, (uint32_t)(body_size + 8) << 16 | misc));
}

/* Text with a NUL, padded to a multiple of 8 bytes, and no longer than a path can be. */
static inline void pp_perf_add_text(struct pp_buf *out, const char *text)
{
	const size_t size = strnlen(text, PATH_MAX - 1);

	pp_buf_add(out, text, size);
	pp_buf_fill(out, 0, 8 - size % 8);
}
