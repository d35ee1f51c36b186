#include "record/softpt/scope.h"

#include "base/parse.h"
#include "code/elf/search.h"
#include "code/symbols/demangle.h"
#include "code/symbols/table.h"
#include "stream/function_name.h"

#include <stdio.h>

/* "filter 0x1130/0x2a@/bin/ls". A start or a stop may lack the size. */
static int add_clause(struct pp_soft_scope *scope, char *text, struct pp_error *error)
{
	if (scope->clause_count == PP_SOFT_CLAUSES)
		return pp_fail(error, "soft_pt has room for %d address filters", PP_SOFT_CLAUSES);

	struct pp_soft_clause *clause = &scope->clauses[scope->clause_count++];
	const char *action = strsep(&text, " ");

	clause->mark = !strcmp(action, "filter")  ? PP_SOFT_FILTER
		       : !strcmp(action, "start") ? PP_SOFT_START
						  : PP_SOFT_STOP;
	if (!text || !strchr(text, '@'))
		return pp_fail(error,
			       "soft_pt traces user code alone, so each filter needs @ FILE");
	clause->start = strtoull(text, &text, 16);
	clause->size = *text == '/' ? strtoull(text + 1, &text, 16) : 1;
	snprintf(clause->path, sizeof(clause->path), "%s", text + 1);
	scope->marks |= clause->mark;
	return 0;
}

int pp_soft_scope_set_filters(struct pp_soft_scope *scope, const char *filters,
			      struct pp_error *error)
{
	char *copy = pp_strdup(filters);
	int result = 0;

	for (char *rest = *copy ? copy : NULL; rest && result == 0;)
		result = add_clause(scope, strsep(&rest, ","), error);
	free(copy);
	return result;
}

void pp_soft_finder_free(struct pp_soft_finder *finder)
{
	pp_map_free(&finder->files);
	free(finder->indirect);
	for (size_t i = 0; i < PP_SOFT_NEAR_NAMES; i++)
		free(finder->near[i].name);
}

/* Keeps the names that a typing error, or a missing prefix or suffix, could have hidden. */
static void offer(struct pp_soft_finder *finder, const char *name)
{
	struct pp_suggestion suggestion = { finder->pattern };
	struct pp_soft_near_name *worst = &finder->near[0];
	const char *last_scope = strrchr(name, ':');

	pp_suggestion_offer(&suggestion, name);
	if (last_scope)
		pp_suggestion_offer(&suggestion, last_scope + 1);
	if (!suggestion.best && !strstr(name, finder->pattern))
		return;
	if (!suggestion.best)
		suggestion.distance = strlen(name) - strlen(finder->pattern);
	for (struct pp_soft_near_name *near = worst; near < finder->near + PP_SOFT_NEAR_NAMES;
	     near++) {
		if (near->name && !strcmp(near->name, name))
			return;
		if (worst->name && (!near->name || near->distance > worst->distance))
			worst = near;
	}
	if (worst->name && worst->distance <= suggestion.distance)
		return;
	free(worst->name);
	*worst = (struct pp_soft_near_name){ pp_strdup(name), suggestion.distance };
}

/* A cold part is never called. */
static bool is_chosen(struct pp_soft_finder *finder, const char *linkage)
{
	if (strstr(linkage, ".cold"))
		return false;

	char *shown = pp_demangle(linkage);
	const char *name = shown ? shown : linkage;
	const bool chosen = pp_name_matches(finder->pattern, name, linkage);

	if (!chosen && !finder->entry_count) {
		char *stem = pp_strndup(name, pp_name_stem_length(name));

		offer(finder, stem);
		free(stem);
	}
	free(shown);
	return chosen;
}

static void add_entries(struct pp_soft_finder *finder, struct pp_soft_channel *channel,
			const struct pp_elf *elf)
{
	struct pp_elf *debug = pp_elf_section(elf->elf, ".symtab", NULL)
				       ? NULL
				       : pp_search_debug_file(&(struct pp_search_options){ 0 }, "",
							      elf->path, elf);
	struct pp_symbol_table table = { 0 };

	pp_symbol_table_add_elf(&table, elf);
	if (debug)
		pp_symbol_table_add_elf(&table, debug);
	for (size_t i = 0; i < table.symbols.count; i++) {
		const struct pp_table_symbol *symbol = &table.symbols.items[i];
		uint64_t offset;

		if (symbol->data || !is_chosen(finder, symbol->name) ||
		    !pp_elf_offset(elf, symbol->start, &offset))
			continue;
		if (symbol->indirect)
			finder->indirect = finder->indirect ? finder->indirect
							    : pp_name_stem(symbol->name, false);
		else if (finder->entry_count == PP_SOFT_ENTRIES)
			finder->overflowed = true;
		else
			channel->entries[finder->entry_count++].offset = offset;
	}
	pp_symbol_table_free(&table);
	pp_elf_close(debug);
}

static int by_offset(const void *left, const void *right)
{
	const struct pp_soft_entry *a = left, *b = right;

	return PP_COMPARE(a->offset, b->offset);
}

struct pp_soft_entries pp_soft_finder_search(struct pp_soft_finder *finder,
					     struct pp_soft_channel *channel,
					     const struct pp_soft_file *file)
{
	uint64_t *known = pp_map_at(&finder->files, (uintptr_t)file, 0);

	if (file && file->inode && !*known) {
		const uint64_t first = finder->entry_count;
		struct pp_error ignored;
		struct pp_elf *elf = pp_elf_open(file->path, &ignored);

		if (elf)
			add_entries(finder, channel, elf);
		pp_elf_close(elf);
		qsort(channel->entries + first, finder->entry_count - first,
		      sizeof(*channel->entries), by_offset);
		*known = first << 32 | (finder->entry_count - first) << 1 | 1;
	}
	return (struct pp_soft_entries){ (uint32_t)(*known >> 32), (uint32_t)*known >> 1 };
}

#define INDIRECT "%s only chooses among versions of itself (an IFUNC); name those, as in '__%s_*'"

/* Those that are about as near as the nearest. */
static void list_near_names(const struct pp_soft_finder *finder, struct pp_buf *text)
{
	size_t least = SIZE_MAX;

	for (size_t i = 0; i < PP_SOFT_NEAR_NAMES && finder->near[i].name; i++)
		least = PP_MIN(least, finder->near[i].distance);
	for (size_t i = 0; i < PP_SOFT_NEAR_NAMES && finder->near[i].name; i++)
		if (finder->near[i].distance <= least + least / 2)
			pp_buf_printf(text, "%s%s",
				      text->size ? ", " : "near names: ", finder->near[i].name);
}

int pp_soft_finder_check(const struct pp_soft_finder *finder, struct pp_notes *notes,
			 struct pp_error *error)
{
	struct pp_buf near = { 0 };

	if (finder->overflowed)
		return pp_fail(error, "--inside %s names more than %d functions", finder->pattern,
			       PP_SOFT_ENTRIES);
	if (finder->indirect && !finder->entry_count)
		return pp_fail(error, "--inside: " INDIRECT, finder->indirect, finder->indirect);
	if (finder->indirect)
		pp_notes_addf(notes, PP_LEVEL_WARNING, "indirect-function", 0,
			      "some calls may not be traced: " INDIRECT, finder->indirect,
			      finder->indirect);
	if (finder->entry_count)
		return 0;
	list_near_names(finder, &near);
	pp_error_set(error, "--inside: no file that ran has a function %s; %s", finder->pattern,
		     near.size ? pp_buf_c_string(&near)
			       : "it may be inlined, or its name stripped");
	pp_buf_free(&near);
	return -1;
}
