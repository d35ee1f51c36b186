/* Where functions begin: in DWARF, which knows the inlined copies, and in the symbol table. */
#include "base/map.h"
#include "record/probe/match.h"
#include "record/probe/mentions.h"
#include "record/probe/scopes.h"

struct search {
	const struct pp_probe_binary *binary;
	const char *pattern, *file;
	struct pp_sites *sites;
	struct pp_scopes scopes;
	struct pp_map verdicts; /* an abstract function -> 1 + whether it matches */
	struct pp_map entries;  /* the addresses of the real functions found */
};

/* Saves qualifying and demangling most names. */
static bool could_match(const char *pattern, const char *name)
{
	return name && (strpbrk(pattern, "*?[ ") ||
			memmem(pattern, strlen(pattern), name, strcspn(name, "< ")));
}

static bool name_matches(struct search *search, Dwarf_Die *die)
{
	Dwarf_Die origin = *die;

	if (!could_match(search->pattern, dwarf_diename(die)))
		return false;
	pp_die_reference(die, DW_AT_abstract_origin, &origin);

	uint64_t *verdict = pp_map_at(&search->verdicts, (uintptr_t)origin.addr, 0);

	if (!*verdict) {
		char *name = pp_die_function_name(die);

		*verdict = 1u + pp_function_matches(search->pattern, name);
		free(name);
	}
	return *verdict == 2;
}

/* GCC may split a function, and then inline the second half again: as if called from its own
 * declaration. */
static bool is_second_half(Dwarf_Die *copy, Dwarf_Die *caller)
{
	const char *name = dwarf_diename(copy), *outer = caller ? dwarf_diename(caller) : NULL;

	return name && outer && !strcmp(name, outer) &&
	       pp_die_number(copy, DW_AT_call_line, 0) == pp_die_number(copy, DW_AT_decl_line, 1) &&
	       pp_die_number(copy, DW_AT_call_column, 0) ==
		       pp_die_number(copy, DW_AT_decl_column, 0);
}

static bool is_wanted(struct search *search, Dwarf_Die *die, uint64_t entry)
{
	const struct pp_function_symbol *symbol = pp_probe_binary_function(search->binary, entry);

	if (search->file && !pp_path_matches(search->file, pp_die_file(die)))
		return false;
	if (dwarf_tag(die) == DW_TAG_inlined_subroutine)
		return name_matches(search, die) &&
		       !is_second_half(die, pp_scopes_function(&search->scopes, false));
	if (pp_map_get(&search->entries, entry, 0))
		return false;
	if (symbol && !strcmp(search->pattern, symbol->name))
		return true;
	if (symbol && (pp_symbol_is_fragment(symbol->name) || symbol->indirect))
		return false;
	/* A static function has parameter types only in its symbol. */
	return name_matches(search, die) ||
	       (symbol && could_match(search->pattern, dwarf_diename(die)) &&
		pp_function_matches(search->pattern, symbol->name));
}

/* In C, which is most of a kernel, no type and no mere declaration has a function inside. */
static bool may_hold_code(const struct search *search, Dwarf_Die *die, bool has_code)
{
	const int tag = dwarf_tag(die);

	return !search->binary->in_kernel || has_code || search->scopes.list.count > 2 ||
	       tag == DW_TAG_namespace;
}

static void walk(struct search *search, Dwarf_Die *parent)
{
	Dwarf_Die child;

	PP_FOR_CHILDREN(child, parent)
	{
		uint64_t entry = 0;
		const bool has_code = pp_die_is_function(&child) && pp_die_entry(&child, &entry);

		if (has_code && !pp_probe_binary_has_code(search->binary, entry))
			continue;

		const bool wanted = has_code && is_wanted(search, &child, entry);

		PP_VEC_PUSH(&search->scopes.list, child);
		if (wanted) {
			struct pp_site *site =
				pp_sites_add(search->sites, search->binary, entry, &search->scopes);

			site->at_entry = true;
			pp_scopes_descend(&site->scopes, entry, false);
			if (!site->inlined)
				*pp_map_at(&search->entries, entry, 0) = 1;
		}
		if (search->scopes.list.count < PP_DIE_DEPTH_MAX &&
		    may_hold_code(search, &child, has_code))
			walk(search, &child);
		search->scopes.list.count--;
	}
}

/* An alias, such as malloc for __libc_malloc, is in the symbol table alone. */
static void add_symbol(struct search *search, const struct pp_function_symbol *symbol)
{
	struct pp_scopes scopes = { 0 };
	Dwarf_Die unit;

	/* BTF tells nothing of aliases, and its one unit is too large to search for each symbol. */
	if (search->binary->dwarf && !search->binary->made_dwarf.size &&
	    dwarf_addrdie(search->binary->dwarf, symbol->address, &unit)) {
		PP_VEC_PUSH(&scopes.list, unit);
		pp_scopes_descend(&scopes, symbol->address, true);
		scopes.list.count = PP_MIN(scopes.list.count, 2u);
	}

	struct pp_site *site =
		pp_sites_add(search->sites, search->binary, symbol->address, &scopes);

	site->at_entry = true;
	free(site->function);
	site->function = pp_function_display(symbol->name);
	*pp_map_at(&search->entries, symbol->address, 0) = 1;
	PP_VEC_FREE(&scopes.list);
}

void pp_find_entries(const struct pp_probe_binary *binary, const char *pattern, const char *file,
		     struct pp_sites *sites)
{
	struct search search = { binary, pattern, file, sites };
	struct pp_mentions mentions = pp_mentions_of_function(binary, pattern);
	Dwarf_Die top, lines;

	for (Dwarf_CU *unit = NULL; pp_next_unit(binary, &unit, &top, &lines);
	     search.scopes.list.count = 0) {
		PP_VEC_PUSH(&search.scopes.list, top);
		if (pp_unit_mentions(&mentions, &lines))
			walk(&search, &top);
	}
	pp_mentions_free(&mentions);
	for (size_t i = 0; !file && i < binary->functions.count; i++) {
		const struct pp_function_symbol *symbol = &binary->functions.items[i];

		if (!symbol->indirect && !pp_map_get(&search.entries, symbol->address, 0) &&
		    (!pp_symbol_is_fragment(symbol->name) || !strcmp(pattern, symbol->name)) &&
		    pp_function_matches(pattern, symbol->name))
			add_symbol(&search, symbol);
	}
	PP_VEC_FREE(&search.scopes.list);
	pp_map_free(&search.verdicts);
	pp_map_free(&search.entries);
}
