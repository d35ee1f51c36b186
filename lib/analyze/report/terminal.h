/* What a terminal adds to a table, and a display that is redrawn in place. */
#pragma once

#include "base/buf.h"

/* All zero is no terminal: plain text of any width. */
struct pp_style {
	size_t width, height;
	bool colour;
};

#define PP_RED "\033[31m"
#define PP_GREEN "\033[32m"
#define PP_YELLOW "\033[33m"
#define PP_BOLD "\033[1m"
#define PP_PLAIN "\033[m"

/* Honours NO_COLOR, CLICOLOR=0 and TERM=dumb. */
struct pp_style pp_style_of(int fd);

/* The start of escaped text that fills at most `width` columns. Colour codes take none. */
struct pp_bytes pp_clip(struct pp_bytes text, size_t width);

/*
 * Appends what replaces the previous frame with `text`, cut to the terminal. No mode is changed,
 * so there is none to restore, even after a kill. The cursor rests on an empty line above the
 * frame: what another process prints lands there, and the next frame begins below it.
 */
void pp_draw_frame(struct pp_buf *out, struct pp_bytes text, struct pp_style style);

/* The lines that a frame can have. Some are left free, to keep such messages in sight. */
static inline size_t pp_frame_height(struct pp_style style)
{
	return style.height > 8 ? style.height - 5 : style.height / 2;
}
