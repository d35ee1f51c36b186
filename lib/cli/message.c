#include "cli/message.h"

#include "base/escape.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

const char *pp_tool_name(void)
{
	return program_invocation_short_name;
}

/* One write, so that the tools of a pipeline do not mix their lines. */
PP_PRINTF(1, 0) static void say(const char *format, va_list args)
{
	struct pp_buf line = { 0 };
	char *text = pp_vformat(format, args);

	pp_buf_printf(&line, "%s: ", pp_tool_name());
	pp_escape_text(&line, pp_bytes_of(text));
	pp_buf_byte(&line, '\n');
	fwrite(line.data, 1, line.size, stderr);
	pp_buf_free(&line);
	free(text);
}

void pp_say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
}

void pp_die(enum pp_exit status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
	exit((int)status);
}

void pp_say_notes(const struct pp_notes *notes)
{
	struct pp_buf text = { 0 };

	for (size_t i = 0; i < notes->list.count; i++) {
		text.size = 0;
		pp_note_format(&text, &notes->list.items[i]);
		pp_say("%s", pp_buf_c_string(&text));
	}
	pp_buf_free(&text);
}
