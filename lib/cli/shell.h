/* Command lines to be shown, and pasted into bash. */
#pragma once

#include "base/buf.h"

/* Appends a space, unless `out` is empty or ends with '(', and the word, quoted if it needs that.
 */
void pp_shell_word(struct pp_buf *out, const char *word);
