/* jitdump files and perf maps. */
#include "fuzz.h"

#include "symbols/jit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct fuzz_file file = fuzz_file((struct pp_bytes){ data, size });

	for (int is_dump = 0; is_dump < 2; is_dump++) {
		struct pp_jit_table table = { 0 };

		(is_dump ? pp_jit_read_dump : pp_jit_read_map)(&table, file.path);
		for (size_t i = 0; i < table.code.count; i++)
			pp_jit_find(&table, table.code.items[i].start, table.code.items[i].time);
		pp_jit_table_free(&table);
	}
	close(file.fd);
	return 0;
}
