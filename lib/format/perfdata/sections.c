#include "format/perfdata/sections.h"

#include "base/file.h"

#include <inttypes.h>

enum {
	SECTION_MAX = 256 << 20,
	SECTION_ENTRY_SIZE = 16,
	OLD_HEADER_SIZE = 72, /* without the map of features */
};

struct section {
	uint64_t offset, size;
};

struct section_reader {
	struct pp_perf_container *file;
	struct pp_perf_description *description;
	struct pp_decode_context *context;
};

static struct section take_section(struct pp_cursor *in)
{
	const uint64_t offset = pp_cursor_u64(in);

	return (struct section){ offset, pp_cursor_u64(in) };
}

/* The cursor has failed if the section is not all there. */
static struct pp_cursor load(const struct section_reader *reader, struct section section,
			     struct pp_buf *buffer)
{
	struct pp_perf_container *file = reader->file;

	buffer->size = 0;

	const bool loaded =
		section.offset <= file->size && section.size <= file->size - section.offset &&
		section.size <= SECTION_MAX &&
		pp_read_at(file->fd, buffer, section.size, file->base + section.offset) == 0;
	struct pp_cursor cursor =
		pp_cursor_over(pp_buf_view(buffer), reader->description->events.big_endian);

	cursor.overrun = !loaded;
	file->extent = loaded ? PP_MAX(file->extent, section.offset + section.size) : file->size;
	return cursor;
}

static bool read_attrs(const struct section_reader *reader, struct section section,
		       uint64_t entry_size)
{
	struct pp_perf_events *events = &reader->description->events;
	struct pp_buf entries = { 0 }, id_list = { 0 };
	struct pp_cursor in = load(reader, section, &entries);
	uint64_t id_bytes = 0;

	if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_ENTRY_SIZE || section.size < entry_size)
		pp_cursor_fail(&in);
	while (!in.overrun && pp_cursor_left(&in) >= entry_size) {
		const struct pp_perf_event *event = pp_perf_events_add(
			events, pp_cursor_bytes(&in, entry_size - SECTION_ENTRY_SIZE));
		struct pp_cursor ids = load(reader, take_section(&in), &id_list);

		id_bytes += id_list.size;
		in.overrun = ids.overrun || id_bytes > reader->file->size;
		while (pp_cursor_left(&ids) >= 8)
			pp_perf_events_add_id(events, event, pp_cursor_u64(&ids));
	}
	pp_buf_free(&entries);
	pp_buf_free(&id_list);
	return !in.overrun;
}

/* The map is an array of longs. A 32-bit big-endian machine so swaps the halves of each word. */
static void take_feature_map(struct pp_cursor *in, uint64_t map[PP_PERF_FEATURE_BITS / 64])
{
	for (size_t i = 0; i < PP_PERF_FEATURE_BITS / 64; i++)
		map[i] = pp_cursor_u64(in);
	if (!in->big_endian || map[0] >> PP_FEATURE_HOSTNAME & 1 ||
	    !(map[0] >> (32 + PP_FEATURE_HOSTNAME) & 1))
		return;
	for (size_t i = 0; i < PP_PERF_FEATURE_BITS / 64; i++)
		map[i] = map[i] << 32 | map[i] >> 32;
}

static void read_features(const struct section_reader *reader, const uint64_t *map)
{
	struct pp_buf buffer = { 0 };
	uint64_t place = reader->file->data_end;

	for (unsigned int feature = 0; feature < PP_PERF_FEATURE_BITS; feature++) {
		if (!(map[feature / 64] >> feature % 64 & 1))
			continue;

		struct pp_cursor in =
			load(reader, (struct section){ place, SECTION_ENTRY_SIZE }, &buffer);
		const struct section section = take_section(&in);

		if (!in.overrun)
			in = load(reader, section, &buffer);
		if (in.overrun)
			pp_report_damage(
				reader->context,
				"offset 0x%" PRIx64
				": the file is cut short after its records, so event names and build-ids may be missing",
				reader->file->size);
		else if (!pp_perf_describe_feature(reader->description, feature, in))
			pp_report_damage(reader->context,
					 "offset 0x%" PRIx64 ": feature section %u is malformed",
					 section.offset, feature);
		if (in.overrun)
			break;
		place += SECTION_ENTRY_SIZE;
	}
	pp_buf_free(&buffer);
}

bool pp_perf_read_sections(struct pp_perf_container *file, struct pp_perf_description *description,
			   struct pp_decode_context *context)
{
	const struct section_reader reader = { file, description, context };
	uint64_t features[PP_PERF_FEATURE_BITS / 64] = { 0 };
	struct pp_buf buffer = { 0 };
	struct pp_cursor in =
		load(&reader, (struct section){ 0, PP_MIN(file->size, PP_PERF_FILE_HEADER_SIZE) },
		     &buffer);

	pp_cursor_u64(&in); /* magic */

	const uint64_t header_size = pp_cursor_u64(&in), attr_size = pp_cursor_u64(&in);
	const struct section attrs = take_section(&in), data = take_section(&in);

	take_section(&in); /* event types, long unused */
	if (header_size > OLD_HEADER_SIZE)
		take_feature_map(&in, features);
	pp_buf_free(&buffer);
	if (in.overrun || data.offset > file->size || data.size > UINT64_MAX / 2 ||
	    !read_attrs(&reader, attrs, attr_size)) {
		pp_report_damage(
			context,
			"the header of this perf.data is cut short or damaged, so nothing can be read");
		return false;
	}
	file->data_start = data.offset;
	file->data_end = data.offset + data.size;
	if (!data.size) {
		pp_report_damage(
			context,
			"perf did not finish this file (was it killed?): every whole record is used, but event names and build-ids are missing");
		file->data_end = file->size;
	} else if (file->data_end > file->size) {
		pp_report_damage(context,
				 "offset 0x%" PRIx64
				 ": the file is cut short (its records should reach 0x%" PRIx64
				 "): every whole record is used",
				 file->size, file->data_end);
	} else {
		read_features(&reader, features);
	}
	file->extent = PP_MIN(PP_MAX(file->extent, file->data_end), file->size);
	return true;
}
