/* Makes a name fit a width, giving up first what tells least. */
#pragma once

#include "base/buf.h"

/*
 * Appends escaped text in at most `width` columns. Template arguments go first, the innermost
 * before the others; then parameters, then namespaces from the left, and at last the end.
 */
void pp_shorten(struct pp_buf *out, struct pp_bytes text, size_t width);

/* The columns that it needs without its template arguments and parameters. */
size_t pp_width_without_arguments(struct pp_bytes text);
