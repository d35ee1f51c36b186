#include "cli/shell.h"

#include "base/escape.h"
#include "base/file.h"

#include <limits.h>
#include <unistd.h>

#define HARMLESS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"

static void add_escaped(struct pp_buf *out, const char *word)
{
	struct pp_buf quoted = { 0 };

	for (; *word; word++) {
		pp_buf_fill(&quoted, '\\', *word == '\\' || *word == '\'');
		pp_buf_byte(&quoted, (uint8_t)*word);
	}
	pp_buf_text(out, "$'");
	pp_escape_text(out, pp_buf_view(&quoted));
	pp_buf_byte(out, '\'');
	pp_buf_free(&quoted);
}

void pp_shell_word(struct pp_buf *out, const char *word)
{
	struct pp_buf shown = { 0 };

	pp_escape_text(&shown, pp_bytes_of(word));
	pp_buf_fill(out, ' ', out->size && out->data[out->size - 1] != '(');
	if (*word && !word[strspn(word, HARMLESS)])
		pp_buf_text(out, word);
	else if (shown.size == strlen(word) && !strchr(word, '\''))
		pp_buf_printf(out, "'%s'", word);
	else
		add_escaped(out, word);
	pp_buf_free(&shown);
}

char *pp_tool_path(const char *name)
{
	char self[PATH_MAX] = "";
	const bool found = readlink("/proc/self/exe", self, sizeof(self) - 1) > 0;
	char *path = pp_format("%.*s%s", (int)(pp_basename(self) - self), self, name);

	if (found && access(path, X_OK) == 0)
		return path;
	free(path);
	return pp_strdup(name);
}
