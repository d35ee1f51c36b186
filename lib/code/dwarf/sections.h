/* A libdw session for looking up code, with its sections ready to be read. */
#pragma once

#include "code/elf/file.h"

#include <elfutils/libdw.h>

struct pp_dwarf_sections {
	Dwarf *dwarf;
	struct pp_bytes line, line_str, str;
	bool big_endian;
	uint64_t code_start; /* what lies below it describes functions that the linker discarded */
	uint64_t bias;       /* from the addresses of the file's symbols to those of its DWARF */
	char *path;          /* without links, as libdw knows it; NULL for an image in memory */

	Elf *elf;
	PP_VEC(void *) buffers;
};

/* Borrows `file`, and holds no descriptor. Close the sections whether or not this succeeds. */
PP_CHECKED bool pp_dwarf_sections_open(struct pp_dwarf_sections *sections,
				       const struct pp_elf *file);
void pp_dwarf_sections_close(struct pp_dwarf_sections *sections);

/* The text of a DIE's own attribute, or NULL. */
static inline const char *pp_die_string(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}
