#include "trace/pt/code.h"

#include "base/huge.h"
#include "base/thread_pool.h"
#include "code/x86/insn.h"

enum {
	INSN_SIZE_MAX = 15,
	READ_SIZE = 256, /* bytes of code that one block may begin instructions in */
	PAGE_SIZE = sizeof(struct pp_pt_basic_block) << PP_PT_PAGE_BITS,
	DEAD_INSNS_MAX = 200000,
};

static uint32_t add_position(struct pp_pt_code *code, const struct pp_pt_basic_block *block)
{
	const uint32_t position = code->position_count++;

	if (position >> PP_PT_POSITION_BITS)
		pp_out_of_memory();
	if (!code->pages[position >> PP_PT_PAGE_BITS])
		code->pages[position >> PP_PT_PAGE_BITS] = pp_alloc_huge(PAGE_SIZE);
	*pp_pt_at(code, position) = *block;
	return position;
}

void pp_pt_code_free(struct pp_pt_code *code)
{
	for (size_t i = 0; i < PP_COUNT(code->pages); i++) {
		pp_free_huge(code->pages[i], PAGE_SIZE);
		code->pages[i] = NULL;
	}
	code->position_count = 0;
	pp_index_free(&code->positions);
	pp_map_free(&code->spaces);
	pp_map_free(&code->alike);
	PP_VEC_FREE(&code->regions);
	pp_map_free(&code->paths);
}

void pp_pt_code_clear(struct pp_pt_code *code)
{
	pp_pt_code_free(code);
	code->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	add_position(code, &(struct pp_pt_basic_block){ 0 });
}

static size_t edges_within(const struct pp_pt_code *code, pp_id id)
{
	const struct pp_mapping mapping = pp_mapping(code->host->defs, id);

	return pp_sideband_edge_rank(code->host->sideband, mapping.end - 1) -
	       pp_sideband_edge_rank(code->host->sideband, mapping.start);
}

bool pp_pt_code_forget_cut(struct pp_pt_code *code, struct pp_buf *cut)
{
	bool any = false;

	pp_buf_fill(cut, false, PP_MAX(code->regions.count, 1));
	for (pp_id id = 1; id < code->regions.count; id++) {
		struct pp_pt_region *region = &code->regions.items[id];
		const size_t edges = edges_within(code, id);

		cut->data[id] = region->learnt && edges != region->edges;
		any |= cut->data[id];
		region->edges = edges;
	}
	for (uint32_t position = 1; any && position < code->position_count; position++) {
		struct pp_pt_basic_block *block = pp_pt_at(code, position);

		if (!cut->data[block->mapping])
			continue;
		block->links[false] = block->links[true] = 0;
		if (block->decoded &&
		    pp_sideband_crosses_edge(code->host->sideband, block->address,
					     block->address + block->size -
						     block->insns[block->length - 1].size)) {
			block->decoded = false;
			block->paths[false] = block->paths[true] = 0;
		}
	}
	return any;
}

bool pp_pt_code_is_mostly_dead(const struct pp_pt_code *code)
{
	size_t all = 0, dead = 0;

	for (pp_id id = 1; id < code->regions.count; id++) {
		const struct pp_pt_region *region = &code->regions.items[id];

		all += region->learnt;
		if (region->learnt && !region->many_users &&
		    pp_sideband_has_ended(code->host->sideband,
					  pp_mapping(code->host->defs, id).pid))
			dead += region->learnt;
	}
	return dead > DEAD_INSNS_MAX && dead > all / 2;
}

/* Only a file's: other code gets its names from the process that made it. */
static pp_id first_alike(struct pp_pt_code *code, pp_id id)
{
	const struct pp_defs *defs = code->host->defs;
	struct pp_mapping mapping = pp_mapping(defs, id);
	const uint32_t kind = pp_module(defs, mapping.module).kind;

	if (!id || (kind != PP_MODULE_FILE && kind != PP_MODULE_VDSO))
		return id;
	mapping.pid = 0;

	uint64_t *first = pp_map_at(
		&code->alike,
		pp_hash_bytes((struct pp_bytes){ (const uint8_t *)&mapping, sizeof(mapping) }),
		mapping.start);

	if (!*first)
		*first = id;
	return (pp_id)*first;
}

static pp_id shared_mapping(struct pp_pt_code *code, pp_id id, int32_t pid)
{
	while (code->regions.count <= id) {
		const pp_id next = (pp_id)code->regions.count;

		PP_VEC_PUSH(&code->regions,
			    (struct pp_pt_region){ first_alike(code, next),
						   .edges = edges_within(code, next) });
	}

	const pp_id shared = code->regions.items[id].shared;

	code->regions.items[shared].many_users |= pid != pp_mapping(code->host->defs, shared).pid;
	return shared;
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

static uint64_t context_of(const struct pp_pt_basic_block *block)
{
	return (uint64_t)block->mapping << 32 | (uint32_t)block->unplaced << 7 | block->pokes << 8 |
	       block->mode.bits | block->mode.guest;
}

/* The position with the address, mapping, pokes and mode of `wanted`. */
static uint32_t intern_position(struct pp_pt_code *code, struct pp_pt_basic_block *wanted)
{
	const uint64_t context = context_of(wanted), hash = pp_map_hash(wanted->address, context);
	const struct pp_location location = { wanted->address, wanted->mapping,
					      cpumode_of(wanted->address, wanted->mode.guest) };
	struct pp_index_scan scan = pp_index_scan(&code->positions, hash);
	uint32_t position;

	while ((position = pp_index_next(&code->positions, &scan)))
		if (pp_pt_at(code, position)->address == wanted->address &&
		    context_of(pp_pt_at(code, position)) == context)
			return position;
	wanted->filtered = !pp_pt_passes_filters(code->params, code->host->defs, location);
	wanted->location = pp_append_location(code->host->defs, location);
	position = add_position(code, wanted);
	pp_index_add(&code->positions, hash, position);
	return position;
}

static uint32_t position_near(struct pp_pt_code *code, const struct pp_pt_basic_block *near,
			      uint64_t address)
{
	return intern_position(code, &(struct pp_pt_basic_block){ address, near->mapping,
								  .pokes = near->pokes,
								  .mode = near->mode });
}

uint32_t pp_pt_code_position(struct pp_pt_code *code, const struct pp_pt_view *view,
			     struct pp_pt_mode mode, uint64_t address)
{
	struct pp_pt_basic_block wanted = { address, .pokes = address >> 63 ? view->pokes : 0,
					    .mode = mode };

	pp_lock_briefly(&code->lock);
	wanted.mapping = shared_mapping(
		code, pp_image_mapping(code->image, view->pid, view->time, address, mode.guest),
		view->pid);

	const uint32_t position = intern_position(code, &wanted);

	pthread_mutex_unlock(&code->lock);
	return position;
}

static bool leaves(const struct pp_pt_code *code, const struct pp_pt_basic_block *from,
		   struct pp_mapping mapping, uint64_t to)
{
	return to < mapping.start || to >= mapping.end || to == code->switch_address ||
	       pp_sideband_crosses_edge(code->host->sideband, from->address, to);
}

static bool ends_path(struct pp_pt_code *code, const struct pp_pt_basic_block *from, uint32_t to)
{
	return code->functions &&
	       (from->kind == PP_INSN_CALL ||
		pp_function_at(code->functions, from->location).id !=
			pp_function_at(code->functions, pp_pt_at(code, to)->location).id);
}

pp_pt_link pp_pt_code_learn_link(struct pp_pt_code *code, uint32_t position, bool taken)
{
	struct pp_pt_basic_block *from = pp_pt_at(code, position);
	const uint64_t to = taken ? from->target : from->address + from->size;
	const bool returns =
		!taken && (from->kind == PP_INSN_CALL || from->kind == PP_INSN_INDIRECT_CALL);
	pp_pt_link link;

	pp_lock_briefly(&code->lock);
	if (!leaves(code, from, pp_mapping(code->host->defs, from->mapping), to)) {
		link = position_near(code, from, to);
		link |= !returns && ends_path(code, from, link) ? PP_PT_LINK_ENDS_PATH : 0;
	} else if (returns) {
		link = intern_position(code, &(struct pp_pt_basic_block){ to, .mode = from->mode,
									  .unplaced = true });
	} else {
		link = position_near(code, from, to) | PP_PT_LINK_LEAVES;
	}
	atomic_store_explicit(&from->links[taken], link, memory_order_release);
	pthread_mutex_unlock(&code->lock);
	return link;
}

static pp_id add_path(struct pp_pt_code *code, const struct pp_insn *insns, size_t length)
{
	return pp_pool_append(&code->host->defs->paths,
			      pp_path_bytes((struct pp_path){ insns, length }));
}

/* Decodes up to a branch or the end of the mapping, and returns the count. Needs the lock. */
static size_t decode(struct pp_pt_code *code, struct pp_pt_basic_block *block,
		     struct pp_insn *insns)
{
	struct pp_defs *defs = code->host->defs;
	const struct pp_mapping mapping = pp_mapping(defs, block->mapping);
	uint8_t bytes[READ_SIZE + INSN_SIZE_MAX];
	const size_t size =
		pp_image_read(code->image, block->mapping, block->address, bytes, sizeof(bytes));
	const uint64_t room = PP_MIN(
		READ_SIZE,
		code->functions ? pp_function_rest(code->functions, block->location) : UINT64_MAX);
	struct pp_location location = pp_location(defs, block->location);
	size_t length = 0, at = 0;

	pp_sideband_patch(code->host->sideband, block->pokes, block->address, bytes, size);
	location.frame = 0;
	do {
		const struct pp_x86_insn insn =
			pp_x86_decode((struct pp_bytes){ bytes + at, size - at }, location.address,
				      block->mode.bits);

		if (!insn.size)
			break;
		insns[length] = (struct pp_insn){ length ? pp_append_location(defs, location)
							 : block->location,
						  insn.size, (uint8_t)insn.kind };
		length++;
		at += insn.size;
		location.address += insn.size;
		block->kind = (uint8_t)insn.kind;
		block->target = insn.target;
		block->loads_cr3 = insn.loads_cr3;
	} while (block->kind == PP_INSN_PLAIN && !block->loads_cr3 && length < PP_PT_BLOCK_INSNS &&
		 at < room && !leaves(code, block, mapping, location.address));
	block->size = (uint16_t)at;
	block->length = (uint8_t)length;
	return length;
}

bool pp_pt_code_learn_block(struct pp_pt_code *code, uint32_t position)
{
	struct pp_pt_basic_block *block = pp_pt_at(code, position);
	struct pp_insn insns[PP_PT_BLOCK_INSNS];

	pp_lock_briefly(&code->lock);
	if (!block->decoded && decode(code, block, insns)) {
		const bool taken = block->kind != PP_INSN_PLAIN && block->kind != PP_INSN_PTWRITE;

		insns[block->length - 1].flags = taken ? PP_INSN_TAKEN : 0;

		const pp_id path = add_path(code, insns, block->length);

		block->insns = pp_path(code->host->defs, path).insns;
		code->regions.items[block->mapping].learnt += block->length;
		atomic_store_explicit(&block->paths[taken], path, memory_order_relaxed);
		atomic_store_explicit(&block->decoded, true, memory_order_release);
	}

	const bool decoded = block->decoded;

	pthread_mutex_unlock(&code->lock);
	return decoded;
}

pp_id pp_pt_code_learn_untaken(struct pp_pt_code *code, uint32_t position)
{
	struct pp_pt_basic_block *block = pp_pt_at(code, position);
	struct pp_insn insns[PP_PT_BLOCK_INSNS];

	memcpy(insns, block->insns, block->length * sizeof(*insns));
	insns[block->length - 1].flags = 0;
	pp_lock_briefly(&code->lock);

	const pp_id path =
		block->paths[false] ? block->paths[false] : add_path(code, insns, block->length);

	atomic_store_explicit(&block->paths[false], path, memory_order_release);
	pthread_mutex_unlock(&code->lock);
	return path;
}

pp_id pp_pt_code_prefix(struct pp_pt_code *code, uint32_t position, size_t length, uint32_t *next)
{
	const struct pp_pt_basic_block *block = pp_pt_at(code, position);
	uint64_t address = block->address;

	for (size_t i = 0; i < length; i++)
		address += block->insns[i].size;
	pp_lock_briefly(&code->lock);

	uint64_t *known = pp_map_at(&code->paths, (uint64_t)position << 32, length);

	if (!*known)
		*known = add_path(code, block->insns, length);

	const pp_id path = (pp_id)*known;

	*next = position_near(code, block, address);
	pthread_mutex_unlock(&code->lock);
	return path;
}

pp_id pp_pt_code_join(struct pp_pt_code *code, uint32_t start, uint32_t outcomes,
		      struct pp_path path, const pp_id *parts, size_t count)
{
	pp_lock_briefly(&code->lock);

	uint64_t *known = pp_map_at(&code->paths, (uint64_t)start << 32 | outcomes, path.length);

	if (!*known) {
		*known = add_path(code, path.insns, path.length);
		if (code->host->options->counts)
			pp_pt_joins_add(&code->joins, (pp_id)*known, parts, count);
	}

	const pp_id id = (pp_id)*known;

	pthread_mutex_unlock(&code->lock);
	return id;
}
