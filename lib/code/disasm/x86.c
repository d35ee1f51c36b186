/* x86 through Zydis, in the spelling that readers know from objdump. */
#include "base/parse.h"
#include "code/disasm/engine.h"
#include "code/disasm/x86_mnemonic.h"
#include "code/x86/insn.h"

#include <stdio.h>

enum {
	TEXT_MAX = 256
};

static void init_formatter(ZydisFormatter *formatter, bool intel)
{
	static const struct {
		ZydisFormatterProperty name;
		ZyanUPointer value;
	} properties[] = {
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE },
		{ ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
	};

	ZydisFormatterInit(formatter,
			   intel ? ZYDIS_FORMATTER_STYLE_INTEL : ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < PP_COUNT(properties); i++)
		ZydisFormatterSetProperty(formatter, properties[i].name, properties[i].value);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, intel);
}

static bool is_prefix(const char *word, size_t length)
{
	static const char *const prefixes[] = { "lock",     "rep",      "repe",   "repz",
						"repne",    "repnz",    "bnd",    "notrack",
						"xacquire", "xrelease", "data16", "addr32",
						"cs",       "ds" };

	for (size_t i = 0; i < PP_COUNT(prefixes); i++)
		if (strlen(prefixes[i]) == length && !memcmp(prefixes[i], word, length))
			return true;
	return false;
}

static char *skip_prefixes(char *text)
{
	size_t length;

	while (length = strcspn(text, " "), text[length] && is_prefix(text, length))
		text += length + 1;
	return text;
}

char *pp_x86_split(char *text)
{
	char *end = strchrnul(skip_prefixes(text), ' ');

	if (pp_starts_with(end, " far"))
		end += strlen(" far");
	if (*end)
		*end++ = '\0';
	return end;
}

enum pp_insn_kind pp_x86_kind(struct pp_bytes bytes, struct pp_isa isa)
{
	/* Where a transaction goes if it aborts is a branch target to the reader. */
	if (bytes.size >= 2 && bytes.data[0] == 0xc7 && bytes.data[1] == 0xf8)
		return PP_INSN_CONDITIONAL;
	return pp_x86_decode(bytes, 0, isa.machine == EM_X86_64 ? 64 : 32).kind;
}

static bool decode(const ZydisDecoder *decoder, struct pp_bytes bytes,
		   ZydisDecodedInstruction *decoded, ZydisDecodedOperand *operands)
{
	if (!ZYAN_SUCCESS(
		    ZydisDecoderDecodeFull(decoder, bytes.data, bytes.size, decoded, operands)))
		return false;
	/* A long no-op has a register operand that means nothing. */
	if (decoded->mnemonic == ZYDIS_MNEMONIC_NOP && decoded->operand_count_visible > 1)
		decoded->operand_count_visible = 1;
	return true;
}

/* The address of a relative operand, or of a memory operand that is not indexed. */
static bool find_target(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
			uint64_t address, uint64_t *target)
{
	for (size_t i = 0; i < decoded->operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		const bool per_thread = operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
					(operand->mem.segment == ZYDIS_REGISTER_FS ||
					 operand->mem.segment == ZYDIS_REGISTER_GS);

		if (!per_thread &&
		    ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(decoded, operand, address, target)))
			return true;
	}
	return false;
}

void pp_disassemble_x86(const struct pp_code *code, bool intel, struct pp_disassembly *out)
{
	const bool wide = code->isa.machine == EM_X86_64;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisFormatter formatter;
	ZydisDecoder decoder;
	struct pp_buf mnemonic = { 0 };
	char text[TEXT_MAX], starred[TEXT_MAX + 1];

	ZydisDecoderInit(&decoder,
			 wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	init_formatter(&formatter, intel);
	for (size_t at = 0; at < code->bytes.size;) {
		const struct pp_bytes rest = { code->bytes.data + at, code->bytes.size - at };
		struct pp_disasm_insn insn = { .address = code->address + at };

		if (!decode(&decoder, rest, &decoded, operands) ||
		    !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
			    &formatter, &decoded, operands, decoded.operand_count_visible, text,
			    sizeof(text), insn.address, NULL))) {
			pp_disassembly_add_bytes(out, insn.address,
						 (struct pp_bytes){ rest.data, 1 });
			at++;
			continue;
		}
		insn.size = decoded.length;
		insn.kind = pp_x86_kind(rest, code->isa);
		insn.has_target = find_target(&decoded, operands, insn.address, &insn.target);

		const char *arguments = pp_x86_split(text);

		if (!intel && *arguments != '*' &&
		    (insn.kind == PP_INSN_INDIRECT_JUMP || insn.kind == PP_INSN_INDIRECT_CALL)) {
			snprintf(starred, sizeof(starred), "*%s", arguments);
			arguments = starred;
		}
		mnemonic.size = 0;
		pp_buf_add(&mnemonic, text, (size_t)(skip_prefixes(text) - text));
		pp_x86_add_mnemonic(&mnemonic, &decoded, operands, intel);
		pp_disassembly_add(out, insn, pp_buf_c_string(&mnemonic), arguments);
		at += insn.size;
	}
	pp_buf_free(&mnemonic);
}
