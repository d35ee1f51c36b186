/* Arguments that several tools take. Each parser suits an option table. */
#pragma once

#include "base/error.h"

/* A list such as 0,2-5, into a struct pp_numbers. */
int pp_parse_numbers(void *numbers, const char *text, struct pp_error *error);

/* A time, into nanoseconds. As in perf, a bare number is milliseconds. */
int pp_parse_milliseconds(void *nanoseconds, const char *text, struct pp_error *error);

/* A double that is not negative, with or without a % sign. */
int pp_parse_percent(void *percent, const char *text, struct pp_error *error);

/* A list such as dso,sym, into a struct pp_selection. */
int pp_parse_fields(void *selection, const char *text, struct pp_error *error);

/* Tells annot's files from its functions. A program is no recording, so ./sort leaves `sort` a
 * name. */
bool pp_looks_like_recording(const char *word);
