/* Fields of the entries of a branch stack. */
#include "stream/branch.h"
#include "stream/fields/field.h"

/* In the flag word of a perf_branch_entry. */
enum {
	CYCLES_SHIFT = 4,
	CYCLES_MASK = 0xffff,
};

static struct pp_value yes_or_no(bool yes)
{
	return pp_text_value(pp_bytes_of(yes ? "Y" : "N"));
}

static struct pp_value mispredict(const struct pp_defs *defs, uint64_t info, struct pp_buf *scratch)
{
	(void)defs, (void)scratch;
	return info & (PP_BRANCH_INFO_MISPREDICTED | PP_BRANCH_INFO_PREDICTED)
		       ? yes_or_no(info & PP_BRANCH_INFO_MISPREDICTED)
		       : pp_text_value(pp_bytes_of("N/A"));
}

static struct pp_value in_tx(const struct pp_defs *defs, uint64_t info, struct pp_buf *scratch)
{
	(void)defs, (void)scratch;
	return yes_or_no(info & PP_BRANCH_INFO_IN_TX);
}

static struct pp_value aborted(const struct pp_defs *defs, uint64_t info, struct pp_buf *scratch)
{
	(void)defs, (void)scratch;
	return yes_or_no(info & PP_BRANCH_INFO_ABORT);
}

/* A CPU that does not count them reports 0. */
static struct pp_value cycles(const struct pp_defs *defs, uint64_t info, struct pp_buf *scratch)
{
	const uint64_t count = info >> CYCLES_SHIFT & CYCLES_MASK;

	(void)defs, (void)scratch;
	return pp_number_value(count ? PP_VALUE_UINT : PP_VALUE_MISSING, count);
}

const struct pp_field pp_branch_fields[] = {
	{ "sym_from", "branch_from", pp_project_sym, "the function that a branch left",
	  "symbol_from", "symbolize" },
	{ "sym_to", "branch_to", pp_project_sym, "the function that a branch entered", "symbol_to",
	  "symbolize" },
	{ "dso_from", "branch_from", pp_project_dso, "the module that a branch left" },
	{ "dso_to", "branch_to", pp_project_dso, "the module that a branch entered" },
	{ "srcline_from", "branch_from", pp_project_srcline, "a branch's source line", NULL,
	  "symbolize" },
	{ "srcline_to", "branch_to", pp_project_srcline, "the source line of a branch's target",
	  NULL, "symbolize" },
	{ "addr_from", "branch_from", NULL, "a branch's address" },
	{ "addr_to", "branch_to", NULL, "the address of a branch's target" },
	{ "mispredict", "branch_info", mispredict, "whether a branch was mispredicted" },
	{ "cycles", "branch_info", cycles, "the cycles since the branch before" },
	{ "in_tx", "branch_info", in_tx, "whether a branch was in a transaction" },
	{ "abort", "branch_info", aborted, "whether a branch aborted a transaction" },
	{ 0 },
};
