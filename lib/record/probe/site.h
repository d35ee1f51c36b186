/* The addresses that a place in the source stands for. */
#pragma once

#include "record/events/names.h"
#include "record/events/numbers.h"
#include "record/probe/binary.h"

/* Nested DIEs, from a compilation unit inwards. */
struct pp_scopes {
	PP_VEC(Dwarf_Die) list;
};

struct pp_site {
	uint64_t address;
	char *function; /* for display; or a marker's PROVIDER:NAME */
	bool at_entry;  /* of the function or of its inlined copy */
	bool inlined;
	struct pp_scopes scopes;      /* empty without DWARF */
	const char *marker_arguments; /* for a USDT marker, as its note gives them; else NULL */
	uint64_t semaphore;           /* its address, or 0 */
	const struct pp_probe_binary *binary;
};

/* All zero is empty. */
struct pp_sites {
	PP_VEC(struct pp_site) list;
};

void pp_sites_free(struct pp_sites *sites);

/* FUNCTION[@FILE], FUNCTION+OFFSET, FUNCTION:LINES, FILE:LINE, 0xADDRESS or %[PROVIDER:]MARKER.
 * Fails if there are none. */
PP_CHECKED int pp_find_sites(const struct pp_probe_binary *binary, const char *place,
			     struct pp_sites *sites, struct pp_error *error);

/* The entries of the functions that match, and of their inlined copies. `file` may be NULL. */
void pp_find_entries(const struct pp_probe_binary *binary, const char *pattern, const char *file,
		     struct pp_sites *sites);

/* Each copy of a line's first statement. */
void pp_find_line(const struct pp_probe_binary *binary, const char *file, int line,
		  struct pp_sites *sites);

/* The USDT markers that match [PROVIDER:]NAME. */
void pp_find_markers(const struct pp_probe_binary *binary, const char *pattern,
		     struct pp_sites *sites);

/* Adds the lines of a file at which statements begin. Returns its whole path, which the caller
 * frees, or NULL. */
char *pp_find_statements(const struct pp_probe_binary *binary, const char *file,
			 struct pp_numbers *lines);

/* The last line of the site's function that has code. */
int pp_site_last_line(const struct pp_site *site);
