/* The columns of figures to the left of a listing. */
#pragma once

#include "layout.h"

struct column {
	enum column_kind {
		COLUMN_COST,
		COLUMN_INLINED,
		COLUMN_LATENCY,
		COLUMN_EXECUTED,
		COLUMN_TAKEN,
	} kind;
	size_t event;
	const char *title;
	size_t width;
};

struct columns {
	const struct pen *pen;
	const struct pp_listing *listing;
	PP_VEC(struct column) list;
	struct pp_buf text;
};

/* What a row has to show. All zero is a row without figures. */
struct figures {
	const struct pp_listed_tally *tally;
	const struct pp_cost *inlined;
	bool conditional;
};

void columns_init(struct columns *columns, const struct pen *pen, const struct pp_listing *listing);
void columns_deinit(struct columns *columns);
void draw_column_titles(struct columns *columns);
void draw_figures(struct columns *columns, struct figures figures);
