#include "code/unwind/rules.h"

#include "base/map.h"
#include "code/dwarf/sections.h"

#include <dwarf.h>

/* mov x8, #__NR_rt_sigreturn; svc #0 */
#define AARCH64_SIGRETURN "\x68\x11\x80\xd2\x01\x00\x00\xd4"

enum {
	ENTRY_CODE_SIZE = 128 /* of _start, which in the dynamic linker has no CFI */
};

struct tables {
	Dwarf_CFI *eh_frame;
	struct pp_dwarf_sections debug; /* for .debug_frame */
	bool opened, debug_opened;
};

struct pp_rules {
	struct pp_binaries *binaries;
	PP_VEC(struct tables) tables; /* by binary */
	PP_VEC(struct pp_rule *) list;
	struct pp_map places; /* binary and whether it is a return address, vaddr -> 1 + index in
				 `list` */
};

struct pp_rules *pp_rules_create(struct pp_binaries *binaries)
{
	struct pp_rules *rules = pp_alloc(1, sizeof(*rules));

	rules->binaries = binaries;
	return rules;
}

void pp_rules_destroy(struct pp_rules *rules)
{
	for (size_t i = 0; i < rules->tables.count; i++) {
		dwarf_cfi_end(rules->tables.items[i].eh_frame);
		pp_dwarf_sections_close(&rules->tables.items[i].debug);
	}
	for (size_t i = 0; i < rules->list.count; i++) {
		struct pp_rule *rule = rules->list.items[i];

		for (size_t k = 0; k < rule->count; k++)
			free(rule->recoveries[k].formula.ops);
		free(rule->cfa.ops);
		free(rule);
	}
	PP_VEC_FREE(&rules->tables);
	PP_VEC_FREE(&rules->list);
	pp_map_free(&rules->places);
	free(rules);
}

/* The caller frees the result, which may be NULL. */
static Dwarf_Frame *find_frame(struct pp_rules *rules, const struct pp_binary *binary,
			       uint64_t vaddr)
{
	struct tables *tables = &PP_VEC_EXTEND(&rules->tables, binary->index + 1)[binary->index];
	Dwarf_Frame *frame;

	if (!tables->opened)
		tables->eh_frame = dwarf_getcfi_elf(binary->file->elf);
	tables->opened = true;
	if (dwarf_cfi_addrframe(tables->eh_frame, vaddr, &frame) == 0)
		return frame;
	if (!tables->debug_opened) {
		const struct pp_elf *debug =
			pp_elf_section(binary->file->elf, ".debug_frame", NULL)
				? binary->file
				: pp_binaries_debug_file(rules->binaries, binary);

		tables->debug_opened = true;
		if (!debug ||
		    (!pp_elf_section(debug->elf, ".debug_frame", NULL) &&
		     !pp_elf_section(debug->elf, ".zdebug_frame", NULL)) ||
		    !pp_dwarf_sections_open(&tables->debug, debug))
			return NULL;
	}
	return dwarf_cfi_addrframe(dwarf_getcfi(tables->debug.dwarf), vaddr, &frame) == 0 ? frame
											  : NULL;
}

static struct pp_formula copy_ops(const Dwarf_Op *ops, size_t count)
{
	return (struct pp_formula){
		0, memcpy(pp_alloc(count, sizeof(*ops)), ops, count * sizeof(*ops)), count
	};
}

static struct pp_recovery recovery_from(uint8_t target, const Dwarf_Op *ops, size_t count)
{
	const bool in_memory =
		ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx;

	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
		return (struct pp_recovery){ target, true, { ops[1].number } };
	return (struct pp_recovery){ target, in_memory, copy_ops(ops, count) };
}

/* `rule` has room for a recovery of every register. */
static void translate(const struct pp_registers *machine, Dwarf_Frame *frame, struct pp_rule *rule)
{
	bool signal = false;
	const int return_register = dwarf_frame_info(frame, NULL, NULL, &signal);
	Dwarf_Op room[3], *ops;
	size_t count;

	if (return_register < 0 || return_register >= machine->count ||
	    dwarf_frame_cfa(frame, &ops, &count) != 0 || !count)
		return;
	rule->kind = signal ? PP_RULE_SIGNAL : PP_RULE_CFI;
	rule->return_register = (uint8_t)return_register;
	if (count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number < machine->count) {
		rule->cfa_register = (uint8_t)ops[0].number;
		rule->cfa.offset = ops[0].number2;
	} else {
		rule->cfa = copy_ops(ops, count);
	}
	for (uint8_t number = 0; number < machine->count; number++) {
		if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
			continue;
		if (!count && ops && number == return_register)
			rule->kind = PP_RULE_OUTERMOST; /* its return address is undefined */
		/* The stack pointer is the CFA, unless the table has an expression for it. */
		if (count &&
		    !(number == machine->sp && ops == room && ops[0].atom == DW_OP_call_frame_cfa))
			rule->recoveries[rule->count++] = recovery_from(number, ops, count);
	}
}

static struct pp_rule *make_rule(struct pp_rules *rules, const struct pp_registers *machine,
				 const struct pp_binary *binary, uint64_t vaddr, bool returned_to)
{
	const struct pp_elf *file = binary->file;
	const struct pp_bytes code = pp_elf_bytes_at(file, vaddr + returned_to);
	struct pp_rule *rule =
		pp_alloc(1, sizeof(*rule) + machine->count * sizeof(rule->recoveries[0]));
	Dwarf_Frame *frame = NULL;

	rule->kind = PP_RULE_NO_CFI;
	if (machine->elf_machine == EM_AARCH64 && code.size >= 8 &&
	    !memcmp(code.data, AARCH64_SIGRETURN, 8))
		rule->kind = PP_RULE_SIGRETURN;
	else if ((frame = find_frame(rules, binary, vaddr)))
		translate(machine, frame, rule);
	else if (file->header.e_entry && vaddr - file->header.e_entry < ENTRY_CODE_SIZE &&
		 !pp_elf_section(file->elf, ".interp", NULL) && file->header.e_type == ET_DYN)
		rule->kind = PP_RULE_OUTERMOST;
	free(frame);
	return pp_realloc(rule, 1, sizeof(*rule) + rule->count * sizeof(rule->recoveries[0]));
}

const struct pp_rule *pp_rules_find(struct pp_rules *rules, const struct pp_registers *machine,
				    const struct pp_defs *defs, struct pp_location location)
{
	static const struct pp_rule no_file = { PP_RULE_NO_FILE }, no_cfi = { PP_RULE_NO_CFI };
	const struct pp_mapping mapping = pp_mapping(defs, location.mapping);
	const bool returned_to = location.role == PP_ROLE_RETURN;

	if (!location.mapping || pp_module(defs, mapping.module).kind == PP_MODULE_ANON)
		return &no_cfi;

	const struct pp_binary *binary = pp_binaries_find(rules->binaries, defs, mapping.module);
	uint64_t vaddr = pp_location_offset(defs, location) - returned_to;

	if (!binary->file)
		return &no_file;
	if (binary->file->header.e_machine != machine->elf_machine ||
	    (!(mapping.flags & PP_MAPPING_VADDR) && !pp_elf_vaddr(binary->file, vaddr, &vaddr)))
		return &no_cfi;

	uint64_t *place = pp_map_at(&rules->places, binary->index << 1 | returned_to, vaddr);

	if (!*place) {
		PP_VEC_PUSH(&rules->list, make_rule(rules, machine, binary, vaddr, returned_to));
		*place = rules->list.count;
	}
	return rules->list.items[*place - 1];
}
