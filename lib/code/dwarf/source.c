#include "code/dwarf/source.h"

#include "base/map.h"
#include "base/ranges.h"
#include "code/dwarf/lines.h"
#include "code/dwarf/package.h"
#include "code/dwarf/split.h"

#include <dwarf.h>

enum {
	NESTING_MAX = 512,
	AT_GNU_DISCRIMINATOR = 0x2136, /* not in every dwarf.h */
};

/* A function's own code, or one call that was inlined into it. */
struct scope {
	Dwarf_Die die;
	size_t parent;
	bool described;
	struct pp_source_function function;
	struct pp_source_frame call; /* in the parent, without its function */
};

struct function {
	Dwarf_Die die;
	PP_VEC(struct scope) scopes; /* each after its parent; empty until it is first needed */
	struct pp_ranges ranges;     /* of the scopes */
};

enum depth {
	UNREAD,
	TOP_LEVEL,  /* where nearly all functions are */
	EVERYWHERE, /* also inside types and other functions */
};

struct unit {
	Dwarf_Die die;
	Dwarf_Die tree; /* differs from `die` with split DWARF */
	enum pp_missing_dwarf missing;
	struct pp_lines *lines;
	enum depth depth;
	PP_VEC(struct function) functions;
	struct pp_ranges ranges; /* of the functions */
};

struct pp_dwarf {
	struct pp_dwarf_sections main, dwz;
	struct pp_dwarf_package *package; /* or NULL */
	bool missing_dwz;
	PP_VEC(struct unit) units;
	struct pp_ranges ranges; /* of the units */
	PP_VEC(struct pp_lines *) tables;
	struct pp_map table_places; /* offset, whether in the dwz file -> 1 + index in `tables` */
};

/* Returns whether the DIE has any live code. */
static bool add_ranges(const struct pp_dwarf *dwarf, struct pp_ranges *ranges, Dwarf_Die *die,
		       size_t value)
{
	const size_t before = ranges->list.count;
	Dwarf_Addr base, start, end;
	ptrdiff_t at = dwarf->package ? pp_dwarf_package_ranges(dwarf->package, die, &base) : 0;

	while ((at = dwarf_ranges(die, at, &base, &start, &end)) > 0)
		if (start >= dwarf->main.code_start)
			pp_ranges_add(ranges, start, end, value);
	return ranges->list.count > before;
}

static uint32_t number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? (uint32_t)value
									       : 0;
}

struct pp_dwarf *pp_dwarf_open(const struct pp_elf *file, const struct pp_elf *dwz,
			       const struct pp_elf *package)
{
	struct pp_dwarf *dwarf = pp_alloc(1, sizeof(*dwarf));
	Dwarf_Die die;

	if (!pp_dwarf_sections_open(&dwarf->main, file)) {
		pp_dwarf_close(dwarf);
		return NULL;
	}
	if (dwz && pp_dwarf_sections_open(&dwarf->dwz, dwz))
		dwarf_setalt(dwarf->main.dwarf, dwarf->dwz.dwarf);
	else if (pp_elf_section(file->elf, ".gnu_debugaltlink", NULL))
		dwarf->missing_dwz = true;
	if (package)
		dwarf->package = pp_dwarf_package_create(package, &dwarf->main);
	/* .debug_aranges would be quicker, but clang leaves it out. */
	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(dwarf->main.dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
		if (die.addr && add_ranges(dwarf, &dwarf->ranges, &die, dwarf->units.count))
			PP_VEC_PUSH(&dwarf->units, (struct unit){ die, die });
	pp_ranges_sort(&dwarf->ranges);
	return dwarf;
}

static bool holds_string(struct pp_bytes strings, const char *name)
{
	return strings.size && memmem(strings.data, strings.size, name, strlen(name) + 1);
}

bool pp_dwarf_may_name(const struct pp_dwarf *dwarf, const char *name)
{
	Dwarf_Die first = dwarf->units.count ? dwarf->units.items[0].die : (Dwarf_Die){ 0 };

	/* A short name lies in its DIE, and those of a skeleton unit in another file. */
	return strlen(name) < 4 || !first.addr || !dwarf_haschildren(&first) ||
	       dwarf->missing_dwz || strchr(name, '.') || holds_string(dwarf->main.str, name) ||
	       holds_string(dwarf->dwz.str, name);
}

static void drop_functions(struct unit *unit)
{
	for (size_t i = 0; i < unit->functions.count; i++) {
		PP_VEC_FREE(&unit->functions.items[i].scopes);
		PP_VEC_FREE(&unit->functions.items[i].ranges.list);
	}
	PP_VEC_FREE(&unit->functions);
	PP_VEC_FREE(&unit->ranges.list);
}

void pp_dwarf_close(struct pp_dwarf *dwarf)
{
	if (!dwarf)
		return;
	for (size_t i = 0; i < dwarf->units.count; i++)
		drop_functions(&dwarf->units.items[i]);
	for (size_t i = 0; i < dwarf->tables.count; i++)
		pp_lines_close(dwarf->tables.items[i]);
	PP_VEC_FREE(&dwarf->units);
	PP_VEC_FREE(&dwarf->ranges.list);
	PP_VEC_FREE(&dwarf->tables);
	pp_map_free(&dwarf->table_places);
	pp_dwarf_package_destroy(dwarf->package);
	pp_dwarf_sections_close(&dwarf->main);
	pp_dwarf_sections_close(&dwarf->dwz);
	free(dwarf);
}

/* The line table of a unit in the main or the dwz file, or NULL. */
static struct pp_lines *lines_of(struct pp_dwarf *dwarf, Dwarf_Die *unit)
{
	const bool in_dwz = dwarf_cu_getdwarf(unit->cu) == dwarf->dwz.dwarf;
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
		return NULL;

	uint64_t *place = pp_map_at(&dwarf->table_places, offset, in_dwz);

	if (!*place) {
		const char *directory = pp_die_string(unit, DW_AT_comp_dir);

		PP_VEC_PUSH(&dwarf->tables,
			    pp_lines_open(in_dwz ? &dwarf->dwz : &dwarf->main, offset, directory));
		*place = dwarf->tables.count;
	}
	return dwarf->tables.items[*place - 1];
}

/* A file's number refers to the table of the attribute's own unit, which may be another one. */
static const char *file_of(struct pp_dwarf *dwarf, const struct unit *unit,
			   Dwarf_Attribute *attribute)
{
	struct pp_lines *lines = unit->lines;
	Dwarf_Word index;
	Dwarf_Die owner;

	if (!attribute || dwarf_formudata(attribute, &index) != 0)
		return NULL;
	if (attribute->cu != unit->tree.cu)
		lines = unit->tree.cu == unit->die.cu && dwarf_cu_die(attribute->cu, &owner, NULL,
								      NULL, NULL, NULL, NULL, NULL)
				? lines_of(dwarf, &owner)
				: NULL;
	return lines ? pp_lines_file(lines, index) : NULL;
}

/* LLVM may leave inlined calls in a skeleton, by their bare names. Before DWARF 5, libdw then takes
 * it for a split unit. */
static void open_unit(struct pp_dwarf *dwarf, struct unit *unit)
{
	uint8_t type = 0;
	Dwarf_Die split;

	unit->lines = lines_of(dwarf, &unit->die);
	unit->missing = dwarf->missing_dwz ? PP_MISSING_DWZ : PP_MISSING_NOTHING;
	if (dwarf_cu_info(unit->die.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0 ||
	    (type != DW_UT_skeleton && type != DW_UT_split_compile))
		return;
	if ((dwarf->package && pp_dwarf_package_unit(dwarf->package, &unit->die, &split)) ||
	    pp_dwarf_split_unit(&dwarf->main, &unit->die, &split))
		unit->tree = split;
	else if (type == DW_UT_skeleton)
		unit->missing = dwarf->package ? PP_MISSING_IN_PACKAGE : PP_MISSING_DWO;
}

static void collect_functions(const struct pp_dwarf *dwarf, struct unit *unit, Dwarf_Die *parent,
			      unsigned int nesting)
{
	Dwarf_Die die;

	if (nesting > NESTING_MAX || dwarf_child(parent, &die) != 0)
		return;
	do {
		const int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram &&
		    add_ranges(dwarf, &unit->ranges, &die, unit->functions.count))
			PP_VEC_PUSH(&unit->functions, (struct function){ die });
		if (tag == DW_TAG_namespace || tag == DW_TAG_module || unit->depth == EVERYWHERE)
			collect_functions(dwarf, unit, &die, nesting + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static struct function *find_function(const struct pp_dwarf *dwarf, struct unit *unit,
				      uint64_t vaddr)
{
	const struct pp_range_entry *range;

	while (!(range = pp_ranges_highest(&unit->ranges, vaddr)) && unit->depth != EVERYWHERE) {
		drop_functions(unit);
		unit->depth++;
		if (!unit->missing)
			collect_functions(dwarf, unit, &unit->tree, 0);
		pp_ranges_sort(&unit->ranges);
	}
	return range ? &unit->functions.items[range->value] : NULL;
}

static void collect_scopes(const struct pp_dwarf *dwarf, struct function *function,
			   Dwarf_Die *parent, size_t scope, unsigned int nesting)
{
	Dwarf_Die die;

	if (nesting > NESTING_MAX || dwarf_child(parent, &die) != 0)
		return;
	do {
		const int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine) {
			add_ranges(dwarf, &function->ranges, &die, function->scopes.count);
			PP_VEC_PUSH(&function->scopes, (struct scope){ die, scope });
			collect_scopes(dwarf, function, &die, function->scopes.count - 1,
				       nesting + 1);
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
			   tag == DW_TAG_catch_block) {
			collect_scopes(dwarf, function, &die, scope, nesting + 1);
		}
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void describe(struct pp_dwarf *dwarf, const struct unit *unit, struct scope *scope)
{
	static const unsigned int names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name,
					      DW_AT_name };
	Dwarf_Die *die = &scope->die;
	Dwarf_Attribute attribute;
	int line;

	for (size_t i = 0; i < PP_COUNT(names) && !scope->function.name; i++)
		scope->function.name =
			dwarf_formstring(dwarf_attr_integrate(die, names[i], &attribute));
	scope->function.file =
		file_of(dwarf, unit, dwarf_attr_integrate(die, DW_AT_decl_file, &attribute));
	scope->function.line = dwarf_decl_line(die, &line) == 0 ? (uint32_t)line : 0;
	scope->call.file = file_of(dwarf, unit, dwarf_attr(die, DW_AT_call_file, &attribute));
	scope->call.line = number_of(die, DW_AT_call_line);
	scope->call.column = number_of(die, DW_AT_call_column);
	scope->call.discriminator = number_of(die, AT_GNU_DISCRIMINATOR);
	scope->described = true;
}

static size_t innermost_scope(const struct pp_dwarf *dwarf, struct function *function,
			      uint64_t vaddr)
{
	if (!function->scopes.count) {
		PP_VEC_PUSH(&function->scopes, (struct scope){ function->die });
		collect_scopes(dwarf, function, &function->die, 0, 0);
		pp_ranges_sort(&function->ranges);
	}

	const struct pp_range_entry *range = pp_ranges_highest(&function->ranges, vaddr);

	return range ? range->value : 0;
}

void pp_dwarf_find(struct pp_dwarf *dwarf, uint64_t vaddr, struct pp_source_chain *chain)
{
	vaddr += dwarf->main.bias;

	const struct pp_range_entry *range = pp_ranges_lowest(&dwarf->ranges, vaddr);

	chain->frames.count = 0;
	chain->missing = PP_MISSING_NOTHING;
	if (!range)
		return;

	struct unit *unit = &dwarf->units.items[range->value];

	if (unit->depth == UNREAD)
		open_unit(dwarf, unit);

	const struct pp_line_row *row = unit->lines ? pp_lines_find(unit->lines, vaddr) : NULL;
	struct function *function = find_function(dwarf, unit, vaddr);
	struct pp_source_frame frame = { 0 };

	chain->missing = unit->missing;
	if (row)
		frame = (struct pp_source_frame){ { 0 },
						  pp_lines_file(unit->lines, row->file),
						  row->line,
						  row->column,
						  row->discriminator };
	if (!function) {
		if (row)
			PP_VEC_PUSH(&chain->frames, frame);
		return;
	}
	for (size_t index = innermost_scope(dwarf, function, vaddr);;) {
		struct scope *scope = &function->scopes.items[index];

		if (!scope->described)
			describe(dwarf, unit, scope);
		frame.function = scope->function;
		PP_VEC_PUSH(&chain->frames, frame);
		if (!index)
			return;
		frame = scope->call;
		index = scope->parent;
	}
}
