/* The entries of .eh_frame or .debug_frame, each of which describes one function's frames. */
#pragma once

#include "base/cursor.h"
#include "base/ranges.h"
#include "code/elf/composed.h"
#include "code/elf/file.h"

struct pp_frame_section {
	struct pp_elf_target target;
	struct pp_bytes bytes;
	uint64_t address;
	bool is_debug_frame;
	uint64_t code_start; /* entries below it are of functions that the linker discarded */
};

/* Empty if the file has none. */
struct pp_frame_section pp_eh_frame_of(const struct pp_elf *file);

/* Adds the addresses of each entry that has live code, with its offset as the value. Unsorted. */
void pp_list_fdes(const struct pp_frame_section *section, struct pp_ranges *fdes);

/*
 * Makes an .eh_frame in `out`, of the entry at an offset and its CIE. Returns where it belongs.
 * Adds nothing if they are damaged, or name a register beyond 255.
 */
uint64_t pp_isolate_fde(const struct pp_frame_section *section, uint64_t offset,
			struct pp_buf *out);

/* An entry's programs, which point into its section, and what its CIE says of them. */
struct pp_fde {
	struct pp_bytes initial, program;
	uint64_t code_factor, return_register;
	int64_t data_factor;
	bool is_signal;
};

/* False if the entry at an offset is damaged. */
PP_CHECKED bool pp_read_fde(const struct pp_frame_section *section, uint64_t offset,
			    struct pp_fde *fde);
