/*
 * How lib/ reports failure: the function returns -1 (or NULL) and leaves one line in the
 * caller's struct pp_error, giving the place, the cause and, where there is one, the remedy.
 */
#pragma once

#include "base/compiler.h"

struct pp_error {
	char text[1024]; /* empty while nothing has failed */
};

/* Sets the message. The arguments may include the old one, to add context. */
void pp_error_set(struct pp_error *error, const char *format, ...) PP_PRINTF(2, 3);

/* The same with ": " and the text of errno appended. Keeps errno. */
void pp_error_set_errno(struct pp_error *error, const char *format, ...) PP_PRINTF(2, 3);

#define pp_fail(...) (pp_error_set(__VA_ARGS__), -1)
#define pp_fail_errno(...) (pp_error_set_errno(__VA_ARGS__), -1)

static inline bool pp_failed(const struct pp_error *error)
{
	return error->text[0] != '\0';
}
