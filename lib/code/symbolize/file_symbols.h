/* The symbols of a binary, from all the places that may have some. */
#pragma once

#include "code/go/pclntab.h"
#include "code/symbols/table.h"

struct pp_file_symbols {
	struct pp_symbol_table table;
	bool stripped; /* neither file has a .symtab */
	bool is_go;
	struct pp_go_table go;
	struct pp_elf *mini_debug_info;
};

/* Borrows the files, of which either may be NULL. The table is unsorted, and has every alias. */
void pp_file_symbols_read(struct pp_file_symbols *symbols, const struct pp_elf *file,
			  const struct pp_elf *debug);

/* Adds the PLT's stubs, and makes the table fit for looking up addresses. */
void pp_file_symbols_finish(struct pp_file_symbols *symbols, const struct pp_elf *file);

void pp_file_symbols_free(struct pp_file_symbols *symbols);
