/* libdw runs a function's whole program for each address. This runs it once. */
#include "code/unwind/table.h"

#include <dwarf.h>
#include <linux/perf_event.h>

enum {
	WORD = 8,
	X86_64_RBX = 3,
	REMEMBERED_MAX = 16,
	OPERAND_MASK = 0x3f, /* of the instructions that hold one in their first byte */
};

/* The registers that rows tell of. */
enum tracked {
	FP,
	SECOND,
	RETURN, /* on x86-64; on arm64 it is the second */
	STACK,
	UNTRACKED,
};

struct saved {
	enum {
		UNCHANGED,
		AT_OFFSET,
		UNDEFINED,
		ELSEWHERE
	} how;
	int64_t offset;
};

struct frame {
	enum {
		BY_REGISTER,
		BY_PLT,
		BY_EXPRESSION
	} cfa;
	uint64_t cfa_register;
	int64_t distance;
	struct saved saved[UNTRACKED + 1];
};

/* The state of one FDE's program. */
struct run {
	const struct pp_registers *machine;
	const struct pp_fde *fde;
	struct pp_unwind_table *table;
	uint64_t at, end; /* file offsets */
	struct frame frame, initial, remembered[REMEMBERED_MAX];
	size_t depth;
};

static bool is_x86(const struct pp_registers *machine)
{
	return machine->elf_machine == EM_X86_64;
}

static enum tracked tracked_as(const struct pp_registers *machine, uint64_t number)
{
	if (number == machine->fp)
		return FP;
	if (number == machine->sp)
		return STACK;
	if (number == (is_x86(machine) ? X86_64_RBX : machine->link))
		return SECOND;
	return is_x86(machine) && number == machine->pc ? RETURN : UNTRACKED;
}

static struct pp_unwind_row plain_row(enum pp_unwind_kind kind)
{
	return (struct pp_unwind_row){ .cfa = kind };
}

static bool fits(struct saved saved, __s16 *words)
{
	*words = (__s16)(saved.how == AT_OFFSET ? saved.offset / WORD : 0);
	return saved.how == AT_OFFSET ? *words && (int64_t)*words * WORD == saved.offset
				      : saved.how != ELSEWHERE;
}

static struct pp_unwind_row row_of_frame(const struct pp_registers *machine,
					 const struct frame *frame)
{
	const struct saved address = frame->saved[is_x86(machine) ? RETURN : SECOND];
	const enum tracked base = tracked_as(machine, frame->cfa_register);
	const enum pp_unwind_kind kind = frame->cfa == BY_PLT                ? PP_ROW_PLT
					 : frame->cfa == BY_EXPRESSION       ? PP_ROW_INTRICATE
					 : base == STACK                     ? PP_ROW_FROM_SP
					 : base == FP                        ? PP_ROW_FROM_FP
					 : base == SECOND && is_x86(machine) ? PP_ROW_FROM_SECOND
									     : PP_ROW_INTRICATE;
	struct pp_unwind_row row = { .cfa = (__u32)frame->distance << PP_ROW_KIND_BITS | kind };

	if (address.how == UNDEFINED)
		return plain_row(PP_ROW_OUTERMOST);
	if (kind == PP_ROW_INTRICATE || (uint64_t)frame->distance > PP_ROW_DISTANCE_MAX ||
	    frame->saved[STACK].how != UNCHANGED || !fits(frame->saved[FP], &row.fp) ||
	    !fits(frame->saved[SECOND], &row.second) ||
	    (is_x86(machine) && (address.how != AT_OFFSET || address.offset != -WORD)))
		return plain_row(PP_ROW_INTRICATE);
	return row;
}

/* Replaces any rows from `start` on, and adds nothing that the row before says already. */
static void add_row(struct pp_unwind_table *table, uint64_t start, struct pp_unwind_row row)
{
	size_t *count = &table->rows.count;

	while (*count && table->rows.items[*count - 1].start >= start)
		--*count;

	const struct pp_unwind_row last =
		*count ? table->rows.items[*count - 1] : plain_row(PP_ROW_GAP);

	row.start = (__u32)start;
	if (row.cfa != last.cfa || row.fp != last.fp || row.second != last.second)
		PP_VEC_PUSH(&table->rows, row);
}

static void advance(struct run *run, uint64_t bytes)
{
	if (bytes && run->at < run->end)
		add_row(run->table, run->at, row_of_frame(run->machine, &run->frame));
	run->at += PP_MIN(bytes, run->end - run->at);
}

static int64_t factored(const struct run *run, uint64_t value)
{
	return (int64_t)(value * (uint64_t)run->fde->data_factor);
}

/* Linkers write rsp + 8 + ((rip & 15) >= N) * 8. */
static void define_by_expression(struct frame *frame, struct pp_bytes code)
{
	static const uint8_t head[] = { DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and };
	static const uint8_t tail[] = { DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus };

	frame->cfa = BY_EXPRESSION;
	if (code.size != sizeof(head) + 1 + sizeof(tail) ||
	    memcmp(code.data, head, sizeof(head)) != 0 ||
	    memcmp(code.data + sizeof(head) + 1, tail, sizeof(tail)) != 0 ||
	    code.data[sizeof(head)] < DW_OP_lit0 || code.data[sizeof(head)] > DW_OP_lit31)
		return;
	frame->cfa = BY_PLT;
	frame->distance = code.data[sizeof(head)] - DW_OP_lit0;
}

/* These two return whether the instruction is theirs. */
static bool change_cfa(struct run *run, uint8_t opcode, struct pp_cursor *in)
{
	struct frame *frame = &run->frame;

	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
	    opcode == DW_CFA_def_cfa_register) {
		frame->cfa = BY_REGISTER;
		frame->cfa_register = pp_cursor_varint(in);
	}
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		frame->distance = (int64_t)pp_cursor_varint(in);
	else if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
		frame->distance = factored(run, pp_cursor_signed_varint(in));
	else if (opcode == DW_CFA_def_cfa_expression)
		define_by_expression(frame, pp_cursor_counted(in));
	else
		return opcode == DW_CFA_def_cfa_register;
	return true;
}

static bool change_register(struct run *run, uint8_t opcode, struct pp_cursor *in)
{
	const bool packed = opcode >= DW_CFA_offset;
	const enum tracked which =
		tracked_as(run->machine, packed ? opcode & OPERAND_MASK : pp_cursor_varint(in));
	struct saved *saved = &run->frame.saved[which];

	switch (packed ? opcode & ~OPERAND_MASK : opcode) {
	case DW_CFA_offset:
	case DW_CFA_offset_extended:
		*saved = (struct saved){ AT_OFFSET, factored(run, pp_cursor_varint(in)) };
		return true;
	case DW_CFA_offset_extended_sf:
		*saved = (struct saved){ AT_OFFSET, factored(run, pp_cursor_signed_varint(in)) };
		return true;
	case DW_CFA_restore:
	case DW_CFA_restore_extended:
		*saved = run->initial.saved[which];
		return true;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		saved->how = opcode == DW_CFA_undefined ? UNDEFINED : UNCHANGED;
		return true;
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		pp_cursor_varint(in);
		saved->how = ELSEWHERE;
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		pp_cursor_counted(in);
		saved->how = ELSEWHERE;
		return true;
	default:
		return false;
	}
}

static bool execute(struct run *run, struct pp_cursor *in)
{
	const uint8_t opcode = pp_cursor_u8(in);
	const uint64_t factor = run->fde->code_factor;

	switch (opcode & ~OPERAND_MASK ? opcode & ~OPERAND_MASK : opcode) {
	case DW_CFA_advance_loc:
		advance(run, factor * (opcode & OPERAND_MASK));
		return true;
	case DW_CFA_advance_loc1:
		advance(run, factor * pp_cursor_u8(in));
		return true;
	case DW_CFA_advance_loc2:
		advance(run, factor * pp_cursor_u16(in));
		return true;
	case DW_CFA_advance_loc4:
		advance(run, factor * pp_cursor_u32(in));
		return true;
	case DW_CFA_remember_state:
		if (run->depth == REMEMBERED_MAX)
			return false;
		run->remembered[run->depth++] = run->frame;
		return true;
	case DW_CFA_restore_state:
		if (!run->depth)
			return false;
		run->frame = run->remembered[--run->depth];
		return true;
	case DW_CFA_GNU_args_size:
		pp_cursor_varint(in);
		return true;
	case DW_CFA_nop:
	case DW_CFA_GNU_window_save: /* on arm64: the return address is signed, or no longer */
		return true;
	default:
		return change_cfa(run, opcode, in) || change_register(run, opcode, in);
	}
}

static bool run_program(struct run *run, struct pp_bytes program)
{
	struct pp_cursor in = pp_cursor_over(program, false);

	while (pp_cursor_left(&in))
		if (!execute(run, &in))
			return false;
	return !in.overrun;
}

/* arm64's trampoline describes only a frame record, so it is left to be known by its code. */
static void compile_fde(struct run *run)
{
	const struct pp_fde *fde = run->fde;

	run->depth = 0;
	run->frame = run->initial = (struct frame){ BY_EXPRESSION };
	if (fde->is_signal) {
		add_row(run->table, run->at,
			plain_row(is_x86(run->machine) ? PP_ROW_SIGNAL : PP_ROW_GAP));
		return;
	}

	bool sound = fde->return_register == run->machine->link && run_program(run, fde->initial);

	run->initial = run->frame;
	sound = sound && run_program(run, fde->program);
	if (sound)
		advance(run, UINT64_MAX);
	else
		add_row(run->table, run->at, plain_row(PP_ROW_GAP));
}

void pp_unwind_table_compile(struct pp_unwind_table *table, const struct pp_elf *file,
			     const struct pp_frame_section *section)
{
	const struct pp_elf_target target = section->target;
	struct pp_ranges fdes = { 0 };
	struct pp_fde fde;
	struct run run = { pp_registers_of(target.machine == EM_X86_64 ? "x86_64" : "aarch64",
					   PERF_SAMPLE_REGS_ABI_64),
			   &fde, table };

	if (target.machine != run.machine->elf_machine || target.word_size != WORD ||
	    target.big_endian)
		return;
	pp_list_fdes(section, &fdes);
	pp_ranges_sort(&fdes);
	for (size_t i = 0; i < fdes.list.count; i++) {
		const struct pp_range_entry *range = &fdes.list.items[i];
		const uint64_t size = range->end - range->start;

		if (!pp_elf_offset(file, range->start, &run.at) || run.at > UINT32_MAX ||
		    size > UINT32_MAX - run.at || !pp_read_fde(section, range->value, &fde))
			continue;
		run.end = run.at + size;
		compile_fde(&run);
		add_row(table, run.end, plain_row(PP_ROW_GAP));
	}
	PP_VEC_FREE(&fdes.list);
}

struct pp_unwind_row pp_unwind_row_of(const struct pp_registers *machine,
				      const struct pp_rule *rule)
{
	struct frame frame = { rule->cfa.ops ? BY_EXPRESSION : BY_REGISTER, rule->cfa_register,
			       (int64_t)rule->cfa.offset };

	if (rule->planted)
		return plain_row(PP_ROW_PLANTED);
	if (rule->kind == PP_RULE_OUTERMOST)
		return plain_row(PP_ROW_OUTERMOST);
	if (rule->kind == PP_RULE_NO_CFI)
		return plain_row(PP_ROW_GUESS);
	if (rule->kind == PP_RULE_SIGRETURN)
		return plain_row(PP_ROW_SIGNAL);
	if ((rule->kind != PP_RULE_CFI && rule->kind != PP_RULE_INFERRED) ||
	    rule->return_register != machine->link)
		return plain_row(PP_ROW_INTRICATE);
	for (size_t i = 0; i < rule->count; i++) {
		const struct pp_recovery *recovery = &rule->recoveries[i];

		frame.saved[tracked_as(machine, recovery->target)] =
			(struct saved){ recovery->in_memory && !recovery->formula.ops ? AT_OFFSET
										      : ELSEWHERE,
					(int64_t)recovery->formula.offset };
	}
	return row_of_frame(machine, &frame);
}
