#include "cli/arguments.h"

#include "base/parse.h"
#include "record/events/numbers.h"

#include <ctype.h>

int pp_parse_numbers(void *numbers, const char *text, struct pp_error *error)
{
	return pp_numbers_parse(numbers, text)
		       ? 0
		       : pp_fail(error, "'%s' is not a list of numbers such as 0,2-5", text);
}

int pp_parse_milliseconds(void *nanoseconds, const char *text, struct pp_error *error)
{
	char *timed = pp_format(
		"%s%s", text, *text && isdigit((unsigned char)text[strlen(text) - 1]) ? "ms" : "");
	const bool valid = pp_parse_duration(timed, nanoseconds);

	free(timed);
	return valid ? 0 : pp_fail(error, "'%s' is not a time such as 500ms or 2s", text);
}
