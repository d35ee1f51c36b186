/* What the ways of disassembling share. Private to code/disasm. */
#pragma once

#include "code/disasm/disasm.h"

#include <capstone/capstone.h>

/* Patterns are those of fnmatch(3) with FNM_EXTMATCH. The first rule that matches applies. */
struct pp_branch_rule {
	const char *mnemonic; /* NULL ends a table */
	const char *operands; /* NULL for any */
	enum pp_insn_kind kind;
	bool delayed;
	bool refers; /* no branch, but its last operand is an address */
};

struct pp_architecture {
	uint16_t machine;
	const char *names; /* a pattern for uname -m */
	uint8_t unit;      /* the size of the shortest instruction */
	cs_arch capstone;
	/* Capstone's mode but for the byte order, or -1 if it cannot decode this code. */
	int (*mode)(struct pp_isa isa, bool thumb);
	/* The size of an instruction that Capstone does not know, if it is not always `unit`. */
	size_t (*size)(const uint8_t *bytes, bool thumb);
	const struct pp_branch_rule *rules;
	/* A direct branch's target, where printers may give an offset or nothing. Optional. */
	uint64_t (*target)(uint32_t word, uint64_t address, struct pp_isa isa);
};

/* NULL if there is no table for it. x86 has none. */
const struct pp_architecture *pp_architecture_of(struct pp_isa isa);

/* Sets what the table says of an instruction. True if its last operand is to give the target. */
bool pp_classify(const struct pp_code *code, struct pp_disasm_insn *insn, const char *mnemonic,
		 const char *operands);

static inline bool pp_isa_is_x86(struct pp_isa isa)
{
	return isa.machine == EM_X86_64 || isa.machine == EM_386;
}

/* Appends an instruction. A direct branch loses its last operand, which must be the target. */
void pp_disassembly_add(struct pp_disassembly *out, struct pp_disasm_insn insn,
			const char *mnemonic, const char *operands);

/* Appends bytes that are no known instruction. */
void pp_disassembly_add_bytes(struct pp_disassembly *out, uint64_t address, struct pp_bytes bytes);

/* Where the last operand begins. */
const char *pp_last_operand(const char *operands);

/* Cuts x86 text after its prefixes and mnemonic, and returns the operands. */
char *pp_x86_split(char *text);

enum pp_insn_kind pp_x86_kind(struct pp_bytes bytes, struct pp_isa isa);

void pp_disassemble_x86(const struct pp_code *code, bool intel, struct pp_disassembly *out);

/* Appends the instruction in the four bytes at an address, if it is newer than Capstone. */
PP_CHECKED bool pp_disassemble_aarch64(const struct pp_code *code, uint64_t address,
				       struct pp_disassembly *out);

PP_CHECKED int pp_disassemble_capstone(const struct pp_code *code, bool thumb,
				       struct pp_disassembly *out, struct pp_error *error);

PP_CHECKED int pp_disassemble_objdump(const struct pp_code *code,
				      const struct pp_disasm_options *options,
				      struct pp_disassembly *out, struct pp_error *error);
