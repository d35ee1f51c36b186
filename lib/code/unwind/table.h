/* Compiles .eh_frame into rows that a BPF program can search. For x86-64 and arm64. */
#pragma once

#include "code/symbols/fdes.h"
#include "code/unwind/rules.h"

#include <linux/types.h>

#include "code/unwind/row.h"

/* Sorted by `start`. What lies before the first row is a gap. All zero is empty. */
struct pp_unwind_table {
	PP_VEC(struct pp_unwind_row) rows;
};

/* Of `file`, only the segments are used. What is damaged or beyond 4 GiB is left as a gap. */
void pp_unwind_table_compile(struct pp_unwind_table *table, const struct pp_elf *file,
			     const struct pp_frame_section *section);

/* The row that says the same as a rule; INTRICATE if none does. Its `start` is 0. */
struct pp_unwind_row pp_unwind_row_of(const struct pp_registers *machine,
				      const struct pp_rule *rule);
