/* The kernel's own list of its symbols. */
#pragma once

#include "code/symbols/table.h"

/* Fills and finishes `table`. Fails if the file cannot be read or hides its addresses. */
PP_CHECKED int pp_kallsyms_read(struct pp_symbol_table *table, const char *path,
				struct pp_error *error);

/* The address of one symbol, read without going through the whole list; 0 if it is absent or
 * hidden. */
uint64_t pp_kallsyms_address(const char *path, const char *name);

struct pp_kallsyms_line {
	uint64_t address; /* 0 if it is hidden */
	char type;
	const char *name;
	const char *owner; /* a module in brackets, or NULL */
};

/* Shows each line to `visit`, aliases and hidden addresses included. */
PP_CHECKED int pp_kallsyms_scan(const char *path,
				void (*visit)(void *context, const struct pp_kallsyms_line *line),
				void *context, struct pp_error *error);
