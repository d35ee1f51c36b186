/* Names come from outside. These keep them text in each place that they are written to. */
#pragma once

#include "base/buf.h"

/*
 * For a terminal, a log or a TSV cell: control characters, bidirectional overrides and bytes that
 * are not UTF-8 become \n, \t, \r or \xNN.
 */
void pp_escape_text(struct pp_buf *out, struct pp_bytes text);

/* pp_escape_text(), and a leading apostrophe if a spreadsheet would take it for a formula. */
void pp_escape_cell(struct pp_buf *out, struct pp_bytes text);

/* pp_escape_cell(), in quotes if RFC 4180 or a semicolon-separated dialect needs them. */
void pp_escape_csv(struct pp_buf *out, struct pp_bytes text);

/* What pp_escape_text() wrote, as the content of an element of HTML or XML. */
void pp_escape_markup(struct pp_buf *out, struct pp_bytes text);

/* A JSON string with its quotes. A byte B that is not UTF-8 becomes U+F700 + B. */
void pp_escape_json(struct pp_buf *out, struct pp_bytes text);

/* Gives the bytes back from a parsed JSON string that pp_escape_json() wrote. */
void pp_unescape_json(struct pp_buf *out, struct pp_bytes text);

/* The length of the UTF-8 character at `at` (< text.size) and its code, or 0 if it is invalid. */
size_t pp_utf8_decode(struct pp_bytes text, size_t at, uint32_t *code);

/* The terminal columns that escaped text takes. */
size_t pp_text_width(struct pp_bytes text);
