/* Command lines: to be shown and pasted into bash, or to be run. */
#pragma once

#include "base/buf.h"

/* Appends a space, unless `out` is empty or ends with '(', and the word, quoted if it needs that.
 */
void pp_shell_word(struct pp_buf *out, const char *word);

/* For execvp(): another of the tools, from this one's directory if it is there. The caller frees.
 */
char *pp_tool_path(const char *name);
