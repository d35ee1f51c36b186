/* The argument of --time, and the names that a table shortens. */
#include "fuzz.h"

#include "analyze/report/shorten.h"
#include "base/escape.h"
#include "cli/time_range.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct pp_buf name = { 0 }, brief = { 0 };
	struct pp_time_range range;
	struct pp_error error;

	if (pp_time_range_parse(&range, text, &error) == 0) {
		pp_time_range_resolve(&range, PP_ALL_TIME);
		pp_time_range_resolve(&range, (struct pp_time_window){ size, size });
	}
	pp_escape_text(&name, (struct pp_bytes){ data, size });
	pp_shorten(&brief, pp_buf_view(&name), size % 64);
	if (pp_text_width(pp_buf_view(&brief)) > size % 64)
		abort();
	pp_buf_free(&name);
	pp_buf_free(&brief);
	free(text);
	return 0;
}
