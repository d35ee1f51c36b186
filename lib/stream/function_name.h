/* Functions' names as people type them: the one rule for every option that takes a function. */
#pragma once

#include "stream/defs.h"

/*
 * Whether a pattern stands for a function. `name` is the name for display, and `linkage` that in
 * the symbol table, or NULL or empty; either may be mangled.
 *
 * A pattern is one of those names, or a glob. Outer scopes, template arguments, Rust's traits and
 * hashes, OCaml's stamp and a clone's suffix may be left out. A leading "::" forbids outer scopes,
 * and parameter types pick one overload. Shared code, "f or g", answers to each name. A PLT stub is
 * not the function that it leads to.
 *
 * It allocates, and may demangle: ask once for each symbol.
 */
bool pp_name_matches(const char *pattern, const char *name, const char *linkage);

static inline bool pp_symbol_matches(const struct pp_defs *defs, struct pp_symbol symbol,
				     const char *pattern)
{
	return symbol.name && pp_name_matches(pattern, pp_string(defs, symbol.name),
					      pp_string(defs, symbol.linkage));
}

/* What joins the names of functions that share an address. */
#define PP_NAME_OR " or "

/* Without the suffix of a clone or a version, as in f.constprop.0 and f@GLIBC_2.2.5. */
size_t pp_name_stem_length(const char *name);

/* That stem, demangled if it is C++ or Rust. The caller frees it. */
char *pp_name_stem(const char *name, bool with_parameters);

/* Where the parameters begin in a name for display, or else its length. */
size_t pp_name_length_before_parameters(const char *name);
