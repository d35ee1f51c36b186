#include "pt/code.h"

#include "base/cursor.h"
#include "pt/insn.h"

enum {
	FIRST_STEP_SLOTS = 1 << 12,
	PATH_LENGTH_MAX = 512,
	POSITIONS_MAX = 1 << 25, /* what a step's key can hold */
};

static struct pp_pt_step *allocate_steps(size_t count)
{
	struct pp_pt_step *steps = aligned_alloc(64, count * sizeof(*steps));

	if (!steps)
		pp_out_of_memory();
	return memset(steps, 0, count * sizeof(*steps));
}

void pp_pt_code_init(struct pp_pt_code *code, struct pp_defs *defs, struct pp_binaries *binaries)
{
	*code = (struct pp_pt_code){ defs, binaries, .steps = allocate_steps(FIRST_STEP_SLOTS),
				     .step_mask = FIRST_STEP_SLOTS - 1 };
	PP_VEC_EXTEND(&code->positions, 1);
}

void pp_pt_code_deinit(struct pp_pt_code *code)
{
	PP_VEC_FREE(&code->positions);
	PP_VEC_FREE(&code->module_binaries);
	pp_map_free(&code->places);
	free(code->steps);
}

uint32_t pp_pt_position(struct pp_pt_code *code, pp_id mapping, uint64_t address, unsigned int bits)
{
	uint64_t *place = pp_map_at(&code->places, address, (uint64_t)mapping << 8 | bits);

	if (!*place) {
		if (code->positions.count == POSITIONS_MAX)
			pp_out_of_memory();
		*place = code->positions.count;
		PP_VEC_PUSH(&code->positions, (struct pp_pt_position){ .address = address,
								       .mapping = mapping,
								       .bits = (uint8_t)bits });
	}
	return (uint32_t)*place;
}

pp_id pp_pt_location(struct pp_pt_code *code, uint32_t index)
{
	struct pp_pt_position *position = &code->positions.items[index];

	if (!position->location) {
		const struct pp_location location = { position->address, position->mapping,
						      position->address >> 63 ? PP_CPUMODE_KERNEL
									      : PP_CPUMODE_USER };

		position->location = pp_defs_append(code->defs, PP_LOCATION, &location);
	}
	return position->location;
}

static const struct pp_binary *binary_of(struct pp_pt_code *code, pp_id module)
{
	const struct pp_binary **binary =
		&PP_VEC_EXTEND(&code->module_binaries, (size_t)module + 1)[module];

	return *binary ? *binary : (*binary = pp_binaries_find(code->binaries, code->defs, module));
}

const struct pp_binary *pp_pt_missing_binary(struct pp_pt_code *code, pp_id mapping)
{
	const pp_id module = pp_mapping(code->defs, mapping).module;

	if (pp_module(code->defs, module).kind == PP_MODULE_CODE || binary_of(code, module)->file)
		return NULL;
	return binary_of(code, module);
}

static struct pp_bytes bytes_at(struct pp_pt_code *code, pp_id id, uint64_t address)
{
	if (!id || pp_pt_missing_binary(code, id))
		return (struct pp_bytes){ 0 };

	const struct pp_mapping mapping = pp_mapping(code->defs, id);
	const struct pp_module module = pp_module(code->defs, mapping.module);
	struct pp_cursor in = pp_cursor_over(module.kind == PP_MODULE_CODE
						     ? pp_blob(code->defs, module.image)
						     : binary_of(code, mapping.module)->file->bytes,
					     false);

	pp_take(&in, address - mapping.start + mapping.pgoff);
	return pp_take(&in, pp_cursor_left(&in));
}

static bool is_outside(const struct pp_pt_code *code, uint32_t index)
{
	const struct pp_pt_position *position = &code->positions.items[index];
	const struct pp_mapping mapping = pp_mapping(code->defs, position->mapping);

	return position->address < mapping.start || position->address >= mapping.end;
}

static struct pp_pt_position decode(struct pp_pt_code *code, uint32_t index)
{
	struct pp_pt_position *position = &code->positions.items[index];

	if (!position->decoded) {
		const struct pp_bytes bytes = bytes_at(code, position->mapping, position->address);
		const struct pp_x86_insn insn =
			pp_x86_decode(bytes, position->address, position->bits);

		position->size = insn.size;
		position->kind = (uint8_t)insn.kind;
		position->target = insn.target;
		position->decoded = true;
		pp_pt_location(code, index);
	}
	return *position;
}

static uint32_t successor(struct pp_pt_code *code, uint32_t index, bool branch)
{
	const struct pp_pt_position from = code->positions.items[index];
	uint32_t next = branch ? from.branched : from.following;

	if (!next) {
		next = pp_pt_position(code, from.mapping,
				      branch ? from.target : from.address + from.size, from.bits);
		*(branch ? &code->positions.items[index].branched
			 : &code->positions.items[index].following) = next;
	}
	return next;
}

static bool take_bit(uint8_t *bits)
{
	const unsigned int top = 30 - (unsigned int)__builtin_clz(*bits);
	const bool bit = *bits >> top & 1;

	*bits = (uint8_t)((*bits & ((1u << top) - 1)) | 1u << top);
	return bit;
}

/* Executes the instruction at step->next, if it can. Returns whether the step goes on after it. */
static bool execute(struct pp_pt_code *code, struct pp_pt_step *step, struct pp_insn *insn)
{
	const struct pp_pt_position at = decode(code, step->next);
	const bool call = at.kind == PP_INSN_CALL || at.kind == PP_INSN_INDIRECT_CALL;
	bool taken = at.kind != PP_INSN_PLAIN && at.kind != PP_INSN_PTWRITE;

	if (!at.size || (at.kind == PP_INSN_CONDITIONAL && step->bits == PP_PT_NO_BITS)) {
		step->end = at.size ? PP_PT_NEED_BIT : PP_PT_NO_CODE;
		return false;
	}
	if (at.kind == PP_INSN_CONDITIONAL)
		taken = take_bit(&step->bits);
	/* A call to the next instruction only reads the IP, and the hardware does not stack it. */
	if (call && (at.kind != PP_INSN_CALL || at.target != at.address + at.size))
		step->returns[step->call_count++] = successor(code, step->next, false);
	*insn = (struct pp_insn){ at.location, at.size, at.kind, taken ? PP_INSN_TAKEN : 0 };
	if (at.kind == PP_INSN_RETURN && !code->no_return_compression) {
		step->end = step->bits == PP_PT_NO_BITS ? PP_PT_TIP_RETURN
			    : take_bit(&step->bits)     ? PP_PT_RETURN
							: PP_PT_MISMATCH;
		return false;
	}
	if (taken && at.kind > PP_INSN_CALL) {
		step->end = PP_PT_NEED_TIP;
		return false;
	}
	step->next = successor(code, step->next, taken);
	if (is_outside(code, step->next))
		step->end = PP_PT_LEAVE;
	/* After the last bit, only the next packet can tell how far execution went. */
	return step->end == PP_PT_GO_ON && step->call_count < PP_PT_STEP_CALLS &&
	       !(at.kind == PP_INSN_CONDITIONAL && step->bits == PP_PT_NO_BITS);
}

struct pp_pt_step pp_pt_walk(struct pp_pt_code *code, uint32_t position, unsigned int bits,
			     const uint64_t *stop)
{
	struct pp_pt_step step = { .next = position, .bits = (uint8_t)bits, .end = PP_PT_GO_ON };
	struct pp_insn insns[PATH_LENGTH_MAX];
	size_t length = 0;

	for (bool more = true; more && length < PATH_LENGTH_MAX &&
			       !(stop && code->positions.items[step.next].address == *stop);) {
		insns[length].size = 0;
		more = execute(code, &step, &insns[length]);
		length += insns[length].size > 0;
	}
	step.path = pp_add_path(code->defs, (struct pp_path){ insns, length });
	return step;
}

static struct pp_pt_step *find_slot(const struct pp_pt_code *code, uint32_t key)
{
	size_t slot = pp_pt_step_slot(key, code->step_mask);

	while (code->steps[slot].key && code->steps[slot].key != key)
		slot = (slot + 1) & code->step_mask;
	return &code->steps[slot];
}

/* The table is kept sparse, so that the first probe nearly always hits. */
static void grow_steps(struct pp_pt_code *code)
{
	struct pp_pt_step *old = code->steps;
	const size_t count = code->step_mask + 1;

	code->steps = allocate_steps(2 * count);
	code->step_mask = 2 * count - 1;
	for (size_t i = 0; i < count; i++)
		if (old[i].key)
			*find_slot(code, old[i].key) = old[i];
	free(old);
}

const struct pp_pt_step *pp_pt_learn_step(struct pp_pt_code *code, uint32_t key)
{
	struct pp_pt_step *step = find_slot(code, key);

	if (step->key)
		return step;
	if (++code->step_count > code->step_mask / 4) {
		grow_steps(code);
		step = find_slot(code, key);
	}
	*step = pp_pt_walk(code, key >> 7, key & 127, NULL);
	step->key = key;
	return step;
}
