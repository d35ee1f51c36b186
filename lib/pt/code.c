#include "pt/code.h"

#include "pt/insn.h"

enum {
	PATH_LENGTH_MAX = 512,
	INSN_SIZE_MAX = 15,
	BLOCK_SIZE = 1 << PP_PT_BLOCK_BITS,
};

static uint32_t add_position(struct pp_pt_code *code, struct pp_pt_position position)
{
	const uint32_t index = code->position_count++;

	if (index >> PP_PT_POSITION_BITS)
		pp_out_of_memory();
	if (index % BLOCK_SIZE == 0)
		code->blocks[index / BLOCK_SIZE] = pp_alloc(BLOCK_SIZE, sizeof(position));
	*pp_pt_at(code, index) = position;
	return index;
}

void pp_pt_code_forget_steps(struct pp_pt_code *code)
{
	pp_map_free(&code->known);
	PP_VEC_FREE(&code->steps);
}

void pp_pt_code_free(struct pp_pt_code *code)
{
	for (uint32_t i = 0; i < code->position_count; i += BLOCK_SIZE)
		free(code->blocks[i / BLOCK_SIZE]);
	code->position_count = 0;
	pp_map_free(&code->places);
	pp_map_free(&code->spaces);
	pp_pt_code_forget_steps(code);
}

void pp_pt_code_clear(struct pp_pt_code *code)
{
	pp_pt_code_free(code);
	code->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	add_position(code, (struct pp_pt_position){ 0 });
}

struct pp_pt_view pp_pt_code_view(struct pp_pt_code *code, struct pp_thread owner, uint32_t cpu,
				  uint64_t switched, uint64_t time)
{
	const struct pp_trace_host *host = code->host;
	struct pp_pt_view view = { .time = time ? time : PP_NOW, .pid = PP_KERNEL_PID };

	pthread_mutex_lock(&code->lock);
	view.until = pp_sideband_next_change(host->sideband, time);
	if (owner.tid != -1) {
		view.thread = pp_history_thread(host->history, owner.pid, owner.tid, view.time);
	} else if (cpu != PP_NO_CPU) {
		view.thread = pp_history_running(host->history, cpu, switched ? switched : PP_NOW);
		if (!view.thread)
			view.thread = pp_add_thread(host->defs, (struct pp_thread){ -1, -1 });
	}
	if (view.thread)
		view.pid = pp_thread(host->defs, view.thread).pid;
	view.pokes = (uint32_t)pp_timeline_rank(&host->sideband->pokes, view.time);

	uint64_t *space = pp_map_at(
		&code->spaces, pp_history_layout(host->history, view.pid, view.time),
		pp_history_layout(host->history, PP_KERNEL_PID, view.time) << 32 | view.pokes);

	if (!*space)
		*space = code->spaces.entries.count;
	view.space = (uint32_t)*space;
	pthread_mutex_unlock(&code->lock);
	return view;
}

static enum pp_cpumode cpumode_of(uint64_t address, bool guest)
{
	if (address >> 63)
		return guest ? PP_CPUMODE_GUEST_KERNEL : PP_CPUMODE_KERNEL;
	return guest ? PP_CPUMODE_GUEST_USER : PP_CPUMODE_USER;
}

/* The position with the address, mapping, pokes and mode of `wanted`. */
static uint32_t intern_position(struct pp_pt_code *code, struct pp_pt_position wanted)
{
	uint64_t *place =
		pp_map_at(&code->places, wanted.address,
			  (uint64_t)wanted.mapping << 32 | (uint32_t)wanted.unplaced << 7 |
				  wanted.pokes << 8 | wanted.mode.bits | wanted.mode.guest);

	if (!*place) {
		const struct pp_location location = { wanted.address, wanted.mapping,
						      cpumode_of(wanted.address,
								 wanted.mode.guest) };

		wanted.location = pp_defs_append(code->host->defs, PP_LOCATION, &location);
		*place = add_position(code, wanted);
	}
	return (uint32_t)*place;
}

uint32_t pp_pt_code_position(struct pp_pt_code *code, const struct pp_pt_view *view,
			     struct pp_pt_mode mode, uint64_t address)
{
	struct pp_pt_position wanted = { address, .pokes = address >> 63 ? view->pokes : 0,
					 .mode = mode };

	pthread_mutex_lock(&code->lock);
	if (!mode.guest)
		wanted.mapping =
			pp_history_mapping(code->host->history, view->pid, address, view->time);
	if (!mode.guest && !wanted.mapping)
		wanted.mapping =
			pp_history_mapping(code->host->history, PP_KERNEL_PID, address, view->time);

	const uint32_t position = intern_position(code, wanted);

	pthread_mutex_unlock(&code->lock);
	return position;
}

pp_id pp_pt_code_data(struct pp_pt_code *code, const struct pp_pt_view *view, uint64_t address)
{
	pthread_mutex_lock(&code->lock);

	const pp_id location = pp_history_locate(
		code->host->history, view->pid, view->time,
		(struct pp_location){ address, 0, cpumode_of(address, false), PP_ROLE_DATA });

	pthread_mutex_unlock(&code->lock);
	return location;
}

pp_id pp_pt_code_last(struct pp_pt_code *code, pp_id id)
{
	pthread_mutex_lock(&code->lock);

	const struct pp_path path = pp_path(code->host->defs, id);

	pthread_mutex_unlock(&code->lock);
	return path.insns[path.length - 1].location;
}

const char *pp_pt_code_problem(struct pp_pt_code *code, uint32_t position)
{
	if (pp_pt_at(code, position)->mode.guest)
		return "the code of a virtual machine's guest cannot be read";
	pthread_mutex_lock(&code->lock);

	const char *problem = pp_image_problem(code->image, pp_pt_at(code, position)->mapping);

	pthread_mutex_unlock(&code->lock);
	return problem ? problem : "bytes that are no instruction";
}

static struct pp_pt_position *decode(struct pp_pt_code *code, uint32_t index)
{
	struct pp_pt_position *position = pp_pt_at(code, index);
	uint8_t bytes[INSN_SIZE_MAX];

	if (position->size)
		return position;

	const size_t size = pp_image_read(code->image, position->mapping, position->address, bytes,
					  sizeof(bytes));

	pp_sideband_patch(code->host->sideband, position->pokes, position->address, bytes, size);

	const struct pp_x86_insn insn = pp_x86_decode((struct pp_bytes){ bytes, size },
						      position->address, position->mode.bits);

	position->size = insn.size;
	position->kind = (uint8_t)insn.kind;
	position->target = insn.target;
	return position;
}

static uint32_t successor(struct pp_pt_code *code, struct pp_pt_position *from, bool branch)
{
	uint32_t *next = branch ? &from->branched : &from->following;

	if (!*next)
		*next = intern_position(
			code, (struct pp_pt_position){
				      branch ? from->target : from->address + from->size,
				      from->mapping, .pokes = from->pokes, .mode = from->mode });
	return *next;
}

static bool may_leave(const struct pp_pt_code *code, const struct pp_pt_position *from, uint64_t to)
{
	const struct pp_mapping mapping = pp_mapping(code->host->defs, from->mapping);

	return to < mapping.start || to >= mapping.end ||
	       pp_sideband_crosses_edge(code->host->sideband, from->address, to);
}

static uint32_t return_position(struct pp_pt_code *code, struct pp_pt_position *call)
{
	const uint64_t address = call->address + call->size;

	if (!may_leave(code, call, address))
		return successor(code, call, false);
	return intern_position(
		code, (struct pp_pt_position){ address, .mode = call->mode, .unplaced = true });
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
	struct pp_pt_position *at = decode(code, step->next);
	const bool call = at->kind == PP_INSN_CALL || at->kind == PP_INSN_INDIRECT_CALL;
	bool taken = at->kind != PP_INSN_PLAIN && at->kind != PP_INSN_PTWRITE;

	if (!at->size || (at->kind == PP_INSN_CONDITIONAL && step->bits == PP_PT_NO_BITS)) {
		step->end = at->size ? PP_PT_NEED_BIT : at->unplaced ? PP_PT_LEAVE : PP_PT_NO_CODE;
		return false;
	}
	if (at->kind == PP_INSN_CONDITIONAL)
		taken = take_bit(&step->bits);
	/* A call to the next instruction only reads the IP, and the hardware does not stack it. */
	if (call && (at->kind != PP_INSN_CALL || at->target != at->address + at->size))
		step->returns[step->call_count++] = return_position(code, at);
	*insn = (struct pp_insn){ at->location, at->size, at->kind, taken ? PP_INSN_TAKEN : 0 };
	if (at->kind == PP_INSN_RETURN && !code->params->no_return_compression) {
		step->end = step->bits == PP_PT_NO_BITS ? PP_PT_TIP_RETURN
			    : take_bit(&step->bits)     ? PP_PT_RETURN
							: PP_PT_MISMATCH;
		return false;
	}
	if (taken && at->kind > PP_INSN_CALL) {
		step->end = PP_PT_NEED_TIP;
		return false;
	}
	step->next = successor(code, at, taken);
	if (may_leave(code, at, pp_pt_at(code, step->next)->address))
		step->end = PP_PT_LEAVE;
	if ((call && code->end_at_calls) || (at->kind == PP_INSN_JUMP && code->end_at_jumps))
		return false;
	/* After the last bit, only the next packet can tell how far execution went. */
	return step->end == PP_PT_GO_ON && step->call_count < PP_PT_STEP_CALLS &&
	       !(at->kind == PP_INSN_CONDITIONAL && step->bits == PP_PT_NO_BITS);
}

static bool passes_filters(const struct pp_pt_code *code, const struct pp_pt_position *position)
{
	const struct pp_mapping mapping = pp_mapping(code->host->defs, position->mapping);
	const uint64_t place =
		position->address + (position->address >> 63 ? 0 : mapping.pgoff - mapping.start);

	for (size_t i = 0; i < code->params->filter_count; i++)
		if (place - code->params->filters[i].start < code->params->filters[i].size)
			return true;
	return false;
}

static bool stops_after(const struct pp_pt_code *code, const struct pp_pt_step *step,
			struct pp_insn insn, enum pp_pt_stop stop, uint64_t address)
{
	if (!stop || !insn.size || (step->end != PP_PT_GO_ON && step->end != PP_PT_LEAVE))
		return false;
	if (stop == PP_PT_STOP_FILTER)
		return insn.flags & PP_INSN_TAKEN &&
		       !passes_filters(code, pp_pt_at(code, step->next));
	return stop == PP_PT_STOP_PTWRITE ? insn.kind == PP_INSN_PTWRITE
					  : pp_pt_at(code, step->next)->address == address;
}

static struct pp_pt_step walk(struct pp_pt_code *code, uint32_t key, enum pp_pt_stop stop,
			      uint64_t address)
{
	struct pp_pt_step step = { key, .next = key >> 7, .bits = key & 127, .end = PP_PT_GO_ON };
	struct pp_insn insns[PATH_LENGTH_MAX];
	size_t length = 0;

	step.stopped = stop == PP_PT_STOP_AT && pp_pt_at(code, step.next)->address == address;
	for (bool more = true; more && !step.stopped && length < PATH_LENGTH_MAX;) {
		struct pp_insn insn = { 0 };

		more = execute(code, &step, &insn);
		step.stopped = stops_after(code, &step, insn, stop, address);
		if (insn.size)
			insns[length++] = insn;
	}
	step.path = pp_add_path(code->host->defs, (struct pp_path){ insns, length });
	return step;
}

struct pp_pt_step pp_pt_code_step(struct pp_pt_code *code, uint32_t position, unsigned int bits,
				  enum pp_pt_stop stop, uint64_t address)
{
	const uint32_t key = position << 7 | bits;

	pthread_mutex_lock(&code->lock);

	uint64_t *index = pp_map_at(&code->known, (uint64_t)stop << 32 | key, address);

	if (!*index) {
		PP_VEC_PUSH(&code->steps, walk(code, key, stop, address));
		*index = code->steps.count;
	}

	const struct pp_pt_step step = code->steps.items[*index - 1];

	pthread_mutex_unlock(&code->lock);
	return step;
}
