#include "pt/insn.h"

#include <Zydis/Zydis.h>

static enum pp_insn_kind classify(const ZydisDecodedInstruction *insn)
{
	const bool far = insn->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
	const bool direct = insn->raw.imm[0].is_relative;

	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return far ? PP_INSN_FAR_JUMP : direct ? PP_INSN_JUMP : PP_INSN_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return far ? PP_INSN_FAR_CALL : direct ? PP_INSN_CALL : PP_INSN_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
		return far ? PP_INSN_FAR_RETURN : PP_INSN_RETURN;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		return PP_INSN_SYSCALL;
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return PP_INSN_SYSRET;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
		return PP_INSN_INTERRUPT;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
		return PP_INSN_IRET;
	case ZYDIS_MNEMONIC_VMCALL:
		return PP_INSN_FAR_CALL;
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return PP_INSN_VMENTRY;
	case ZYDIS_MNEMONIC_PTWRITE:
		return PP_INSN_PTWRITE;
	/* Zydis has these among the branches, but they use no TNT bit. */
	case ZYDIS_MNEMONIC_XBEGIN:
	case ZYDIS_MNEMONIC_XABORT:
	case ZYDIS_MNEMONIC_XEND:
		return PP_INSN_PLAIN;
	default:
		return insn->meta.category == ZYDIS_CATEGORY_COND_BR ? PP_INSN_CONDITIONAL
								     : PP_INSN_PLAIN;
	}
}

struct pp_x86_insn pp_x86_decode(struct pp_bytes bytes, uint64_t address, unsigned int bits)
{
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;

	if (bits == 64)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else if (bits == 32)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_16, ZYDIS_STACK_WIDTH_16);
	if (!ZYAN_SUCCESS(
		    ZydisDecoderDecodeInstruction(&decoder, NULL, bytes.data, bytes.size, &insn)))
		return (struct pp_x86_insn){ 0 };

	const uint64_t target = address + insn.length + insn.raw.imm[0].value.u;

	return (struct pp_x86_insn){ insn.length, classify(&insn),
				     bits == 64 ? target : (uint32_t)target };
}
