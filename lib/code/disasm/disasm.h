/* Turns machine code of any supported architecture into instructions, whatever the host. */
#pragma once

#include "code/elf/file.h"
#include "stream/defs.h"

/* An instruction set, in ELF's terms. */
struct pp_isa {
	uint16_t machine;
	bool wide, big_endian;
	uint32_t flags;
};

struct pp_isa pp_isa_of_elf(const struct pp_elf *file);

/* From a name as uname -m gives it. The machine is EM_NONE if the name is unknown. */
struct pp_isa pp_isa_named(const char *arch);

struct pp_code {
	struct pp_isa isa;
	struct pp_bytes bytes;
	uint64_t address;
	const struct pp_elf *file; /* that has these bytes at this address, or NULL */
};

struct pp_disasm_insn {
	uint64_t address;
	uint64_t target; /* of a direct branch, or else the data that it refers to */
	uint32_t size;
	uint32_t mnemonic, operands; /* in pp_disassembly.text; a branch's lack its target */
	enum pp_insn_kind kind;
	bool has_target;
	bool unknown;    /* data, or an instruction that is not known: it is shown as bytes */
	bool delayed;    /* a branch that takes effect after the next instruction */
	bool delay_slot; /* that next instruction */
};

/* Instructions that cover the code without a gap. All zero is empty. */
struct pp_disassembly {
	PP_VEC(struct pp_disasm_insn) insns;
	struct pp_pool text;
};

void pp_disassembly_free(struct pp_disassembly *disassembly);

static inline const char *pp_disasm_text(const struct pp_disassembly *disassembly, uint32_t id)
{
	return (const char *)pp_pool_get(&disassembly->text, id).data;
}

static inline bool pp_kind_is_direct(enum pp_insn_kind kind)
{
	return kind == PP_INSN_CONDITIONAL || kind == PP_INSN_JUMP || kind == PP_INSN_CALL;
}

static inline bool pp_disasm_is_direct(const struct pp_disasm_insn *insn)
{
	return insn->has_target && pp_kind_is_direct(insn->kind);
}

struct pp_disasm_options {
	bool intel;          /* x86 syntax */
	const char *objdump; /* the program to run for code that is in an ELF file, or NULL */
};

struct pp_disassembler;

/* Files must stay open for as long as the disassembler that has seen them. */
struct pp_disassembler *pp_disassembler_create(const struct pp_disasm_options *options);
void pp_disassembler_destroy(struct pp_disassembler *disassembler);

/* Fills `out`, which arrives empty. */
PP_CHECKED int pp_disassemble(struct pp_disassembler *disassembler, const struct pp_code *code,
			      struct pp_disassembly *out, struct pp_error *error);
