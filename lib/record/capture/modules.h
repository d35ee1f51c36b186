/* The kernel's list of loaded modules. */
#pragma once

#include "base/alloc.h"

struct pp_loaded_module {
	char *name;
	uint64_t start, size;
};

struct pp_loaded_modules {
	PP_VEC(struct pp_loaded_module) list;
};

/* `proc` is where procfs is mounted. By address; modules that hide theirs are left out. */
struct pp_loaded_modules pp_loaded_modules_read(const char *proc);
void pp_loaded_modules_free(struct pp_loaded_modules *modules);

/* Changes whenever the list may have, and is far cheaper to read; 0 if sysfs cannot tell. */
uint64_t pp_loaded_modules_version(void);
