#include "record/waits/collector.h"

#include "analyze/spans/span.h"
#include "base/parse.h"
#include "record/waits/rows.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define OTHER_ROUTE "leave out --bpf, and pipe the recording through rec-spans"

/* The inode that the kernel gives its first PID namespace. */
#define FIRST_PID_NAMESPACE 0xeffffffcu

/* The compiled programs; nothing, if there was no clang at build time. */
__asm__(".pushsection .rodata\n.balign 8\npp_waits_object:\n" PP_WAITS_OBJECT
	"\npp_waits_object_end:\n.popsection");
extern const uint8_t pp_waits_object[] __attribute__((visibility("hidden")));
extern const uint8_t pp_waits_object_end[] __attribute__((visibility("hidden")));

struct pp_wait_collector {
	struct bpf_object *object;
	PP_VEC(struct bpf_link *) links;
	struct pp_wait_control *control; /* shared with the programs */
	int sums, kernel_stacks, user_stacks;
	PP_VEC(struct pp_wait_key) ready; /* keys of ended epochs, not yet taken */
	uint64_t stacks_lost;
	struct pp_wait_user_stack user_stack;
};

void pp_wait_collector_destroy(struct pp_wait_collector *collector)
{
	if (!collector)
		return;
	for (size_t i = 0; i < collector->links.count; i++)
		bpf_link__destroy(collector->links.items[i]);
	if (collector->control)
		munmap(collector->control, sizeof(*collector->control));
	bpf_object__close(collector->object);
	PP_VEC_FREE(&collector->links);
	PP_VEC_FREE(&collector->ready);
	free(collector);
}

static bool is_needed(const struct bpf_program *program, struct pp_wait_choice choice, bool follow)
{
	const char *name = bpf_program__name(program);

	return (follow && pp_starts_with(name, "follow_")) ||
	       (choice.off_cpu && pp_starts_with(name, "offcpu_")) ||
	       (choice.lock && pp_starts_with(name, "lock_")) ||
	       (choice.kwork && pp_starts_with(name, "kwork_"));
}

static int explain(int cause, struct pp_error *error)
{
	if (cause == EPERM)
		return pp_fail(error,
			       "--bpf needs root, or CAP_BPF and CAP_PERFMON; or " OTHER_ROUTE);
	return pp_fail(
		error,
		"the kernel refused the BPF programs (%s): they need BTF and Linux 5.15, or 5.19 for locks; " OTHER_ROUTE,
		strerror(cause));
}

static int load(struct pp_wait_collector *collector, struct pp_wait_choice choice, bool follow,
		struct pp_error *error)
{
	const size_t size = (uintptr_t)pp_waits_object_end - (uintptr_t)pp_waits_object;
	struct bpf_program *program;
	struct stat namespace;

	if (!size)
		return pp_fail(
			error,
			"this perfpipe was built without clang, so it has no BPF programs; " OTHER_ROUTE);
	if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != FIRST_PID_NAMESPACE)
		return pp_fail(
			error,
			"--bpf sees the host's process ids, not this container's; run it on the host, or " OTHER_ROUTE);
	if (!getenv("PERFPIPE_BPF_LOG"))
		libbpf_set_print(NULL);
	collector->object = bpf_object__open_mem(pp_waits_object, size, NULL);
	if (libbpf_get_error(collector->object)) {
		collector->object = NULL;
		return explain(errno, error);
	}
	bpf_object__for_each_program(program, collector->object)
		bpf_program__set_autoload(program, is_needed(program, choice, follow));
	return bpf_object__load(collector->object) < 0 ? explain(errno, error) : 0;
}

static int map_fd(const struct pp_wait_collector *collector, const char *name)
{
	return bpf_object__find_map_fd_by_name(collector->object, name);
}

static int attach(struct pp_wait_collector *collector, const int32_t *pids, size_t pid_count,
		  struct pp_error *error)
{
	void *control = mmap(NULL, sizeof(*collector->control), PROT_READ | PROT_WRITE, MAP_SHARED,
			     map_fd(collector, "control"), 0);
	struct bpf_program *program;

	if (control == MAP_FAILED)
		return explain(errno, error);
	collector->control = control;
	collector->sums = map_fd(collector, "sums");
	collector->kernel_stacks = map_fd(collector, "kernel_stacks");
	collector->user_stacks = map_fd(collector, "user_stacks");
	for (size_t i = 0; i < pid_count; i++)
		if (bpf_map_update_elem(map_fd(collector, "targets"), &pids[i], &pids[i], BPF_ANY) <
		    0)
			return explain(errno, error);
	bpf_object__for_each_program(program, collector->object)
	{
		struct bpf_link *link =
			bpf_program__autoload(program) ? bpf_program__attach(program) : NULL;

		if (bpf_program__autoload(program) && libbpf_get_error(link))
			return explain(errno, error);
		PP_VEC_PUSH(&collector->links, link);
	}
	collector->control->all_processes = !pid_count;
	collector->control->futex_syscall = SYS_futex;
	collector->control->enabled = true;
	return 0;
}

struct pp_wait_collector *pp_wait_collector_create(struct pp_wait_choice choice,
						   const int32_t *pids, size_t pid_count,
						   struct pp_error *error)
{
	struct pp_wait_collector *collector = pp_alloc(1, sizeof(*collector));

	if (load(collector, choice, pid_count > 0, error) < 0 ||
	    attach(collector, pids, pid_count, error) < 0) {
		pp_wait_collector_destroy(collector);
		return NULL;
	}
	return collector;
}

void pp_wait_collector_advance(struct pp_wait_collector *collector, bool last)
{
	collector->control->enabled = !last;
	collector->control->epoch += last ? 0 : 1;
}

/* Only this process deletes sums, so a walk over them is never thrown back to the start. */
static void list_ended(struct pp_wait_collector *collector)
{
	const struct pp_wait_key *previous = NULL;

	for (struct pp_wait_key key; bpf_map_get_next_key(collector->sums, previous, &key) == 0;
	     previous = &key)
		if (key.epoch != collector->control->epoch || !collector->control->enabled)
			PP_VEC_PUSH(&collector->ready, key);
}

bool pp_wait_collector_take(struct pp_wait_collector *collector, struct pp_batch *batch,
			    struct pp_defs *defs, struct pp_history *history)
{
	struct pp_wait_kernel_stack kernel_stack;

	if (!collector->ready.count)
		list_ended(collector);
	while (collector->ready.count && !pp_batch_is_full(batch)) {
		struct pp_wait wait = { collector->ready.items[--collector->ready.count] };
		const bool in_kernel = wait.key.kind == PP_WAIT_LOCK;

		if (bpf_map_lookup_elem(collector->sums, &wait.key, &wait.sum) < 0 ||
		    bpf_map_delete_elem(collector->sums, &wait.key) < 0)
			continue;
		if (in_kernel && bpf_map_lookup_elem(collector->kernel_stacks, &wait.key.stack,
						     &kernel_stack) == 0)
			wait.kernel_stack = &kernel_stack;
		else if (!in_kernel && bpf_map_lookup_elem(collector->user_stacks, &wait.key.stack,
							   &collector->user_stack) == 0)
			wait.user_stack = &collector->user_stack;
		else if (wait.key.stack)
			collector->stacks_lost += wait.sum.count;
		pp_wait_add_row(batch, defs, history, &wait);
	}
	return collector->ready.count > 0;
}

/* The kernel skips a program that would interrupt itself. */
static uint64_t skipped_runs(const struct pp_wait_collector *collector)
{
	struct bpf_program *program;
	uint64_t total = 0;

	bpf_object__for_each_program(program, collector->object)
	{
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
			total += info.recursion_misses;
	}
	return total;
}

static uint64_t count_keys(int map)
{
	uint64_t key[2], count = 0;

	while (bpf_map_get_next_key(map, count ? key : NULL, key) == 0)
		count++;
	return count;
}

void pp_wait_collector_report(struct pp_wait_collector *collector, struct pp_notes *notes)
{
	const uint64_t skipped = skipped_runs(collector),
		       open = count_keys(map_fd(collector, "open_spans"));

	if (collector->control->lost)
		pp_notes_addf(notes, PP_LEVEL_LOSS, "lost-spans", collector->control->lost,
			      "spans were lost to full BPF maps; watch fewer processes");
	if (skipped)
		pp_notes_addf(notes, PP_LEVEL_WARNING, "skipped-events", skipped,
			      "events came while BPF was handling another, and were not seen");
	if (collector->stacks_lost)
		pp_notes_addf(notes, PP_LEVEL_WARNING, "lost-stacks", collector->stacks_lost,
			      "spans lost their stacks to full BPF maps; watch fewer processes");
	pp_span_note_unmatched(notes, open, collector->control->unmatched);
}
