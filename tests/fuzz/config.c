/* perfpipe's configuration file, and with it the parsers of options' values. */
#include "fuzz.h"

#include <unistd.h>

enum {
	SIZE_LIMIT = 1024
};

/* The table of settings outlives main(), so it must not grow in a run whose memory is taken back.
 */
int LLVMFuzzerInitialize(int *argc __attribute__((unused)), char ***argv __attribute__((unused)))
{
	const int output = dup(STDOUT_FILENO);
	struct pp_buf text = { 0 };

	setenv("PERFPIPE_CONFIG", "/dev/stdin", 1);
	for (size_t i = 0; i < SIZE_LIMIT; i++)
		pp_buf_text(&text, "annot.top = 1\n");
	fuzz_tool("rec-cat symfs/samples", pp_buf_view(&text));
	pp_buf_free(&text);
	return dup2(output, STDOUT_FILENO) < 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* The last option wins, so that no setting can name a file to write. */
	static const char *const commands[] = {
		"histo -o - symfs/samples",
		"rec-cat -o - symfs/samples",
		"rec-export -o - symfs/samples",
	};

	if (size <= SIZE_LIMIT && !memmem(data, size, "live", 4))
		fuzz_one_of(commands, PP_COUNT(commands), (struct pp_bytes){ data, size });
	return 0;
}
