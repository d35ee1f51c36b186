/* Symbols by address. All zero is empty. */
#pragma once

#include "base/pool.h"
#include "elf/file.h"

struct pp_table_symbol {
	uint64_t start, size; /* a size of 0 reaches to the next symbol, or to `limit` */
	uint64_t limit;
	const char *name;
	uint8_t rank; /* among aliases, the higher is preferred */
	bool data;
	uint32_t enclosing; /* 1 + the index of an earlier symbol that reaches past this one's start
			     */
};

struct pp_symbol_table {
	PP_VEC(struct pp_table_symbol) symbols;
	struct pp_pool names; /* those that are not borrowed */
};

void pp_symbol_table_free(struct pp_symbol_table *table);

/* After adding: sorts, keeps one name for each address, and gives sizes to symbols without. */
void pp_symbol_table_finish(struct pp_symbol_table *table);

/* The innermost symbol that covers the address, or NULL. */
const struct pp_table_symbol *pp_symbol_table_find(const struct pp_symbol_table *table,
						   uint64_t address);

/* Adds the symbols of .symtab and .dynsym, by virtual address. The names are borrowed from the
 * file. */
void pp_symbol_table_add_elf(struct pp_symbol_table *table, const struct pp_elf *file);
