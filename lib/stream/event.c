#include "stream/event.h"

#include <fnmatch.h>
#include <stdio.h>

#define MODIFIERS "ukhIGHpPSDWeb"

/* A name may have commas of its own, as in cpu/a=1,b=2/, so the list is not split. */
static bool is_listed(const char *list, const char *name, size_t length)
{
	for (const char *at = list;; at++) {
		if (!strncmp(at, name, length) && (!at[length] || at[length] == ','))
			return true;
		if (!(at = strchr(at, ',')))
			return false;
	}
}

static bool are_modifiers(const char *rest)
{
	return !rest[0] || (rest[0] == ':' && !rest[1 + strspn(rest + 1, MODIFIERS)]);
}

static bool has_event(const struct pp_defs *defs, const char *name, size_t length)
{
	for (pp_id id = 1; id < pp_defs_end(defs, PP_EVENT); id++)
		if (!strncmp(pp_event_name(defs, id), name, length) &&
		    are_modifiers(pp_event_name(defs, id) + length))
			return true;
	return false;
}

/* Of "cpu_core/cycles/u", "cycles:u". False unless a kind of core's PMU has the event by name. */
static bool find_stem(const char *name, struct pp_event_stem *stem)
{
	const char *body = strchr(name, '/'), *end = strrchr(name, '/');

	if (body == end || body[1 + strcspn(body + 1, "=,/")] == '=' ||
	    fnmatch("@(cpu_@(core|atom|lowpower)|armv[789]_*|apple_*_pmu)/[!/]*/*", name,
		    FNM_EXTMATCH | FNM_PATHNAME) != 0)
		return false;
	return (size_t)snprintf(stem->text, sizeof(stem->text), "%.*s%s%s", (int)(end - body - 1),
				body + 1, end[1] && end[1] != ':' ? ":" : "",
				end + 1) < sizeof(stem->text);
}

static bool name_matches(const struct pp_defs *defs, const char *name, const char *list,
			 bool whole_groups)
{
	for (size_t stem = strcspn(name, ":");; stem += 1 + strcspn(name + stem + 1, ":")) {
		if (is_listed(list, name, stem) &&
		    (whole_groups || are_modifiers(name + stem) || !has_event(defs, name, stem)))
			return true;
		if (!name[stem])
			return false;
	}
}

bool pp_event_matches(const struct pp_defs *defs, pp_id event, const char *list, bool whole_groups)
{
	const char *name = pp_event_name(defs, event);
	struct pp_event_stem stem;

	if (name_matches(defs, name, list, whole_groups))
		return true;
	return find_stem(name, &stem) &&
	       (is_listed(list, name, (size_t)(strrchr(name, '/') + 1 - name)) ||
		(!has_event(defs, stem.text, strcspn(stem.text, ":")) &&
		 name_matches(defs, stem.text, list, whole_groups)));
}

const char *pp_profile_name(const struct pp_defs *defs, const char *name, const char *chosen,
			    struct pp_event_stem *stem)
{
	struct pp_event_stem other;
	bool shared = false;

	if (!find_stem(name, stem))
		return name;
	for (pp_id id = 1; id < pp_defs_end(defs, PP_EVENT); id++) {
		const char *sibling = pp_event_name(defs, id);

		if (!strcmp(sibling, stem->text))
			return name; /* it would be counted twice */
		shared |= strncmp(sibling, name, strcspn(name, "/") + 1) != 0 &&
			  find_stem(sibling, &other) && !strcmp(other.text, stem->text) &&
			  (!chosen || pp_event_matches(defs, id, chosen, false));
	}
	return shared ? stem->text : name;
}
