/* What probes need to know of DWARF types. */
#pragma once

#include "record/probe/scopes.h"

#include "base/buf.h"

/* The type of a variable, member or function, or that a type points to, without typedefs and
 * qualifiers. False for void. */
PP_CHECKED bool pp_type_of(Dwarf_Die *typed, Dwarf_Die *type);

/* In bytes; 0 if it is not known. */
uint64_t pp_type_size(Dwarf_Die *type);

bool pp_type_is_reference(Dwarf_Die *type);
bool pp_type_is_record(Dwarf_Die *type);
bool pp_type_is_signed(Dwarf_Die *type);

/* Looks in base classes and nameless members too. Adds its offset, in bits, to `*bit_offset`. */
PP_CHECKED bool pp_type_member(Dwarf_Die *record, const char *name, Dwarf_Die *member,
			       uint64_t *bit_offset);

/* Appends the declared type, roughly as C would write it. */
void pp_type_name(struct pp_buf *out, Dwarf_Die *typed);
