/* What the views' lines are made of. */
#pragma once

#include "browser.h"

enum {
	PERCENT_WIDTH = 8,
	METER_WIDTH = 8,
	STRIP_LEFT = 30, /* the room for a thread's name and share */
};

/* As a percentage of `whole`, coloured as in histo; blank if it is 0. */
void draw_percent(struct pen *pen, uint64_t part, uint64_t whole);

/* Two shares in one bar: `self` solid, and the rest of `total` shaded. */
void draw_meter(struct pen *pen, uint64_t self, uint64_t total, uint64_t whole);

/* The name in all that is left of the line but for its module, at the right. */
void draw_function(struct browser *browser, struct pen *pen, uint32_t function);
void draw_function_heading(struct browser *browser, struct pen *pen, const char *title);

/* Takes the rest of the line. `peak` is what fills a cell. */
void draw_activity(struct browser *browser, struct pen *pen, const uint64_t *activity,
		   uint64_t peak);
uint64_t activity_peak(const struct pp_sums *sums, const uint64_t *activity);

static inline size_t strip_width(const struct screen *screen)
{
	return (size_t)PP_MAX(screen->width - STRIP_LEFT - 1, 1);
}

/* "1.250 s", as in histo's tables; and "1,250". */
void add_duration(struct pp_buf *out, uint64_t nanoseconds);
void add_count(struct pp_buf *out, uint64_t count);
