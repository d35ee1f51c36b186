/* Disassembles an ELF file's .text: address, target of a direct branch or "-", and text. */
#include "code/disasm/disasm.h"

#include <inttypes.h>
#include <stdio.h>

static struct pp_code text_of(const struct pp_elf *file)
{
	GElf_Shdr section = { 0 };
	size_t names = 0;

	elf_getshdrstrndx(file->elf, &names);
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));)
		if (gelf_getshdr(scn, &section) &&
		    !strcmp(elf_strptr(file->elf, names, section.sh_name), ".text"))
			break;
	return (struct pp_code){ pp_isa_of_elf(file),
				 { file->bytes.data + section.sh_offset, section.sh_size },
				 section.sh_addr,
				 file };
}

int main(int argc, char **argv)
{
	struct pp_error error = { "usage: list-instructions FILE" };
	struct pp_elf *file = argc == 2 ? pp_elf_open(argv[1], &error) : NULL;

	if (!file)
		return fprintf(stderr, "%s\n", error.text), 1;

	struct pp_disassembler *disassembler =
		pp_disassembler_create(&(struct pp_disasm_options){ 0 });
	const struct pp_code code = text_of(file);
	struct pp_disassembly all = { 0 };
	const bool failed = pp_disassemble(disassembler, &code, &all, &error) < 0;

	for (size_t i = 0; i < all.insns.count; i++) {
		const struct pp_disasm_insn *insn = &all.insns.items[i];

		printf("%" PRIx64 " ", insn->address);
		if (pp_disasm_is_direct(insn))
			printf("%" PRIx64, insn->target);
		else
			putchar('-');
		printf(" %s %s\n", pp_disasm_text(&all, insn->mnemonic),
		       pp_disasm_text(&all, insn->operands));
	}
	if (failed)
		fprintf(stderr, "%s\n", error.text);
	pp_disassembly_free(&all);
	pp_disassembler_destroy(disassembler);
	pp_elf_close(file);
	return failed;
}
