/* jitdump files and perf maps, read in two parts as they are while they grow. */
#include "fuzz.h"

#include "code/symbols/jit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const bool is_dump = size && (data[0] == 'D' || data[0] == 'J');
	struct pp_jit_table table = { 0 };

	for (size_t parts = 2; parts; parts--) {
		const char *path = fuzz_file((struct pp_bytes){ data, size / parts });

		(is_dump ? pp_jit_read_dump : pp_jit_read_map)(&table, path);
		for (size_t i = 0; i < table.code.count; i++) {
			const struct pp_jit_code *code = &table.code.items[i];
			const struct pp_jit_code *found =
				pp_jit_find(&table, code->start, code->time);

			if (code->start + code->size > code->start && (!found || !found->name[0]))
				abort();
			pp_jit_find_line(&table, code, code->start + size % 4);
		}
	}
	pp_jit_table_free(&table);
	return 0;
}
