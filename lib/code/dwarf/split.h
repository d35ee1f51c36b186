/* Split DWARF. libdw opens the files that a skeleton unit names, and would wait on a FIFO. */
#pragma once

#include "code/dwarf/sections.h"

/* Finds the split unit of a skeleton. False if its file is missing, or is not safe to open. */
PP_CHECKED bool pp_dwarf_split_unit(const struct pp_dwarf_sections *sections, Dwarf_Die *skeleton,
				    Dwarf_Die *split);
