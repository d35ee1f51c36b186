/* Where lines begin. */
#include "base/file.h"
#include "base/map.h"
#include "base/parse.h"
#include "record/probe/match.h"
#include "record/probe/mentions.h"
#include "record/probe/scopes.h"

/* A row of a line table at which a statement begins. */
struct statement {
	uint64_t address;
	int line, column;
	const char *file;
};

struct table {
	Dwarf_Lines *rows;
	size_t count;
	const char *directory;
};

static struct table table_of(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	struct table table = { .directory = dwarf_formstring(
				       dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute)) };

	if (dwarf_getsrclines(unit, &table.rows, &table.count) != 0)
		table.count = 0;
	return table;
}

static bool statement_at(const struct table *table, size_t index, struct statement *statement)
{
	Dwarf_Line *row = dwarf_onesrcline(table->rows, index);
	bool begins = false, ends = true;

	dwarf_linebeginstatement(row, &begins);
	dwarf_lineendsequence(row, &ends);
	return begins && !ends && dwarf_lineaddr(row, &statement->address) == 0 &&
	       dwarf_lineno(row, &statement->line) == 0 &&
	       dwarf_linecol(row, &statement->column) == 0 &&
	       (statement->file = dwarf_linesrc(row, NULL, NULL));
}

static char *whole_path(const struct table *table, const char *file)
{
	return file[0] == '/' || !table->directory ? pp_strdup(file)
						   : pp_format("%s/%s", table->directory, file);
}

static bool is_in_file(const struct table *table, const struct statement *statement,
		       const char *file)
{
	if (pp_path_matches(file, statement->file) || !strcmp(file, statement->file))
		return true;
	if (statement->file[0] == '/' || !strchr(file, '/'))
		return false;

	char *path = whole_path(table, statement->file);
	const bool matches = pp_path_matches(file, path);

	free(path);
	return matches;
}

/* Optimising GCC marks each copy of each statement once. Otherwise a line has many rows for one
 * pass. */
static bool marks_statements(const struct table *table, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));
	bool begins = true;

	for (size_t i = 0; begins && i < table->count; i++)
		dwarf_linebeginstatement(dwarf_onesrcline(table->rows, i), &begins);
	return !begins && producer && pp_starts_with(producer, "GNU") && strstr(producer, " -O") &&
	       !strstr(producer, " -O0");
}

/* Code inlined from elsewhere may begin at the same address: keeps the scopes of the function that
 * has the line. */
static void trim_scopes(struct pp_scopes *scopes, const struct statement *statement)
{
	size_t kept = scopes->list.count, end = kept;
	uint64_t nearest = 0;

	for (size_t i = scopes->list.count; i-- > 0;) {
		Dwarf_Die *die = &scopes->list.items[i];

		if (!pp_die_is_function(die))
			continue;

		const uint64_t declared = pp_die_number(die, DW_AT_decl_line, 0);
		const char *file = pp_die_file(die);

		if (file && !strcmp(pp_basename(file), pp_basename(statement->file)) &&
		    declared <= (uint64_t)statement->line && declared > nearest) {
			nearest = declared;
			kept = end;
		}
		end = i;
	}
	scopes->list.count = kept;
}

static void locate(struct pp_scopes *scopes, Dwarf_Die top, const struct statement *statement)
{
	scopes->list.count = 0;
	PP_VEC_PUSH(&scopes->list, top);
	pp_scopes_descend(scopes, statement->address, true);
	trim_scopes(scopes, statement);
}

static void search_unit(const struct pp_probe_binary *binary, Dwarf_Die top,
			const struct table *table, const char *file, int line,
			struct pp_sites *sites)
{
	enum {
		COLUMN,
		LAST_ADDRESS
	};
	struct pp_scopes scopes = { 0 };
	struct pp_map copies = { 0 }; /* a function's DIE -> 1 + the column of its first statement;
					 that statement's last copy */
	struct statement statement;

	for (size_t i = 0; i < table->count; i++) {
		if (!statement_at(table, i, &statement) || statement.line != line ||
		    !is_in_file(table, &statement, file) ||
		    !pp_probe_binary_has_code(binary, statement.address))
			continue;
		locate(&scopes, top, &statement);

		Dwarf_Die *function = pp_scopes_function(&scopes, false);
		const uintptr_t key = function ? (uintptr_t)function->addr : 0;
		const uint64_t column = pp_map_get(&copies, key, COLUMN);
		uint64_t entry;

		if (column && (column != (uint64_t)statement.column + 1 ||
			       pp_map_get(&copies, key, LAST_ADDRESS) == statement.address ||
			       (function &&
				pp_die_number(function, DW_AT_decl_line, 0) + 1 >= (uint64_t)line &&
				pp_die_entry(function, &entry) &&
				entry == pp_map_get(&copies, key, LAST_ADDRESS)) ||
			       !marks_statements(table, &top)))
			continue;
		*pp_map_at(&copies, key, COLUMN) = (uint64_t)statement.column + 1;
		*pp_map_at(&copies, key, LAST_ADDRESS) = statement.address;
		pp_sites_add(sites, binary, statement.address, &scopes)->at_entry =
			function && dwarf_tag(function) == DW_TAG_subprogram &&
			pp_die_entry(function, &entry) && entry == statement.address;
	}
	PP_VEC_FREE(&scopes.list);
	pp_map_free(&copies);
}

static void drop_repeats(struct pp_sites *sites, size_t first_new)
{
	size_t kept = first_new;

	for (size_t i = first_new; i < sites->list.count; i++) {
		struct pp_site *site = &sites->list.items[i];
		bool repeat = false;

		for (size_t k = 0; k < first_new; k++)
			repeat |= sites->list.items[k].address == site->address;
		if (repeat) {
			free(site->function);
			PP_VEC_FREE(&site->scopes.list);
		} else {
			sites->list.items[kept++] = *site;
		}
	}
	sites->list.count = kept;
}

void pp_find_line(const struct pp_probe_binary *binary, const char *file, int line,
		  struct pp_sites *sites)
{
	struct pp_mentions mentions = pp_mentions_of_file(binary, file);
	Dwarf_Die top, lines;

	for (Dwarf_CU *unit = NULL; pp_next_unit(binary, &unit, &top, &lines);) {
		if (!pp_unit_mentions(&mentions, &lines))
			continue;

		const struct table table = table_of(&lines);
		const size_t first_new = sites->list.count;

		search_unit(binary, top, &table, file, line, sites);
		drop_repeats(sites, first_new); /* several units may describe one merged function */
	}
	pp_mentions_free(&mentions);
}

char *pp_find_statements(const struct pp_probe_binary *binary, const char *file,
			 struct pp_numbers *found)
{
	struct statement statement;
	Dwarf_Die top, lines;
	struct pp_mentions mentions = pp_mentions_of_file(binary, file);
	char *path = NULL;

	for (Dwarf_CU *unit = NULL; pp_next_unit(binary, &unit, &top, &lines);) {
		if (!pp_unit_mentions(&mentions, &lines))
			continue;

		const struct table table = table_of(&lines);

		for (size_t i = 0; i < table.count; i++) {
			if (!statement_at(&table, i, &statement) || !statement.line ||
			    !is_in_file(&table, &statement, file) ||
			    !pp_probe_binary_has_code(binary, statement.address))
				continue;
			pp_numbers_add(found, statement.line);
			if (!path)
				path = whole_path(&table, statement.file);
		}
	}
	pp_mentions_free(&mentions);
	return path;
}

int pp_site_last_line(const struct pp_site *site)
{
	Dwarf_Die *function = pp_scopes_function(&site->scopes, false);
	const char *file = function ? pp_die_file(function) : NULL;
	struct pp_scopes scopes = { 0 };
	struct statement statement;

	if (!file)
		return 0;

	const struct table table = table_of(&site->scopes.list.items[0]);
	const uint64_t first = pp_die_number(function, DW_AT_decl_line, 0);
	int last = (int)first;

	for (size_t i = 0; i < table.count; i++) {
		if (!statement_at(&table, i, &statement) || statement.line <= last ||
		    dwarf_haspc(function, statement.address) <= 0 ||
		    !is_in_file(&table, &statement, file))
			continue;
		locate(&scopes, site->scopes.list.items[0], &statement);

		Dwarf_Die *owner = pp_scopes_function(&scopes, false);

		if (owner && pp_die_number(owner, DW_AT_decl_line, 0) == first)
			last = statement.line;
	}
	PP_VEC_FREE(&scopes.list);
	return last;
}
