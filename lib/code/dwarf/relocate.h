/* A kernel module is a relocatable file: its DWARF has no addresses until it is relocated. */
#pragma once

#include "base/compiler.h"

#include <gelf.h>

/* Where .text is put. All else is put lower, as if the linker had discarded it. */
#define PP_RELOCATED_TEXT (UINT64_C(1) << 31)

/* Changes the debug sections in memory. False if any relocation is of an unknown type. */
PP_CHECKED bool pp_dwarf_relocate(Elf *elf);
