/* A gate's judgement as tables, or as the comment for a pull request. */
#pragma once

#include "analyze/compare/judgement.h"
#include "analyze/report/table.h"

struct pp_gate_report {
	const struct pp_judgement *judgement;
	enum pp_table_format format;
	struct pp_style style;
	uint64_t top; /* 0 for all rows */
};

/* In any format but Markdown. */
void pp_gate_write(struct pp_buf *out, const struct pp_gate_report *report);

/* The verdict and the total, the few rows that explain them, and the rest folded away. */
void pp_gate_write_comment(struct pp_buf *out, const struct pp_gate_report *report,
			   const struct pp_notes *notes);

/* What those two share. */

void pp_gate_add_columns(struct pp_table *table, const struct pp_gate_report *report);

/* The row after the event's last is the total. */
void pp_gate_add_row(struct pp_table *table, const struct pp_gate_report *report,
		     const struct pp_judged_event *judged, size_t row);

/* One event's heading and table, in a readable format. */
void pp_gate_write_event(struct pp_buf *out, const struct pp_gate_report *report,
			 const struct pp_judged_event *judged);
