/* The symbols of an ELF file: its tables, its PLT, its labels and its MiniDebugInfo. */
#include "fuzz.h"

#include "code/symbolize/file_symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pp_file_symbols symbols;
	struct pp_error ignored;
	struct pp_elf *file =
		size ? pp_elf_open_image("input", (struct pp_bytes){ data, size }, &ignored) : NULL;

	if (!file)
		return 0;
	pp_file_symbols_read(&symbols, file, NULL);
	pp_file_symbols_finish(&symbols, file);
	pp_file_symbols_free(&symbols);
	pp_elf_close(file);
	return 0;
}
