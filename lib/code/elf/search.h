/* Where binaries and their debug files are looked for. */
#pragma once

#include "code/elf/file.h"

struct pp_search_options {
	const char *symfs; /* the root under which recorded paths are looked up, or NULL */
	const char *debug_dirs[16];
	size_t debug_dir_count;
	const struct pp_embedded *embedded; /* the files that the input carries, or NULL */
};

int pp_search_add_debug_dir(void *options, const char *directory, struct pp_error *error);

/* clang-format off */
/* The entries of an option table for any tool that opens binaries. */
#define PP_SEARCH_OPTIONS(options) \
	{ "symfs", 0, "DIR", "look for binaries under DIR", PP_OPTION_TEXT, &(options)->symfs }, \
	{ "debug-dir", 0, "DIR", "look in DIR too for debug files and build-ids", PP_OPTION_CALL, (options), \
	  .parse = pp_search_add_debug_dir }
/* clang-format on */

enum pp_wanted {
	PP_WANT_CODE,
	PP_WANT_DEBUG, /* a file with DWARF, or failing that with a symbol table */
};

/*
 * These return NULL, or a file that is known to belong and that the caller closes. `root` is the
 * prefix under which the recorded machine's files lie: "" if they are this machine's.
 */

/* Looks in build-id directories and perf's cache, then asks the servers in $DEBUGINFOD_URLS. */
struct pp_elf *pp_search_build_id(const struct pp_search_options *options, const char *root,
				  struct pp_bytes build_id, enum pp_wanted wanted);

/* The separate debug file of `file`, which was recorded at `path`. */
struct pp_elf *pp_search_debug_file(const struct pp_search_options *options, const char *root,
				    const char *path, const struct pp_elf *file);

/* The file into which dwz moved part of a debug file's DWARF. */
struct pp_elf *pp_search_dwz_file(const struct pp_search_options *options, const char *root,
				  const struct pp_elf *debug, const char *path,
				  struct pp_bytes build_id);

/* A .dwp package; only its units' ids can show that it belongs. `file` may be NULL. */
struct pp_elf *pp_search_package(const struct pp_search_options *options, const char *path,
				 const struct pp_elf *file, const struct pp_elf *debug);

/* The path of a member of perf's cache, such as "kallsyms", which the caller frees; or NULL. */
char *pp_perf_cache_path(struct pp_bytes build_id, const char *member);

enum {
	PP_VMLINUX_PLACES = 4
};

/* One of the paths at which distributions put a kernel's image. The caller frees it. */
char *pp_vmlinux_path(const char *root, const char *release, size_t place);

bool pp_elf_has_code(const struct pp_elf *file);
bool pp_elf_has_dwarf(const struct pp_elf *file);
