/* A program or library to be probed, with its separate debug file if it has one. */
#pragma once

#include "code/elf/file.h"

#include <elfutils/libdwfl.h>

struct pp_function_symbol {
	const char *name;
	uint64_t address, size;
	bool indirect; /* it only chooses the code that will run */
};

struct pp_probe_binary {
	struct pp_elf *file; /* its path is absolute */
	Dwfl *session;
	Dwfl_Module *module;
	Dwarf *dwarf; /* NULL without debug information */
	PP_VEC(struct pp_function_symbol) functions;
};

/* A name without a slash is also looked for in $PATH and among the system's libraries. */
struct pp_probe_binary *pp_probe_binary_open(const char *name, struct pp_error *error);
void pp_probe_binary_close(struct pp_probe_binary *binary);

/* The function symbol that covers an address, or NULL. */
const struct pp_function_symbol *pp_probe_binary_function(const struct pp_probe_binary *binary,
							  uint64_t address);

/* False for the addresses that a linker leaves in the DWARF of code that it dropped. */
bool pp_probe_binary_has_code(const struct pp_probe_binary *binary, uint64_t address);

/* Whether an instruction of the function begins there. A probe anywhere else would corrupt one. */
bool pp_probe_binary_is_boundary(const struct pp_probe_binary *binary,
				 const struct pp_function_symbol *function, uint64_t address);
