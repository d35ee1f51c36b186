/*
 * A .dwp package, which libdw reads only from 0.191. Each of its units is given to libdw as a file
 * of its own, made of its slices of the package and of its addresses in the binary.
 */
#pragma once

#include "code/dwarf/sections.h"

struct pp_dwarf_package;

/* Borrows both. */
struct pp_dwarf_package *pp_dwarf_package_create(const struct pp_elf *file,
						 const struct pp_dwarf_sections *main);
void pp_dwarf_package_destroy(struct pp_dwarf_package *package);

/* Finds the split unit of a skeleton. False if the package is of another build. */
PP_CHECKED bool pp_dwarf_package_unit(struct pp_dwarf_package *package, Dwarf_Die *skeleton,
				      Dwarf_Die *split);

/* Where dwarf_ranges() must start for a DIE, with what base; 0 if it can tell by itself. */
ptrdiff_t pp_dwarf_package_ranges(const struct pp_dwarf_package *package, Dwarf_Die *die,
				  Dwarf_Addr *base);
