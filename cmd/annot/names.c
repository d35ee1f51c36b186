#include "names.h"

#include "base/buf.h"

static bool follows(const char *name, const char *at, const char *word)
{
	return (size_t)(at - name) >= strlen(word) &&
	       !strncmp(at - strlen(word), word, strlen(word));
}

char *without_templates(const char *name, const char *mark)
{
	struct pp_buf out = { 0 };
	size_t depth = 0;

	for (const char *at = name; *at;) {
		const size_t operator_size = follows(name, at, "operator") ? strspn(at, "<>=-") : 0;
		const size_t size = PP_MAX(operator_size, 1);

		if (!operator_size && *at == '<' && at > name)
			pp_buf_text(&out, depth++ ? "" : mark);
		else if (!operator_size && *at == '>' && depth)
			depth--;
		else if (!depth)
			pp_buf_add(&out, at, size);
		at += size;
	}

	char *brief = pp_strdup(depth ? name : pp_buf_c_string(&out));

	pp_buf_free(&out);
	return brief;
}
