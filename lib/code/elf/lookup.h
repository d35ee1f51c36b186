/* What the files behind binaries.h share. */
#pragma once

#include "code/elf/binaries.h"

struct pp_binary_entry {
	struct pp_binary binary; /* first, so that a binary leads back to its entry */
	char *path;              /* as recorded */
	char *root;              /* under which the file was found */
	char *key;               /* of its files in the recording */
	struct pp_buf build_id;
	struct pp_elf *debug, *dwz, *package;
	bool debug_sought, copies_sought;
	bool is_copy; /* its file came from the recording */
	bool wanted, of_kernel;
	bool changed; /* one of its files has, and that is noted */
};

struct pp_binaries {
	struct pp_search_options options;
	struct pp_origin origin;
	struct pp_pool identities;
	PP_VEC(struct pp_binary_entry *) found; /* by id in `identities`, less 1; NULL if closed */
	size_t found_before;                    /* when the idle ones were last closed */
	struct pp_buf key;
	struct pp_notes changes; /* not yet handed on */
};

/* The search for one module. */
struct pp_lookup {
	const struct pp_binaries *binaries;
	const struct pp_defs *defs;
	pp_id id;
	struct pp_module module;
	struct pp_binary_entry *entry;
};

/* Each gives the entry its file, or else a problem. `path` is as in pp_binaries_find_kernel(). */
void pp_look_up_binary(const struct pp_lookup *lookup);
void pp_look_up_kernel(const struct pp_lookup *lookup, const char *release, const char *path);
