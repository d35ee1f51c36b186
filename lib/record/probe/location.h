/* Where a variable or an argument is at a site, as a fetch. */
#pragma once

#include "record/probe/fetch.h"
#include "record/probe/site.h"

enum pp_whereabouts {
	PP_LOCATED_NOWHERE,
	PP_LOCATED_VALUE,          /* the fetch gives the value */
	PP_LOCATED_ADDRESS,        /* the fetch gives its address */
	PP_LOCATED_AFTER_PROLOGUE, /* in a frame that the function has yet to set up */
};

/* Locates the part of a variable that begins `offset` bytes into it. */
enum pp_whereabouts pp_locate_variable(const struct pp_probe_binary *binary,
				       const struct pp_site *site, Dwarf_Die *variable,
				       uint64_t offset, struct pp_fetch *fetch);

/* The integer argument with this index, from 0, at a function's entry. */
enum pp_whereabouts pp_locate_argument(unsigned int index, struct pp_fetch *fetch);

/* The same for a marker. `*size` is in bytes, and negative for a signed one. */
enum pp_whereabouts pp_locate_marker_argument(const char *arguments, unsigned int index, int *size,
					      struct pp_fetch *fetch);
unsigned int pp_count_marker_arguments(const char *arguments);

/* Moves a function's entry to the end of its prologue. False if that is not known. */
bool pp_skip_prologue(struct pp_site *site);
