#include "navigation.h"

#include <stdarg.h>
#include <stdio.h>

static void remember(struct browser *browser)
{
	PP_VEC_PUSH(&browser->visits,
		    (struct visit){ browser->view, browser->scope, browser->subject,
				    browser->cursors[browser->view] });
	browser->rows_stale = true;
}

void go_to_view(struct browser *browser, enum view_kind view, uint32_t subject)
{
	if (view == browser->view && subject == browser->subject)
		return;
	remember(browser);
	if (subject != browser->subject)
		browser->cursors[VIEW_CALLS] = browser->cursors[VIEW_SOURCE] = 0;
	browser->view = view;
	browser->subject = subject;
	browser->top = 0;
}

void zoom(struct browser *browser, struct pp_zoom scope)
{
	remember(browser);
	browser->scope = scope;
	browser->sums_stale = true;
}

void go_back(struct browser *browser)
{
	if (!browser->visits.count)
		return;

	const struct visit visit = browser->visits.items[--browser->visits.count];
	const uint32_t event = browser->scope.event;

	browser->sums_stale |= visit.view == browser->view && visit.subject == browser->subject;
	browser->rows_stale = true;
	browser->view = visit.view;
	browser->scope = visit.scope;
	browser->scope.event = event;
	browser->subject = visit.subject;
	browser->cursors[visit.view] = visit.cursor;
}

void select_row(struct browser *browser, size_t index)
{
	if (index >= browser->rows.count)
		return;
	browser->cursor = index;
	browser->cursors[browser->view] = browser->rows.items[index].id;
}

bool is_sought(struct browser *browser, const char *text)
{
	return browser->search.size && strcasestr(text, pp_buf_c_string(&browser->search));
}

bool function_is_sought(struct browser *browser, uint32_t function)
{
	return function && is_sought(browser, pp_store_function_name(browser->store, function));
}

void tell(struct browser *browser, const char *format, ...)
{
	struct pp_error message;
	va_list args;

	va_start(args, format);
	vsnprintf(message.text, sizeof(message.text), format, args);
	va_end(args);
	browser->message.size = 0;
	pp_buf_text(&browser->message, message.text);
}
