/* Finding one's way among DIEs. */
#pragma once

#include "record/probe/site.h"

#include <dwarf.h>

/* Deeper than this is a loop in damaged DWARF. */
enum {
	PP_DIE_DEPTH_MAX = 256
};

#define PP_FOR_CHILDREN(child, parent)                                                             \
	for (int more_##child = dwarf_child(parent, &(child)); more_##child == 0;                  \
	     more_##child = dwarf_siblingof(&(child), &(child)))

static inline bool pp_die_is_function(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_subprogram || dwarf_tag(die) == DW_TAG_inlined_subroutine;
}

/* Both follow abstract origins and specifications. */
bool pp_die_reference(Dwarf_Die *die, unsigned int name, Dwarf_Die *target);
uint64_t pp_die_number(Dwarf_Die *die, unsigned int name, uint64_t otherwise);

/* The file that declares it, or NULL. */
const char *pp_die_file(Dwarf_Die *die);

/* A function's linkage name, or else its name within its scopes. The caller frees it. */
char *pp_die_function_name(Dwarf_Die *die);

PP_CHECKED bool pp_die_entry(Dwarf_Die *die, uint64_t *address);

/* Steps through the units. `*unit` starts as NULL. `lines` is the DIE with the line table. */
bool pp_next_unit(const struct pp_probe_binary *binary, Dwarf_CU **unit, Dwarf_Die *top,
		  Dwarf_Die *lines);

/* Adds the scopes within the last one that hold the address; without `inlines`, only blocks. */
void pp_scopes_descend(struct pp_scopes *scopes, uint64_t address, bool inlines);

/* The innermost function, inlined or not; with `real`, the one that has the frame; or NULL. */
Dwarf_Die *pp_scopes_function(const struct pp_scopes *scopes, bool real);

/* Adds a site with a copy of the scopes, named after their innermost function or its symbol. */
struct pp_site *pp_sites_add(struct pp_sites *sites, const struct pp_probe_binary *binary,
			     uint64_t address, const struct pp_scopes *scopes);

/* Adds the variables and parameters that can be named at a site, innermost first. */
void pp_site_variables(const struct pp_site *site, struct pp_scopes *variables);

/* The same, or a variable of the site's file. */
PP_CHECKED bool pp_site_variable(const struct pp_site *site, const char *name, Dwarf_Die *variable);
