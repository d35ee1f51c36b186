#include "record/stacks/walker.h"

#include "base/parse.h"
#include "record/capture/existing.h"
#include "record/capture/kernel_clock.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/stat.h>
#include <unistd.h>

PP_BPF_EMBED(walker);

enum {
	RING_MIN = 8 << 20,
	RING_MAX = 64 << 20,
	RING_PER_RATE = 256, /* bytes for each walk in a second */
	REQUESTS_SIZE = 64 << 10,
	TABLES_MB = 96,
	TABLES_MB_MAX = 1 << 12,
	CHUNKS_PER_MB = 256,
	UNREAD = 0xff, /* fills the gaps in a copy, where it makes no address */
};

struct pp_bpf_walker {
	struct pp_walker_config config;
	struct pp_bpf bpf;
	struct pp_walk_control *control;
	struct ring_buffer *ring;
	struct pp_table_loader *loader;
	int learnt;
	PP_VEC(struct pp_stack_copy *) copies; /* by slot: what is arriving for its next walk */
	uint64_t read_at, lost_at;
	uint64_t walks, without_area;
};

static struct pp_stack_copy **copy_of(struct pp_bpf_walker *walker, uint32_t slot)
{
	return &PP_VEC_EXTEND(&walker->copies, (size_t)slot + 1)[slot];
}

static void take_registers(struct pp_bpf_walker *walker, const struct pp_walk_registers *registers)
{
	struct pp_stack_copy **copy = copy_of(walker, registers->slot);

	pp_stack_copy_destroy(*copy);
	*copy = pp_alloc(1, sizeof(**copy));
	(*copy)->dump = pp_user_dump_of_pt_regs(registers->words, (struct pp_bytes){ 0 });
}

static void take_page(struct pp_bpf_walker *walker, const struct pp_walk_page *page)
{
	struct pp_stack_copy *copy = *copy_of(walker, page->slot);

	if (!copy)
		return;

	const uint64_t sp = pp_user_dump_place(&copy->dump).sp;
	const size_t below = page->address < sp ? sp - page->address : 0;

	pp_buf_fill(&copy->bytes, (char)UNREAD, page->address + below - sp - copy->bytes.size);
	pp_buf_add(&copy->bytes, page->bytes + below, sizeof(page->bytes) - below);
}

static void take_walk(struct pp_bpf_walker *walker, const struct pp_walk *walk)
{
	struct pp_stack_copy **copy = copy_of(walker, walk->slot);
	const bool has_copy = walk->ending >= PP_WALK_NO_TABLE;

	pp_walks_add(walker->config.pending, walk, (const void *)(walk + 1),
		     has_copy ? *copy : NULL);
	if (has_copy)
		*copy = NULL;
	walker->walks += walk->native || has_copy;
	walker->without_area += walk->ending == PP_WALK_NO_AREA;
}

/* A failure makes libbpf stop, having taken this one: the programs might outrun us for ever. */
static int take_message(void *context, void *data, size_t size)
{
	struct pp_bpf_walker *walker = context;
	const struct pp_walk *walk = data;

	(void)size;
	if (walk->message == PP_MESSAGE_REGISTERS)
		take_registers(walker, data);
	else if (walk->message == PP_MESSAGE_PAGE)
		take_page(walker, data);
	else if (walk->message == PP_MESSAGE_CODE)
		pp_codes_add(walker->config.codes, data);
	else
		take_walk(walker, walk);
	return walk->message == PP_MESSAGE_WALK && walk->time > walker->read_at ? -1 : 0;
}

static uint32_t ring_size(uint64_t rate, uint32_t cpus)
{
	uint32_t size = RING_MIN;

	while (size < RING_MAX && size / RING_PER_RATE / cpus < PP_MIN(rate, UINT16_MAX))
		size *= 2;
	return size;
}

static uint32_t chunk_limit(void)
{
	const char *text = getenv("PERFPIPE_UNWIND_MB");
	uint64_t megabytes;

	if (!text || !pp_parse_u64(text, &megabytes))
		megabytes = TABLES_MB;
	return PP_MAX((uint32_t)PP_MIN(megabytes, TABLES_MB_MAX) * CHUNKS_PER_MB, 1);
}

static bool needs_targets(const struct pp_walker_config *config)
{
	return config->tracepoints || config->probes || config->off_cpu || config->syscalls;
}

static int load(struct pp_bpf_walker *walker, struct pp_error *error)
{
	const struct pp_walker_config *config = &walker->config;
	const char *const wanted[] = {
		config->samples ? "sample_" : NULL,   config->tracepoints ? "tracepoint_" : NULL,
		config->probes ? "probe_" : NULL,     config->off_cpu ? "offcpu_" : NULL,
		config->syscalls ? "syscall_" : NULL, needs_targets(config) ? "follow_" : NULL,
	};
	const uint32_t cpus = (uint32_t)PP_MAX(libbpf_num_possible_cpus(), 1);
	const uint32_t ring = ring_size(config->rate, cpus);
	struct pp_bpf *bpf = &walker->bpf;
	struct stat namespace;

	if (pp_bpf_open(bpf, PP_BPF_IMAGE(walker), wanted, PP_COUNT(wanted), error) < 0)
		return -1;
	pp_bpf_resize(bpf, "walks", ring);
	pp_bpf_resize(bpf, "requests", REQUESTS_SIZE);
	pp_bpf_resize(bpf, "chunks", chunk_limit());
	pp_bpf_resize(bpf, "slots", cpus * PP_WALK_SLOTS);
	if (!needs_targets(config))
		pp_bpf_resize(bpf, "targets", 1);
	if (pp_bpf_verify(bpf, error) < 0 ||
	    !(walker->control = pp_bpf_control(bpf, sizeof(*walker->control), error)))
		return -1;
	*walker->control = (struct pp_walk_control){
		.all_waits = config->all_waits,
		.recorder = (uint32_t)getpid(),
		.page_shift = (uint32_t)__builtin_ctzl((unsigned long)sysconf(_SC_PAGESIZE)),
		.ring_size = ring,
	};
	if (pp_in_pid_namespace() && stat("/proc/self/ns/pid", &namespace) == 0)
		walker->control->pid_namespace = (uint32_t) namespace.st_ino;
	walker->learnt = pp_bpf_map(bpf, "learnt");
	walker->ring = ring_buffer__new(pp_bpf_walker_fd(walker), take_message, walker, NULL);
	return walker->ring ? 0 : pp_fail_errno(error, "cannot map the buffer of the BPF programs");
}

struct pp_bpf_walker *pp_bpf_walker_create(const struct pp_walker_config *config,
					   struct pp_error *error)
{
	struct pp_bpf_walker *walker = pp_alloc(1, sizeof(*walker));

	walker->config = *config;
	if (load(walker, error) == 0)
		return walker;
	pp_bpf_walker_destroy(walker);
	return NULL;
}

void pp_bpf_walker_destroy(struct pp_bpf_walker *walker)
{
	if (!walker)
		return;
	pp_table_loader_destroy(walker->loader);
	ring_buffer__free(walker->ring);
	pp_bpf_close(&walker->bpf);
	for (size_t i = 0; i < walker->copies.count; i++)
		pp_stack_copy_destroy(walker->copies.items[i]);
	PP_VEC_FREE(&walker->copies);
	free(walker);
}

int pp_bpf_walker_program(const struct pp_bpf_walker *walker, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(walker->bpf.object, name));
}

int pp_bpf_walker_fd(const struct pp_bpf_walker *walker)
{
	return pp_bpf_map(&walker->bpf, "walks");
}

/* The programs know processes by the host's numbers. In a container, they walk all that is in it.
 */
int pp_bpf_walker_start(struct pp_bpf_walker *walker, const struct pp_numbers *pids,
			const char *command, struct pp_error *error)
{
	walker->loader = pp_table_loader_create(&walker->bpf);
	if (command)
		pp_table_loader_add_command(walker->loader, command);
	for (size_t i = 0; !command && i < pids->list.count; i++)
		pp_table_loader_add_process(walker->loader, pids->list.items[i]);
	walker->control->all_processes = !pids->list.count || walker->control->pid_namespace;
	if (pp_table_loader_start(walker->loader, error) < 0)
		return -1;
	return needs_targets(&walker->config) ? pp_bpf_attach(&walker->bpf, pids, error) : 0;
}

void pp_bpf_walker_read(struct pp_bpf_walker *walker)
{
	struct pp_walks *pending = walker->config.pending;
	const uint64_t before = walker->read_at;

	walker->read_at = pp_kernel_now();

	const uint64_t lost_at = __atomic_load_n(&walker->control->lost_at, __ATOMIC_RELAXED);

	if (lost_at != walker->lost_at) {
		pending->lost_from = pending->lost_until ? pending->lost_from : before;
		pending->lost_until = walker->lost_at = lost_at;
	}
	ring_buffer__consume(walker->ring);
	walker->control->epoch += pp_codes_age(walker->config.codes);
}

void pp_bpf_walker_teach(struct pp_bpf_walker *walker, struct pp_learnt_key key,
			 struct pp_unwind_row row)
{
	bpf_map_update_elem(walker->learnt, &key, &row, BPF_NOEXIST);
}

void pp_bpf_walker_finish(struct pp_bpf_walker *walker, struct pp_notes *notes)
{
	enum {
		ENOUGH_TO_TELL = 16
	};

	pp_table_loader_finish(walker->loader, notes);
	if (walker->control->files_refused)
		pp_notes_addf(
			notes, PP_LEVEL_INFO, "unwind-tables-full", walker->control->files_refused,
			"stacks were copied and unwound by the recorder, as the kernel had no room for more files");
	if (walker->without_area > PP_MAX(walker->walks / 2, ENOUGH_TO_TELL))
		pp_notes_addf(
			notes, PP_LEVEL_WARNING, "stacks-from-copies", walker->without_area,
			"stacks were copied and unwound by the recorder, without Python's functions: BPF cannot read this kernel's mappings");
	if (walker->config.tracepoints || walker->config.probes)
		pp_bpf_note_skipped_runs(&walker->bpf, notes, "--call-graph fp needs no BPF");
}
