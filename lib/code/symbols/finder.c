#include "code/symbols/finder.h"

#include "base/parse.h"
#include "code/symbols/demangle.h"
#include "stream/function_name.h"

void pp_finder_free(struct pp_finder *finder)
{
	for (size_t i = 0; i < PP_NEAR_NAMES; i++)
		free(finder->near[i].name);
	free(finder->indirect);
}

/* Keeps, nearest first, the names that a typing error or a missing part could have hidden. */
static void keep_if_near(struct pp_finder *finder, const char *name)
{
	struct pp_suggestion suggestion = { finder->pattern };
	struct pp_near_name *near = finder->near;
	const char *last_scope = strrchr(name, ':');
	size_t at = PP_NEAR_NAMES;

	pp_suggestion_offer(&suggestion, name);
	if (last_scope)
		pp_suggestion_offer(&suggestion, last_scope + 1);
	if (!suggestion.best && !strstr(name, finder->pattern))
		return;
	if (!suggestion.best)
		suggestion.distance = strlen(name) - strlen(finder->pattern);
	for (size_t i = PP_NEAR_NAMES; i-- > 0;) {
		if (near[i].name && !strcmp(near[i].name, name))
			return;
		if (!near[i].name || near[i].distance > suggestion.distance)
			at = i;
	}
	if (at == PP_NEAR_NAMES)
		return;
	free(near[PP_NEAR_NAMES - 1].name);
	memmove(near + at + 1, near + at, (PP_NEAR_NAMES - 1 - at) * sizeof(*near));
	near[at] = (struct pp_near_name){ pp_strdup(name), suggestion.distance };
}

bool pp_finder_offer(struct pp_finder *finder, const struct pp_table_symbol *symbol)
{
	if (symbol->data || strstr(symbol->name, ".cold")) /* a cold part is never called */
		return false;

	char *demangled = pp_demangle(symbol->name, false);
	const char *name = demangled ? demangled : symbol->name;
	const bool fits = pp_name_matches(finder->pattern, name, symbol->name);

	if (fits && symbol->indirect && !finder->indirect)
		finder->indirect = pp_name_stem(symbol->name, false);
	finder->found |= fits && !symbol->indirect;
	if (!fits && !finder->found) {
		char *stem = pp_strndup(name, pp_name_stem_length(name));

		keep_if_near(finder, stem);
		free(stem);
	}
	free(demangled);
	return fits && !symbol->indirect;
}

/* Those that are about as near as the nearest. */
static void list_near_names(const struct pp_finder *finder, struct pp_buf *text)
{
	const size_t limit = finder->near[0].distance * 3 / 2;

	for (size_t i = 0; i < PP_NEAR_NAMES && finder->near[i].name; i++)
		if (finder->near[i].distance <= limit)
			pp_buf_printf(text, "%s%s",
				      i ? ", " : "near names: ", finder->near[i].name);
}

#define INDIRECT "%s only chooses among versions of itself (an IFUNC); name those, as in '__%s_*'"

int pp_finder_check(const struct pp_finder *finder, struct pp_notes *notes, struct pp_error *error)
{
	struct pp_buf near = { 0 };

	if (finder->indirect && !finder->found)
		return pp_fail(error, "--inside: " INDIRECT, finder->indirect, finder->indirect);
	if (finder->indirect)
		pp_notes_addf(notes, PP_LEVEL_WARNING, "indirect-function", 0,
			      "some calls may be left out: " INDIRECT, finder->indirect,
			      finder->indirect);
	if (finder->found)
		return 0;
	list_near_names(finder, &near);
	pp_error_set(error, "--inside: no file that ran has a function %s; %s", finder->pattern,
		     near.size ? pp_buf_c_string(&near)
			       : "it may be inlined, or its name stripped");
	pp_buf_free(&near);
	return -1;
}
