/* A DWARF line table, which is also its own table of strings. */
#include "fuzz.h"

#include "code/dwarf/lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pp_bytes bytes = { data, size };
	const struct pp_dwarf_sections sections = { .line = bytes,
						    .line_str = bytes,
						    .str = bytes };
	struct pp_lines *lines = pp_lines_open(&sections, 0, size % 2 ? "/src" : NULL);

	for (uint64_t i = 0; i < 8; i++) {
		const struct pp_line_row *line = pp_lines_find(lines, 0x401000 + 9 * i);

		pp_lines_file(lines, line ? line->file : i);
	}
	pp_lines_close(lines);
	return 0;
}
