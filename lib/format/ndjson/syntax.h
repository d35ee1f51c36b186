/* The words of the NDJSON encoding that its reader and writer share. */
#pragma once

#include "stream/schema.h"

/* The key that marks a line as something other than a record. */
#define PP_JSON_TAG "perfpipe"
#define PP_JSON_VERSION 1

/* A location in a column X is the address under "X", and the rest in an object under "X_at". */
#define PP_JSON_DETAIL_SUFFIX "_at"

extern const struct pp_choices pp_type_names, pp_merge_names;
