#include "keys.h"

#include "annotation.h"
#include "base/escape.h"
#include "command.h"
#include "navigation.h"

#include <unistd.h>

enum {
	SAID_MAX = 64 << 10
};

static const char help[] =
	"Keys\n\n"
	"1 to 8         the table, calls, two trees, flame graph, source, threads, diff\n"
	"Enter          callers and callees; follow a jump; widen a frame\n"
	"Esc, Left      back, and out of the last zoom\n"
	"+ or e, E, C   open or close a row, open all under it, close all\n"
	"a              annotate; then s for source, H and Tab for the hottest lines\n"
	"f, d, k        zoom to the function, its module, the kernel; again to undo\n"
	"t              zoom to a thread, chosen among the threads; again to undo\n"
	"Space          among the threads: mark each end of a range of time\n"
	"Z              leave all zooms\n"
	"/, n, N        search; the next match, the previous\n"
	"o              order by self or by total cost\n"
	"Tab            the next event\n"
	"b              take what is shown as the baseline of the diff\n"
	"z              pause or resume a live profile\n"
	"p              show the pipeline that prints this view\n"
	"i, w           how it was recorded; warnings\n"
	"Ctrl-L, q      redraw; quit\n";

static struct pp_buf *open_page(struct browser *browser, const char *text)
{
	browser->page.size = browser->page_top = 0;
	pp_buf_text(&browser->page, text);
	return &browser->page;
}

static void show_command(struct browser *browser)
{
	if (!browser->store->events.count)
		return;
	browser->command.size = 0;
	add_command(&browser->command, browser);
	pp_buf_printf(open_page(browser, "The pipeline for this view\n\n"),
		      "%s\n\nIt is printed again when you quit.\n",
		      pp_buf_c_string(&browser->command));
}

static void show_header(struct browser *browser)
{
	const struct pp_meta *meta = &browser->store->meta;
	struct pp_buf *page = open_page(browser, "The recording\n\n");

	for (size_t i = 0; i < meta->entries.count; i++) {
		pp_escape_text(page, pp_bytes_of(meta->entries.items[i].key));
		pp_buf_text(page, ": ");
		pp_escape_text(page, pp_bytes_of(meta->entries.items[i].value));
		pp_buf_byte(page, '\n');
	}
}

static void add_notes(struct pp_buf *page, const struct pp_notes *notes)
{
	for (size_t i = 0; i < notes->list.count; i++) {
		pp_note_format(page, &notes->list.items[i]);
		pp_buf_byte(page, '\n');
	}
}

static void show_warnings(struct browser *browser)
{
	struct pp_buf *page = open_page(browser, "Warnings\n\n");
	const ssize_t size = pread(browser->said, pp_buf_room(page, SAID_MAX), SAID_MAX, 0);

	page->size += (size_t)PP_MAX(size, 0);
	add_notes(page, &browser->loader->notes);
	if (browser->annotation)
		add_notes(page, &browser->annotation->notes);
}

static void take_page_key(struct browser *browser, int key)
{
	const size_t height = (size_t)body_height(browser);
	const size_t step = key == PRESSED_UP || key == PRESSED_DOWN ? 1 : height;

	if (key == PRESSED_UP || key == PRESSED_PAGE_UP)
		browser->page_top -= PP_MIN(step, browser->page_top);
	else if (key != PRESSED_DOWN && key != PRESSED_PAGE_DOWN && key != ' ')
		browser->page.size = 0;
	else if (browser->page_top + height < browser->page_lines)
		browser->page_top += step;
}

static void find_match(struct browser *browser, size_t from, bool forward)
{
	const struct view *view = view_of(browser->view);
	const size_t count = browser->rows.count;

	for (size_t step = 0; step < count; step++) {
		const size_t index = (forward ? from + step : from + 2 * count - step) % count;
		const struct row *row = &browser->rows.items[index];

		if (!row->heading && (view->matches ? view->matches(browser, row)
						    : function_is_sought(browser, row->function))) {
			select_row(browser, index);
			return;
		}
	}
	if (browser->search.size)
		tell(browser, "nothing here has %s", pp_buf_c_string(&browser->search));
}

static void take_typed(struct browser *browser, int key)
{
	struct pp_buf *search = &browser->search;

	browser->typing = key != '\n' && key != PRESSED_ESCAPE;
	browser->rows_stale = key != '\n';
	if (key == '\n')
		find_match(browser, browser->cursor, true);
	else if (key == PRESSED_ESCAPE)
		search->size = 0;
	else if (key >= ' ' && key < PRESSED_UP)
		pp_buf_byte(search, (uint8_t)key);
	while (key == PRESSED_BACKSPACE && search->size &&
	       (search->data[--search->size] & 0xc0) == 0x80)
		continue;
}

static bool move_cursor(struct browser *browser, int key)
{
	const long page = body_height(browser), count = (long)browser->rows.count;
	const long step = key == PRESSED_UP                        ? -1
			  : key == PRESSED_DOWN                    ? 1
			  : key == PRESSED_PAGE_UP                 ? -page
			  : key == PRESSED_PAGE_DOWN || key == ' ' ? page
			  : key == PRESSED_HOME                    ? -count
			  : key == PRESSED_END                     ? count
								   : 0;
	const long wanted = PP_MAX(PP_MIN((long)browser->cursor + step, count - 1), 0);
	long index = wanted, direction = step < 0 ? -1 : 1;

	if (!step || !count)
		return step;
	while (browser->rows.items[index].heading) {
		if (index + direction < 0 || index + direction >= count)
			direction = -direction;
		index += direction;
	}
	select_row(browser, (size_t)index);
	return true;
}

static void switch_event(struct browser *browser, bool forward)
{
	const size_t count = browser->store->events.count;

	for (size_t step = 1; step < count; step++) {
		const size_t event =
			(browser->scope.event + (forward ? step : count - step)) % count;

		if (browser->store->events.items[event].shown) {
			browser->scope.event = (uint32_t)event;
			browser->event_chosen = browser->sums_stale = true;
			return;
		}
	}
	tell(browser, "there is no other event");
}

static uint32_t kernel_module(const struct browser *browser)
{
	uint32_t best = 0;

	for (uint32_t i = 1; i < browser->sums.functions.count; i++)
		if (function_of(browser, i)->kernel &&
		    (!best ||
		     pp_starts_with(pp_store_text(browser->store, function_of(browser, i)->dso),
				    "[kernel")))
			best = i;
	return function_of(browser, best)->dso;
}

static bool take_zoom_key(struct browser *browser, int key, uint32_t selected)
{
	const struct pp_stored_function *function = function_of(browser, selected);
	struct pp_zoom scope = browser->scope;

	if (key == 'f')
		scope.function = scope.function == function->plain_name ? 0 : function->plain_name;
	else if (key == 'd' || key == 'k')
		scope.dso = scope.dso ? 0 : key == 'd' ? function->dso : kernel_module(browser);
	else if (key == 't' && scope.thread)
		scope.thread = 0;
	else if (key == 'Z')
		scope = (struct pp_zoom){ .event = scope.event };
	else
		return false;
	if (key == 'k' && !scope.dso && !browser->scope.dso)
		tell(browser, "there are no samples in the kernel");
	else
		zoom(browser, scope);
	return true;
}

/* An inlined function's code is in the heaviest function that it is inlined into. */
static uint32_t function_with_code(const struct browser *browser, uint32_t function)
{
	for (int tries = 0; function_of(browser, function)->inlined && tries < PP_INLINE_DEPTH_MAX;
	     tries++) {
		struct pp_branches callers =
			pp_neighbours_of(browser->store, &browser->sums, function, PP_TO_CALLERS);

		function = callers.list.count ? callers.list.items[0].function : 0;
		pp_branches_free(&callers);
	}
	return function;
}

static uint32_t hottest_function(const struct pp_sums *sums)
{
	uint32_t best = 0;

	for (uint32_t i = 1; i < sums->functions.count; i++)
		if (sums->functions.items[i].self > sums->functions.items[best].self)
			best = i;
	return best;
}

static void switch_view(struct browser *browser, enum view_kind view, uint32_t selected)
{
	uint32_t subject = browser->subject;

	if (view == VIEW_CALLS || view == VIEW_SOURCE)
		subject = selected  ? selected
			  : subject ? subject
				    : hottest_function(&browser->sums);
	go_to_view(browser, view,
		   view == VIEW_SOURCE ? function_with_code(browser, subject) : subject);
}

static void take_plain_key(struct browser *browser, int key, uint32_t selected)
{
	switch (key) {
	case '\n':
	case PRESSED_RIGHT:
		switch_view(browser, VIEW_CALLS, selected);
		break;
	case 'a':
	case 't':
		switch_view(browser, key == 'a' ? VIEW_SOURCE : VIEW_THREADS, selected);
		break;
	case PRESSED_ESCAPE:
	case PRESSED_LEFT:
	case PRESSED_BACKSPACE:
		go_back(browser);
		break;
	case '\t':
	case PRESSED_BACK_TAB:
		switch_event(browser, key == '\t');
		break;
	case '/':
		browser->search.size = 0;
		browser->typing = browser->rows_stale = true;
		break;
	case 'n':
	case 'N':
		find_match(browser, browser->cursor + (key == 'n' ? 1 : browser->rows.count - 1),
			   key == 'n');
		break;
	case 'b':
		browser->baseline_scope = browser->scope;
		browser->has_baseline_scope = browser->baseline_stale = browser->rows_stale = true;
		tell(browser, "this is now the baseline; zoom elsewhere, and press 8 to compare");
		break;
	case 'z':
		browser->frozen = !browser->frozen && browser->loader->running;
		break;
	case 'p':
	case 'P':
		show_command(browser);
		break;
	case 'i':
		show_header(browser);
		break;
	case 'w':
		show_warnings(browser);
		break;
	case 'h':
	case '?':
	case PRESSED_HELP:
		open_page(browser, help);
		break;
	default:
		if (key >= '1' && key < '1' + VIEW_END)
			switch_view(browser, (enum view_kind)(key - '1'), selected);
	}
}

bool take_key(struct browser *browser, int key)
{
	const struct view *view = view_of(browser->view);
	const uint32_t selected = selected_row(browser) ? selected_row(browser)->function : 0;

	browser->message.size = 0;
	if (browser->page.size) {
		take_page_key(browser, key);
	} else if (browser->typing || (key == PRESSED_ESCAPE && browser->search.size)) {
		take_typed(browser, key);
	} else if (key == 'q') {
		return false;
	} else if (!(view->take_key && view->take_key(browser, key)) &&
		   !move_cursor(browser, key) && !take_zoom_key(browser, key, selected)) {
		take_plain_key(browser, key, selected);
	}
	return true;
}
