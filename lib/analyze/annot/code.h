/* Finds the bytes of a function: in its binary, in kcore, a jitdump or the stream. */
#pragma once

#include "code/disasm/disasm.h"
#include "code/kernel/kcore.h"
#include "code/symbolize/symbolizer.h"

/* kcore, and if it is a copy, the same as a mapped file, for the disassemblers. All zero is none.
 */
struct pp_saved_kcore {
	struct pp_kcore *memory;
	struct pp_elf *file;
};

struct pp_code_finder {
	struct pp_defs *defs;
	struct pp_symbolizer *symbolizer;
	struct pp_saved_kcore kcore;
	const char *arch; /* of the recording, for modules that do not say */
	const char *symfs;
	const char *release; /* of the recorded kernel */
};

/* Addresses in the result are those of its file, if it has one. */
PP_CHECKED int pp_find_code(const struct pp_code_finder *finder, struct pp_location start,
			    uint64_t size, const char *name, struct pp_code *code,
			    struct pp_error *error);
