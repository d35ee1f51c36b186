#include "cli/arguments.h"

#include "base/parse.h"
#include "record/events/numbers.h"
#include "stream/fields/selection.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sys/stat.h>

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

int pp_parse_percent(void *percent, const char *text, struct pp_error *error)
{
	char *end;
	const double value = strtod(text, &end);

	if (end == text || strspn(text, "0123456789.") != (size_t)(end - text) ||
	    (*end && strcmp(end, "%") != 0))
		return pp_fail(error, "'%s' is not a percentage, such as 2.5%%", text);
	*(double *)percent = value;
	return 0;
}

int pp_parse_fields(void *selection, const char *text, struct pp_error *error)
{
	return pp_selection_parse(selection, text, error);
}

bool pp_looks_like_recording(const char *word)
{
	struct stat status;

	if (!fnmatch("@(-|?(.|..)/*|*.@(data|pp|ndjson|zst))", word, FNM_EXTMATCH))
		return true;
	return stat(word, &status) == 0 && !S_ISDIR(status.st_mode) && !(status.st_mode & S_IXUSR);
}
