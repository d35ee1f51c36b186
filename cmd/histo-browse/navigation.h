/* The moves that views ask of the browser. */
#pragma once

#include "browser.h"

/* Each of these can be undone by go_back(). */
void go_to_view(struct browser *browser, enum view_kind view, uint32_t subject);
void zoom(struct browser *browser, struct pp_zoom scope);
void go_back(struct browser *browser);

void select_row(struct browser *browser, size_t index);

/* Whether there is a search, and this text has it, in either case. */
bool is_sought(struct browser *browser, const char *text);
bool function_is_sought(struct browser *browser, uint32_t function);

/* For the last line, until the next key. */
void tell(struct browser *browser, const char *format, ...) PP_PRINTF(2, 3);
