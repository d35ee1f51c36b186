/* Bare Arm SPE. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const commands[] = {
		"pt-decode --raw spe --threads 1 --binary",
		"pt-decode --raw spe --threads 1 --text --skip 1",
		"pt-decode --raw spe --threads 1 --binary --itrace=i2ibfmtaM",
		"pt-decode --raw spe --dump",
	};

	fuzz_one_of(commands, PP_COUNT(commands), (struct pp_bytes){ data, size });
	return 0;
}
