#include "code/dwarf/lines.h"

#include "base/cursor.h"
#include "base/ranges.h"

#include <dwarf.h>

struct entry {
	const char *name;
	uint64_t directory;
	char *path; /* made on demand */
};

struct entries {
	PP_VEC(struct entry) list;
};

struct pp_lines {
	const struct pp_dwarf_sections *sections;
	const char *directory;
	struct entries directories, files;

	bool wide; /* offsets have 64 bits */
	uint8_t instruction_size, line_range, opcode_base;
	int line_base;
	struct pp_bytes operand_counts;
	struct pp_cursor program; /* empty once it has been run */

	PP_VEC(struct pp_line_row) rows;
	struct pp_ranges sequences; /* first row << 32 | number of rows */
};

static uint64_t take_offset(const struct pp_lines *lines, struct pp_cursor *in)
{
	return lines->wide ? pp_cursor_u64(in) : pp_cursor_u32(in);
}

static const char *string_at(struct pp_bytes section, uint64_t offset)
{
	struct pp_cursor in = pp_cursor_at(section, offset, false);

	return pp_cursor_c_string(&in);
}

static void take_member(const struct pp_lines *lines, struct pp_cursor *in, uint64_t content,
			uint64_t form, struct entry *entry)
{
	const char *text = NULL;
	uint64_t number = 0;

	if (form == DW_FORM_string)
		text = pp_cursor_c_string(in);
	else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
		text = string_at(form == DW_FORM_strp ? lines->sections->str
						      : lines->sections->line_str,
				 take_offset(lines, in));
	else if (form == DW_FORM_udata)
		number = pp_cursor_varint(in);
	else if (form == DW_FORM_data1)
		number = pp_cursor_u8(in);
	else if (form == DW_FORM_data2)
		number = pp_cursor_u16(in);
	else if (form == DW_FORM_block)
		pp_cursor_counted(in);
	else
		pp_cursor_bytes(in, form == DW_FORM_data4    ? 4
				    : form == DW_FORM_data8  ? 8
				    : form == DW_FORM_data16 ? 16
							     : UINT64_MAX);
	if (content == DW_LNCT_path)
		entry->name = text;
	else if (content == DW_LNCT_directory_index)
		entry->directory = number;
}

/* DWARF 5 gives the format of the entries, then the entries. */
static void take_entries(const struct pp_lines *lines, struct pp_cursor *in,
			 struct entries *entries)
{
	const unsigned int members = pp_cursor_u8(in);
	const struct pp_cursor formats = *in;

	for (unsigned int i = 0; i < 2 * members; i++)
		pp_cursor_varint(in);
	for (uint64_t left = pp_cursor_varint(in); left && members; left--) {
		struct pp_cursor format = formats;
		struct entry entry = { 0 };

		for (unsigned int i = 0; i < members; i++) {
			const uint64_t content = pp_cursor_varint(&format);

			take_member(lines, in, content, pp_cursor_varint(&format), &entry);
		}
		if (in->overrun)
			return;
		PP_VEC_PUSH(&entries->list, entry);
	}
}

/* Before DWARF 5, entries count from 1. */
static void take_old_entries(struct pp_lines *lines, struct pp_cursor *in)
{
	PP_VEC_PUSH(&lines->directories.list, (struct entry){ lines->directory });
	PP_VEC_PUSH(&lines->files.list, (struct entry){ 0 });
	for (const char *name; *(name = pp_cursor_c_string(in));)
		PP_VEC_PUSH(&lines->directories.list, (struct entry){ name });
	for (const char *name; *(name = pp_cursor_c_string(in));) {
		PP_VEC_PUSH(&lines->files.list, (struct entry){ name, pp_cursor_varint(in) });
		pp_cursor_varint(in); /* time */
		pp_cursor_varint(in); /* size */
	}
}

struct pp_lines *pp_lines_open(const struct pp_dwarf_sections *sections, uint64_t offset,
			       const char *directory)
{
	struct pp_lines *lines = pp_alloc(1, sizeof(*lines));
	struct pp_cursor section = pp_cursor_over(sections->line, sections->big_endian);

	pp_cursor_bytes(&section, offset);

	const uint32_t size = pp_cursor_u32(&section);

	lines->sections = sections;
	lines->directory = directory;
	lines->wide = size == UINT32_MAX;

	struct pp_cursor unit =
		pp_cursor_sub(&section, lines->wide ? pp_cursor_u64(&section) : size);
	const unsigned int version = pp_cursor_u16(&unit);

	if (version < 2 || version > 5)
		return lines;
	pp_cursor_bytes(&unit,
			version == 5 ? 2 : 0); /* the sizes of addresses and segment selectors */

	struct pp_cursor header = pp_cursor_sub(&unit, take_offset(lines, &unit));

	lines->instruction_size = pp_cursor_u8(&header);
	pp_cursor_bytes(&header,
			version >= 4 ? 2 : 1); /* operations in an instruction; default_is_stmt */
	lines->line_base = (int)pp_sign_extend(pp_cursor_u8(&header), 8);
	lines->line_range = pp_cursor_u8(&header);
	lines->opcode_base = pp_cursor_u8(&header);
	lines->operand_counts = pp_cursor_bytes(&header, lines->opcode_base - UINT64_C(1));
	if (!header.overrun && lines->line_range)
		lines->program = unit;
	if (version == 5) {
		take_entries(lines, &header, &lines->directories);
		take_entries(lines, &header, &lines->files);
	} else {
		take_old_entries(lines, &header);
	}
	return lines;
}

void pp_lines_close(struct pp_lines *lines)
{
	for (size_t i = 0; i < lines->files.list.count; i++)
		free(lines->files.list.items[i].path);
	PP_VEC_FREE(&lines->files.list);
	PP_VEC_FREE(&lines->directories.list);
	PP_VEC_FREE(&lines->rows);
	PP_VEC_FREE(&lines->sequences.list);
	free(lines);
}

const char *pp_lines_file(struct pp_lines *lines, uint64_t index)
{
	if (index >= lines->files.list.count)
		return NULL;

	struct entry *file = &lines->files.list.items[index];

	if (!file->name || file->name[0] == '/')
		return file->name;
	if (file->path)
		return file->path;

	const char *directory = file->directory < lines->directories.list.count
					? lines->directories.list.items[file->directory].name
					: NULL;

	if (!directory || !directory[0])
		file->path = pp_strdup(file->name);
	else if (directory[0] == '/' || !lines->directory || !strcmp(directory, lines->directory))
		file->path = pp_format("%s/%s", directory, file->name);
	else
		file->path = pp_format("%s/%s/%s", lines->directory, directory, file->name);
	return file->path;
}

/* Of several rows at one address, the last describes the instruction. */
static void add_row(struct pp_lines *lines, size_t first, struct pp_line_row *row)
{
	if (lines->rows.count > first &&
	    lines->rows.items[lines->rows.count - 1].address == row->address)
		lines->rows.count--;
	PP_VEC_PUSH(&lines->rows, *row);
	row->discriminator = 0;
}

/* Returns whether the operation ends the sequence. */
static bool run_extended(struct pp_cursor *in, struct pp_line_row *row)
{
	struct pp_cursor operation = pp_cursor_sub(in, pp_cursor_varint(in));
	const uint8_t opcode = pp_cursor_u8(&operation);

	if (opcode == DW_LNE_set_address)
		row->address = pp_load(operation.at, PP_MIN(pp_cursor_left(&operation), 8),
				       in->big_endian);
	else if (opcode == DW_LNE_set_discriminator)
		row->discriminator = (uint32_t)pp_cursor_varint(&operation);
	return opcode == DW_LNE_end_sequence;
}

static void run_standard(const struct pp_lines *lines, struct pp_cursor *in, unsigned int opcode,
			 struct pp_line_row *row)
{
	switch (opcode) {
	case DW_LNS_advance_pc:
		row->address += pp_cursor_varint(in) * lines->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)pp_cursor_signed_varint(in);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)pp_cursor_varint(in);
		break;
	case DW_LNS_set_column:
		row->column = (uint32_t)pp_cursor_varint(in);
		break;
	case DW_LNS_const_add_pc:
		row->address += (uint64_t)(255U - lines->opcode_base) / lines->line_range *
				lines->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += pp_cursor_u16(in);
		break;
	default:
		for (unsigned int i = 0; i < lines->operand_counts.data[opcode - 1]; i++)
			pp_cursor_varint(in);
	}
}

static void run_sequence(struct pp_lines *lines, struct pp_cursor *in)
{
	const size_t first = lines->rows.count;
	struct pp_line_row row = { .file = 1, .line = 1 };
	bool ended = false;

	while (!ended && pp_cursor_left(in)) {
		const unsigned int opcode = pp_cursor_u8(in), special = opcode - lines->opcode_base;

		if (opcode >= lines->opcode_base) {
			row.address +=
				(uint64_t)(special / lines->line_range) * lines->instruction_size;
			row.line += (uint32_t)lines->line_base + special % lines->line_range;
			add_row(lines, first, &row);
		} else if (opcode == DW_LNS_copy) {
			add_row(lines, first, &row);
		} else if (opcode) {
			run_standard(lines, in, opcode, &row);
		} else {
			ended = run_extended(in, &row);
		}
	}
	if (ended && lines->rows.count > first &&
	    lines->rows.items[first].address >= lines->sections->code_start)
		pp_ranges_add(&lines->sequences, lines->rows.items[first].address, row.address,
			      (uint64_t)first << 32 | (lines->rows.count - first));
	else
		lines->rows.count = first;
}

const struct pp_line_row *pp_lines_find(struct pp_lines *lines, uint64_t address)
{
	if (pp_cursor_left(&lines->program)) {
		while (pp_cursor_left(&lines->program))
			run_sequence(lines, &lines->program);
		pp_ranges_sort(&lines->sequences);
	}

	const struct pp_range_entry *sequence = pp_ranges_lowest(&lines->sequences, address);

	if (!sequence)
		return NULL;

	const struct pp_line_row *row = lines->rows.items + (sequence->value >> 32);

	for (size_t count = (uint32_t)sequence->value; count > 1; count -= count / 2)
		if (row[count / 2].address <= address)
			row += count / 2;
	return row;
}
