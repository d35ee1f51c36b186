#include "session.h"

#include "annotation.h"
#include "base/clock.h"
#include "cells.h"
#include "keys.h"
#include "paint.h"

enum {
	REFRESH_MS = 500,
	FIRST_REFRESH_MS = 100,
};

void browser_free(struct browser *browser)
{
	annotation_destroy(browser->annotation);
	pp_sums_free(&browser->sums);
	pp_sums_free(&browser->baseline_sums);
	pp_map_free(&browser->openness);
	PP_VEC_FREE(&browser->visits);
	PP_VEC_FREE(&browser->rows);
	PP_VEC_FREE(&browser->focus);
	pp_buf_free(&browser->search);
	pp_buf_free(&browser->page);
	pp_buf_free(&browser->message);
	pp_buf_free(&browser->command);
}

/* The recording's first, as in a flame graph. */
static uint32_t first_event(const struct pp_store *store)
{
	const struct pp_stored_event *events = store->events.items;
	uint32_t first = 0;

	for (uint32_t i = 1; i < store->events.count; i++)
		if (events[i].shown &&
		    (!events[first].shown || events[i].order < events[first].order))
			first = i;
	return first;
}

static void update_sums(struct browser *browser)
{
	if (!browser->event_chosen)
		browser->scope.event = first_event(browser->store);
	pp_sums_compute(&browser->sums, browser->store, browser->scope,
			strip_width(&browser->screen));
	browser->changes_summed = browser->loader->changes;
	browser->sums_stale = false;
	browser->baseline_stale = browser->annotation_stale = browser->rows_stale = true;
}

/* Until the cursor has been moved, it stays at the top of a table that is still changing. */
static void update_rows(struct browser *browser)
{
	size_t found = SIZE_MAX;

	browser->rows.count = 0;
	view_of(browser->view)->make_rows(browser);
	for (size_t i = browser->rows.count; i-- > 0;) {
		const struct row *row = &browser->rows.items[i];

		if (!row->heading)
			browser->cursor = i;
		if (!row->heading && row->id == browser->cursors[browser->view])
			found = i;
	}
	if (found != SIZE_MAX)
		browser->cursor = found;
	browser->rows_stale = false;
}

static uint64_t milliseconds(void)
{
	return pp_clock_now(CLOCK_MONOTONIC) / (PP_SECOND / 1000);
}

/* Returns the key, with the lock given up meanwhile. */
static int wait_for_key(struct browser *browser, bool afresh, uint64_t until)
{
	const bool changing =
		browser->loader->running || browser->changes_summed != browser->loader->changes;
	const uint64_t now = milliseconds();

	loader_unlock(browser->loader);
	screen_show(&browser->screen, afresh);

	const int key =
		screen_key(&browser->screen,
			   changing && !browser->frozen ? (int)(until - PP_MIN(now, until)) : -1);

	loader_lock(browser->loader);
	return key;
}

void browse(struct browser *browser)
{
	const struct loader *loader = browser->loader;
	uint64_t refresh_due = milliseconds() + FIRST_REFRESH_MS;
	int key = PRESSED_NOTHING;

	browser->sums_stale = true;
	browser->first_bin = -1;
	while (loader->running || browser->store->samples.count) {
		const bool due =
			key == PRESSED_NOTHING && !browser->frozen && milliseconds() >= refresh_due;

		if (browser->sums_stale || (due && browser->changes_summed != loader->changes) ||
		    browser->sums.bins != strip_width(&browser->screen))
			update_sums(browser);
		if (browser->rows_stale)
			update_rows(browser);
		if (due)
			refresh_due = milliseconds() +
				      (browser->sums.samples ? REFRESH_MS : FIRST_REFRESH_MS);
		paint(browser);

		/* A command that is being recorded may write to the terminal too. */
		key = wait_for_key(browser, due || key == PRESSED_RESIZE, refresh_due);
		browser->rows_stale |= key == PRESSED_RESIZE;
		if (key == PRESSED_HANG_UP ||
		    (key != PRESSED_NOTHING && key != PRESSED_RESIZE && !take_key(browser, key)))
			return;
	}
}
