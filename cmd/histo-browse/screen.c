#include "screen.h"

#include "analyze/report/shorten.h"
#include "analyze/report/terminal.h"
#include "base/escape.h"
#include "cli/bus_error.h"

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS 1
#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

enum {
	ESCAPE_DELAY_MS = 25,
	DEFAULT = -1,
	REDRAW = 'L' - '@',
	DELETE = 127,
};

/* For 256 colours, for 8, and for none. */
static const struct look {
	short fore, back, basic_fore, basic_back;
	attr_t always, without_colour;
} looks[STYLE_END] = {
	[STYLE_PLAIN] = { DEFAULT, DEFAULT, DEFAULT, DEFAULT },
	[STYLE_FAINT] = { 244, DEFAULT, DEFAULT, DEFAULT },
	[STYLE_STRONG] = { DEFAULT, DEFAULT, DEFAULT, DEFAULT, A_BOLD },
	[STYLE_BAR] = { 253, 24, COLOR_WHITE, COLOR_BLUE, 0, A_REVERSE },
	[STYLE_BAR_NAME] = { 231, 24, COLOR_WHITE, COLOR_BLUE, A_BOLD, A_REVERSE },
	[STYLE_TAB] = { 231, 31, COLOR_BLACK, COLOR_CYAN, A_BOLD, A_REVERSE },
	[STYLE_HEADING] = { 252, 236, DEFAULT, DEFAULT, A_BOLD },
	[STYLE_SELECTED] = { 231, 60, COLOR_BLACK, COLOR_WHITE, 0, A_REVERSE },
	[STYLE_METER] = { 209, DEFAULT, COLOR_YELLOW, DEFAULT },
	[STYLE_ACCENT] = { 38, DEFAULT, COLOR_CYAN, DEFAULT, 0, A_BOLD },
	[STYLE_HOT] = { 203, DEFAULT, COLOR_RED, DEFAULT, 0, A_BOLD },
	[STYLE_WARM] = { 71, DEFAULT, COLOR_GREEN, DEFAULT },
	[STYLE_WARNING] = { 172, DEFAULT, COLOR_YELLOW, DEFAULT, 0, A_BOLD },
	[STYLE_MATCH] = { 16, 213, COLOR_BLACK, COLOR_MAGENTA, 0, A_BOLD | A_UNDERLINE },
	[STYLE_KERNEL] = { 134, DEFAULT, COLOR_MAGENTA, DEFAULT },
	[STYLE_SOURCE] = { 73, DEFAULT, COLOR_CYAN, DEFAULT },
	[STYLE_FRAME_KERNEL] = { 16, 147, COLOR_WHITE, COLOR_BLUE },
	[STYLE_FRAME_INLINED] = { 16, 116, COLOR_BLACK, COLOR_CYAN },
	[STYLE_FRAME_OUTER] = { 16, 248, COLOR_BLACK, COLOR_GREEN },
	[STYLE_FRAME] = { 16, 209, COLOR_BLACK, COLOR_RED },
	[STYLE_FRAME + 1] = { 16, 215, COLOR_BLACK, COLOR_YELLOW },
	[STYLE_FRAME + 2] = { 16, 221, COLOR_BLACK, COLOR_RED },
	[STYLE_FRAME + 3] = { 16, 208, COLOR_BLACK, COLOR_YELLOW },
	[STYLE_FRAME + 4] = { 16, 216, COLOR_BLACK, COLOR_RED },
	[STYLE_FRAME + 5] = { 16, 214, COLOR_BLACK, COLOR_YELLOW },
};

/* A signal handler can reach nothing but a global, and cannot call curses. */
static struct {
	volatile sig_atomic_t due;
	struct termios modes;
	char codes[256];
} way_back;

static void restore_terminal(void)
{
	if (!way_back.due)
		return;
	way_back.due = false;
	if (write(STDOUT_FILENO, way_back.codes, strlen(way_back.codes)) >= 0)
		tcsetattr(STDOUT_FILENO, TCSANOW, &way_back.modes);
}

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	restore_terminal();
	if (number == SIGBUS && info->si_code == BUS_ADRERR)
		pp_explain_bus_error(info->si_addr);
	raise(number);
}

static void prepare_way_back(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	static const int fatal[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGABRT,
				     SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2,
				     SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ };
	const struct sigaction action = { .sa_sigaction = on_fatal_signal,
					  .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND) };

	for (size_t i = 0; i < PP_COUNT(capabilities); i++) {
		const char *code = tigetstr(capabilities[i]);

		if (code && !strchr(code, '$'))
			strncat(way_back.codes, code,
				sizeof(way_back.codes) - strlen(way_back.codes) - 1);
	}
	way_back.due = true;
	atexit(restore_terminal);
	for (size_t i = 0; i < PP_COUNT(fatal); i++)
		sigaction(fatal[i], &action, NULL);
}

static void choose_attributes(struct screen *screen)
{
	screen->colour = pp_style_of(STDOUT_FILENO).colour && has_colors() && start_color() == OK &&
			 use_default_colors() == OK;
	for (int style = 1; style < STYLE_END; style++) {
		const struct look *look = &looks[style];

		if (screen->colour && COLORS >= 256)
			init_pair((short)style, look->fore, look->back);
		else if (screen->colour)
			init_pair((short)style, look->basic_fore, look->basic_back);
		screen->attributes[style] =
			look->always |
			(screen->colour ? (attr_t)COLOR_PAIR(style) : look->without_colour);
	}
}

static void measure(struct screen *screen)
{
	screen->width = COLS;
	screen->height = LINES;
}

int screen_open(struct screen *screen, struct pp_error *error)
{
	const char *type = getenv("TERM");

	/* Standard input is usually the stream. */
	screen->keyboard = fopen("/dev/tty", "re");
	if (!screen->keyboard || tcgetattr(STDOUT_FILENO, &way_back.modes) < 0)
		return pp_fail_errno(error, "cannot use the terminal");
	setlocale(LC_CTYPE, "");
	screen->unicode = !strcmp(nl_langinfo(CODESET), "UTF-8");
	screen->terminal = newterm(NULL, stdout, screen->keyboard);
	if (!screen->terminal || !tigetstr("cup")) {
		if (screen->terminal)
			endwin();
		return pp_fail(error,
			       "cannot draw on a terminal of the type '%s'; set TERM, or use histo",
			       type ? type : "");
	}
	prepare_way_back();
	cbreak();
	noecho();
	keypad(stdscr, true);
	curs_set(0);
	set_escdelay(ESCAPE_DELAY_MS);
	choose_attributes(screen);
	measure(screen);
	return 0;
}

void screen_close(struct screen *screen)
{
	if (way_back.due)
		endwin();
	way_back.due = false;
	if (screen->terminal)
		delscreen(screen->terminal);
	if (screen->keyboard)
		fclose(screen->keyboard);
	pp_buf_free(&screen->escaped);
	pp_buf_free(&screen->fitted);
}

int screen_key(struct screen *screen, int milliseconds)
{
	static const int keys[][2] = {
		{ KEY_UP, PRESSED_UP },         { KEY_DOWN, PRESSED_DOWN },
		{ KEY_LEFT, PRESSED_LEFT },     { KEY_RIGHT, PRESSED_RIGHT },
		{ KEY_PPAGE, PRESSED_PAGE_UP }, { KEY_NPAGE, PRESSED_PAGE_DOWN },
		{ KEY_HOME, PRESSED_HOME },     { KEY_END, PRESSED_END },
		{ KEY_BTAB, PRESSED_BACK_TAB }, { KEY_BACKSPACE, PRESSED_BACKSPACE },
		{ DELETE, PRESSED_BACKSPACE },  { '\b', PRESSED_BACKSPACE },
		{ KEY_F(1), PRESSED_HELP },     { KEY_ENTER, '\n' },
		{ KEY_RESIZE, PRESSED_RESIZE }, { REDRAW, PRESSED_RESIZE },
	};
	struct pollfd keyboard = { .fd = fileno(screen->keyboard) };

	wtimeout(stdscr, milliseconds);

	const int key = wgetch(stdscr);

	measure(screen);
	if (key == ERR)
		return poll(&keyboard, 1, 0) > 0 ? PRESSED_HANG_UP : PRESSED_NOTHING;
	for (size_t i = 0; i < PP_COUNT(keys); i++)
		if (keys[i][0] == key)
			return keys[i][1];
	return key < PRESSED_UP ? key : PRESSED_NOTHING;
}

void screen_begin(struct screen *screen)
{
	measure(screen);
	werase(stdscr);
}

void screen_show(struct screen *screen, bool afresh)
{
	(void)screen;
	if (afresh)
		redrawwin(stdscr);
	wrefresh(stdscr);
}

/* A style with a background of its own keeps it; any other gives way to the ground. */
static void use_style(const struct pen *pen, enum style style)
{
	const bool own = !pen->ground || looks[style].back != DEFAULT;

	wattrset(stdscr, (int)pen->screen->attributes[own ? style : pen->ground]);
}

static void pad(struct pen *pen, int end)
{
	use_style(pen, STYLE_PLAIN);
	for (; pen->x < end; pen->x++)
		mvwaddch(stdscr, pen->y, pen->x, ' ');
}

struct pen pen_at(struct screen *screen, int y, int x, int end, enum style ground)
{
	const struct pen pen = { screen, y, x, PP_MIN(end, screen->width), ground };
	struct pen filler = pen;

	pad(&filler, pen.end);
	return pen;
}

/* The locale has the last word on how wide a character is, and whether it can be shown at all. */
static void draw_escaped(struct pen *pen, enum style style, struct pp_bytes text, int end)
{
	use_style(pen, style);
	if (wmove(stdscr, pen->y, pen->x) == ERR)
		return;
	for (size_t at = 0, size; at < text.size; at += PP_MAX(size, 1)) {
		uint32_t code;

		size = pp_utf8_decode(text, at, &code);

		const int known = code < 0x80 || pen->screen->unicode ? wcwidth((wchar_t)code) : -1;
		const wchar_t character = known < 0 ? L'?' : (wchar_t)code;

		if (pen->x + abs(known) > end)
			return;
		waddnwstr(stdscr, &character, 1);
		pen->x += abs(known);
	}
}

static struct pp_bytes escape(struct screen *screen, const char *text)
{
	screen->escaped.size = 0;
	pp_escape_text(&screen->escaped, pp_bytes_of(text));
	return pp_buf_view(&screen->escaped);
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
	draw_escaped(pen, style, escape(pen->screen, text), pen->end);
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = pp_vformat(format, args);
	va_end(args);
	pen_text(pen, style, text);
	free(text);
}

void pen_name(struct pen *pen, enum style style, const char *name, int width)
{
	struct pp_buf *fitted = &pen->screen->fitted;
	const int end = PP_MIN(pen->x + width, pen->end);

	if (end <= pen->x)
		return;
	fitted->size = 0;
	pp_shorten(fitted, escape(pen->screen, name), (size_t)(end - pen->x));
	draw_escaped(pen, style, pp_buf_view(fitted), end);
	pad(pen, end);
}
