#include "record/activity/kernel_stacks.h"

#include "code/kernel/kallsyms.h"

#include <fnmatch.h>

#define KALLSYMS "/proc/kallsyms"

enum {
	GLUE_DEPTH = 6, /* within which the tracer's own frames lie */
	DEPTH_MAX = 256,
	KNOWN_MAX = 1 << 18,
	MEANING_IS_SET = 1 << 16,
};

/* The first pattern that fits a function gives its kind; the innermost kind is the stack's. */
static const struct meaning {
	const char *patterns; /* separated by spaces */
	enum pp_wait_kind kind;
	unsigned int traits;
} meanings[] = {
	{ "perf_trace_* do_perf_trace_* __traceiter_* __bpf_trace_* bpf_trace_run* bpf_prog_*",
	  .traits = PP_TRAIT_TRACING },
	/* With FRED, system calls have the same entry point as interrupts. */
	{ "*sysvec_* *common_interrupt *irq_exit_rcu fred_extint el[01][ht]_64_irq el[01]_interrupt",
	  .traits = PP_TRAIT_INTERRUPT },
	{ "kthread kthreadd io_wq_worker io_sq_thread vhost_task_fn",
	  .traits = PP_TRAIT_KERNEL_THREAD },
	{ "load_elf_binary", .traits = PP_TRAIT_LOADING },
	{ "hrtimer_wakeup process_timeout timerfd_tmrproc", PP_WAIT_SLEEP, PP_TRAIT_TIMER },
	{ "signal_wake_up* complete_signal *send_signal*", .traits = PP_TRAIT_SIGNAL },
	{ "handle_mm_fault do_user_addr_fault do_page_fault exc_page_fault do_mem_abort",
	  PP_WAIT_PAGE_FAULT },
	{ "do_signal_stop ptrace_stop __refrigerator do_freezer_trap", PP_WAIT_STOPPED },
	{ "do_wait kernel_wait* wait_for_vfork_done kernel_clone do_notify_parent *mm_release",
	  PP_WAIT_CHILD },
	{ "*futex_wait* futex_do_wait futex_lock_pi", PP_WAIT_LOCK, PP_TRAIT_FUTEX },
	{ "*mutex_lock* rwsem_down_* __down* percpu_rwsem_wait *semtimedop *sys_flock locks_lock_* fcntl_setlk*",
	  PP_WAIT_LOCK },
	{ "pipe_read pipe_write anon_pipe_* fifo_* pipe_wait_* pipe_release wait_for_partner",
	  PP_WAIT_PIPE },
	{ "inet_csk_accept unix_accept do_accept", PP_WAIT_NETWORK, PP_TRAIT_AWAITS_WORK },
	{ "sk_wait_* sk_stream_* sock_* __sock_* tcp_* udp* inet_* __inet_* unix_* *skb_wait_* netlink_* vsock_* rpc_wait_*",
	  PP_WAIT_NETWORK },
	{ "io_schedule* *fsync* *sys_fdatasync ksys_sync sync_* folio_wait_* wait_on_page_* __folio_lock* __lock_page* filemap_* blk_* bio_* submit_bio_wait iomap_* *wait_on_buffer balance_dirty_pages* wb_wait_* rq_qos_wait jbd2_* ext4_* xfs_* xlog_* btrfs_* f2fs_* fuse_* zil_* txg_wait_*",
	  PP_WAIT_DISK },
	{ "n_tty_* tty_* pty_*", PP_WAIT_TERMINAL },
	{ "ep_poll do_epoll_wait do_poll* do_sys_poll do_select core_sys_select io_cqring_wait* *sys_io_uring_enter read_events eventfd_read inotify_read",
	  PP_WAIT_POLL, PP_TRAIT_AWAITS_WORK },
	{ "*sys_pause sigsuspend *sigtimedwait signalfd_read* signalfd_dequeue", PP_WAIT_SIGNAL,
	  PP_TRAIT_AWAITS_WORK },
	{ "*nanosleep* msleep* usleep_range* timerfd_read*", PP_WAIT_SLEEP },
};

int pp_kernel_stacks_load(struct pp_kernel_stacks *stacks, struct pp_error *error)
{
	return pp_kallsyms_read(&stacks->symbols, KALLSYMS, error);
}

void pp_kernel_stacks_forget(struct pp_kernel_stacks *stacks)
{
	pp_map_free(&stacks->known);
	pp_map_free(&stacks->joined);
}

void pp_kernel_stacks_deinit(struct pp_kernel_stacks *stacks)
{
	pp_kernel_stacks_forget(stacks);
	pp_symbol_table_free(&stacks->symbols);
	pp_map_free(&stacks->addresses);
	pp_map_free(&stacks->meanings);
}

static bool fits(const char *patterns, const char *function)
{
	char *copy = pp_strdup(patterns), *rest = copy;
	bool found = false;

	for (const char *pattern; !found && (pattern = strsep(&rest, " "));)
		found = fnmatch(pattern, function, 0) == 0;
	free(copy);
	return found;
}

static struct meaning look_up(const struct pp_kernel_stacks *stacks, uint64_t address)
{
	const struct pp_table_symbol *symbol = pp_symbol_table_find(&stacks->symbols, address - 1);
	struct meaning meaning = { 0 };

	if (!symbol)
		return meaning;

	/* Without the suffix of a clone, such as .isra.0. */
	char *function = pp_strndup(symbol->name, strcspn(symbol->name, "."));

	for (size_t i = 0; !meaning.patterns && i < PP_COUNT(meanings); i++)
		if (fits(meanings[i].patterns, function))
			meaning = meanings[i];
	free(function);
	return meaning;
}

static struct meaning meaning_of(struct pp_kernel_stacks *stacks, uint64_t address)
{
	uint64_t *packed = pp_map_at(&stacks->meanings, address, 0);

	if (!*packed) {
		const struct meaning meaning = look_up(stacks, address);

		*packed = MEANING_IS_SET | meaning.traits << 8 | meaning.kind;
	}
	return (struct meaning){ .kind = (uint8_t)*packed, .traits = (uint8_t)(*packed >> 8) };
}

size_t pp_kernel_stacks_tracing_depth(struct pp_kernel_stacks *stacks, const uint64_t *frames,
				      size_t count)
{
	size_t depth = 0;

	for (size_t i = 0; i < PP_MIN(count, (size_t)GLUE_DEPTH); i++)
		if (meaning_of(stacks, frames[i]).traits & PP_TRAIT_TRACING)
			depth = i + 1;
	return depth;
}

static struct pp_kernel_stack learn(struct pp_kernel_stacks *stacks, const uint64_t *frames,
				    size_t count)
{
	const size_t first = pp_kernel_stacks_tracing_depth(stacks, frames, count);
	struct pp_kernel_stack result = { 0 };
	size_t end;

	for (end = first; end < count; end++) {
		struct meaning meaning = meaning_of(stacks, frames[end]);

		if (result.traits & ~meaning.traits & PP_TRAIT_INTERRUPT)
			break;
		if (!result.kind || meaning.kind == PP_WAIT_PAGE_FAULT)
			result.kind = (uint8_t)meaning.kind;
		/* On its way to such a wait, a thread may be held up by a page or a lock. */
		if (result.kind != meaning.kind)
			meaning.traits &= ~(unsigned int)(PP_TRAIT_FUTEX | PP_TRAIT_AWAITS_WORK);
		result.traits |= (uint8_t)meaning.traits;
	}
	while (end-- > first) {
		const struct pp_location location = { frames[end], .cpumode = PP_CPUMODE_KERNEL,
						      .role = PP_ROLE_RETURN };

		result.stack = pp_add_stack(
			stacks->defs,
			(struct pp_stack){ result.stack,
					   pp_history_locate(stacks->history, PP_KERNEL_PID, PP_NOW,
							     location) });
	}
	return result;
}

struct pp_kernel_stack pp_kernel_stacks_resolve(struct pp_kernel_stacks *stacks,
						struct pp_bytes frames)
{
	struct pp_kernel_stack result = { 0 };

	if (!frames.size)
		return result;
	if (stacks->known.entries.count >= KNOWN_MAX)
		pp_kernel_stacks_forget(stacks);

	uint64_t *packed = pp_map_at(&stacks->known, pp_hash_bytes(frames), frames.size);

	if (!*packed) {
		uint64_t addresses[DEPTH_MAX];
		const size_t size = PP_MIN(frames.size, sizeof(addresses));

		memcpy(addresses, frames.data, size);
		result = learn(stacks, addresses, size / sizeof(*addresses));
		*packed = (uint64_t)result.stack << 32 | (unsigned int)result.traits << 8 |
			  result.kind;
	}
	return (struct pp_kernel_stack){ (pp_id)(*packed >> 32), (uint8_t)*packed,
					 (uint8_t)(*packed >> 8) };
}

pp_id pp_kernel_stacks_join(struct pp_kernel_stacks *stacks, pp_id user, pp_id kernel)
{
	if (!user || !kernel)
		return user ? user : kernel;

	uint64_t *joined = pp_map_at(&stacks->joined, user, kernel);

	if (!*joined)
		*joined = pp_stack_join(stacks->defs, user, kernel);
	return (pp_id)*joined;
}

/* Static functions share names, and are told apart by their sizes. */
static uint64_t address_of(struct pp_kernel_stacks *stacks, const char *name, uint64_t size)
{
	const uint64_t hash = pp_hash_bytes(pp_bytes_of(name));
	struct pp_map *addresses = &stacks->addresses;

	for (size_t i = addresses->entries.count ? 0 : stacks->symbols.symbols.count; i-- > 0;) {
		const struct pp_table_symbol *symbol = &stacks->symbols.symbols.items[i];

		*pp_map_at(addresses, pp_hash_bytes(pp_bytes_of(symbol->name)), symbol->size) =
			symbol->start;
	}

	const uint64_t *found = pp_map_find(addresses, hash, size);

	/* The table keeps only one of several aliases. */
	return found ? *found
		     : (*pp_map_at(addresses, hash, size) = pp_kallsyms_address(KALLSYMS, name));
}

/* A line reads "[<0>] do_sys_poll+0x3d7/0x560", and may end with a module's name. */
void pp_kernel_stacks_parse(struct pp_kernel_stacks *stacks, char *text, struct pp_buf *frames)
{
	for (char *line; stacks->symbols.symbols.count && (line = strsep(&text, "\n"));) {
		strsep(&line, " ");

		const char *name = strsep(&line, "+");
		const uint64_t offset = line ? strtoull(line, &line, 16) : 0;

		if (!line || *line != '/')
			continue;

		const uint64_t start = address_of(stacks, name, strtoull(line + 1, NULL, 16));

		if (start)
			pp_buf_add(frames, &(uint64_t){ start + offset }, sizeof(uint64_t));
	}
}
