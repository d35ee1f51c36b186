/* Fields of the records that are made from a trace. */
#include "stream/branch.h"
#include "stream/fields/field.h"

static const char *branch_name(uint64_t type)
{
	static const struct {
		uint32_t type;
		const char *name;
	} names[] = {
		{ 0, "jmp" },
		{ PP_BRANCH_CALL, "call" },
		{ PP_BRANCH_RETURN, "return" },
		{ PP_BRANCH_CONDITIONAL, "jcc" },
		{ PP_BRANCH_CALL | PP_BRANCH_INTERRUPT, "int" },
		{ PP_BRANCH_RETURN | PP_BRANCH_INTERRUPT, "iret" },
		{ PP_BRANCH_CALL | PP_BRANCH_SYSCALL, "syscall" },
		{ PP_BRANCH_RETURN | PP_BRANCH_SYSCALL, "sysret" },
		{ PP_BRANCH_ASYNC, "async" },
		{ PP_BRANCH_CALL | PP_BRANCH_ASYNC | PP_BRANCH_INTERRUPT, "hw int" },
		{ PP_BRANCH_TX_ABORT, "tx abrt" },
		{ PP_BRANCH_CALL | PP_BRANCH_VMENTRY, "vmentry" },
		{ PP_BRANCH_CALL | PP_BRANCH_VMEXIT, "vmexit" },
	};

	for (size_t i = 0; i < PP_COUNT(names); i++)
		if (type == (PP_BRANCH | names[i].type))
			return names[i].name;
	return NULL;
}

static void add_word(struct pp_buf *out, const char *word)
{
	pp_buf_fill(out, ' ', out->size > 0);
	pp_buf_text(out, word);
}

static void add_letters(struct pp_buf *out, uint64_t flags)
{
	static const char letters[] = "bcrosyiABExghDt"; /* by bit */

	for (size_t bit = 0; letters[bit]; bit++)
		if (flags >> bit & 1)
			pp_buf_byte(out, (uint8_t)letters[bit]);
}

/* "call", "tr end syscall", "jcc (x)"; perf's letters for a combination that has no name. */
static struct pp_value flags(const struct pp_defs *defs, uint64_t bits, struct pp_buf *out)
{
	const uint64_t edges = PP_BRANCH_TRACE_BEGIN | PP_BRANCH_TRACE_END;
	const uint64_t states =
		bits & (PP_BRANCH_IN_TX | PP_BRANCH_INTR_DISABLE | PP_BRANCH_INTR_TOGGLE);
	const uint64_t type = bits & ~(edges | states | PP_BRANCH_MISS | PP_BRANCH_NOT_TAKEN);
	const char *name = branch_name(type);

	(void)defs;
	if (!name) {
		add_letters(out, bits);
		return pp_text_value(pp_buf_view(out));
	}
	if (bits & edges)
		add_word(out, bits & PP_BRANCH_TRACE_BEGIN ? "tr strt" : "tr end");
	if (type != PP_BRANCH || !(bits & edges))
		add_word(out, name);
	if (bits & PP_BRANCH_MISS)
		pp_buf_text(out, "/miss");
	if (bits & PP_BRANCH_NOT_TAKEN)
		pp_buf_text(out, "/not_taken");
	if (states) {
		add_word(out, "(");
		add_letters(out, states);
		pp_buf_byte(out, ')');
	}
	return pp_text_value(pp_buf_view(out));
}

static struct pp_value ipc(const struct pp_defs *defs, uint64_t hundredths, struct pp_buf *out)
{
	(void)defs;
	pp_buf_printf(out, "%ju.%02ju", (uintmax_t)hundredths / 100, (uintmax_t)hundredths % 100);
	return pp_text_value(pp_buf_view(out));
}

const struct pp_field pp_flow_fields[] = {
	{ "flags", "flags", flags, "the kind of branch", .stage = "pt-decode --itrace=b" },
	{ "ipc", "ipc", ipc, "instructions per cycle",
	  .stage = "pt-decode --itrace, on a trace with CYC packets" },
	{ "insn_cnt", "insn_cnt", NULL, "instructions that ran in a call, or since the last ipc",
	  .stage = "pt-decode --calls" },
	{ "cyc_cnt", "cyc_cnt", NULL, "cycles since the last ipc",
	  .stage = "pt-decode --itrace, on a trace with CYC packets" },
	{ "payload", "payload", NULL, "what a trace packet carried",
	  .stage = "pt-decode --itrace=w" },
	{ "reason", "reason", NULL, "why a trace has a gap", .stage = "pt-decode --itrace=e" },
	{ "offset", "offset", NULL, "the place in a trace buffer",
	  .stage = "pt-decode --itrace=e" },
	{ 0 },
};
