/* Lays a listing out as lines of styled text, for a terminal and for a page alike. */
#pragma once

#include "report.h"

enum style {
	STYLE_PLAIN,
	STYLE_TITLE,
	STYLE_FAINT,
	STYLE_SOURCE,
	STYLE_NAME,
	STYLE_LABEL,
	STYLE_WARM,
	STYLE_HOT,
	STYLE_END,
};

/* An instruction of one of the report's listings; nowhere if `listing` is NULL. */
struct anchor {
	const struct pp_listing *listing;
	size_t row;
};

struct pen {
	struct pp_buf *out;
	const struct report *report;
	/* `heat` is from 0 to 1, the listing's hottest line. */
	void (*begin_line)(const struct pen *pen, struct anchor anchor, double heat);
	/* The text has no control characters. */
	void (*span)(const struct pen *pen, enum style style, struct pp_bytes text,
		     struct anchor link);
	void (*end_line)(const struct pen *pen);
	/* If these are set, cold lines are drawn between them; the first line names them. */
	void (*begin_fold)(const struct pen *pen);
	void (*end_fold_title)(const struct pen *pen);
	void (*end_fold)(const struct pen *pen);
};

/* The function's name, its file and its totals. */
void lay_out_title(const struct pen *pen, const struct pp_listing *listing);

void lay_out_listing(const struct pen *pen, const struct pp_listing *listing);
