/* Finds the ELF file of a recorded module, and refuses one that is not the file that ran. */
#pragma once

#include "elf/file.h"
#include "stream/defs.h"

struct pp_search_options {
	const char *symfs; /* the root under which recorded paths are looked up, or NULL */
};

/* The entries of an option table for any tool that opens binaries. */
#define PP_SEARCH_OPTIONS(options)                                                                 \
	{                                                                                          \
		"symfs", 0, "DIR", "look for binaries under DIR", PP_OPTION_TEXT,                  \
			&(options)->symfs                                                          \
	}

struct pp_binary {
	struct pp_elf *file; /* NULL if there is none that can be trusted */
	bool mismatched;     /* one was found, and refused */
	char *problem;       /* without a file: the path, the cause and the remedy */
	size_t index;        /* dense, for arrays of what a caller derives from each binary */
};

struct pp_binaries;

struct pp_binaries *pp_binaries_create(const struct pp_search_options *options);
void pp_binaries_destroy(struct pp_binaries *binaries);

/* Never NULL. Each module is looked for once; the result outlives resets. */
const struct pp_binary *pp_binaries_find(struct pp_binaries *binaries, const struct pp_defs *defs,
					 pp_id module);
