#include "stream/event.h"

#define MODIFIERS "ukhIGHpPSDWeb"

/* A name may have commas of its own, as in cpu/a=1,b=2/, so the list is not split. */
static bool is_listed(const char *list, const char *name, size_t length)
{
	for (const char *at = list; at; at = strchr(at, ','), at += at != NULL)
		if (!strncmp(at, name, length) && (!at[length] || at[length] == ','))
			return true;
	return false;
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

bool pp_event_matches(const struct pp_defs *defs, pp_id event, const char *list, bool whole_groups)
{
	const char *name = pp_event_name(defs, event);

	for (size_t stem = strcspn(name, ":");; stem += 1 + strcspn(name + stem + 1, ":")) {
		if (is_listed(list, name, stem) &&
		    (whole_groups || are_modifiers(name + stem) || !has_event(defs, name, stem)))
			return true;
		if (!name[stem])
			return false;
	}
}
