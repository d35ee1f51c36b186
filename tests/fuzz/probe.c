/* A probe's place and values, in the seeds' program; and the arguments of a USDT marker. */
#include "fuzz.h"
#include "record/probe/location.h"
#include "record/probe/probes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct pp_requests requests = { 0 };
	struct pp_probes probes = { 0 };
	struct pp_notes notes = { 0 };
	struct pp_error error = { 0 };

	pp_requests_add(&requests, "probe", 0, 0)->probe = pp_format("probe:symfs/probed:%s", text);
	if (pp_probes_resolve(&probes, &requests, &(struct pp_sampling){ 0 }, &notes, &error) < 0 &&
	    !pp_failed(&error))
		abort();
	for (unsigned int i = 0; i < 3; i++)
		pp_locate_marker_argument(text, i, &(int){ 0 }, &(struct pp_fetch){ 0 });
	pp_probes_free(&probes);
	pp_requests_free(&requests);
	pp_notes_free(&notes);
	free(text);
	return 0;
}
