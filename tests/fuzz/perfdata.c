#include "fuzz.h"

#include "perfdata/decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (pp_is_perf_data((struct pp_bytes){ data, size }))
		fuzz_reader((struct pp_bytes){ data, size });
	return 0;
}
