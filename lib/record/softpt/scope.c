#include "record/softpt/scope.h"

#include "code/elf/search.h"
#include "code/symbolize/file_symbols.h"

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
	pp_finder_free(&finder->names);
}

static void add_entries(struct pp_soft_finder *finder, struct pp_soft_channel *channel,
			const struct pp_elf *elf)
{
	struct pp_elf *debug = pp_elf_section(elf->elf, ".symtab", NULL)
				       ? NULL
				       : pp_search_debug_file(&(struct pp_search_options){ 0 }, "",
							      elf->path, elf);
	struct pp_file_symbols symbols;

	pp_file_symbols_read(&symbols, elf, debug);
	for (size_t i = 0; i < symbols.table.symbols.count; i++) {
		const struct pp_table_symbol *symbol = &symbols.table.symbols.items[i];
		uint64_t offset;

		if (!pp_finder_offer(&finder->names, symbol) ||
		    !pp_elf_offset(elf, symbol->start, &offset))
			continue;
		if (finder->entry_count == PP_SOFT_ENTRIES)
			finder->overflowed = true;
		else
			channel->entries[finder->entry_count++].offset = offset;
	}
	pp_file_symbols_free(&symbols);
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

int pp_soft_finder_check(const struct pp_soft_finder *finder, struct pp_notes *notes,
			 struct pp_error *error)
{
	if (finder->overflowed)
		return pp_fail(error, "--inside %s names more than %d functions",
			       finder->names.pattern, PP_SOFT_ENTRIES);
	return pp_finder_check(&finder->names, notes, error);
}
