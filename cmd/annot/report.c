#include "report.h"

double *listing_heat(const struct report *report, const struct pp_listing *listing, size_t *rows)
{
	const bool lines = report->view == VIEW_SOURCE;
	double *heat = pp_alloc(*rows = lines ? listing->lines.count : listing->insns.count,
				sizeof(*heat));
	double hottest = 0;

	for (size_t row = 0; row < *rows; row++) {
		const struct pp_cost *costs = lines ? listing->lines.items[row].tally.costs
						    : listing->insns.items[row].tally.costs;

		for (size_t event = 0; event < report->profile->events.count; event++)
			heat[row] += cost_percent(report, listing, costs, event);
		hottest = PP_MAX(hottest, heat[row]);
	}
	for (size_t row = 0; hottest > 0 && row < *rows; row++)
		heat[row] /= hottest;
	return heat;
}

const char *branch_mark(const struct pp_listed_insn *listed)
{
	switch (listed->insn.kind) {
	case PP_INSN_CONDITIONAL:
	case PP_INSN_JUMP:
	case PP_INSN_INDIRECT_JUMP:
	case PP_INSN_FAR_JUMP:
		return !listed->destination            ? "jump"
		       : listed->destination <= listed ? "up"
						       : "down";
	case PP_INSN_CALL:
	case PP_INSN_INDIRECT_CALL:
	case PP_INSN_FAR_CALL:
		return "call";
	case PP_INSN_RETURN:
	case PP_INSN_FAR_RETURN:
	case PP_INSN_IRET:
	case PP_INSN_SYSRET:
		return "return";
	default:
		return NULL;
	}
}
