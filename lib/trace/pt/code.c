#include "trace/pt/code.h"

#include "base/thread_pool.h"
#include "code/x86/insn.h"

enum {
	INSN_SIZE_MAX = 15,
	RUN_SIZE = 96, /* bytes of code that are read at a time */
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

void pp_pt_code_unlink(struct pp_pt_code *code)
{
	for (uint32_t i = 1; i < code->position_count; i++)
		for (size_t taken = 0; taken < 2; taken++)
			atomic_init(&pp_pt_at(code, i)->links[taken], 0);
}

void pp_pt_code_free(struct pp_pt_code *code)
{
	for (uint32_t i = 0; i < code->position_count; i += BLOCK_SIZE)
		free(code->blocks[i / BLOCK_SIZE]);
	code->position_count = 0;
	pp_map_free(&code->line_numbers);
	PP_VEC_FREE(&code->lines);
	pp_map_free(&code->spaces);
	pp_map_free(&code->paths);
}

void pp_pt_code_clear(struct pp_pt_code *code)
{
	pp_pt_code_free(code);
	code->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	add_position(code, (struct pp_pt_position){ 0 });
}

struct pp_pt_view pp_pt_code_view(struct pp_pt_code *code, struct pp_thread owner, uint32_t cpu,
				  uint64_t switched, uint64_t time)
{
	const struct pp_trace_host *host = code->host;
	struct pp_pt_view view = { .time = time ? time : PP_NOW, .pid = PP_KERNEL_PID };

	pp_lock_briefly(&code->lock);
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
	const size_t line_size = PP_COUNT(code->lines.items->positions);
	uint64_t *line =
		pp_map_at(&code->line_numbers, wanted.address / line_size,
			  (uint64_t)wanted.mapping << 32 | (uint32_t)wanted.unplaced << 7 |
				  wanted.pokes << 8 | wanted.mode.bits | wanted.mode.guest);

	if (!*line) {
		PP_VEC_EXTEND(&code->lines, code->lines.count + 1);
		*line = code->lines.count;
	}

	uint32_t *place = &code->lines.items[*line - 1].positions[wanted.address % line_size];

	if (!*place) {
		const struct pp_location location = { wanted.address, wanted.mapping,
						      cpumode_of(wanted.address,
								 wanted.mode.guest) };

		wanted.filtered = !pp_pt_passes_filters(code->params, code->host->defs, location);
		wanted.location = pp_defs_append(code->host->defs, PP_LOCATION, &location);
		*place = add_position(code, wanted);
	}
	return *place;
}

uint32_t pp_pt_code_position(struct pp_pt_code *code, const struct pp_pt_view *view,
			     struct pp_pt_mode mode, uint64_t address)
{
	struct pp_pt_position wanted = { address, .pokes = address >> 63 ? view->pokes : 0,
					 .mode = mode };

	pp_lock_briefly(&code->lock);
	wanted.mapping = pp_image_mapping(code->image, view->pid, view->time, address, mode.guest);

	const uint32_t position = intern_position(code, wanted);

	pthread_mutex_unlock(&code->lock);
	return position;
}

pp_id pp_pt_code_data(struct pp_pt_code *code, const struct pp_pt_view *view,
		      struct pp_pt_mode mode, uint64_t address)
{
	pp_lock_briefly(&code->lock);

	const struct pp_location data = { address, 0, cpumode_of(address, mode.guest),
					  PP_ROLE_DATA };
	const pp_id location =
		mode.guest ? pp_add_location(code->host->defs, data)
			   : pp_history_locate(code->host->history, view->pid, view->time, data);

	pthread_mutex_unlock(&code->lock);
	return location;
}

pp_id pp_pt_code_last(struct pp_pt_code *code, pp_id id)
{
	pp_lock_briefly(&code->lock);

	const struct pp_path path = pp_path(code->host->defs, id);

	pthread_mutex_unlock(&code->lock);
	return path.insns[path.length - 1].location;
}

const char *pp_pt_code_problem(struct pp_pt_code *code, uint32_t position)
{
	if (pp_pt_at(code, position)->mode.guest && !pp_pt_at(code, position)->mapping)
		return "the code of a virtual machine's guest is missing; give its kernel with --guestvmlinux FILE";
	pp_lock_briefly(&code->lock);

	const char *problem = pp_image_problem(code->image, pp_pt_at(code, position)->mapping);

	pthread_mutex_unlock(&code->lock);
	return problem ? problem : "bytes that are no instruction";
}

static pp_pt_link add_link(struct pp_pt_code *code, struct pp_pt_position *from, bool taken)
{
	const struct pp_mapping mapping = pp_mapping(code->host->defs, from->mapping);
	const uint64_t to = taken ? from->target : from->address + from->size;
	const bool leaves = to < mapping.start || to >= mapping.end || to == code->switch_address ||
			    pp_sideband_crosses_edge(code->host->sideband, from->address, to);
	const pp_pt_link link =
		intern_position(code, (struct pp_pt_position){ to, .mapping = from->mapping,
							       .pokes = from->pokes,
							       .mode = from->mode }) |
		(leaves ? PP_PT_LINK_LEAVES : 0);

	atomic_store_explicit(&from->links[taken], link, memory_order_release);
	return link;
}

pp_pt_link pp_pt_code_learn_link(struct pp_pt_code *code, uint32_t position, bool taken)
{
	pp_lock_briefly(&code->lock);

	const pp_pt_link link = add_link(code, pp_pt_at(code, position), taken);

	pthread_mutex_unlock(&code->lock);
	return link;
}

/* Decodes from `first` up to a branch, or as far as one read goes. Returns the count. */
static size_t decode_run(struct pp_pt_code *code, const struct pp_pt_position *first,
			 struct pp_x86_insn insns[RUN_SIZE])
{
	uint8_t bytes[RUN_SIZE + INSN_SIZE_MAX];
	size_t count = 0;

	pp_lock_briefly(&code->lock);

	const size_t size =
		pp_image_read(code->image, first->mapping, first->address, bytes, sizeof(bytes));

	pthread_mutex_unlock(&code->lock);
	pp_sideband_patch(code->host->sideband, first->pokes, first->address, bytes, size);
	for (size_t at = 0; at < RUN_SIZE && (!count || insns[count - 1].kind == PP_INSN_PLAIN);
	     at += insns[count++].size) {
		insns[count] = pp_x86_decode((struct pp_bytes){ bytes + at, size - at },
					     first->address + at, first->mode.bits);
		if (!insns[count].size)
			break;
	}
	return count;
}

bool pp_pt_code_learn_run(struct pp_pt_code *code, uint32_t position)
{
	struct pp_pt_position *at = pp_pt_at(code, position);
	struct pp_x86_insn insns[RUN_SIZE];
	const size_t count = decode_run(code, at, insns);

	pp_lock_briefly(&code->lock);
	for (size_t i = 0; i < count && !atomic_load_explicit(&at->decoded, memory_order_relaxed);
	     i++) {
		at->size = insns[i].size;
		at->kind = (uint8_t)insns[i].kind;
		at->target = insns[i].target;
		atomic_store_explicit(&at->decoded, true, memory_order_release);
		if (at->kind != PP_INSN_PLAIN)
			break;

		const pp_pt_link link = add_link(code, at, false);

		if (link & PP_PT_LINK_LEAVES)
			break;
		at = pp_pt_at(code, link);
	}
	pthread_mutex_unlock(&code->lock);
	return count;
}

uint32_t pp_pt_code_return(struct pp_pt_code *code, uint32_t call)
{
	const struct pp_pt_position *at = pp_pt_at(code, call);
	const pp_pt_link link = pp_pt_code_link(code, call, false);

	if (!(link & PP_PT_LINK_LEAVES))
		return link;
	pp_lock_briefly(&code->lock);

	const uint32_t position = intern_position(
		code, (struct pp_pt_position){ at->address + at->size, .mode = at->mode,
					       .unplaced = true });

	pthread_mutex_unlock(&code->lock);
	return position;
}

pp_id pp_pt_code_path(struct pp_pt_code *code, uint32_t start, uint32_t outcomes,
		      struct pp_path path)
{
	pp_lock_briefly(&code->lock);

	uint64_t *known = pp_map_at(&code->paths, (uint64_t)start << 32 | outcomes, path.length);

	if (!*known)
		*known = pp_pool_append(&code->host->defs->paths, pp_path_bytes(path));

	const pp_id id = (pp_id)*known;

	pthread_mutex_unlock(&code->lock);
	return id;
}
