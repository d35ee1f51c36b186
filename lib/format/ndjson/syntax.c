#include "format/ndjson/syntax.h"

static const char *const types[] = { "uint", "int", "hex", "time", "id", "bytes" };
static const char *const merges[] = { "key", "sum", "max", "min" };

const struct pp_choices pp_type_names = { types, PP_COUNT(types) };
const struct pp_choices pp_merge_names = { merges, PP_COUNT(merges) };
