/* The lines above a table in the readable formats.  */
#pragma once

#include "analyze/report/layout.h"

/* Begins a line: a comment above a table, an item in Markdown. */
void pp_heading_begin(struct pp_buf *out, enum pp_table_format format);
void pp_heading_text(struct pp_buf *out, const char *text, enum pp_table_format format);

/* Ends the heading, with the number of rows that the table leaves out. */
void pp_heading_finish(struct pp_buf *out, size_t left_out, enum pp_table_format format);

void pp_write_heading(struct pp_buf *out, struct pp_group group, size_t left_out,
		      const struct pp_report_options *options);
