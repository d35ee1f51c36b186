/* Bare Intel PT, which walks the code of tests/fuzz/app.s. */
#include "fuzz.h"

#define DECODE "pt-decode --raw pt --elf symfs/app --threads 1 "

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const commands[] = {
		DECODE "--binary",
		DECODE "--binary --skip 5",
		DECODE "--binary --counts",
		DECODE "--binary --stacks",
		DECODE "--binary --calls",
		DECODE "--binary --itrace=i7ibxwpoIegl",
		DECODE "--binary --itrace=cr",
		DECODE "--binary --itrace=iq",
		DECODE "--text --itrace=i1tIpwoe",
		DECODE "--dump",
	};

	fuzz_one_of(commands, PP_COUNT(commands), (struct pp_bytes){ data, size });
	return 0;
}
