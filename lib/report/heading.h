/* The lines above a table in the readable formats. For lib/report only. */
#pragma once

#include "report/layout.h"

/* Each line begins and ends as a comment does in the format. */
void pp_heading_begin(struct pp_buf *out, enum pp_table_format format);
void pp_heading_text(struct pp_buf *out, const char *text, enum pp_table_format format);

/* Ends the heading. */
void pp_heading_finish(struct pp_buf *out, enum pp_table_format format);

void pp_write_heading(struct pp_buf *out, struct pp_group group, size_t left_out,
		      const struct pp_report_options *options);
