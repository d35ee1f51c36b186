#include "code/x86/insn.h"

#include "code/x86/operands.h"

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

static bool loads_cr3(const ZydisDecodedInstruction *insn)
{
	enum {
		MOV_TO_CONTROL_REGISTER = 0x22
	};

	return insn->mnemonic == ZYDIS_MNEMONIC_MOV && insn->opcode_map == ZYDIS_OPCODE_MAP_0F &&
	       insn->opcode == MOV_TO_CONTROL_REGISTER && insn->raw.modrm.reg == 3;
}

static struct pp_x86_insn decode_known(struct pp_bytes bytes, uint64_t address, unsigned int bits)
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
				     bits == 64 ? target : (uint32_t)target, loads_cr3(&insn) };
}

/* What follows is for instructions that are newer than Zydis 4.0: FRED, APX and AVX10. */

static bool is_event_return(struct pp_bytes bytes)
{
	return bytes.size >= 4 && (bytes.data[0] | 1) == 0xf3 &&
	       !memcmp(bytes.data + 1, "\x0f\x01\xca", 3);
}

/* REX2 only adds registers, so the instruction is as it would be with REX. `at` is the prefix's. */
static struct pp_x86_insn decode_rex2(const uint8_t *code, size_t at)
{
	const bool escaped = code[at + 1] & 0x80, wide = code[at + 1] & 8;
	uint8_t plain[2 * ZYDIS_MAX_INSTRUCTION_LENGTH];

	if (!escaped && !wide && code[at + 2] == 0xa1) /* JMPABS, which has a TIP */
		return (struct pp_x86_insn){ (uint8_t)(at + 11), PP_INSN_INDIRECT_JUMP };
	memcpy(plain, code, at);
	plain[at] = wide ? 0x48 : 0x40;
	plain[at + 1] = 0x0f;
	memcpy(plain + at + 1 + escaped, code + at + 2, ZYDIS_MAX_INSTRUCTION_LENGTH - at);

	struct pp_x86_insn insn =
		decode_known((struct pp_bytes){ plain, ZYDIS_MAX_INSTRUCTION_LENGTH }, 0, 64);

	if (!insn.size || (insn.kind >= PP_INSN_CONDITIONAL && insn.kind <= PP_INSN_CALL))
		return (struct pp_x86_insn){ 0 };
	insn.size += !escaped;
	return insn;
}

/* Of the ModRM byte with its SIB and displacement. */
static size_t operand_size(const uint8_t *modrm)
{
	const unsigned int mod = modrm[0] >> 6;
	const bool indexed = mod != 3 && (modrm[0] & 7) == 4;
	const bool absolute = mod == 0 && (modrm[indexed] & 7) == 5;

	return 1u + indexed + (mod == 1 ? 1 : mod == 2 || absolute ? 4 : 0);
}

static bool is_among(uint8_t opcode, const char *opcodes)
{
	return opcode && strchr(opcodes, opcode);
}

static size_t immediate_size(unsigned int map, const uint8_t *opcode, bool narrow)
{
	const bool tests = (opcode[0] | 1) == 0xf7 && !(opcode[1] & 0x30);

	if (map == 1)
		return (opcode[0] & 0xfc) == 0x70 || is_among(opcode[0], "\xc2\xc4\xc5\xc6");
	if (map != 4)
		return map == 3 ? 1 : map == 7 ? 4 : 0;
	if (opcode[0] == 0x69 || opcode[0] == 0x81 || (tests && opcode[0] == 0xf7))
		return narrow ? 2 : 4;
	return tests || is_among(opcode[0], "\x24\x2c\x6b\x80\x83\xc0\xc1");
}

/* No instruction with a VEX or EVEX prefix branches, and all are laid out alike. */
static struct pp_x86_insn measure_vector(const uint8_t *code, size_t at)
{
	const bool evex = code[at] == 0x62, narrow = (code[at + 2] & 0x83) == 1;
	const unsigned int map = code[at + 1] & (evex ? 7 : 31);
	const size_t opcode = at + 3 + evex;

	if (map < 1 || map > 7)
		return (struct pp_x86_insn){ 0 };
	return (struct pp_x86_insn){ (uint8_t)(opcode + 1 + operand_size(code + opcode + 1) +
					       immediate_size(map, code + opcode, narrow)) };
}

static struct pp_x86_insn decode_newer(struct pp_bytes bytes)
{
	const size_t size = PP_MIN(bytes.size, ZYDIS_MAX_INSTRUCTION_LENGTH);
	uint8_t code[2 * ZYDIS_MAX_INSTRUCTION_LENGTH] = { 0 };
	struct pp_x86_insn insn = { 0 };

	if (size)
		memcpy(code, bytes.data, size);

	const size_t at =
		strspn((const char *)code, "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3");

	if (code[at] == 0xd5)
		insn = decode_rex2(code, at);
	else if (code[at] == 0x62 || code[at] == 0xc4)
		insn = measure_vector(code, at);
	return insn.size <= size ? insn : (struct pp_x86_insn){ 0 };
}

struct pp_x86_insn pp_x86_decode(struct pp_bytes bytes, uint64_t address, unsigned int bits)
{
	if (bits == 64 && is_event_return(bytes)) /* which Zydis takes for CLAC */
		return (struct pp_x86_insn){ 4, PP_INSN_IRET };

	const struct pp_x86_insn insn = decode_known(bytes, address, bits);

	return insn.size || bits != 64 ? insn : decode_newer(bytes);
}

enum pp_x86_stack_load pp_x86_stack_load(struct pp_bytes insn)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;

	if (!pp_x86_decode_operands(insn, &decoded, operands) ||
	    decoded.mnemonic != ZYDIS_MNEMONIC_MOV ||
	    operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    operands[0].reg.value != ZYDIS_REGISTER_RSP)
		return PP_X86_NO_LOAD;

	const bool from_memory = operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY;
	const ZydisRegister source = from_memory ? operands[1].mem.base : operands[1].reg.value;

	if (source == ZYDIS_REGISTER_RSP || source == ZYDIS_REGISTER_RBP)
		return PP_X86_NO_LOAD;
	return from_memory ? PP_X86_FROM_MEMORY : PP_X86_FROM_REGISTER;
}
