/* The syntax of events. */
#include "fuzz.h"

#include "capture/syntax.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = size ? pp_strndup((const char *)data, PP_MIN(size, 400)) : pp_strdup("");
	struct pp_requests requests = { 0 };
	struct pp_error error = { 0 };

	if (pp_parse_events(&requests, text, &error) < 0 && !pp_failed(&error))
		abort();
	pp_requests_free(&requests);
	free(text);
	return 0;
}
