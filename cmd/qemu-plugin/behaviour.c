#include "behaviour.h"

#include "code/x86/operands.h"

#include <string.h>

static bool touches_memory(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands)
{
	for (size_t i = 0; i < insn->operand_count; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN)
			return true;
	return false;
}

enum pp_qemu_behaviour pp_qemu_behaviour_of(struct pp_bytes bytes)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction insn;

	if (!pp_x86_decode_operands(bytes, &insn, operands) ||
	    insn.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED)
		return PP_QEMU_FAULTS;
	switch (insn.mnemonic) {
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return PP_QEMU_FAULTS;
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_IDIV:
		return PP_QEMU_MAY_RESTART; /* its fault is not one that on_fault() sees */
	case ZYDIS_MNEMONIC_FWAIT:
	case ZYDIS_MNEMONIC_XGETBV:
		return PP_QEMU_MAY_FAULT;
	case ZYDIS_MNEMONIC_NOP:
		return PP_QEMU_SAFE;
	default:
		break;
	}
	if (insn.meta.category == ZYDIS_CATEGORY_STRINGOP &&
	    insn.attributes &
		    (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
		return PP_QEMU_MAY_RESTART;
	return touches_memory(&insn, operands) || insn.meta.category == ZYDIS_CATEGORY_SYSTEM ||
			       insn.meta.category == ZYDIS_CATEGORY_IO
		       ? PP_QEMU_MAY_FAULT
		       : PP_QEMU_SAFE;
}

static bool is_plain_escape(unsigned int opcode)
{
	switch (opcode) {
	case 0x10 ... 0x11: /* MOVUPS */
	case 0x1f:          /* NOP */
	case 0x40 ... 0x4f: /* CMOVcc */
	case 0x80 ... 0x9f: /* Jcc, SETcc */
	case 0xaf:          /* IMUL */
	case 0xb6 ... 0xb7: /* MOVZX */
	case 0xbe ... 0xbf: /* MOVSX */
		return true;
	default:
		return false;
	}
}

bool pp_qemu_is_plain(struct pp_bytes insn)
{
	size_t at = insn.size > 1 && insn.data[0] == 0x66;

	at += at + 1 < insn.size && (insn.data[at] & 0xf0) == 0x40; /* REX */

	const unsigned int opcode = insn.data[at],
			   next = at + 1 < insn.size ? insn.data[at + 1] : 0;
	const unsigned int mod = next >> 6, reg = next >> 3 & 7;

	if (opcode == 0x0f)
		return is_plain_escape(next);
	switch (opcode) {
	case 0x00 ... 0x3f: /* arithmetic, between prefixes and invalid opcodes */
		return (opcode & 7) < 6;
	case 0x50 ... 0x5f: /* PUSH, POP */
	case 0x63:          /* MOVSXD */
	case 0x68 ... 0x6b: /* PUSH, IMUL */
	case 0x70 ... 0x81: /* Jcc, arithmetic */
	case 0x83 ... 0x85: /* arithmetic, TEST */
	case 0x88 ... 0x8b: /* MOV */
	case 0x90:          /* NOP */
	case 0x98 ... 0x99: /* sign extensions */
	case 0xa8 ... 0xa9: /* TEST */
	case 0xb0 ... 0xc1: /* MOV, shifts */
	case 0xc3:          /* RET */
	case 0xc9:          /* LEAVE */
	case 0xd0 ... 0xd3: /* shifts */
	case 0xe8 ... 0xe9: /* CALL, JMP */
	case 0xeb:
		return true;
	case 0x8d: /* LEA */
		return mod != 3;
	case 0xc6 ... 0xc7: /* MOV */
		return reg == 0;
	case 0xf6 ... 0xf7: /* TEST, NOT, NEG and multiplications */
		return reg != 1 && reg < 6;
	case 0xff: /* INC, DEC, near CALL and JMP, PUSH */
		return reg < 3 || reg == 4 || reg == 6;
	default:
		return false;
	}
}

static bool is_prefix(uint8_t byte)
{
	return (byte & 0xf0) == 0x40 ||
	       (byte && strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf2\xf3", byte));
}

enum pp_qemu_ending pp_qemu_ending_of(struct pp_bytes insn)
{
	bool repeated = false;
	size_t at = 0;

	if (!insn.size)
		return PP_QEMU_OTHER;
	for (; at + 1 < insn.size && is_prefix(insn.data[at]); at++)
		repeated |= insn.data[at] >= 0xf2;

	const unsigned int next = at + 1 < insn.size ? insn.data[at + 1] : 0, reg = next >> 3 & 7;
	const enum pp_qemu_ending jump =
		insn.data[insn.size - 1] >> 7 ? PP_QEMU_MAY_LOOP : PP_QEMU_OTHER;

	switch (insn.data[at]) {
	case 0x0f: /* Jcc */
		return next >> 4 == 8 ? jump : PP_QEMU_OTHER;
	case 0x70 ... 0x7f: /* Jcc */
	case 0xe0 ... 0xe3: /* LOOP */
	case 0xe9:          /* JMP */
	case 0xeb:
		return jump;
	case 0xa4 ... 0xa5: /* MOVS */
	case 0xaa ... 0xab: /* STOS */
		return repeated ? PP_QEMU_REP_STORE : PP_QEMU_OTHER;
	case 0xa6 ... 0xa7: /* CMPS */
		return repeated ? PP_QEMU_REP_COMPARE : PP_QEMU_OTHER;
	case 0xac ... 0xaf: /* LODS, SCAS */
		return repeated ? PP_QEMU_REP_LOAD : PP_QEMU_OTHER;
	case 0xc2 ... 0xc3:
		return PP_QEMU_RETURN;
	case 0xe8:
		return PP_QEMU_CALL;
	case 0xff:
		return reg == 2 ? PP_QEMU_CALL : reg == 4 ? PP_QEMU_MAY_LOOP : PP_QEMU_OTHER;
	default:
		return PP_QEMU_OTHER;
	}
}
