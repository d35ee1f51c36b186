#include "analyze/report/arguments.h"

#include <stdlib.h>
#include <string.h>

int pp_parse_percent(void *target, const char *text, struct pp_error *error)
{
	char *end;
	const double percent = strtod(text, &end);

	if (end == text || strspn(text, "0123456789.") != (size_t)(end - text) ||
	    (*end && strcmp(end, "%") != 0))
		return pp_fail(error, "'%s' is not a percentage, such as 2.5%%", text);
	*(double *)target = percent;
	return 0;
}
