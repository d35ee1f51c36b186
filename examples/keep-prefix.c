/* keep-prefix FIELD PREFIX: a filter that keeps the records whose FIELD begins with PREFIX. */
#include <perfpipe.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc != 3) {
		fputs("usage: keep-prefix FIELD PREFIX <in >out\n", stderr);
		return 2;
	}

	struct perfpipe_reader *in = perfpipe_open("-");
	struct perfpipe_field *field = perfpipe_field(in, argv[1]);
	struct perfpipe_writer *out = perfpipe_create(STDOUT_FILENO, "binary", in);
	const size_t length = strlen(argv[2]);
	uint64_t kept = 0;
	int status;

	while ((status = perfpipe_read(in)) > 0) {
		const char *text = perfpipe_text(field);

		if (text && !strncmp(text, argv[2], length)) {
			perfpipe_keep(out);
			kept += perfpipe_count(in);
		}
	}

	const int failure = perfpipe_finish(out, NULL);

	if (status < 0 || failure)
		fprintf(stderr, "keep-prefix: %s\n",
			status < 0 ? perfpipe_error(in) : strerror(failure));
	else
		fprintf(stderr, "keep-prefix: kept %" PRIu64 "\n", kept);
	perfpipe_close(in);
	return status < 0 || failure;
}
