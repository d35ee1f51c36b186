#include "record/probe/scopes.h"

#include "base/buf.h"
#include "record/probe/match.h"

bool pp_die_reference(Dwarf_Die *die, unsigned int name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

uint64_t pp_die_number(Dwarf_Die *die, unsigned int name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0
		       ? value
		       : otherwise;
}

/* Older libdw takes file 0, which DWARF 5 allows, for no file. */
const char *pp_die_file(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) != 0 ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

static void add_qualifiers(struct pp_buf *out, Dwarf_Die declaration)
{
	Dwarf_Die *scopes = NULL;

	for (int i = 0; i < PP_DIE_DEPTH_MAX; i++)
		if (!pp_die_reference(&declaration, DW_AT_abstract_origin, &declaration) &&
		    !pp_die_reference(&declaration, DW_AT_specification, &declaration))
			break;
	for (int i = dwarf_getscopes_die(&declaration, &scopes) - 2; i > 0; i--)
		if (dwarf_diename(&scopes[i]))
			pp_buf_printf(out, "%s::", dwarf_diename(&scopes[i]));
	free(scopes);
}

char *pp_die_function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *linkage =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
	const char *name = dwarf_diename(die);
	struct pp_buf text = { 0 };
	Dwarf_Die unit;

	if (linkage && (!name || pp_symbol_is_mangled(linkage)))
		return pp_strdup(linkage);

	const int language = dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL));

	if (language != DW_LANG_C89 && language != DW_LANG_C99 && language != DW_LANG_C11)
		add_qualifiers(&text, *die);
	pp_buf_text(&text, name ? name : "");
	pp_buf_c_string(&text);
	return (char *)text.data;
}

bool pp_die_entry(Dwarf_Die *die, uint64_t *address)
{
	Dwarf_Addr base, end;

	return dwarf_entrypc(die, address) == 0 || dwarf_ranges(die, 0, &base, address, &end) > 0;
}

bool pp_next_unit(const struct pp_probe_binary *binary, Dwarf_CU **unit, Dwarf_Die *top,
		  Dwarf_Die *lines)
{
	Dwarf_Die split;
	uint8_t type;

	while (binary->dwarf &&
	       dwarf_get_units(binary->dwarf, *unit, unit, NULL, &type, lines, &split) == 0) {
		*top = type == DW_UT_skeleton && split.addr ? split : *lines;
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			return true;
	}
	return false;
}

static bool find_inner(Dwarf_Die *parent, uint64_t address, bool inlines, int depth,
		       Dwarf_Die *found)
{
	Dwarf_Die child;

	PP_FOR_CHILDREN(child, parent)
	{
		const int tag = dwarf_tag(&child);
		const bool groups = tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
				    tag == DW_TAG_class_type || tag == DW_TAG_module ||
				    tag == DW_TAG_subprogram;
		uint64_t entry;

		/* The first statements of an inlined copy may take no instructions, and so lie
		 * outside it. */
		if ((tag == DW_TAG_lexical_block || (inlines && pp_die_is_function(&child))) &&
		    (dwarf_haspc(&child, address) > 0 ||
		     (tag == DW_TAG_inlined_subroutine && pp_die_entry(&child, &entry) &&
		      entry == address))) {
			*found = child;
			return true;
		}
		if (inlines && groups && depth < PP_DIE_DEPTH_MAX &&
		    find_inner(&child, address, true, depth + 1, found))
			return true;
	}
	return false;
}

void pp_scopes_descend(struct pp_scopes *scopes, uint64_t address, bool inlines)
{
	Dwarf_Die inner;

	while (scopes->list.count < PP_DIE_DEPTH_MAX &&
	       find_inner(&scopes->list.items[scopes->list.count - 1], address, inlines, 0, &inner))
		PP_VEC_PUSH(&scopes->list, inner);
}

Dwarf_Die *pp_scopes_function(const struct pp_scopes *scopes, bool real)
{
	for (size_t i = scopes->list.count; i-- > 0;) {
		Dwarf_Die *die = &scopes->list.items[i];

		if (real ? dwarf_tag(die) == DW_TAG_subprogram : pp_die_is_function(die))
			return die;
	}
	return NULL;
}

struct pp_site *pp_sites_add(struct pp_sites *sites, const struct pp_probe_binary *binary,
			     uint64_t address, const struct pp_scopes *scopes)
{
	const struct pp_function_symbol *symbol = pp_probe_binary_function(binary, address);
	Dwarf_Die *function = pp_scopes_function(scopes, false);
	struct pp_site site = { address,
				.inlined = function &&
					   dwarf_tag(function) == DW_TAG_inlined_subroutine,
				.binary = binary };
	char *name = function && (site.inlined || !symbol || !pp_symbol_is_mangled(symbol->name))
			     ? pp_die_function_name(function)
			     : pp_strdup(symbol ? symbol->name : "");

	site.function = pp_function_display(name);
	free(name);
	for (size_t i = 0; i < scopes->list.count; i++)
		PP_VEC_PUSH(&site.scopes.list, scopes->list.items[i]);
	PP_VEC_PUSH(&sites->list, site);
	return &sites->list.items[sites->list.count - 1];
}

static bool find_named(const struct pp_scopes *variables, const char *name, Dwarf_Die *found)
{
	for (size_t i = 0; i < variables->list.count; i++) {
		*found = variables->list.items[i];
		if (!strcmp(dwarf_diename(found), name))
			return true;
	}
	return false;
}

static void add_variables(Dwarf_Die *scope, struct pp_scopes *variables)
{
	Dwarf_Die child, same;

	PP_FOR_CHILDREN(child, scope)
	if ((dwarf_tag(&child) == DW_TAG_variable ||
	     dwarf_tag(&child) == DW_TAG_formal_parameter) &&
	    dwarf_diename(&child) && !dwarf_hasattr(&child, DW_AT_declaration) &&
	    !find_named(variables, dwarf_diename(&child), &same))
		PP_VEC_PUSH(&variables->list, child);
}

void pp_site_variables(const struct pp_site *site, struct pp_scopes *variables)
{
	for (size_t i = site->scopes.list.count; i-- > 1;) {
		Dwarf_Die *scope = &site->scopes.list.items[i], origin;

		add_variables(scope, variables);
		if (pp_die_reference(scope, DW_AT_abstract_origin, &origin))
			add_variables(&origin, variables); /* those that this copy has lost */
		if (pp_die_is_function(scope))
			break;
	}
}

static bool find_global(Dwarf_Die *scope, const char *name, int depth, Dwarf_Die *variable)
{
	Dwarf_Die child;

	PP_FOR_CHILDREN(child, scope)
	{
		const char *own =
			dwarf_tag(&child) == DW_TAG_variable ? dwarf_diename(&child) : NULL;

		if (own && !strcmp(own, name) &&
		    (dwarf_hasattr(&child, DW_AT_location) ||
		     dwarf_hasattr(&child, DW_AT_const_value))) {
			*variable = child;
			return true;
		}
		if (dwarf_tag(&child) == DW_TAG_namespace && depth < PP_DIE_DEPTH_MAX &&
		    find_global(&child, name, depth + 1, variable))
			return true;
	}
	return false;
}

bool pp_site_variable(const struct pp_site *site, const char *name, Dwarf_Die *variable)
{
	struct pp_scopes variables = { 0 };

	pp_site_variables(site, &variables);

	const bool found = find_named(&variables, name, variable);

	PP_VEC_FREE(&variables.list);
	return found || (site->scopes.list.count &&
			 find_global(&site->scopes.list.items[0], name, 0, variable));
}
