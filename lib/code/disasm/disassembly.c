#include "code/disasm/engine.h"

void pp_disassembly_free(struct pp_disassembly *disassembly)
{
	PP_VEC_FREE(&disassembly->insns);
	pp_pool_free(&disassembly->text);
}

const char *pp_last_operand(const char *operands)
{
	const char *last = operands + strlen(operands);

	while (last > operands && last[-1] != ',' && last[-1] != ' ')
		last--;
	return last;
}

void pp_disassembly_add(struct pp_disassembly *out, struct pp_disasm_insn insn,
			const char *mnemonic, const char *operands)
{
	struct pp_bytes kept = pp_bytes_of(operands);

	if (pp_disasm_is_direct(&insn))
		kept.size = (size_t)(pp_last_operand(operands) - operands);
	insn.mnemonic = pp_pool_intern(&out->text, pp_bytes_of(mnemonic));
	insn.operands = pp_pool_intern(&out->text, kept);
	insn.delay_slot = out->insns.count && out->insns.items[out->insns.count - 1].delayed;
	PP_VEC_PUSH(&out->insns, insn);
}

void pp_disassembly_add_bytes(struct pp_disassembly *out, uint64_t address, struct pp_bytes bytes)
{
	const struct pp_disasm_insn insn = { address, .size = (uint32_t)bytes.size,
					     .unknown = true };
	struct pp_buf text = { 0 };

	for (size_t i = 0; i < bytes.size; i++)
		pp_buf_printf(&text, "%s0x%02x", i ? ", " : "", bytes.data[i]);
	pp_disassembly_add(out, insn, ".byte", pp_buf_c_string(&text));
	pp_buf_free(&text);
}
