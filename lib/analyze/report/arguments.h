/* Arguments that the reporting tools share. Each function suits an option table. */
#pragma once

#include "base/error.h"

/* A double that is not negative, with or without a % sign. */
PP_CHECKED int pp_parse_percent(void *target, const char *text, struct pp_error *error);
