#include "code/unwind/rules.h"

#include "base/map.h"
#include "code/dwarf/sections.h"
#include "code/symbols/fdes.h"
#include "code/unwind/x86.h"

#include <dwarf.h>

/* mov x8, #__NR_rt_sigreturn; svc #0 */
#define AARCH64_SIGRETURN "\x68\x11\x80\xd2\x01\x00\x00\xd4"
/* mov $__NR_rt_sigreturn, %rax; syscall */
#define X86_64_SIGRETURN "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"

enum {
	ENTRY_CODE_SIZE = 128 /* of _start, which in the dynamic linker has no CFI */
};

/* libdw's own search takes a discarded or an empty entry for that of the code in its place. */
struct index {
	struct pp_frame_section section;
	struct pp_ranges fdes;
};

struct tables {
	Dwarf_CFI *eh_frame;
	struct pp_dwarf_sections debug; /* for .debug_frame */
	struct index eh_index, debug_index;
	bool opened, indexed;
};

struct pp_rules {
	struct pp_binaries *binaries;
	PP_VEC(struct tables) tables; /* by binary */
	PP_VEC(struct pp_rule *) list;
	struct pp_map places; /* binary and whether it is a return address, vaddr -> 1 + index in
				 `list` */
	struct pp_map jit_places; /* the hash of the tables, an offset in the code -> likewise */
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
		PP_VEC_FREE(&rules->tables.items[i].eh_index.fdes.list);
		PP_VEC_FREE(&rules->tables.items[i].debug_index.fdes.list);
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
	pp_map_free(&rules->jit_places);
	free(rules);
}

static void build_index(struct index *index, struct pp_frame_section section)
{
	index->section = section;
	pp_list_fdes(&section, &index->fdes);
	pp_ranges_sort(&index->fdes);
}

static Elf_Scn *debug_frame_in(Elf *elf)
{
	Elf_Scn *section = pp_elf_section(elf, ".debug_frame", NULL);

	return section ? section : pp_elf_section(elf, ".zdebug_frame", NULL);
}

static void index_tables(struct pp_rules *rules, struct tables *tables,
			 const struct pp_binary *binary)
{
	const struct pp_elf *debug = debug_frame_in(binary->file->elf)
					     ? binary->file
					     : pp_binaries_debug_file(rules->binaries, binary);

	tables->indexed = true;
	build_index(&tables->eh_index, pp_eh_frame_of(binary->file));
	if (debug && debug_frame_in(debug->elf) && pp_dwarf_sections_open(&tables->debug, debug))
		build_index(&tables->debug_index,
			    (struct pp_frame_section){
				    pp_elf_target_of(debug),
				    pp_elf_section_bytes(debug_frame_in(tables->debug.elf)),
				    .is_debug_frame = true,
				    .code_start = tables->debug.code_start });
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

/* Returns whether the table covers the address. `rule` may be NULL; `since` gets where its row
 * begins. */
static bool consult(const struct pp_registers *machine, Dwarf_CFI *table, uint64_t vaddr,
		    struct pp_rule *rule, Dwarf_Addr *since)
{
	Dwarf_Frame *frame;

	if (dwarf_cfi_addrframe(table, vaddr, &frame) != 0)
		return false;
	dwarf_frame_info(frame, since, NULL, NULL);
	if (rule)
		translate(machine, frame, rule);
	free(frame);
	return true;
}

static bool consult_index(const struct pp_registers *machine, const struct index *index,
			  uint64_t vaddr, struct pp_rule *rule, Dwarf_Addr *since)
{
	const struct pp_range_entry *fde = pp_ranges_next(&index->fdes, vaddr, NULL);
	struct pp_buf bytes = { 0 };

	if (!fde)
		return false;

	const uint64_t address = pp_isolate_fde(&index->section, fde->value, &bytes);
	struct pp_composed_elf file = pp_elf_compose(
		index->section.target,
		&(struct pp_composed_section){ ".eh_frame", pp_buf_view(&bytes), address }, 1);
	Dwarf_CFI *table = dwarf_getcfi_elf(file.elf);
	const bool found = consult(machine, table, vaddr, rule, since);

	dwarf_cfi_end(table);
	pp_composed_elf_free(&file);
	pp_buf_free(&bytes);
	return found;
}

static bool consult_binary(struct pp_rules *rules, const struct pp_registers *machine,
			   const struct pp_binary *binary, uint64_t vaddr, struct pp_rule *rule,
			   Dwarf_Addr *since)
{
	struct tables *tables = &PP_VEC_EXTEND(&rules->tables, binary->index + 1)[binary->index];

	if (!tables->opened)
		tables->eh_frame = dwarf_getcfi_elf(binary->file->elf);
	tables->opened = true;
	if (consult(machine, tables->eh_frame, vaddr, rule, since))
		return true;
	if (!tables->indexed)
		index_tables(rules, tables, binary);
	return consult_index(machine, &tables->eh_index, vaddr, rule, since) ||
	       consult_index(machine, &tables->debug_index, vaddr, rule, since);
}

static bool is_x86(const struct pp_registers *machine)
{
	return machine->elf_machine == EM_X86_64 || machine->elf_machine == EM_386;
}

static bool code_is(const struct pp_elf *file, uint64_t vaddr, const char *bytes, size_t size)
{
	const struct pp_bytes code = pp_elf_bytes_at(file, vaddr);

	return code.size >= size && !memcmp(code.data, bytes, size);
}

static void do_without_table(const struct pp_registers *machine, const struct pp_elf *file,
			     uint64_t vaddr, bool returned_to, struct pp_rule *rule)
{
	const uint64_t next = vaddr + returned_to;

	if (machine->elf_machine == EM_X86_64 &&
	    code_is(file, next, X86_64_SIGRETURN, sizeof(X86_64_SIGRETURN) - 1))
		rule->kind = PP_RULE_SIGRETURN;
	else if ((file->header.e_entry && vaddr - file->header.e_entry < ENTRY_CODE_SIZE &&
		  !pp_elf_section(file->elf, ".interp", NULL) && file->header.e_type == ET_DYN) ||
		 (is_x86(machine) && !pp_x86_infer_rule(machine, file, next, returned_to, rule) &&
		  returned_to && pp_x86_is_outermost(file, next)))
		rule->kind = PP_RULE_OUTERMOST;
}

static struct pp_rule *new_rule(const struct pp_registers *machine)
{
	struct pp_rule *rule =
		pp_alloc(1, sizeof(*rule) + machine->count * sizeof(rule->recoveries[0]));

	rule->kind = PP_RULE_NO_CFI;
	return rule;
}

/* Returns its place. */
static size_t keep_rule(struct pp_rules *rules, struct pp_rule *rule)
{
	PP_VEC_PUSH(&rules->list,
		    pp_realloc(rule, 1, sizeof(*rule) + rule->count * sizeof(rule->recoveries[0])));
	return rules->list.count;
}

static struct pp_rule *make_rule(struct pp_rules *rules, const struct pp_registers *machine,
				 const struct pp_binary *binary, uint64_t vaddr, bool returned_to)
{
	const struct pp_elf *file = binary->file;
	const uint64_t next = vaddr + returned_to;
	struct pp_rule *rule = new_rule(machine);
	Dwarf_Addr since;

	if (machine->elf_machine == EM_AARCH64 &&
	    code_is(file, next, AARCH64_SIGRETURN, sizeof(AARCH64_SIGRETURN) - 1))
		rule->kind = PP_RULE_SIGRETURN;
	else if (!consult_binary(rules, machine, binary, vaddr, rule, &since))
		do_without_table(machine, file, vaddr, returned_to, rule);
	rule->follows_no_call = returned_to && is_x86(machine) && rule->kind != PP_RULE_SIGNAL &&
				rule->kind != PP_RULE_SIGRETURN && !pp_x86_follows_call(file, next);
	rule->planted = rule->follows_no_call &&
			consult_binary(rules, machine, binary, next, NULL, &since) && since == next;
	return rule;
}

/* The tables are written as if they lay after the code. A single entry is that of the code
 * wherever it claims to be, as runtimes miscount. */
const struct pp_rule *pp_rules_find_in_jit(struct pp_rules *rules,
					   const struct pp_registers *machine,
					   const struct pp_jit_code *code, uint64_t address)
{
	uint64_t *place = pp_map_at(&rules->jit_places,
				    pp_hash_mix(pp_hash_bytes(code->eh_frame), code->size),
				    address - code->start);

	if (!*place) {
		struct pp_rule *rule = new_rule(machine);
		struct index index = { 0 };
		Dwarf_Addr since;

		build_index(&index,
			    (struct pp_frame_section){ { machine->elf_machine, machine->word_size },
						       code->eh_frame,
						       code->start + (code->size + 7) / 8 * 8 });
		if (index.fdes.list.count == 1)
			address += index.fdes.list.items[0].start - code->start;
		consult_index(machine, &index, address, rule, &since);
		PP_VEC_FREE(&index.fdes.list);
		*place = keep_rule(rules, rule);
	}
	return rules->list.items[*place - 1];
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

	if (!*place)
		*place = keep_rule(rules, make_rule(rules, machine, binary, vaddr, returned_to));
	return rules->list.items[*place - 1];
}
