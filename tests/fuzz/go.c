/* Go's table of functions: bare, when it also stands for the inlined calls, or in an ELF file. */
#include "fuzz.h"

#include "code/go/pclntab.h"

static void read_all(const struct pp_go_table *table)
{
	struct pp_symbol_table symbols = { 0 };
	struct pp_source_chain chain = { 0 };

	pp_symbol_table_add_go(&symbols, table);
	pp_symbol_table_finish(&symbols);
	for (uint64_t offset = 0; offset < 64; offset += 7) {
		pp_go_find(table, table->text + offset, &chain);
		for (size_t i = 0; i < chain.frames.count; i++)
			if (chain.frames.items[i].file && !chain.frames.items[i].file[0])
				abort();
	}
	PP_VEC_FREE(&chain.frames);
	pp_symbol_table_free(&symbols);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct pp_bytes bytes = { data, size };
	struct pp_go_table table;
	struct pp_error ignored;

	if (pp_go_table_parse(&table, bytes, size && data[0] == 0xff)) {
		table.function_data = bytes;
		read_all(&table);
		return 0;
	}

	struct pp_elf *file = size ? pp_elf_open_image("input", bytes, &ignored) : NULL;

	if (file && pp_go_table_open(&table, file))
		read_all(&table);
	pp_elf_close(file);
	return 0;
}
