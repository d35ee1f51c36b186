#include "tools.h"

#include "base/io/source.h"
#include "base/parse.h"
#include "cli/message.h"
#include "cli/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	HELP_MAX = 1 << 20,
	NOT_FOUND = 127, /* as in a shell */
};

void tool_free(struct tool *tool)
{
	PP_VEC_FREE(&tool->options);
	pp_pool_free(&tool->names);
}

void exec_tool(char *const *argv)
{
	execvp(pp_tool_path(argv[0]), argv);
	pp_say("cannot run %s: %s; install it beside perfpipe", argv[0], strerror(errno));
	_exit(NOT_FOUND);
}

/* As lib/cli prints it: "  -s, --sort FIELDS   what it does", with or without the letter. */
static void learn_option(struct tool *tool, const char *line)
{
	struct tool_option option = { 0 };

	if (pp_starts_with(line, "  -") && line[3] && pp_starts_with(line + 4, ", --"))
		option.letter = line[3];
	else if (!pp_starts_with(line, "      --"))
		return;

	const char *name = line + strlen("      --"), *rest = name + strcspn(name, " [");

	option.name = pp_pool_keep(
		&tool->names, (struct pp_bytes){ (const uint8_t *)name, (size_t)(rest - name) });
	if (*rest == '[')
		option.takes = TAKES_OPTIONAL;
	else if (*rest && rest[1] != ' ')
		option.takes = pp_starts_with(rest, " FILE...") ? TAKES_FILES : TAKES_VALUE;
	PP_VEC_PUSH(&tool->options, option);
}

static void ask_for_help(struct tool *tool)
{
	struct pp_source source;
	int ends[2], status = 0;
	const pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();

	if (pid < 0)
		pp_die(PP_EXIT_FAILED, "cannot start %s: %s", tool->name, strerror(errno));
	if (!pid) {
		dup2(ends[1], STDOUT_FILENO);
		exec_tool((char *[]){ pp_strdup(tool->name), pp_strdup("--help"), NULL });
	}
	close(ends[1]);
	pp_source_init(&source, ends[0], NULL);

	const struct pp_bytes bytes = pp_source_peek(&source, HELP_MAX);
	char *help = pp_strndup((const char *)bytes.data, bytes.size), *rest = help;

	for (const char *line; (line = strsep(&rest, "\n"));)
		learn_option(tool, line);
	free(help);
	pp_source_deinit(&source);
	close(ends[0]);
	if (waitpid(pid, &status, 0) == pid && status)
		exit(PP_EXIT_FAILED); /* the cause has been reported */
	tool->asked = true;
}

const struct tool_option *tool_option(struct tool *tool, const char *name, char letter)
{
	if (!tool->asked)
		ask_for_help(tool);
	for (size_t i = 0; i < tool->options.count; i++) {
		const struct tool_option *option = &tool->options.items[i];

		if (name ? !strcmp(option->name, name) : option->letter == letter)
			return option;
	}
	return NULL;
}
