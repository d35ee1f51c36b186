#include "code/symbols/jit.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/search.h"

#include <sys/stat.h>
#include <unistd.h>

/* perf inject puts code after an ELF header, and most runtimes shift their lines to suit it. */
enum {
	ELF_HEADER_SIZE = 0x40
};

/* Buffers are written in multiples of it. */
enum {
	BUFFER_SIZE = 1024
};

void pp_jit_table_free(struct pp_jit_table *table)
{
	PP_VEC_FREE(&table->code);
	PP_VEC_FREE(&table->lines);
	PP_VEC_FREE(&table->ranges.list);
	pp_map_free(&table->latest);
	pp_pool_free(&table->names);
}

static bool read_rest(const struct pp_jit_table *table, const char *path, struct pp_buf *rest)
{
	const int fd = pp_open_regular(path);
	struct stat status;

	if (fd < 0)
		return false;

	const bool readable =
		fstat(fd, &status) == 0 &&
		((uint64_t)status.st_size <= table->consumed ||
		 pp_read_at(fd, rest, (size_t)((uint64_t)status.st_size - table->consumed),
			    table->consumed) == 0);

	close(fd);
	return readable;
}

static void add(struct pp_jit_table *table, struct pp_jit_code code)
{
	pp_ranges_add(&table->ranges, code.start, code.start + code.size, table->code.count);
	PP_VEC_PUSH(&table->code, code);
}

/* "START SIZE name", in hexadecimal. */
static void add_line(struct pp_jit_table *table, const char *line)
{
	char *size, *name;
	struct pp_jit_code code = { .start = strtoull(line, &size, 16) };

	code.size = strtoull(size, &name, 16);
	name += strspn(name, " \t");
	code.name = pp_pool_keep(&table->names,
				 (struct pp_bytes){ (const uint8_t *)name, strcspn(name, "\r") });
	if (code.size && code.name[0])
		add(table, code);
}

bool pp_jit_read_map(struct pp_jit_table *table, const char *path)
{
	struct pp_buf rest = { 0 };
	const bool readable = read_rest(table, path, &rest);
	size_t at = 0;

	for (uint8_t *end; at < rest.size && (end = memchr(rest.data + at, '\n', rest.size - at));
	     at = (size_t)(end + 1 - rest.data)) {
		*end = '\0';
		add_line(table, (const char *)rest.data + at);
	}
	table->consumed += at;
	table->unfinished = at < rest.size || table->consumed % BUFFER_SIZE == 0;
	if (at)
		pp_ranges_sort(&table->ranges);
	pp_buf_free(&rest);
	return readable;
}

static bool is_text(struct pp_bytes text)
{
	uint32_t code;

	for (size_t at = 0, size; at < text.size; at += size)
		if (!(size = pp_utf8_decode(text, at, &code)) || code < ' ')
			return false;
	return text.size > 0;
}

/* One bad line discredits them all: node 20 writes freed memory in place of the files' names. */
static bool add_lines(struct pp_jit_table *table, struct pp_jitdump_record *record)
{
	struct pp_jitdump_line line = { 0 };

	for (uint64_t previous = record->address; record->line_count; previous = line.address) {
		if (!pp_jitdump_take_line(record, &line) || line.address < previous ||
		    !is_text(pp_bytes_of(line.file)))
			return false;
		PP_VEC_PUSH(&table->lines,
			    (struct pp_jit_line){
				    line.address - record->address, line.line,
				    pp_pool_keep(&table->names, pp_bytes_of(line.file)) });
	}
	return true;
}

static void announce_lines(struct pp_jit_table *table, struct pp_jitdump_record *record)
{
	const size_t first = table->lines.count;

	if (!add_lines(table, record))
		table->lines.count = first;
	if (table->lines.count > first)
		table->exact_offsets |= table->lines.items[first].offset < ELF_HEADER_SIZE;
	table->announced = (struct pp_jit_code){ record->address, .first_line = first,
						 .line_count = table->lines.count - first };
}

static struct pp_jit_code latest_at(struct pp_jit_table *table, uint64_t start)
{
	for (; table->indexed < table->code.count; table->indexed++)
		*pp_map_at(&table->latest, table->code.items[table->indexed].start, 0) =
			table->indexed + 1;

	const uint64_t place = pp_map_get(&table->latest, start, 0);

	return place ? table->code.items[place - 1] : (struct pp_jit_code){ 0 };
}

static void add_code(struct pp_jit_table *table, const struct pp_jitdump_record *record)
{
	struct pp_jit_code code = { 0 };

	if (record->type == PP_JITDUMP_MOVE) {
		code = latest_at(table, record->old_address);
	} else {
		if (table->announced.start == record->address) {
			code = table->announced;
			table->announced.start = 0;
		}
		code.name = pp_pool_keep(&table->names, pp_bytes_of(record->name));
		code.eh_frame = table->announced_eh_frame;
		table->announced_eh_frame.size = 0;
	}
	code.start = record->address;
	code.size = record->size;
	code.time = record->time;
	if (code.name && code.name[0])
		add(table, code);
}

bool pp_jit_read_dump(struct pp_jit_table *table, const char *path)
{
	struct pp_buf rest = { 0 };
	bool readable = read_rest(table, path, &rest);
	struct pp_cursor in = pp_cursor_over(pp_buf_view(&rest), table->header.big_endian);
	const size_t before = table->code.count;

	if (readable && !table->consumed)
		readable = pp_jitdump_take_header(&in, &table->header);
	for (struct pp_jitdump_record record; readable && pp_jitdump_take_record(&in, &record);) {
		table->latest_time = PP_MAX(table->latest_time, record.time);
		if (record.type == PP_JITDUMP_UNWINDING)
			table->announced_eh_frame = pp_pool_get(
				&table->names, pp_pool_intern(&table->names, record.eh_frame));
		else if (record.address && record.type == PP_JITDUMP_LINES)
			announce_lines(table, &record);
		else if (record.address)
			add_code(table, &record);
	}
	if (readable)
		table->consumed += rest.size - pp_cursor_left(&in);
	table->unfinished = pp_cursor_left(&in) || table->consumed % BUFFER_SIZE == 0;
	if (table->code.count > before)
		pp_ranges_sort(&table->ranges);
	pp_buf_free(&rest);
	return readable;
}

const struct pp_jit_code *pp_jit_find(const struct pp_jit_table *table, uint64_t address,
				      uint64_t time)
{
	const struct pp_jit_code *best = NULL;

	for (const struct pp_range_entry *range = NULL;
	     (range = pp_ranges_next(&table->ranges, address, range));) {
		const struct pp_jit_code *code = &table->code.items[range->value];

		if (code->time <= time &&
		    (!best || code->time > best->time || (code->time == best->time && code > best)))
			best = code;
	}
	return best;
}

const struct pp_jit_line *pp_jit_find_line(const struct pp_jit_table *table,
					   const struct pp_jit_code *code, uint64_t address)
{
	if (!code->line_count)
		return NULL;

	const struct pp_jit_line *lines = table->lines.items + code->first_line;
	const uint64_t offset =
		address - code->start + (table->exact_offsets ? 0 : ELF_HEADER_SIZE);
	const size_t rank = PP_RANK(lines, code->line_count, offset, offset);

	return rank ? &lines[rank - 1] : NULL;
}
