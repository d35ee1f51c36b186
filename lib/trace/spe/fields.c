/* Fields that only Arm SPE records have. */
#include "stream/fields/field.h"

#include "trace/spe/describe.h"

static struct pp_value events(const struct pp_defs *defs, uint64_t bits, struct pp_buf *scratch)
{
	(void)defs;
	pp_spe_describe_events(scratch, bits);
	return pp_text_value(scratch->size ? pp_buf_view(scratch) : pp_bytes_of("none"));
}

const struct pp_field pp_spe_fields[] = {
	{ "spe_op", "spe_op", NULL, "the type of operation", NULL, "pt-decode" },
	{ "spe_events", "spe_event_bits", events, "what befell the operation", NULL, "pt-decode" },
	{ "spe_event_bits", "spe_event_bits", NULL, "the same as a number", NULL, "pt-decode" },
	{ "spe_source", "spe_source", NULL, "the core's own number for the data source", NULL,
	  "pt-decode" },
	{ "spe_context", "spe_context", NULL, "the context id", NULL, "pt-decode" },
	{ "spe_el", "spe_el", NULL, "the exception level", NULL, "pt-decode" },
	{ "issue_lat", "issue_lat", NULL, "the cycles until the operation was issued", NULL,
	  "pt-decode" },
	{ "xlat_lat", "xlat_lat", NULL, "the cycles of address translation", NULL, "pt-decode" },
	{ "prev_target", "prev_target", NULL, "the target of the last taken branch", NULL,
	  "pt-decode" },
	{ 0 },
};
