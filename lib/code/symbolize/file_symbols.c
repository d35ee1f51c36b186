#include "code/symbolize/file_symbols.h"

#include "code/elf/compressed.h"

static void add_file(struct pp_file_symbols *symbols, const struct pp_elf *file)
{
	if (!file)
		return;
	pp_symbol_table_add_elf(&symbols->table, file);
	symbols->stripped &=
		file == symbols->mini_debug_info || !pp_elf_section(file->elf, ".symtab", NULL);
}

void pp_file_symbols_read(struct pp_file_symbols *symbols, const struct pp_elf *file,
			  const struct pp_elf *debug)
{
	*symbols = (struct pp_file_symbols){ .stripped = true };
	add_file(symbols, file);
	if (debug != file)
		add_file(symbols, debug);
	if (file && symbols->stripped)
		add_file(symbols, symbols->mini_debug_info = pp_open_mini_debug_info(file));
	symbols->is_go = file && pp_go_table_open(&symbols->go, file);
	if (symbols->is_go && symbols->stripped)
		pp_symbol_table_add_go(&symbols->table, &symbols->go);
}

void pp_file_symbols_finish(struct pp_file_symbols *symbols, const struct pp_elf *file)
{
	if (file)
		pp_symbol_table_add_plt(&symbols->table, file);
	pp_symbol_table_finish(&symbols->table);
	pp_symbol_table_join_labels(&symbols->table, file);
}

void pp_file_symbols_free(struct pp_file_symbols *symbols)
{
	pp_symbol_table_free(&symbols->table);
	pp_elf_close(symbols->mini_debug_info);
}
