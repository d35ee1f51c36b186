/* The event of each type of record. */
#include "trace/pt/output.h"

#include "stream/attr.h"

static const char *const record_names[PP_PT_RECORD_TYPES] = {
	[PP_PT_FLOW] = "instructions",
	[PP_PT_INSTRUCTIONS] = "instructions",
	[PP_PT_CYCLES] = "cycles",
	[PP_PT_BRANCHES] = "branches",
	[PP_PT_CALLS] = PP_EVENT_CALLS,
	[PP_PT_EVENTS + PP_PT_ON_ERROR] = PP_EVENT_GAP,
	[PP_PT_EVENTS + PP_PT_ON_ADDRESS] = "packet-addresses",
	[PP_PT_EVENTS + PP_PT_ON_TRANSACTION] = "transactions",
	[PP_PT_EVENTS + PP_PT_ON_PTWRITE] = "ptwrite",
	[PP_PT_EVENTS + PP_PT_ON_PSB] = "psb",
	[PP_PT_EVENTS + PP_PT_ON_CBR] = "cbr",
	[PP_PT_EVENTS + PP_PT_ON_MWAIT] = "mwait",
	[PP_PT_EVENTS + PP_PT_ON_PWRE] = "pwre",
	[PP_PT_EVENTS + PP_PT_ON_EXSTOP] = "exstop",
	[PP_PT_EVENTS + PP_PT_ON_PWRX] = "pwrx",
	[PP_PT_EVENTS + PP_PT_ON_PEBS] = "pebs",
	[PP_PT_EVENTS + PP_PT_ON_CFE] = "evt",
	[PP_PT_EVENTS + PP_PT_ON_IFLAG] = "iflag",
};

/* The recorded event whose PEBS records go into the trace, if there is just one. */
static pp_id pebs_event(const struct pp_defs *defs)
{
	pp_id found = 0;

	for (pp_id id = 1; id < pp_defs_end(defs, PP_EVENT); id++) {
		if (!(pp_attr_parse(pp_blob(defs, pp_event(defs, id).attr)).flags &
		      PP_ATTR_AUX_OUTPUT))
			continue;
		if (found)
			return 0;
		found = id;
	}
	return found;
}

pp_id pp_pt_define_event(struct pp_pt_output *output, enum pp_pt_record_type type)
{
	struct pp_defs *defs = output->host->defs;
	const bool exact = type == PP_PT_FLOW || type == PP_PT_BRANCHES || type == PP_PT_CALLS;
	pp_id event = type == PP_PT_EVENTS + PP_PT_ON_PEBS ? pebs_event(defs) : 0;

	if (!event)
		event = pp_add_event(
			defs, (struct pp_event){ .name = pp_add_string(defs, record_names[type]),
						 .flags = exact ? PP_EVENT_EXACT : 0 });
	return output->events[type] = event;
}
