#include "code/disasm/x86_mnemonic.h"

#include "base/parse.h"

/* clang-format off */
#define CONDITION(from, to) \
	[ZYDIS_MNEMONIC_J##from] = ("j" to), [ZYDIS_MNEMONIC_SET##from] = ("set" to), \
	[ZYDIS_MNEMONIC_CMOV##from] = ("cmov" to)

static const char *const common_names[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	CONDITION(Z, "e"), CONDITION(NZ, "ne"), CONDITION(NB, "ae"),
	CONDITION(NBE, "a"), CONDITION(NL, "ge"), CONDITION(NLE, "g"),
};

static const char *const att_names[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	[ZYDIS_MNEMONIC_CBW] = "cbtw", [ZYDIS_MNEMONIC_CWDE] = "cwtl", [ZYDIS_MNEMONIC_CDQE] = "cltq",
	[ZYDIS_MNEMONIC_CWD] = "cwtd", [ZYDIS_MNEMONIC_CDQ] = "cltd", [ZYDIS_MNEMONIC_CQO] = "cqto",
};
/* clang-format on */

static const char *integer_suffix(unsigned int bits)
{
	return bits == 8 ? "b" : bits == 16 ? "w" : bits == 32 ? "l" : bits == 64 ? "q" : "";
}

static const char *x87_suffix(const char *name, const ZydisDecodedOperand *memory)
{
	if (pp_starts_with(name, "fi"))
		return memory->size == 16 ? "s" : memory->size == 32 ? "l" : "ll";
	switch (memory->element_type) {
	case ZYDIS_ELEMENT_TYPE_FLOAT32:
		return "s";
	case ZYDIS_ELEMENT_TYPE_FLOAT64:
		return "l";
	case ZYDIS_ELEMENT_TYPE_FLOAT80:
		return "t";
	default:
		return "";
	}
}

/* The size of a memory operand, where no register tells it. */
static const char *size_suffix(const char *name, const ZydisDecodedInstruction *insn,
			       const ZydisDecodedOperand *operands)
{
	const ZydisDecodedOperand *memory = NULL;
	bool has_register = false;

	for (size_t i = 0; i < insn->operand_count_visible; i++) {
		has_register |= operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER;
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			memory = &operands[i];
	}
	if (!memory)
		return "";
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_X87_ALU:
		return x87_suffix(name, memory);
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_ROTATE:
	case ZYDIS_CATEGORY_WIDENOP:
		return insn->operand_count_visible < 3 ? integer_suffix(memory->size) : "";
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_BITBYTE:
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_LOGICAL:
		return has_register ? "" : integer_suffix(memory->size);
	default:
		if (pp_starts_with(name, "fisttp"))
			return x87_suffix(name, memory);
		return strstr(name, "si2s") || !strcmp(name, "crc32") ? integer_suffix(memory->size)
								      : "";
	}
}

/* AT&T swaps fsub with fsubr, and fdiv with fdivr, when the result goes to st(i). */
static bool is_reversed_in_att(const ZydisDecodedInstruction *insn)
{
	return insn->meta.category == ZYDIS_CATEGORY_X87_ALU &&
	       (insn->opcode == 0xdc || insn->opcode == 0xde) && insn->raw.modrm.mod == 3 &&
	       insn->raw.modrm.reg >= 4;
}

void pp_x86_add_mnemonic(struct pp_buf *out, const ZydisDecodedInstruction *insn,
			 const ZydisDecodedOperand *operands, bool intel)
{
	const ZydisMnemonic mnemonic = insn->mnemonic;
	const char *name =
		common_names[mnemonic] ? common_names[mnemonic] : ZydisMnemonicGetString(mnemonic);

	if (intel)
		pp_buf_printf(out, "%s%s", name,
			      insn->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ? " far" : "");
	else if (att_names[mnemonic])
		pp_buf_text(out, att_names[mnemonic]);
	else if (insn->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		pp_buf_printf(out, "l%s", name);
	else if (mnemonic == ZYDIS_MNEMONIC_MOVZX || mnemonic == ZYDIS_MNEMONIC_MOVSX ||
		 mnemonic == ZYDIS_MNEMONIC_MOVSXD)
		pp_buf_printf(out, "%.4s%s%s", name, integer_suffix(operands[1].size),
			      integer_suffix(operands[0].size));
	else if (insn->meta.category == ZYDIS_CATEGORY_STRINGOP)
		pp_buf_printf(out, "%.4s%s", name, integer_suffix(operands[0].size));
	else if (is_reversed_in_att(insn))
		pp_buf_printf(out, "%.4s%s%s", name, name[4] == 'r' ? "" : "r",
			      insn->opcode == 0xde ? "p" : "");
	else if (insn->meta.category == ZYDIS_CATEGORY_SETCC)
		pp_buf_text(out, name);
	else
		pp_buf_printf(out, "%s%s", name, size_suffix(name, insn, operands));
}
