/* Functions' names, as people type them. */
#pragma once

#include "base/compiler.h"

/* pp_name_matches() for a name from a symbol table or from DWARF. */
bool pp_function_matches(const char *pattern, const char *name);

/* The name for display, which the caller frees. */
char *pp_function_display(const char *name);

bool pp_symbol_is_mangled(const char *name);

/* A copy of the function that the compiler has changed, perhaps in its parameters. */
bool pp_symbol_is_clone(const char *name);

/* A piece split off a function: entering it is not a call. */
bool pp_symbol_is_fragment(const char *name);

/* The kernel's name for the bytes before a function. */
bool pp_symbol_is_padding(const char *name);

/* Whether `typed` is the whole of a path, or its last components. */
bool pp_path_matches(const char *typed, const char *path);
