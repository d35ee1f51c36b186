/* What the browser shows. A view makes rows of the sums, and draws those that are in sight. */
#pragma once

#include "analyze/annot/listing.h"
#include "analyze/annot/source.h"
#include "analyze/browse/branches.h"
#include "loader.h"
#include "screen.h"

/* In the order of the tabs. */
enum view_kind {
	VIEW_TABLE,
	VIEW_CALLS,
	VIEW_TOP_DOWN,
	VIEW_BOTTOM_UP,
	VIEW_FLAME,
	VIEW_SOURCE,
	VIEW_THREADS,
	VIEW_DIFF,
	VIEW_END,
};

enum {
	BODY_TOP = 4, /* under the title, the tabs, the strip and the columns' names */
	BODY_BOTTOM = 2,
	DEPTH_MAX = 4096, /* of a tree */
};

struct row {
	uint64_t id;       /* keeps the cursor on it when the rows are made again */
	uint32_t function; /* or 0 */
	uint32_t depth;
	uint64_t weight, self;
	uint32_t index; /* the view's own */
	int kind;       /* likewise */
	int x, width;   /* of a frame */
	bool goes_on, open;
	bool heading; /* the cursor skips it */
};

struct settings {
	struct pp_operands files;
	const char *baseline, *origin, *baseline_origin;
	struct pp_time_range time;
	bool no_inline;
	struct pp_lister_options lister;
	struct pp_strings source_dirs, prefix_maps;
};

/* To go back to. */
struct visit {
	enum view_kind view;
	struct pp_zoom scope;
	uint32_t subject;
	uint64_t cursor;
};

struct browser {
	const struct settings *settings;
	struct screen screen;
	struct loader *loader;
	const struct pp_store *store;

	enum view_kind view;
	struct pp_zoom scope;
	bool event_chosen;
	uint32_t subject; /* the function of the views Calls and Source */
	PP_VEC(struct visit) visits;

	struct pp_sums sums, baseline_sums;
	bool has_baseline_scope; /* one was taken from the profile itself */
	struct pp_zoom baseline_scope;
	uint64_t changes_summed;
	bool sums_stale, baseline_stale, annotation_stale, rows_stale, frozen;

	PP_VEC(struct row) rows;
	size_t cursor, top;
	uint64_t cursors[VIEW_END]; /* by id */

	/* Of single views: */
	bool by_total;
	struct pp_map openness;
	PP_VEC(uint32_t) focus; /* the way to the frame that fills the flame graph */
	int bin, first_bin;     /* the cursor in time, and where a range began, or -1 */
	struct annotation *annotation;
	int listing_style;

	struct pp_buf search;
	bool typing;
	struct pp_buf page; /* text that is shown in place of the view */
	size_t page_top, page_lines;
	struct pp_buf message, command;
	int said; /* a file with what was said on stderr meanwhile */
};

struct view {
	const char *name, *hints;
	void (*make_rows)(struct browser *browser);
	void (*draw_heading)(struct browser *browser, struct pen *pen);
	void (*draw_row)(struct browser *browser, struct pen *pen, const struct row *row);

	/* These may be NULL. */
	void (*draw_body)(struct browser *browser);         /* in place of a line for each row */
	bool (*take_key)(struct browser *browser, int key); /* false leaves it to the browser */
	bool (*matches)(struct browser *browser, const struct row *row); /* else by its function */
	void (*describe)(struct browser *browser, struct pen *pen, const struct row *row);
};

extern const struct view table_view, calls_view, top_down_view, bottom_up_view, flame_view,
	source_view, threads_view, diff_view;

static inline const struct view *view_of(enum view_kind kind)
{
	static const struct view *const views[VIEW_END] = {
		&table_view, &calls_view,  &top_down_view, &bottom_up_view,
		&flame_view, &source_view, &threads_view,  &diff_view,
	};

	return views[kind];
}

/* NULL if there are no rows. */
static inline const struct row *selected_row(const struct browser *browser)
{
	return browser->cursor < browser->rows.count ? &browser->rows.items[browser->cursor] : NULL;
}

static inline int body_height(const struct browser *browser)
{
	return PP_MAX(browser->screen.height - BODY_TOP - BODY_BOTTOM, 1);
}

static inline const struct pp_stored_function *function_of(const struct browser *browser,
							   uint32_t function)
{
	return &browser->store->functions.items[function];
}

/* For a row of a tree. It is never 0, nor the id of a row that is a function alone. */
static inline uint64_t child_id(uint64_t parent, uint32_t function)
{
	return pp_hash_mix(pp_hash_mix(parent, UINT64_MAX), function) | UINT64_C(1) << 63;
}
