#include "record/probe/types.h"

enum {
	NESTING_MAX = 32,
	OPEN_RECORDS_MAX = 1000, /* bases and nameless members; damage can make a circle */
};

bool pp_type_of(Dwarf_Die *typed, Dwarf_Die *type)
{
	return pp_die_reference(typed, DW_AT_type, type) && dwarf_peel_type(type, type) == 0;
}

uint64_t pp_type_size(Dwarf_Die *type)
{
	Dwarf_Word size;

	return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

bool pp_type_is_reference(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_reference_type ||
	       dwarf_tag(type) == DW_TAG_rvalue_reference_type;
}

bool pp_type_is_record(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type ||
	       dwarf_tag(type) == DW_TAG_union_type;
}

bool pp_type_is_signed(Dwarf_Die *type)
{
	Dwarf_Die underlying;
	const bool is_enum =
		dwarf_tag(type) == DW_TAG_enumeration_type && pp_type_of(type, &underlying);
	const uint64_t encoding = pp_die_number(is_enum ? &underlying : type, DW_AT_encoding, 0);

	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

static uint64_t bit_offset_of(Dwarf_Die *member)
{
	const uint64_t offset = 8 * pp_die_number(member, DW_AT_data_member_location, 0);

	if (dwarf_hasattr(member, DW_AT_bit_offset)) /* before DWARF 4: from the top of its word */
		return offset + 8 * pp_die_number(member, DW_AT_byte_size, 0) -
		       pp_die_number(member, DW_AT_bit_offset, 0) -
		       pp_die_number(member, DW_AT_bit_size, 0);
	return pp_die_number(member, DW_AT_data_bit_offset, offset);
}

static bool find_member(Dwarf_Die *record, const char *name, int *visits_left, Dwarf_Die *member,
			uint64_t *bit_offset)
{
	Dwarf_Die child, inner;

	PP_FOR_CHILDREN(child, record)
	{
		const char *own = dwarf_diename(&child);

		if (dwarf_tag(&child) == DW_TAG_member && own && !strcmp(own, name) &&
		    !dwarf_hasattr(&child, DW_AT_declaration)) {
			*member = child;
			*bit_offset += bit_offset_of(&child);
			return true;
		}
	}
	PP_FOR_CHILDREN(child, record)
	{
		const bool open =
			dwarf_tag(&child) == DW_TAG_inheritance
				? !dwarf_hasattr(&child, DW_AT_virtuality)
				: dwarf_tag(&child) == DW_TAG_member && !dwarf_diename(&child);

		if (open && --*visits_left > 0 && pp_type_of(&child, &inner) &&
		    find_member(&inner, name, visits_left, member, bit_offset)) {
			*bit_offset += bit_offset_of(&child);
			return true;
		}
	}
	return false;
}

bool pp_type_member(Dwarf_Die *record, const char *name, Dwarf_Die *member, uint64_t *bit_offset)
{
	int visits_left = OPEN_RECORDS_MAX;

	return find_member(record, name, &visits_left, member, bit_offset);
}

static void add_name(struct pp_buf *out, Dwarf_Die *typed, int depth)
{
	Dwarf_Die type;

	if (depth > NESTING_MAX || !pp_die_reference(typed, DW_AT_type, &type)) {
		pp_buf_text(out, "void");
		return;
	}

	const int tag = dwarf_tag(&type);
	const char *name = dwarf_diename(&type);

	pp_buf_text(out, tag == DW_TAG_const_type         ? "const "
			 : tag == DW_TAG_structure_type   ? "struct "
			 : tag == DW_TAG_union_type       ? "union "
			 : tag == DW_TAG_enumeration_type ? "enum "
							  : "");
	if (name || pp_type_is_record(&type) || tag == DW_TAG_enumeration_type) {
		pp_buf_text(out, name ? name : "{...}");
		return;
	}
	add_name(out, &type, depth + 1);
	pp_buf_text(out, tag == DW_TAG_pointer_type      ? " *"
			 : pp_type_is_reference(&type)   ? " &"
			 : tag == DW_TAG_array_type      ? "[]"
			 : tag == DW_TAG_subroutine_type ? "()"
							 : "");
}

void pp_type_name(struct pp_buf *out, Dwarf_Die *typed)
{
	add_name(out, typed, 0);
}
