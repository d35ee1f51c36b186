#include "symbols/jit.h"

#include "base/cursor.h"
#include "base/file.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
	DUMP_MAGIC = 0x4a695444,
	DUMP_HEADER_SIZE = 40,
	DUMP_CPU_CLOCK = 1, /* a flag: the times are the CPU's counter */
	RECORD_HEADER_SIZE = 16,
	RECORD_LOAD = 0,
	RECORD_MOVE = 1,
};

void pp_jit_table_free(struct pp_jit_table *table)
{
	PP_VEC_FREE(&table->code);
	PP_VEC_FREE(&table->ranges.list);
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

/* Equal names are one pointer. */
static const char *keep(struct pp_jit_table *table, struct pp_bytes name)
{
	return (const char *)pp_pool_get(&table->names, pp_pool_intern(&table->names, name)).data;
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
	code.name = keep(table, (struct pp_bytes){ (const uint8_t *)name, strcspn(name, "\r") });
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
	if (at)
		pp_ranges_sort(&table->ranges);
	pp_buf_free(&rest);
	return readable;
}

static bool take_dump_header(struct pp_jit_table *table, struct pp_cursor *in)
{
	struct pp_cursor header = *in;
	const uint32_t magic = pp_take_u32(&header);

	in->big_endian = header.big_endian = table->big_endian =
		magic == __builtin_bswap32(DUMP_MAGIC);
	pp_take_u32(&header); /* version */

	const uint32_t size = pp_take_u32(&header);

	pp_take(&header, 20); /* machine, padding, pid and time */
	table->monotonic = !(pp_take_u64(&header) & DUMP_CPU_CLOCK);
	if ((magic != DUMP_MAGIC && !table->big_endian) || size < DUMP_HEADER_SIZE ||
	    !pp_take(in, size).size)
		return false;
	table->consumed = size;
	return true;
}

/* Moved code has the name of the latest that began at its old address. */
static void add_record(struct pp_jit_table *table, uint32_t type, uint64_t time,
		       struct pp_cursor *in)
{
	struct pp_jit_code code = { .time = time };

	pp_take(in, 16); /* pid, tid and a second copy of the address */

	const uint64_t old_start = type == RECORD_MOVE ? pp_take_u64(in) : 0;

	code.start = pp_take_u64(in);
	code.size = pp_take_u64(in);
	pp_take_u64(in); /* its number */
	if (type == RECORD_LOAD)
		code.name = keep(table, pp_bytes_of(pp_take_c_string(in)));
	for (size_t i = table->code.count; !code.name && i-- > 0;)
		if (table->code.items[i].start == old_start)
			code.name = table->code.items[i].name;
	if (code.name && code.name[0] && !in->overrun)
		add(table, code);
}

bool pp_jit_read_dump(struct pp_jit_table *table, const char *path)
{
	struct pp_buf rest = { 0 };
	bool readable = read_rest(table, path, &rest);
	struct pp_cursor in = pp_cursor_over(pp_buf_view(&rest), table->big_endian);
	const size_t before = table->code.count;

	if (readable && !table->consumed)
		readable = take_dump_header(table, &in);
	while (readable) {
		const uint32_t type = pp_take_u32(&in), size = pp_take_u32(&in);
		const uint64_t time = pp_take_u64(&in);
		struct pp_cursor body = pp_take_cursor(&in, (uint64_t)size - RECORD_HEADER_SIZE);

		if (in.overrun)
			break;
		if (type == RECORD_LOAD || type == RECORD_MOVE)
			add_record(table, type, time, &body);
		table->consumed += size;
	}
	if (table->code.count > before)
		pp_ranges_sort(&table->ranges);
	pp_buf_free(&rest);
	return readable;
}

const struct pp_jit_code *pp_jit_find(const struct pp_jit_table *table, uint64_t address,
				      uint64_t time)
{
	const struct pp_jit_code *best = NULL;

	for (const struct pp_range *range = NULL;
	     (range = pp_ranges_next(&table->ranges, address, range));) {
		const struct pp_jit_code *code = &table->code.items[range->value];

		if (code->time <= time &&
		    (!best || code->time > best->time || (code->time == best->time && code > best)))
			best = code;
	}
	return best;
}
