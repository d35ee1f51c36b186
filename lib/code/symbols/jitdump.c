#include "code/symbols/jitdump.h"

#include "base/file.h"

#include <fnmatch.h>

#define SAME_FILE "\xff"

enum {
	MAGIC = 0x4a695444,
	HEADER_SIZE = 40,
	FLAG_CPU_CLOCK = 1,
	RECORD_HEAD_SIZE = 16,
};

bool pp_is_jitdump_path(const char *path)
{
	return fnmatch("jit-*.dump", pp_basename(path), 0) == 0;
}

bool pp_jitdump_take_header(struct pp_cursor *in, struct pp_jitdump_header *header)
{
	in->big_endian = pp_cursor_left(in) >= 4 && pp_load_le32(in->at) != MAGIC;

	struct pp_cursor fields = *in;
	const uint32_t magic = pp_cursor_u32(&fields);

	pp_cursor_u32(&fields); /* version */

	const uint32_t size = pp_cursor_u32(&fields);

	header->big_endian = in->big_endian;
	header->machine = pp_cursor_u32(&fields);
	pp_cursor_bytes(&fields, 16); /* padding, pid and time */
	header->monotonic = !(pp_cursor_u64(&fields) & FLAG_CPU_CLOCK);
	return magic == MAGIC && size >= HEADER_SIZE && pp_cursor_bytes(in, size).size;
}

static void take_code(struct pp_cursor *in, struct pp_jitdump_record *record)
{
	pp_cursor_bytes(in, 16); /* pid, tid and a second copy of the address */
	if (record->type == PP_JITDUMP_MOVE)
		record->old_address = pp_cursor_u64(in);
	record->address = pp_cursor_u64(in);
	record->size = pp_cursor_u64(in);
	pp_cursor_u64(in); /* its number */
	if (record->type == PP_JITDUMP_MOVE)
		return;
	record->name = pp_cursor_c_string(in);
	if (record->size <= pp_cursor_left(in))
		record->code = pp_cursor_bytes(in, record->size);
}

bool pp_jitdump_take_record(struct pp_cursor *in, struct pp_jitdump_record *record)
{
	struct pp_cursor rest = *in;
	const uint32_t type = pp_cursor_u32(&rest), size = pp_cursor_u32(&rest);
	const uint64_t time = pp_cursor_u64(&rest);
	struct pp_cursor body = pp_cursor_sub(&rest, (uint64_t)size - RECORD_HEAD_SIZE);

	if (rest.overrun)
		return false;
	*in = rest;
	*record = (struct pp_jitdump_record){ type, time };
	if (type == PP_JITDUMP_LOAD || type == PP_JITDUMP_MOVE) {
		take_code(&body, record);
	} else if (type == PP_JITDUMP_LINES) {
		record->address = pp_cursor_u64(&body);
		record->line_count = pp_cursor_u64(&body);
		record->lines = body;
	} else if (type == PP_JITDUMP_UNWINDING) {
		const uint64_t whole = pp_cursor_u64(&body), index_size = pp_cursor_u64(&body);

		pp_cursor_u64(&body); /* how much of it is mapped */
		record->eh_frame = pp_cursor_bytes(&body, whole - index_size);
	}
	if (body.overrun)
		record->address = 0;
	return true;
}

bool pp_jitdump_take_line(struct pp_jitdump_record *record, struct pp_jitdump_line *line)
{
	struct pp_cursor *in = &record->lines;

	record->line_count--;
	line->address = pp_cursor_u64(in);
	line->line = pp_cursor_u32(in);
	pp_cursor_u32(in); /* a discriminator to some runtimes, a column to others */

	const char *file = pp_cursor_c_string(in);

	if (!line->file || strcmp(file, SAME_FILE) != 0)
		line->file = file;
	return !in->overrun;
}
