/* Everything but x86. Capstone gives the text, and the architecture's rules say what it does. */
#include "base/parse.h"
#include "code/disasm/engine.h"

static bool parse_address(const char *operand, uint64_t *address)
{
	return pp_parse_u64(operand + (*operand == '#'), address);
}

static void add(struct pp_disassembly *out, const struct pp_code *code, const cs_insn *decoded)
{
	struct pp_disasm_insn insn = { .address = decoded->address, .size = decoded->size };

	if (pp_classify(code, &insn, decoded->mnemonic, decoded->op_str))
		insn.has_target = parse_address(pp_last_operand(decoded->op_str), &insn.target);
	if (!code->isa.wide)
		insn.target = (uint32_t)insn.target;
	pp_disassembly_add(out, insn, decoded->mnemonic, decoded->op_str);
}

int pp_disassemble_capstone(const struct pp_code *code, bool thumb, struct pp_disassembly *out,
			    struct pp_error *error)
{
	const struct pp_architecture *architecture = pp_architecture_of(code->isa);
	const int mode =
		architecture && architecture->mode ? architecture->mode(code->isa, thumb) : -1;
	csh handle;

	if (mode < 0 ||
	    cs_open(architecture->capstone,
		    (cs_mode)mode | (code->isa.big_endian ? CS_MODE_BIG_ENDIAN : 0), &handle))
		return pp_fail(
			error,
			"no built-in disassembler for its instruction set (ELF machine %u); name one with --objdump PATH",
			code->isa.machine);

	cs_insn *decoded = cs_malloc(handle);
	const uint8_t *at = code->bytes.data;
	size_t left = code->bytes.size;
	uint64_t address = code->address;

	if (!decoded)
		pp_out_of_memory();
	while (left) {
		if (code->isa.machine == EM_AARCH64 && left >= 4 &&
		    pp_disassemble_aarch64(code, address, out)) {
			at += 4, address += 4, left -= 4;
			continue;
		}
		if (left >= architecture->unit &&
		    cs_disasm_iter(handle, &at, &left, &address, decoded)) {
			add(out, code, decoded);
			continue;
		}

		size_t size = architecture->size && left >= architecture->unit
				      ? architecture->size(at, thumb)
				      : architecture->unit;

		size = PP_MIN(size, left);
		pp_disassembly_add_bytes(out, address, (struct pp_bytes){ at, size });
		at += size, address += size, left -= size;
	}
	cs_free(decoded, 1);
	cs_close(&handle);
	return 0;
}
