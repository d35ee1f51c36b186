/* The same text as a copy of kallsyms, and as a pattern and a function's name on two lines. */
#include "fuzz.h"

#include "analyze/compare/names.h"
#include "code/kernel/kallsyms.h"
#include "code/symbols/demangle.h"
#include "stream/function_name.h"

static void read_as_kallsyms(struct pp_bytes bytes)
{
	const char *path = fuzz_file(bytes);
	struct pp_symbol_table table = { 0 };
	struct pp_error ignored;

	if (pp_kallsyms_read(&table, path, &ignored) == 0)
		pp_kallsyms_address(path, "_stext");
	pp_symbol_table_free(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size), *name = text;
	const char *pattern = strsep(&name, "\n");

	read_as_kallsyms((struct pp_bytes){ data, size });
	if (name) {
		pp_name_matches(pattern, name, NULL);
		free(pp_demangle(name, size % 2));
		free(pp_name_unqualified(name));
	}
	free(text);
	return 0;
}
