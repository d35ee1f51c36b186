/* Bare Intel BTS, whose branches are those of tests/fuzz/app.s. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const commands[] = {
		"pt-decode --raw bts --elf symfs/app --binary",
		"pt-decode --raw bts --elf symfs/app --text --itrace=cr",
		"pt-decode --raw bts --dump",
	};

	fuzz_one_of(commands, PP_COUNT(commands), (struct pp_bytes){ data, size });
	return 0;
}
