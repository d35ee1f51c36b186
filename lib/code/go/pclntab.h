/* Go's own table of functions, lines and inlined calls, which stripping leaves: Go 1.18 and later.
 */
#pragma once

#include "code/dwarf/source.h"
#include "code/symbols/table.h"

struct pp_go_table {
	struct pp_bytes names, units, files, programs, functions; /* each to the end of the table */
	struct pp_bytes
		function_data; /* empty if it was not found, and then so are inlined calls */
	uint64_t text;
	uint32_t count;
	uint8_t quantum; /* the size of the smallest instruction */
	bool big_endian;
	bool has_start_lines; /* since Go 1.20 */
};

/* False if the file has none that can be read. The table borrows from it. */
PP_CHECKED bool pp_go_table_open(struct pp_go_table *table, const struct pp_elf *file);

/* The same for the bare table, without `function_data`. */
PP_CHECKED bool pp_go_table_parse(struct pp_go_table *table, struct pp_bytes bytes,
				  bool big_endian);

void pp_symbol_table_add_go(struct pp_symbol_table *symbols, const struct pp_go_table *table);

/* As pp_dwarf_find(). */
void pp_go_find(const struct pp_go_table *table, uint64_t vaddr, struct pp_source_chain *chain);
