/* Presents a histogram whose first field is the event. */
#pragma once

#include "aggregate/histogram.h"
#include "report/table.h"
#include "stream/notes.h"

struct report {
	const struct pp_histogram *histogram;
	const struct pp_field *fields;
	size_t field_count;
	enum pp_table_format format;
	const struct pp_notes *notes; /* for the heading of the table format */
	bool incomplete;
};

void write_report(struct pp_buf *out, const struct report *report);
