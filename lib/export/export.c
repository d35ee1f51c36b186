#include "export/export.h"

#include "base/parse.h"
#include "fields/field.h"

const char *pp_export_event_name(const struct pp_defs *defs, pp_id event)
{
	const pp_id name = pp_event(defs, event).name;

	return name ? pp_string(defs, name) : PP_UNKNOWN;
}

bool pp_export_is_gap(const struct pp_defs *defs, pp_id event)
{
	return !strcmp(pp_export_event_name(defs, event), PP_EXPORT_GAP_EVENT);
}

bool pp_export_wants(const struct pp_export_context *context, pp_id event)
{
	const char *wanted = context->options.event;

	if (!wanted)
		return true;

	const char *name = pp_export_event_name(context->defs, event);

	if (!pp_starts_with(name, wanted))
		return false;

	const char *rest = name + strlen(wanted);

	return !rest[0] || (rest[0] == ':' && !rest[1 + strspn(rest + 1, "ukhIGHpPSDWeb")]);
}

int pp_export_fail_empty(const struct pp_export_context *context, struct pp_error *error)
{
	if (context->options.event)
		return pp_fail(
			error,
			"no records of the event %s; histo --sort event lists those there are",
			context->options.event);
	return pp_fail(error, "the input has no records to export");
}

void pp_export_add_comm(struct pp_buf *out, const struct pp_defs *defs, pp_id thread)
{
	const struct pp_thread who = pp_thread(defs, thread);

	if (who.comm)
		pp_buf_bytes(out, pp_blob(defs, who.comm));
	else
		pp_buf_printf(out, ":%d", thread ? who.tid : -1);
}
