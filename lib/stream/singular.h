/* A note's message is in the plural, so that counts add up. This words it for a count of one. */
#pragma once

#include "base/buf.h"

/* Changes only the first clause, and only words that our messages use. Escapes as text. */
void pp_add_in_singular(struct pp_buf *out, const char *message);
