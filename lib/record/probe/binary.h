/* A program, library, kernel or module to be probed, with its debug information if it has any. */
#pragma once

#include "base/pool.h"
#include "code/elf/composed.h"
#include "code/elf/file.h"

#include <elfutils/libdwfl.h>

struct pp_function_symbol {
	const char *name;
	uint64_t address, size;
	bool indirect; /* it only chooses the code that will run */
};

struct pp_code_range {
	uint64_t start, size;
};

struct pp_probe_binary {
	char *name;          /* for messages */
	struct pp_elf *file; /* its path is absolute; NULL if all comes from the running kernel */
	Dwfl *session;
	Dwfl_Module *module;
	Dwarf *dwarf; /* NULL without debug information */
	PP_VEC(struct pp_function_symbol) functions;
	PP_VEC(struct pp_code_range) code;

	bool in_kernel;
	char *kernel_module; /* its name, or NULL for the kernel proper */
	uint64_t shift;      /* from a vmlinux's addresses to the running kernel's */
	bool placed;         /* pp_kernel_address() can tell those */

	/* Without a file, the names are those of kallsyms, and any DWARF is made from BTF. */
	struct pp_pool names;
	struct pp_buf made_dwarf;
	struct pp_composed_elf composed;
};

/* The absolute path of a file, which the caller frees; or NULL. A name without a slash is also
 * looked for in $PATH and among the system's libraries. */
char *pp_probe_find_file(const char *name);

/* Takes `file`. */
struct pp_probe_binary *pp_probe_binary_of_file(struct pp_elf *file, struct pp_error *error);
void pp_probe_binary_close(struct pp_probe_binary *binary);

/* After adding functions. */
void pp_probe_binary_sort(struct pp_probe_binary *binary);

static inline bool pp_probe_binary_has_lines(const struct pp_probe_binary *binary)
{
	return binary->dwarf && binary->file;
}

/* How to get debug information for it, as the end of a sentence. */
const char *pp_probe_binary_remedy(const struct pp_probe_binary *binary);

/* The function symbol that covers an address, or NULL. */
const struct pp_function_symbol *pp_probe_binary_function(const struct pp_probe_binary *binary,
							  uint64_t address);

/* False for the addresses that a linker leaves in the DWARF of code that it dropped. */
bool pp_probe_binary_has_code(const struct pp_probe_binary *binary, uint64_t address);

/* Whether an instruction of the function begins there. A probe anywhere else would corrupt one. */
bool pp_probe_binary_is_boundary(const struct pp_probe_binary *binary,
				 const struct pp_function_symbol *function, uint64_t address);
