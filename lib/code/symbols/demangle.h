/* C++ and Rust names. */
#pragma once

/* The name for display, without parameters, which the caller frees; NULL if it is not mangled. */
char *pp_demangle(const char *name);
