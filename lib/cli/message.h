/* What the tools say, and how they exit. lib/cli is the one part of lib/ that prints or exits. */
#pragma once

#include "stream/notes.h"

enum pp_exit {
	PP_EXIT_OK = 0,
	PP_EXIT_FAILED = 1,
	PP_EXIT_USAGE = 2,
	PP_EXIT_GATE = 3,
	PP_EXIT_TOO_LITTLE = 4,
};

const char *pp_tool_name(void);

/* One line on stderr, after the tool's name, with control characters escaped. */
void pp_say(const char *format, ...) PP_PRINTF(1, 2);
_Noreturn void pp_die(enum pp_exit status, const char *format, ...) PP_PRINTF(2, 3);

void pp_say_notes(const struct pp_notes *notes);
