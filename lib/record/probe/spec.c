#include "record/probe/spec.h"

#include "base/parse.h"
#include "record/probe/layout.h"

enum {
	VALUE_LENGTH_MAX = 1024 /* its parser recurses */
};

/* Spaces may stand within a C++ or Rust name's brackets. */
static size_t length_of_place(const char *text)
{
	size_t length = 0;

	for (int depth = 0; text[length] && (depth > 0 || text[length] != ' '); length++) {
		if (pp_starts_with(text + length, "operator<"))
			length += strlen("operator") +
				  strspn(text + length + strlen("operator"), "<=") - 1;
		else
			depth += (text[length] == '(' || text[length] == '<') -
				 (text[length] == ')' || text[length] == '>');
	}
	return length;
}

/* NULL if there is only a place, as in "vfs_write:11" and "fs/read_write.c:577". */
static const char *find_end_of_file(const char *body)
{
	const char *colon = strchr(body, ':');
	const size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;

	return digits && strchr("%", colon[1 + digits]) ? NULL : colon;
}

int pp_probe_spec_parse(struct pp_probe_spec *spec, const char *text, struct pp_error *error)
{
	const size_t length = length_of_place(text);

	spec->name = pp_strndup(text, length);

	const char *body = spec->name + strlen("probe:"), *colon = find_end_of_file(body);

	spec->file = colon ? pp_strndup(body, (size_t)(colon - body)) : NULL;
	spec->place = pp_strdup(colon ? colon + 1 : body);

	char *suffix = strrchr(spec->place, '%');

	spec->at_return = suffix && suffix != spec->place && !strcmp(suffix, PP_PROBE_RETURN);
	if (spec->at_return)
		*suffix = '\0';
	for (text += length; *(text += strspn(text, " ")); text += strcspn(text, " "))
		PP_VEC_PUSH(&spec->values.list, pp_strndup(text, strcspn(text, " ")));
	if (!*spec->place || (!colon && strchr(body, '/') && !strpbrk(body, ":@")))
		return pp_fail(error,
			       "expected probe:FILE:FUNCTION, or for the kernel probe:FUNCTION");
	if (spec->values.list.count > PP_PROBE_VALUES)
		return pp_fail(error, "a probe records at most %d values", PP_PROBE_VALUES);
	for (size_t i = 0; i < spec->values.list.count; i++)
		if (strlen(spec->values.list.items[i]) > VALUE_LENGTH_MAX)
			return pp_fail(error, "a value has at most %d characters",
				       VALUE_LENGTH_MAX);
	return 0;
}

void pp_probe_spec_free(struct pp_probe_spec *spec)
{
	pp_names_free(&spec->values);
	free(spec->name);
	free(spec->file);
	free(spec->place);
}
