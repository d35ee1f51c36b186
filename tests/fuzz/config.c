/* perfpipe's configuration file, and with it the parsers of options' values. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* The last option wins, so that no setting can name a file to write. */
	static const char *const commands[] = {
		"histo -o - symfs/samples",
		"rec-cat -o - symfs/samples",
		"rec-export -o - symfs/samples",
	};

	setenv("PERFPIPE_CONFIG", "/dev/stdin", 1);
	if (!memmem(data, size, "live", 4))
		fuzz_one_of(commands, PP_COUNT(commands), (struct pp_bytes){ data, size });
	return 0;
}
