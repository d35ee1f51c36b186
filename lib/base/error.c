#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pp_error_set(struct pp_error *error, const char *format, ...)
{
	struct pp_error fresh;
	va_list args;

	va_start(args, format);
	vsnprintf(fresh.text, sizeof(fresh.text), format, args);
	va_end(args);
	*error = fresh;
}

void pp_error_set_errno(struct pp_error *error, const char *format, ...)
{
	const int cause = errno;
	struct pp_error context;
	va_list args;

	va_start(args, format);
	vsnprintf(context.text, sizeof(context.text), format, args);
	va_end(args);
	pp_error_set(error, "%s: %s", context.text, strerror(cause));
	errno = cause;
}
