/* The other tools: where they are, and which options they take. */
#pragma once

#include "base/pool.h"

enum takes {
	TAKES_NOTHING,
	TAKES_VALUE,
	TAKES_OPTIONAL, /* only as --name=value */
	TAKES_FILES,    /* the operands that follow */
};

struct tool_option {
	const char *name;
	char letter;
	enum takes takes;
};

/* Set the name, and leave the rest zero. The options are learnt from --help, when first needed. */
struct tool {
	const char *name;
	PP_VEC(struct tool_option) options;
	struct pp_pool names;
	bool asked;
};

void tool_free(struct tool *tool);

/* The option with this long name, or else with this letter; or NULL. */
const struct tool_option *tool_option(struct tool *tool, const char *name, char letter);

/* Runs the tool argv[0] from this program's own directory, or failing that from $PATH. */
_Noreturn void exec_tool(char *const *argv);
