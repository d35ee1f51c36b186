#include "record/stacks/python.h"

#include "base/cursor.h"
#include "code/symbols/table.h"

#include <fnmatch.h>

#define EVALUATOR "PyEval_EvalCode" /* every version has it */
#define DEBUG_COOKIE "xdebugpy"

enum {
	FIRST_MINOR = 11,
	RELEASE_CANDIDATE = 0xc, /* from which on a version's structures stay as they are */
	DEBUG_FREE_THREADED = 16,
	CODE_UNIT = 2,
};

/*
 * By minor version, for 64-bit builds with the GIL. Since 3.13, _PyRuntime begins with a table of
 * offsets for debuggers; for those versions, the members that resolve() lists are places in that.
 */
static const struct pp_python versions[] = {
	{ .first_interpreter = 40,
	  .next_interpreter = 0,
	  .first_thread = 16,
	  .thread_id = 152,
	  .thread_frame = 56,
	  .cframe_frame = 8,
	  .cframe_previous = 16,
	  .frame_previous = 48,
	  .frame_code = 32,
	  .frame_instruction = 56,
	  .frame_entry = 68,
	  .code_name = 128,
	  .code_file = 112,
	  .code_lines = 136,
	  .code_first_line = 72,
	  .code_instructions = 184,
	  .ascii_size = 48,
	  .compact_size = 72 },
	{ .first_interpreter = 40,
	  .next_interpreter = 0,
	  .first_thread = 72,
	  .thread_id = 136,
	  .thread_frame = 56,
	  .cframe_frame = 0,
	  .cframe_previous = 8,
	  .frame_previous = 8,
	  .frame_code = 0,
	  .frame_instruction = 56,
	  .frame_entry = 70,
	  .entry_is_shim = true,
	  .code_name = 128,
	  .code_file = 112,
	  .code_lines = 136,
	  .code_first_line = 68,
	  .code_instructions = 192,
	  .ascii_size = 40,
	  .compact_size = 56 },
	{ .first_interpreter = 40,
	  .next_interpreter = 64,
	  .first_thread = 72,
	  .thread_id = 192,
	  .thread_frame = 184,
	  .frame_previous = 232,
	  .frame_code = 240,
	  .frame_instruction = 248,
	  .frame_entry = 264,
	  .entry_is_shim = true,
	  .code_name = 296,
	  .code_file = 280,
	  .code_lines = 304,
	  .code_first_line = 312,
	  .code_instructions = 344,
	  .ascii_size = 40,
	  .compact_size = 56 },
	{ .first_interpreter = 40,
	  .next_interpreter = 64,
	  .first_thread = 72,
	  .thread_id = 216,
	  .thread_frame = 208,
	  .frame_previous = 256,
	  .frame_code = 264,
	  .frame_instruction = 272,
	  .frame_entry = 288,
	  .entry_is_shim = true,
	  .code_name = 336,
	  .code_file = 320,
	  .code_lines = 344,
	  .code_first_line = 352,
	  .code_instructions = 384,
	  .ascii_size = 40,
	  .compact_size = 56 },
};

static uint64_t word_in(struct pp_bytes bytes, size_t offset)
{
	return bytes.size >= offset + 8 ? pp_load_le64(bytes.data + offset) : UINT64_MAX;
}

static bool resolve(struct pp_python *python, struct pp_bytes debug)
{
	const struct {
		__u16 *member;
		uint64_t limit; /* of what the walker reads */
	} members[] = {
		{ &python->first_interpreter, UINT16_MAX },
		{ &python->next_interpreter, UINT16_MAX },
		{ &python->first_thread, UINT16_MAX },
		{ &python->thread_id, UINT16_MAX },
		{ &python->thread_frame, UINT16_MAX },
		{ &python->frame_previous, UINT16_MAX },
		{ &python->frame_code, UINT16_MAX },
		{ &python->frame_instruction, UINT16_MAX },
		{ &python->frame_entry, UINT16_MAX },
		{ &python->code_name, PP_PY_CODE_HEAD },
		{ &python->code_file, PP_PY_CODE_HEAD },
		{ &python->code_lines, PP_PY_CODE_HEAD },
		{ &python->code_first_line, PP_PY_CODE_HEAD },
		{ &python->code_instructions, UINT16_MAX },
	};

	if (word_in(debug, 0) != pp_load_le64(DEBUG_COOKIE) || word_in(debug, DEBUG_FREE_THREADED))
		return false;
	for (size_t i = 0; i < PP_COUNT(members); i++) {
		const uint64_t offset = word_in(debug, *members[i].member);

		if (offset >= members[i].limit)
			return false;
		*members[i].member = (__u16)offset;
	}
	return true;
}

static bool mentions(const struct pp_elf *file, const char *section)
{
	const struct pp_bytes names =
		pp_elf_section_bytes(pp_elf_section(file->elf, section, NULL));

	return names.size && memmem(names.data, names.size, EVALUATOR, sizeof(EVALUATOR));
}

static bool lay_out(const struct pp_elf *file, const struct pp_symbol_table *symbols,
		    struct pp_python *python)
{
	const uint64_t evaluator = pp_symbol_table_address(symbols, EVALUATOR),
		       runtime = pp_symbol_table_address(symbols, "_PyRuntime"),
		       code_type = pp_symbol_table_address(symbols, "PyCode_Type"),
		       told_at = pp_symbol_table_address(symbols, "Py_Version");
	const uint64_t version = told_at ? word_in(pp_elf_bytes_at(file, told_at), 0) : 0;
	const size_t index = pp_bits(version, 23, 16) - (size_t)FIRST_MINOR;
	uint64_t offset;

	if (version >> 24 != 3 || index >= PP_COUNT(versions) ||
	    pp_bits(version, 7, 4) < RELEASE_CANDIDATE || !runtime || !code_type ||
	    pp_elf_word_size(file) != 8 || !pp_elf_offset(file, evaluator, &offset))
		return false;
	*python = versions[index];
	python->runtime = runtime - (evaluator - offset);
	python->code_type = code_type - (evaluator - offset);
	return python->cframe_previous || resolve(python, pp_elf_bytes_at(file, runtime));
}

bool pp_python_recognise(const struct pp_elf *file, struct pp_python *python,
			 struct pp_notes *notes)
{
	struct pp_symbol_table symbols = { 0 };

	if (!mentions(file, ".dynstr") && !mentions(file, ".strtab"))
		return false;
	pp_symbol_table_add_elf(&symbols, file);

	const bool is_python = pp_symbol_table_address(&symbols, EVALUATOR);
	const bool known = is_python && lay_out(file, &symbols, python);

	if (is_python && !known)
		pp_notes_addf(
			notes, PP_LEVEL_WARNING, "unknown-interpreter", 0,
			"%s has native frames only: Python's functions are read from 64-bit CPython 3.11 to 3.14, with the GIL",
			file->path);
	pp_symbol_table_free(&symbols);
	return known;
}

bool pp_python_is_named(const char *name)
{
	return fnmatch("@(python?([23]*([0-9.])?([dt]))|libpython[23]*)", name, FNM_EXTMATCH) == 0;
}

/* In a file's name, Python keeps a byte that is not UTF-8 as a lone surrogate. */
void pp_python_add_text(struct pp_buf *out, struct pp_bytes characters, size_t width)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };

	for (size_t at = 0; width && width <= 4 && at + width <= characters.size; at += width) {
		uint64_t point = pp_load(characters.data + at, width, PP_HOST_IS_BIG_ENDIAN);

		if (point >= 0xdc80 && point <= 0xdcff) {
			pp_buf_byte(out, (uint8_t)point);
			continue;
		}
		if (!point || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
			point = 0xfffd;

		size_t more = (size_t)(point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

		pp_buf_byte(out, (uint8_t)(leads[more] | point >> 6 * more));
		while (more--)
			pp_buf_byte(out, (uint8_t)(0x80 | (point >> 6 * more & 0x3f)));
	}
}

/* Since 3.13, this stands between a call of a class and its __init__. */
bool pp_python_is_hidden(const char *name, const char *file)
{
	return !strcmp(name, "__init__") && !strcmp(file, "__init__");
}

/* Six bits a byte, the lowest first; bit 6 says that more follow. The sign is the lowest bit. */
static uint32_t take_line_delta(struct pp_cursor *in)
{
	uint32_t value = 0;

	for (unsigned int shift = 0; shift < 32; shift += 6) {
		const uint8_t byte = pp_cursor_u8(in);

		value |= (uint32_t)(byte & 0x3f) << shift;
		if (!(byte & 0x40))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/*
 * Only an entry's first byte has bit 7. It holds a form, and the number of code units less one.
 * Instructions that have no line of their own count as part of the line before.
 */
uint32_t pp_python_line(struct pp_bytes table, uint32_t first_line, int64_t offset)
{
	enum {
		SAME_LINE = 10, /* and up to two more, for the lines after it */
		NO_COLUMNS = 13,
		LONG_FORM = 14,
	};
	struct pp_cursor in = pp_cursor_over(table, false);
	uint32_t line = first_line;

	while (offset >= 0 && pp_cursor_left(&in)) {
		const uint8_t head = pp_cursor_u8(&in);
		const uint32_t form = pp_bits(head, 6, 3);

		if (!pp_bit(head, 7))
			continue;
		if (form == NO_COLUMNS || form == LONG_FORM)
			line += take_line_delta(&in);
		else if (form >= SAME_LINE && form < NO_COLUMNS)
			line += form - SAME_LINE;
		offset -= CODE_UNIT * ((int64_t)pp_bits(head, 2, 0) + 1);
	}
	return offset >= 0 || in.overrun ? 0 : line ? line : first_line;
}
