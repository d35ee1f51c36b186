/* Finds the ELF file of a recorded module, and refuses one that is not the file that ran. */
#pragma once

#include "code/elf/search.h"
#include "stream/defs.h"
#include "stream/notes.h"

struct pp_binary {
	struct pp_elf *file; /* NULL if there is none that can be trusted */
	bool mismatched;     /* one was found, and refused */
	char *problem;       /* without a file: the path, the cause and the remedy */
	size_t index;        /* dense, for arrays of what a caller derives from each binary */
};

/* What is known of the recording as a whole. It serves modules that have no build-id. */
struct pp_origin {
	bool this_kernel; /* it was made under the running kernel's release, whose vDSO thus fits */
	uint64_t written; /* if not 0, a time of day in nanoseconds at which it was complete */
};

struct pp_binaries;

struct pp_binaries *pp_binaries_create(const struct pp_search_options *options);
void pp_binaries_destroy(struct pp_binaries *binaries);

/* Applies to the modules that are asked for from now on. */
void pp_binaries_set_origin(struct pp_binaries *binaries, struct pp_origin origin);

/* Never NULL. Each module is looked for once; the result lasts until pp_binaries_close_idle(). */
const struct pp_binary *pp_binaries_find(struct pp_binaries *binaries, const struct pp_defs *defs,
					 pp_id module);

/*
 * The file with a binary's DWARF or full symbol table, or NULL. It may be the binary's own file,
 * and may exist though that does not. It is looked for at the first call.
 */
const struct pp_elf *pp_binaries_debug_file(struct pp_binaries *binaries,
					    const struct pp_binary *binary);

/* The dwz file that the debug file's .gnu_debugaltlink names, or NULL. */
const struct pp_elf *pp_binaries_dwz_file(struct pp_binaries *binaries,
					  const struct pp_binary *binary);

/* The .dwp package that goes with the debug file, or NULL. */
const struct pp_elf *pp_binaries_package(struct pp_binaries *binaries,
					 const struct pp_binary *binary);

/*
 * The vmlinux or .ko file of a kernel's module: `path` if that is not NULL, else one that has the
 * recorded build-id. Offsets in the kernel's mappings are not offsets in these files.
 */
const struct pp_binary *pp_binaries_find_kernel(struct pp_binaries *binaries,
						const struct pp_defs *defs, pp_id module,
						const char *release, const char *path);

/* Notes each file that has been overwritten while it was open, once. It costs a stat() for each. */
void pp_binaries_note_changes(struct pp_binaries *binaries, struct pp_notes *notes);

/* Whether so many have been found since the idle ones were last closed that it is time again. */
bool pp_binaries_are_many(const struct pp_binaries *binaries);

/* Whether it has not been asked for since then. The kernel's are never idle. */
bool pp_binary_is_idle(const struct pp_binary *binary);

/* Frees those. One that is asked for again is looked for again, and has the index that it had. */
void pp_binaries_close_idle(struct pp_binaries *binaries);
