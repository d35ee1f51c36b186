#include "code/symbols/finder.h"

#include "base/parse.h"
#include "code/symbols/demangle.h"
#include "stream/function_name.h"

void pp_finder_free(struct pp_finder *finder)
{
	for (size_t i = 0; i < PP_NEAR_NAMES; i++)
		free(finder->near[i].name);
}

/* Keeps, nearest first, the names that a typing error or a missing part could have hidden. */
static void keep_if_near(struct pp_finder *finder, const char *name)
{
	struct pp_suggestion suggestion = { finder->pattern };
	struct pp_near_name *near = finder->near;
	size_t at = PP_NEAR_NAMES;

	pp_suggestion_offer(&suggestion, name);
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

bool pp_finder_offer(struct pp_finder *finder, const char *linkage)
{
	if (strstr(linkage, ".cold"))
		return false;

	char *demangled = pp_demangle(linkage);
	const char *name = demangled ? demangled : linkage;
	const bool wanted = pp_name_matches(finder->pattern, name, linkage);

	finder->found |= wanted;
	if (!finder->found)
		keep_if_near(finder, name);
	free(demangled);
	return wanted;
}

void pp_finder_suggest(const struct pp_finder *finder, struct pp_buf *out)
{
	for (size_t i = 0; i < PP_NEAR_NAMES && finder->near[i].name; i++)
		pp_buf_printf(out, "%s%s", i ? ", " : "; did you mean ", finder->near[i].name);
	pp_buf_fill(out, '?', finder->near[0].name != NULL);
}
