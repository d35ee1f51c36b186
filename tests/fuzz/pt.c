/* Bare Intel PT, which walks the code of tests/fuzz/app.s. */
#include "fuzz.h"

#include "trace/pt/targets.h"

#define DECODE "pt-decode --raw pt --elf symfs/app --threads 1 "

static void ignore(void *context, uint64_t address)
{
}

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
	struct pp_pt_targets targets = { 0 };

	pp_pt_find_targets(&targets, (struct pp_bytes){ data, size / 2 }, ignore, NULL);
	pp_pt_find_targets(&targets, (struct pp_bytes){ data + size / 2, size - size / 2 }, ignore,
			   NULL);
	pp_buf_free(&targets.rest);
	fuzz_one_of(commands, PP_COUNT(commands), (struct pp_bytes){ data, size });
	return 0;
}
