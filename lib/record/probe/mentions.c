#include "record/probe/mentions.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/parse.h"

#include <dwarf.h>
#include <fnmatch.h>

enum {
	OFFSET_SIZE = 4, /* a string that is no longer than this is written in place */
};

/* libdw has inflated them. */
static struct pp_bytes section_of(const struct pp_probe_binary *binary, const char *name)
{
	return pp_elf_section_bytes(pp_elf_section(dwarf_getelf(binary->dwarf), name, NULL));
}

static bool is_worthwhile(const struct pp_probe_binary *binary)
{
	return binary->in_kernel && !binary->kernel_module && pp_probe_binary_has_lines(binary) &&
	       !pp_elf_is_big_endian(binary->file) &&
	       !pp_elf_section(dwarf_getelf(binary->dwarf), ".gnu_debugaltlink", NULL);
}

static struct pp_mentions begin(struct pp_bytes section, struct pp_bytes strings)
{
	const bool terminated = !strings.size || !strings.data[strings.size - 1];

	return (struct pp_mentions){ terminated ? section : (struct pp_bytes){ 0 },
				     pp_alloc(strings.size / 8 + 1, 1),
				     terminated ? strings.size : 0 };
}

static void want(struct pp_mentions *mentions, size_t offset)
{
	mentions->wanted[offset / 8] |= (uint8_t)(1u << offset % 8);
}

/* The next place in the strings that begins so, from `*offset` on. */
static bool find_text(struct pp_bytes strings, const char *text, size_t length, size_t *offset)
{
	const uint8_t *found = *offset < strings.size ? memmem(strings.data + *offset,
							       strings.size - *offset, text, length)
						      : NULL;

	if (found)
		*offset = (size_t)(found - strings.data);
	return found;
}

/* A linker lets one string be the tail of another. */
struct pp_mentions pp_mentions_of_function(const struct pp_probe_binary *binary,
					   const char *pattern)
{
	const size_t literal =
		strspn(pattern, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

	if (!is_worthwhile(binary) || literal < OFFSET_SIZE || !strchr("*?[", pattern[literal]))
		return (struct pp_mentions){ 0 };

	const struct pp_bytes strings = section_of(binary, ".debug_str");
	struct pp_mentions mentions = begin(section_of(binary, ".debug_info"), strings);

	for (size_t at = 0; mentions.strings_size && find_text(strings, pattern, literal, &at);
	     at++)
		if (fnmatch(pattern, (const char *)strings.data + at, 0) == 0)
			want(&mentions, at);
	return mentions;
}

struct pp_mentions pp_mentions_of_file(const struct pp_probe_binary *binary, const char *file)
{
	if (!is_worthwhile(binary))
		return (struct pp_mentions){ 0 };

	const struct pp_bytes strings = section_of(binary, ".debug_line_str");
	struct pp_mentions mentions = begin(section_of(binary, ".debug_line"), strings);

	mentions.file = pp_basename(file);
	for (size_t at = 0; find_text(strings, mentions.file, strlen(mentions.file) + 1, &at); at++)
		for (size_t start = at + 1; start > 0 && (start > at || strings.data[start - 1]);
		     start--)
			want(&mentions, start - 1);
	return mentions;
}

static bool has_offset(const struct pp_mentions *mentions, struct pp_bytes bytes)
{
	for (size_t at = 0; at + OFFSET_SIZE <= bytes.size; at++) {
		const uint32_t offset = pp_load_le32(bytes.data + at);
		const uint32_t index =
			offset < mentions->strings_size ? offset : (uint32_t)mentions->strings_size;

		if (PP_UNLIKELY(mentions->wanted[index / 8] >> index % 8 & 1))
			return true;
	}
	return false;
}

/* Of a line table, only the header, which lists the files. */
static struct pp_bytes bytes_of_unit(const struct pp_mentions *mentions, Dwarf_Die *unit)
{
	struct pp_cursor in = pp_cursor_over(mentions->section, false);
	Dwarf_Word start = dwarf_dieoffset(unit) - dwarf_cuoffset(unit);
	Dwarf_Attribute attribute;

	if (mentions->file &&
	    dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &start) != 0)
		return (struct pp_bytes){ 0 };
	pp_cursor_bytes(&in, start);

	uint32_t size = pp_cursor_u32(&in);

	if (mentions->file && size != UINT32_MAX) {
		pp_cursor_bytes(&in, pp_cursor_u16(&in) >= 5 ? 2 : 0);
		size = pp_cursor_u32(&in);
	}

	const struct pp_bytes bytes = pp_cursor_bytes(&in, size);

	return in.overrun ? (struct pp_bytes){ 0 } : bytes;
}

/* Other compilers, and GCC's link-time optimiser, refer to names in other ways. */
static bool is_plain_gcc(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));

	return producer && pp_starts_with(producer, "GNU C") &&
	       dwarf_whatform(&attribute) == DW_FORM_strp;
}

bool pp_unit_mentions(const struct pp_mentions *mentions, Dwarf_Die *unit)
{
	if (!mentions->section.size || (!mentions->file && !is_plain_gcc(unit)))
		return true;

	const struct pp_bytes bytes = bytes_of_unit(mentions, unit);

	return !bytes.size || has_offset(mentions, bytes) ||
	       (mentions->file &&
		memmem(bytes.data, bytes.size, mentions->file, strlen(mentions->file) + 1));
}

void pp_mentions_free(struct pp_mentions *mentions)
{
	free(mentions->wanted);
}
