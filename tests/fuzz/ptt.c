/* Bare HiSilicon PTT. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const commands[] = {
		"pt-decode --raw ptt --binary",
		"pt-decode --raw ptt --text --skip 1",
		"pt-decode --raw ptt --dump",
	};

	fuzz_one_of(commands, PP_COUNT(commands), (struct pp_bytes){ data, size });
	return 0;
}
