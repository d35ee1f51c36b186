/* The terminal: keys in, and text that is safe, clipped and styled out. All of curses is here. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_STRONG,
	STYLE_BAR, /* the title's */
	STYLE_BAR_NAME,
	STYLE_TAB,     /* the chosen one */
	STYLE_HEADING, /* the columns' names */
	STYLE_SELECTED,
	STYLE_METER,
	STYLE_ACCENT,
	STYLE_HOT,
	STYLE_WARM,
	STYLE_WARNING,
	STYLE_MATCH,
	STYLE_KERNEL,
	STYLE_SOURCE,
	STYLE_FRAME_KERNEL,
	STYLE_FRAME_INLINED,
	STYLE_FRAME_OUTER, /* above the frame that has been zoomed to */
	STYLE_FRAME,       /* and the following, to tell neighbours apart */
	STYLE_END = STYLE_FRAME + 6,
};

/* Beyond the characters. */
enum key {
	PRESSED_NOTHING = -1,
	PRESSED_ESCAPE = 27,
	PRESSED_UP = 256,
	PRESSED_DOWN,
	PRESSED_LEFT,
	PRESSED_RIGHT,
	PRESSED_PAGE_UP,
	PRESSED_PAGE_DOWN,
	PRESSED_HOME,
	PRESSED_END,
	PRESSED_BACK_TAB,
	PRESSED_BACKSPACE,
	PRESSED_HELP,
	PRESSED_RESIZE,
	PRESSED_HANG_UP, /* the terminal has gone */
};

struct screen {
	int width, height;
	bool unicode, colour;
	unsigned long attributes[STYLE_END];
	void *terminal;
	void *keyboard;
	struct pp_buf escaped, fitted;
};

/* From here on, every way out of the process restores the terminal. */
PP_CHECKED int screen_open(struct screen *screen, struct pp_error *error);
void screen_close(struct screen *screen);

/* Waits at most so long, or for ever if that is negative. */
int screen_key(struct screen *screen, int milliseconds);

void screen_begin(struct screen *screen);

/* With `afresh`, it trusts nothing that is there: another process may have written to it. */
void screen_show(struct screen *screen, bool afresh);

/* A stretch of one line, which is filled from the left. */
struct pen {
	struct screen *screen;
	int y, x, end;
	enum style ground; /* if not plain, all is drawn on this */
};

/* Fills the stretch with its ground. */
struct pen pen_at(struct screen *screen, int y, int x, int end, enum style ground);

void pen_text(struct pen *pen, enum style style, const char *text);
void pen_printf(struct pen *pen, enum style style, const char *format, ...) PP_PRINTF(3, 4);

/* Shortened as a function's name is, and padded, to take exactly `width` columns. */
void pen_name(struct pen *pen, enum style style, const char *name, int width);

/* The first if the terminal has Unicode. */
static inline const char *glyph(const struct screen *screen, const char *unicode, const char *ascii)
{
	return screen->unicode ? unicode : ascii;
}
