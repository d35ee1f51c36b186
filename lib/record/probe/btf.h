/* The running kernel's BTF, restated as DWARF, so that values have one kind of type information. */
#pragma once

#include "record/probe/binary.h"

/* Gives DWARF, with types and parameters but no lines or locations, to a binary that has only the
 * functions of kallsyms. Does nothing if the kernel has no BTF for it. */
void pp_probe_binary_add_btf(struct pp_probe_binary *binary);

struct btf;

/* The same with any BTF, in which `first` is the binary's own first type. */
void pp_probe_binary_convert_btf(struct pp_probe_binary *binary, const struct btf *btf,
				 uint32_t first);
