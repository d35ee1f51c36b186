/* Where in the source an address is. A unit or a function is read when it is first needed. */
#pragma once

#include "code/elf/file.h"

/* The strings may be NULL, and last as long as the struct pp_dwarf. */
struct pp_source_function {
	const char *name; /* mangled, if the compiler recorded that */
	const char *file; /* where it is declared */
	uint32_t line;
};

struct pp_source_frame {
	struct pp_source_function function;
	const char *file;
	uint32_t line, column, discriminator;
};

/* That for want of which inlined functions are not known. */
enum pp_missing_dwarf {
	PP_MISSING_NOTHING,
	PP_MISSING_DWZ,
	PP_MISSING_DWO,
	PP_MISSING_IN_PACKAGE, /* there is a .dwp file, without the unit */
	PP_MISSING_GO_DATA,
};

struct pp_source_chain {
	PP_VEC(struct pp_source_frame) frames; /* the innermost first; the real function last */
	enum pp_missing_dwarf missing;
};

struct pp_dwarf;

/* Borrows the files; all but the first may be NULL. NULL if there is no DWARF that can be read. */
struct pp_dwarf *pp_dwarf_open(const struct pp_elf *file, const struct pp_elf *dwz,
			       const struct pp_elf *package);
void pp_dwarf_close(struct pp_dwarf *dwarf);

/* False only if no function of this name was compiled into the file. Reads all the strings. */
bool pp_dwarf_may_name(const struct pp_dwarf *dwarf, const char *name);

/* Replaces the content of `chain`, which has no frames if nothing is known. */
void pp_dwarf_find(struct pp_dwarf *dwarf, uint64_t vaddr, struct pp_source_chain *chain);
