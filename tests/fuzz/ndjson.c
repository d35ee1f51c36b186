#include "fuzz.h"

#include "ndjson/decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (pp_is_ndjson((struct pp_bytes){ data, size }))
		fuzz_reader((struct pp_bytes){ data, size });
	return 0;
}
