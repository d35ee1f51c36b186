/*
 * Bare Intel PT, BTS, SPE and PTT bytes, through pt-decode. The last byte chooses the decoder and
 * its options. $PERFPIPE_FUZZ_ELF names code for them to walk.
 */
#include "fuzz.h"

#include "../../cmd/pt-decode/decoders.h"
#include "../../cmd/pt-decode/session.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2)
		return 0;

	const unsigned int choice = data[size - 1], mode = choice / DECODER_TYPE_COUNT % 8;
	const char *elf = getenv("PERFPIPE_FUZZ_ELF");
	struct fuzz_file file = fuzz_file((struct pp_bytes){ data, size - 1 });
	struct settings settings = { .trace = { .time = PP_ALL_TIME,
						.threads = 1,
						.counts = mode == 1,
						.stacks = mode == 2,
						.calls = mode == 3,
						.dump = mode == 4 } };
	const struct pp_read_options read = {
		.raw = decoder_types[choice % DECODER_TYPE_COUNT].type
	};
	const struct pp_output_options output = { "/dev/null",
						  mode == 4 ? PP_OUTPUT_TEXT : PP_OUTPUT_BINARY };
	struct pp_filter filter;
	struct pp_error error;

	if (mode > 4 && pp_itrace_parse(&settings.trace.itrace,
					mode == 5   ? "i7ibxwpoIegl"
					: mode == 6 ? "crfmtaM"
						    : "iq",
					&error) < 0)
		abort();
	if (elf)
		PP_VEC_PUSH(&settings.elves.list, elf);
	pp_filter_open(&filter, (struct pp_operands){ (char *[]){ file.path, NULL }, 1 }, &read,
		       &output);
	decode_all(&filter, &settings);
	PP_VEC_FREE(&settings.elves.list);
	close(file.fd);
	return pp_filter_close(&filter) < 0;
}
