#include "record/probe/bpf.h"

#include "record/probe/machine.h"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The frame holds the raw data, and above it the stack of the fetch. */
enum {
	CONTEXT = BPF_REG_6,
	FRAME = BPF_REG_10,
	RAW = -512,
	ENTRIES = -8 * PP_FETCH_DEPTH,
};

struct assembler {
	PP_VEC(struct bpf_insn) code;
	PP_VEC(size_t) failures; /* jumps to the end of the present value */
	int32_t reader;          /* the helper that copies memory */
};

static void emit(struct assembler *out, int code, int to, int from, int offset, int32_t immediate)
{
	PP_VEC_PUSH(&out->code,
		    (struct bpf_insn){ (uint8_t)code, (unsigned int)to & 15,
				       (unsigned int)from & 15, (int16_t)offset, immediate });
}

static void set(struct assembler *out, int to, int32_t value)
{
	emit(out, BPF_ALU64 | BPF_MOV, to, 0, 0, value);
}

static void copy(struct assembler *out, int to, int from)
{
	emit(out, BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0);
}

static void set_wide(struct assembler *out, int to, int meaning, uint64_t value)
{
	emit(out, BPF_LD | BPF_DW, to, meaning, 0, (int32_t)value);
	emit(out, 0, 0, 0, 0, (int32_t)(value >> 32));
}

static void get(struct assembler *out, int to, int place)
{
	emit(out, BPF_LDX | BPF_MEM | BPF_DW, to, FRAME, place, 0);
}

static void put(struct assembler *out, int place, int from)
{
	emit(out, BPF_STX | BPF_MEM | BPF_DW, FRAME, from, place, 0);
}

static void fill(struct assembler *out, int place, int32_t value)
{
	emit(out, BPF_ST | BPF_MEM | BPF_DW, FRAME, 0, place, value);
}

static void point(struct assembler *out, int to, int place)
{
	copy(out, to, FRAME);
	emit(out, BPF_ALU64, to, 0, 0, place); /* BPF_ADD is 0 */
}

/* Copies from the address in one place of the frame to another place. */
static void read_memory(struct assembler *out, int32_t helper, int to, int size, int address)
{
	get(out, BPF_REG_3, address);
	fill(out, to, 0);
	point(out, BPF_REG_1, to);
	set(out, BPF_REG_2, size);
	emit(out, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
	PP_VEC_PUSH(&out->failures, out->code.count);
	emit(out, BPF_JMP | BPF_JSLT, BPF_REG_0, 0, 0, 0);
}

static int entry(unsigned int depth)
{
	return ENTRIES + 8 * ((int)depth - 1);
}

static void assemble_step(struct assembler *out, const struct pp_fetch_step *step)
{
	static const uint8_t operations[] = { BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND, BPF_OR,
					      BPF_XOR, BPF_LSH, BPF_RSH, BPF_ARSH };
	const int top = entry(step->depth);

	if (step->op == PP_FETCH_CONSTANT)
		set_wide(out, BPF_REG_1, 0, step->operand);
	else if (step->op == PP_FETCH_REGISTER)
		emit(out, BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, CONTEXT,
		     pp_register_context_offset((int)step->operand), 0);
	else if (step->op == PP_FETCH_PICK)
		get(out, BPF_REG_1, top - 8 * (int)step->operand);
	if (step->op <= PP_FETCH_PICK) {
		put(out, top + 8, BPF_REG_1);
	} else if (step->op == PP_FETCH_LOAD) {
		read_memory(out, out->reader, top, (int)step->operand, top);
	} else if (step->op != PP_FETCH_DROP) {
		get(out, BPF_REG_1, top - 8);
		get(out, BPF_REG_2, top);
		if (step->op == PP_FETCH_SWAP)
			put(out, top, BPF_REG_1);
		else
			emit(out, BPF_ALU64 | BPF_X | operations[step->op - PP_FETCH_ADD],
			     BPF_REG_1, BPF_REG_2, 0, 0);
		put(out, top - 8, step->op == PP_FETCH_SWAP ? BPF_REG_2 : BPF_REG_1);
	}
}

/* Returns the place of the result. */
static int assemble_fetch(struct assembler *out, const struct pp_fetch *fetch)
{
	for (unsigned int i = 0; i < fetch->count; i++)
		assemble_step(out, &fetch->steps[i]);
	return entry(fetch->depth);
}

static void end_value(struct assembler *out)
{
	for (size_t i = 0; i < out->failures.count; i++)
		out->code.items[out->failures.items[i]].off =
			(int16_t)(out->code.count - out->failures.items[i] - 1);
	out->failures.count = 0;
}

static int call_bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

/* Returning 0 keeps the probe's own event from taking a sample. */
static int load_program(struct assembler *out, uint32_t flags)
{
	union bpf_attr attr;

	set(out, BPF_REG_0, 0);
	emit(out, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_KPROBE;
	attr.insns = (uintptr_t)out->code.items;
	attr.insn_cnt = (uint32_t)out->code.count;
	attr.license = (uintptr_t) "Dual MIT/GPL";
	attr.prog_flags = flags;

	const int fd = call_bpf(BPF_PROG_LOAD, &attr);

	PP_VEC_FREE(&out->code);
	PP_VEC_FREE(&out->failures);
	return fd;
}

int pp_bpf_load_fetcher(const struct pp_layout *layout, int outputs, bool in_kernel)
{
	struct assembler out = { .reader = in_kernel ? BPF_FUNC_probe_read_kernel
						     : BPF_FUNC_probe_read_user };
	const int size = layout->offsets[layout->values.count];

	copy(&out, CONTEXT, BPF_REG_1);
	for (int at = 0; at < size; at += 8)
		fill(&out, RAW + at, at ? 0 : (1 << layout->values.count) - 1);
	for (size_t i = 0; i < layout->values.count; i++) {
		const struct pp_argument *value = &layout->values.items[i];
		const int result = assemble_fetch(&out, &value->fetch),
			  place = RAW + layout->offsets[i];

		if (pp_argument_is_string(value)) {
			read_memory(&out,
				    in_kernel && value->format == PP_ARGUMENT_STRING
					    ? BPF_FUNC_probe_read_kernel_str
					    : BPF_FUNC_probe_read_user_str,
				    place, layout->offsets[i + 1] - layout->offsets[i], result);
		} else {
			get(&out, BPF_REG_1, result);
			put(&out, place, BPF_REG_1);
		}
		get(&out, BPF_REG_1, RAW);
		emit(&out, BPF_ALU64 | BPF_AND, BPF_REG_1, 0, 0, ~(1 << i));
		put(&out, RAW, BPF_REG_1);
		end_value(&out);
	}
	copy(&out, BPF_REG_1, CONTEXT);
	set_wide(&out, BPF_REG_2, BPF_PSEUDO_MAP_FD, (uint64_t)outputs);
	set_wide(&out, BPF_REG_3, 0, BPF_F_CURRENT_CPU);
	point(&out, BPF_REG_4, RAW);
	set(&out, BPF_REG_5, size);
	emit(&out, BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_perf_event_output);
	return load_program(&out, 0);
}

int pp_bpf_load_pager(const struct pp_layout *layout)
{
	struct assembler out = { .reader = BPF_FUNC_copy_from_user };

	copy(&out, CONTEXT, BPF_REG_1);
	for (size_t i = 0; i < layout->values.count; i++) {
		const int result = assemble_fetch(&out, &layout->values.items[i].fetch);

		if (pp_argument_is_string(&layout->values.items[i]))
			read_memory(&out, out.reader, RAW,
				    layout->offsets[i + 1] - layout->offsets[i], result);
		end_value(&out);
	}
	return load_program(&out, BPF_F_SLEEPABLE);
}

int pp_bpf_outputs_create(unsigned int cpus)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_PERF_EVENT_ARRAY;
	attr.key_size = attr.value_size = sizeof(int);
	attr.max_entries = cpus;
	return call_bpf(BPF_MAP_CREATE, &attr);
}

int pp_bpf_outputs_set(int outputs, int cpu, int event_fd)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = (uint32_t)outputs;
	attr.key = (uintptr_t)&cpu;
	attr.value = (uintptr_t)&event_fd;
	return call_bpf(BPF_MAP_UPDATE_ELEM, &attr);
}
