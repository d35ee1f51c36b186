#include "base/window.h"

#include "base/alloc.h"
#include "base/parse.h"

int pp_time_window_parse(struct pp_time_window *window, const char *text, struct pp_error *error)
{
	const char *comma = strchr(text, ',');
	char *start = pp_strndup(text, comma ? (size_t)(comma - text) : 0);

	*window = PP_ALL_TIME;

	const bool valid = comma && (!*start || pp_parse_duration(start, &window->start)) &&
			   (!comma[1] || pp_parse_duration(comma + 1, &window->end));

	free(start);
	if (!valid)
		return pp_fail(error, "give START,END in seconds; either may be left out");
	return window->start <= window->end ? 0 : pp_fail(error, "it ends before it starts");
}
