/* The syntax of events. */
#include "fuzz.h"

#include "record/events/syntax.h"

#include <fcntl.h>

/* In the place of the machine's, whose thousands of tracepoints are listed for each misspelt one.
 */
int __wrap_pp_tracefs_open(struct pp_error *error) /* NOLINT(bugprone-reserved-identifier) */
{
	const int root = open("tracefs", O_PATH);

	return root < 0 ? pp_fail(error, "no tracefs") : root;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct pp_requests requests = { 0 };
	struct pp_error error = { 0 };
	struct pp_buf description = { 0 };

	if (pp_parse_events(&requests, text, &error) < 0 && !pp_failed(&error))
		abort();
	for (size_t i = 0; i < requests.list.count; i++)
		pp_request_describe(&description, requests.list.items[i]);
	pp_buf_free(&description);
	pp_requests_free(&requests);
	free(text);
	return 0;
}
