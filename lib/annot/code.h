/* Finds the bytes of a function: in its binary, in a copy of kcore, a jitdump or the stream. */
#pragma once

#include "disasm/disasm.h"
#include "symbolize/symbolizer.h"

/* What `perf record --kcore` saves: the file kcore, with the kallsyms of the same boot beside it.
 */
struct pp_saved_kcore {
	struct pp_elf *file;
	char *kallsyms; /* NULL if there is none */
};

/* `path` is the file, its directory, or the directory that holds kcore_dir. */
PP_CHECKED int pp_saved_kcore_open(struct pp_saved_kcore *kcore, const char *path,
				   struct pp_error *error);
void pp_saved_kcore_close(struct pp_saved_kcore *kcore);

struct pp_code_finder {
	struct pp_defs *defs;
	struct pp_symbolizer *symbolizer;
	const struct pp_saved_kcore *kcore; /* or NULL */
	const char *arch;                   /* of the recording, for modules that do not say */
	const char *symfs;
};

/* Addresses in the result are those of its file, if it has one. */
PP_CHECKED int pp_find_code(const struct pp_code_finder *finder, struct pp_location start,
			    uint64_t size, const char *name, struct pp_code *code,
			    struct pp_error *error);
