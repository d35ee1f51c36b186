/*
 * One unit's line table, DWARF 2 to 5. libdw's reader is not used for it: that sorts the rows of
 * all sequences together, so those of functions that the linker discarded land among live code.
 */
#pragma once

#include "code/dwarf/sections.h"

struct pp_line_row {
	uint64_t address;
	uint32_t file, line, column, discriminator;
};

struct pp_lines;

/* Never NULL: a damaged table has the rows that precede the damage. `directory` may be NULL. */
struct pp_lines *pp_lines_open(const struct pp_dwarf_sections *sections, uint64_t offset,
			       const char *directory);
void pp_lines_close(struct pp_lines *lines);

/* The row that covers an address, or NULL. */
const struct pp_line_row *pp_lines_find(struct pp_lines *lines, uint64_t address);

/* A file's path, or NULL. It lasts as long as the table. */
const char *pp_lines_file(struct pp_lines *lines, uint64_t index);
