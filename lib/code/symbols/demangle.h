/* The names of C++, Rust, D and OCaml. */
#pragma once

#include "base/compiler.h"

/*
 * The name for display, which the caller frees; NULL if it is not mangled. `parameters` is for C++:
 * D's are always shown, and the others have none.
 */
char *pp_demangle(const char *name, bool parameters);
