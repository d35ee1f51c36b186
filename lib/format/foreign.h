/* Tells a user what an input that we cannot read is, and what to do about it. */
#pragma once

#include "base/buf.h"

/* Whether these first bytes are one large JSON document that some tool exported. */
bool pp_is_exported_json(struct pp_bytes start);

/* A message for any input that no decoder takes, from as many of its first bytes as are at hand. */
const char *pp_explain_foreign(struct pp_bytes start);
