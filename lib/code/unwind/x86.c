#include "code/unwind/x86.h"

#include "base/map.h"

#include <Zydis/Zydis.h>

enum {
	INSTRUCTIONS_MAX = 4096,
	GENERAL_REGISTERS = 16,
	NO_REGISTER = 0xff,
	CALL_RELATIVE = 0xe8,
	CALL_INDIRECT = 0xff,
	CALL_INDIRECT_REG = 2, /* in its ModRM byte */
	CALL_SIZE_MAX = 7,
	NOP = 0x90,
	START_CODE_SIZE = 48,
	THREAD_START_CODE_SIZE = 6,
};

/* So far from what the stack pointer or the frame pointer held at the first instruction. */
struct value {
	uint8_t base; /* NO_REGISTER if it is not known */
	int64_t offset;
};

/* One way through the code. */
struct path {
	uint64_t vaddr;
	struct value sp, fp;
	struct value at_call; /* the stack pointer after the last call */
	struct value restored_from[GENERAL_REGISTERS];
	uint32_t saved; /* the registers that it stored itself, and which thus are still live */
};

struct search {
	const struct pp_registers *machine;
	const struct pp_elf *file;
	ZydisDecoder decoder;
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	PP_VEC(struct path) agenda;
	struct pp_map visited;
};

static const struct value unknown = { NO_REGISTER };

/* By DWARF's numbering. */
static uint8_t number_of(const struct search *search, ZydisRegister reg)
{
	static const uint8_t x86_64[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	const ZydisRegister whole =
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	if (ZydisRegisterGetClass(whole) != ZYDIS_REGCLASS_GPR64)
		return NO_REGISTER;

	const uint8_t id = (uint8_t)ZydisRegisterGetId(whole);

	return search->machine->word_size == 8 && id < PP_COUNT(x86_64) ? x86_64[id] : id;
}

static uint8_t register_in(const struct search *search, const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
			       operand->size == 8 * search->machine->word_size
		       ? number_of(search, operand->reg.value)
		       : NO_REGISTER;
}

static struct value value_of(const struct search *search, const struct path *path, uint8_t number,
			     int64_t added)
{
	struct value value = number == search->machine->sp   ? path->sp
			     : number == search->machine->fp ? path->fp
							     : unknown;

	value.offset += added;
	return value;
}

static struct value address_in(const struct search *search, const struct path *path,
			       const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			       operand->mem.index == ZYDIS_REGISTER_NONE
		       ? value_of(search, path, number_of(search, operand->mem.base),
				  (int32_t)operand->mem.disp.value)
		       : unknown;
}

static void assign(const struct search *search, struct path *path, uint8_t number,
		   struct value value)
{
	if (number == search->machine->sp)
		path->sp = value;
	else if (number == search->machine->fp)
		path->fp = value;
}

static void save(struct path *path, uint8_t number)
{
	path->saved |= number < GENERAL_REGISTERS ? 1u << number : 0;
}

static void restore(const struct search *search, struct path *path, uint8_t number,
		    struct value from)
{
	if (number < GENERAL_REGISTERS && !(path->saved >> number & 1))
		path->restored_from[number] = from;
	assign(search, path, number, unknown);
}

static void pop(const struct search *search, struct path *path, uint8_t number)
{
	const struct value from = path->sp;

	path->sp.offset += search->machine->word_size;
	restore(search, path, number, from);
}

/* False if it is none of the instructions that make and undo frames. */
static bool execute_framing(const struct search *search, struct path *path)
{
	const ZydisDecodedOperand *to = &search->operands[0], *from = &search->operands[1];
	const ZydisMnemonic mnemonic = search->insn.mnemonic;
	const uint8_t target = register_in(search, to), source = register_in(search, from);

	if (search->insn.meta.category == ZYDIS_CATEGORY_PUSH) {
		path->sp.offset -= search->machine->word_size;
		save(path, mnemonic == ZYDIS_MNEMONIC_PUSH ? target : NO_REGISTER);
	} else if (mnemonic == ZYDIS_MNEMONIC_POP) {
		pop(search, path, target);
	} else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		path->sp = path->fp;
		pop(search, path, search->machine->fp);
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV && to->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		save(path, source == search->machine->fp &&
					   address_in(search, path, to).base != NO_REGISTER
				   ? source
				   : NO_REGISTER);
	} else if (target == NO_REGISTER) { /* NOLINT(bugprone-branch-clone): the rest need one */
		return false;
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		restore(search, path, target, address_in(search, path, from));
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV) {
		assign(search, path, target, value_of(search, path, source, 0));
	} else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
		assign(search, path, target, address_in(search, path, from));
	} else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
		   from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		const int64_t amount = (int32_t)from->imm.value.s;

		assign(search, path, target,
		       value_of(search, path, target,
				mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount));
	} else {
		return false;
	}
	return true;
}

static void execute(const struct search *search, struct path *path)
{
	if (execute_framing(search, path))
		return;
	for (size_t i = 0; i < search->insn.operand_count; i++)
		if (search->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    search->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			assign(search, path, number_of(search, search->operands[i].reg.value),
			       unknown);
}

static bool decode(struct search *search, uint64_t vaddr)
{
	const struct pp_bytes code = pp_elf_bytes_at(search->file, vaddr);

	return code.size && search->visited.entries.count < INSTRUCTIONS_MAX &&
	       !(*pp_map_at(&search->visited, vaddr, 0))++ &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeFull(&search->decoder, code.data, code.size,
						   &search->insn, search->operands));
}

/* A call that never returns is followed by the next function, which seems to return at once. No
 * caller does: it has had to align the stack. */
static bool is_true_return(const struct path *path)
{
	return path->sp.base != NO_REGISTER && path->sp.offset >= 0 &&
	       (path->sp.base != path->at_call.base || path->sp.offset > path->at_call.offset);
}

/* Whether the path reaches a return. What lies after a call or a taken branch is left for later. */
static bool follow(struct search *search, struct path *path)
{
	while (decode(search, path->vaddr)) {
		const ZydisDecodedOperand *operand = &search->operands[0];
		const ZydisInstructionCategory category = search->insn.meta.category;
		const ZydisMnemonic mnemonic = search->insn.mnemonic;
		const bool direct = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

		path->vaddr += search->insn.length;
		if (mnemonic == ZYDIS_MNEMONIC_RET)
			return is_true_return(path);
		if (category == ZYDIS_CATEGORY_UNCOND_BR &&
		    !direct) /* through the GOT, it is a tail call */
			return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			       operand->mem.base == ZYDIS_REGISTER_RIP && is_true_return(path);
		if (mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_UD2 ||
		    mnemonic == ZYDIS_MNEMONIC_INT3)
			return false;
		if (category == ZYDIS_CATEGORY_CALL) {
			path->at_call = path->sp;
			PP_VEC_PUSH(&search->agenda, *path);
			return false;
		}
		if (category == ZYDIS_CATEGORY_UNCOND_BR) {
			path->vaddr += operand->imm.value.u;
		} else if (category == ZYDIS_CATEGORY_COND_BR && direct) {
			PP_VEC_PUSH(&search->agenda, *path);
			search->agenda.items[search->agenda.count - 1].vaddr +=
				operand->imm.value.u;
		} else if (category != ZYDIS_CATEGORY_SYSCALL &&
			   category != ZYDIS_CATEGORY_INTERRUPT) {
			execute(search, path);
		}
	}
	return false;
}

static void describe(const struct pp_registers *machine, const struct path *path,
		     struct pp_rule *rule)
{
	const int64_t cfa = path->sp.offset + machine->word_size;

	rule->kind = PP_RULE_INFERRED;
	rule->cfa_register = path->sp.base;
	rule->cfa.offset = (uint64_t)cfa;
	rule->return_register = machine->pc;
	rule->recoveries[rule->count++] =
		(struct pp_recovery){ machine->pc, true, { -(uint64_t)machine->word_size } };
	for (uint8_t number = 0; number < machine->pc; number++)
		if (number != machine->sp && path->restored_from[number].base == path->sp.base)
			rule->recoveries[rule->count++] = (struct pp_recovery){
				number,
				true,
				{ (uint64_t)(path->restored_from[number].offset - cfa) }
			};
}

bool pp_x86_infer_rule(const struct pp_registers *machine, const struct pp_elf *file,
		       uint64_t vaddr, bool returned_to, struct pp_rule *rule)
{
	const bool wide = machine->word_size == 8;
	struct search search = { machine, file };
	struct path path = { vaddr, { machine->sp }, { machine->fp }, unknown };
	bool found = false;

	ZydisDecoderInit(&search.decoder,
			 wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	for (size_t i = 0; i < GENERAL_REGISTERS; i++)
		path.restored_from[i] = unknown;
	if (returned_to)
		path.at_call = path.sp;
	PP_VEC_PUSH(&search.agenda, path);
	for (size_t i = 0; i < search.agenda.count && !found; i++) {
		path = search.agenda.items[i];
		found = follow(&search, &path);
	}
	if (found)
		describe(machine, &path, rule);
	PP_VEC_FREE(&search.agenda);
	pp_map_free(&search.visited);
	return found;
}

/* The size of an instruction with one byte of opcode and no immediate. `modrm` has a byte after it.
 */
static size_t size_by_modrm(const uint8_t *modrm)
{
	const unsigned int mode = modrm[0] >> 6, rm = modrm[0] & 7;
	const bool sib = mode != 3 && rm == 4;
	const bool absolute = mode == 0 && (sib ? modrm[1] & 7 : rm) == 5;

	return 2u + sib + (mode == 1 ? 1u : mode == 2 || absolute ? 4u : 0u);
}

bool pp_x86_follows_call(const struct pp_elf *file, uint64_t vaddr)
{
	for (size_t size = 2; size <= CALL_SIZE_MAX; size++) {
		const struct pp_bytes code = pp_elf_bytes_at(file, vaddr - size);

		if (code.size > size && ((code.data[0] == CALL_RELATIVE && size == 5) ||
					 (code.data[0] == CALL_INDIRECT &&
					  (code.data[1] >> 3 & 7) == CALL_INDIRECT_REG &&
					  size_by_modrm(code.data + 1) == size)))
			return true;
	}
	return false;
}

/* `code` runs from a clearing of the frame pointer to the end of a call. That alone is common, but
 * _start goes on to align the stack, and a new thread at once calls through a register. */
static bool is_start_code(struct pp_bytes code)
{
	static const uint8_t and_esp_minus_16[] = { 0x83, 0xe4, 0xf0 };

	return memmem(code.data, code.size, and_esp_minus_16, sizeof(and_esp_minus_16)) ||
	       (code.size <= THREAD_START_CODE_SIZE && code.data[code.size - 2] == CALL_INDIRECT);
}

bool pp_x86_is_outermost(const struct pp_elf *file, uint64_t return_address)
{
	static const uint8_t xor_ebp_ebp[] = { 0x31, 0xed };
	const struct pp_bytes last = pp_elf_bytes_at(file, return_address - 1);

	/* A goroutine returns to the second byte of runtime.goexit. */
	if (last.size && last.data[0] == NOP && return_address % 16 == 1)
		return pp_elf_section(file->elf, ".go.buildinfo", NULL);
	if (!pp_elf_bytes_at(file, return_address).size)
		return false;
	for (size_t back = 2; back <= START_CODE_SIZE; back++) {
		const struct pp_bytes code = pp_elf_bytes_at(file, return_address - back);

		if (code.size >= back && !memcmp(code.data, xor_ebp_ebp, 2) &&
		    is_start_code((struct pp_bytes){ code.data, back }))
			return true;
	}
	return false;
}
