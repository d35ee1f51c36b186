/* Pairs and sums waits for locks, and kernel work, in the kernel, as analyze/spans does with
 * records. */
#include "record/ebpf/bpf/targets.h"

#include <linux/errno.h>
#include <linux/futex.h>

#include "record/waits/shared.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct irqaction {
	const char *name;
};
struct work_struct {
	void *func;
};
#pragma clang attribute pop

enum {
	IRQ,
	SOFTIRQ,
	WORKQUEUE
};
enum {
	LOCK_PI_V2 = 13,
	DUMP_STEP = 256,
	TOP_WORDS = DUMP_STEP / 8
};

struct open_key {
	__u32 kind, who;
	__u64 what;
};

struct open_span {
	__u64 start;
	struct pp_wait_key key;
};

CONTROL_MAP(struct pp_wait_control);

MAP(open_spans, HASH, 65536, struct open_key, struct open_span);
MAP(sums, HASH, 65536, struct pp_wait_key, struct pp_wait_sum);
MAP(kernel_stacks, LRU_HASH, 16384, __u64, struct pp_wait_kernel_stack);
MAP(user_stacks, LRU_HASH, 4096, __u64, struct pp_wait_user_stack);
MAP(scratch, PERCPU_ARRAY, 1, __u32, struct pp_wait_user_stack);
MAP(changer, PERCPU_ARRAY, 1, __u32, __u32); /* 1 + the thread that is changing a map, or 0 */

/*
 * contention_end fires with the lock held, and a map's list of free entries has a lock. To finish a
 * wait for that one would take it again, and before Linux 6.15 hang the CPU. So the waits of a
 * thread that is changing these maps are left out.
 */
static __always_inline int is_changing_maps(const struct pp_wait_control *state)
{
	const __u32 *thread = entry_of(&changer, 0), tid = bpf_get_current_pid_tgid();

	return (thread && *thread == 1 + tid) || (tid && tid == state->deleter);
}

/* Adds or replaces an entry, or without a value deletes it. */
static __always_inline long change(void *map, const void *key, const void *value, __u64 flags)
{
	__u32 *thread = entry_of(&changer, 0), self = 1 + bpf_get_current_pid_tgid();

	if (!thread)
		return -ENOENT;

	const __u32 interrupted = *thread == self ? self : 0;

	*thread = self;

	const long result =
		value ? bpf_map_update_elem(map, key, value, flags) : bpf_map_delete_elem(map, key);

	*thread = interrupted;
	return result;
}

static __always_inline void forget(struct open_key *key)
{
	change(&open_spans, key, 0, 0);
}

static __always_inline struct pp_wait_control *enabled(void)
{
	struct pp_wait_control *state = entry_of(&control, 0);

	return state && state->enabled ? state : 0;
}

static __always_inline struct pp_wait_control *watching_current(void)
{
	struct pp_wait_control *state = enabled();
	__u32 pid = bpf_get_current_pid_tgid() >> 32;

	return state && (state->all_processes || is_target(pid)) ? state : 0;
}

static __always_inline __u64 save_kernel_stack(void *context)
{
	struct pp_wait_kernel_stack stack;
	__u64 hash = 1;

	if (bpf_get_stack(context, &stack, sizeof(stack), 0) <= 0)
		return 0;
	for (int i = 0; i < PP_WAIT_KERNEL_FRAMES; i++)
		hash = pp_digest_word(hash, stack.frames[i]);
	if (!bpf_map_lookup_elem(&kernel_stacks, &hash))
		bpf_map_update_elem(&kernel_stacks, &hash, &stack, BPF_NOEXIST);
	return hash;
}

/*
 * What tells one call path from another without unwinding: the registers, the chain of frame
 * pointers, and those words near the top of the stack that could be return addresses.
 */
static __always_inline __u64 fingerprint(struct pp_wait_user_stack *dump, struct task_struct *task)
{
	const __u64 ip = dump->registers[IP], code = task->mm->start_code,
		    code_size = task->mm->end_code - code;
	__u64 hash = pp_digest_word(
		pp_digest_word(pp_digest_word(task->tgid, ip), dump->registers[SP]), code);
	__u64 frame[2] = { dump->registers[FP] }, *words = (__u64 *)dump->bytes;

	bpf_probe_read_user(words, 2 * DUMP_STEP, (void *)dump->registers[SP]);
	for (int i = 0; i < 2 * TOP_WORDS; i++) {
		const __u64 near = is_negative(((words[i] ^ ip) >> 26) - 1);

		hash = pp_digest_word(hash,
				      words[i] * (is_within(words[i], code, code_size) | near));
	}
	for (int i = 0; i < 32 && frame[0] - dump->registers[SP] < 8 << 20; i++) {
		if (bpf_probe_read_user(frame, sizeof(frame), (void *)frame[0]))
			break;
		hash = pp_digest_word(hash, frame[1]);
	}
	return hash | 1;
}

static __always_inline __u64 save_user_stack(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pp_wait_user_stack *dump = entry_of(&scratch, 0);

	if (!dump || !task->mm ||
	    bpf_probe_read_kernel(dump->registers, 8 * FRAME_WORDS, (void *)bpf_task_pt_regs(task)))
		return 0;

	__u64 hash = fingerprint(dump, task);
	__u32 size = 0;

	if (bpf_map_lookup_elem(&user_stacks, &hash))
		return hash;
	while (size < PP_WAIT_DUMP_SIZE &&
	       !bpf_probe_read_user(dump->bytes + size, DUMP_STEP,
				    (void *)(dump->registers[SP] + size)))
		size += DUMP_STEP;
	dump->size = size;
	/* The stack ends at a page boundary, somewhere within the step that failed. */
	const __u64 rest = -(dump->registers[SP] + size) & (DUMP_STEP - 1);

	if (size < PP_WAIT_DUMP_SIZE &&
	    !bpf_probe_read_user(dump->bytes + size, rest, (void *)(dump->registers[SP] + size)))
		dump->size += rest;
	bpf_map_update_elem(&user_stacks, &hash, dump, BPF_NOEXIST);
	return hash;
}

static __always_inline void describe_current(struct open_span *span, __u32 kind)
{
	const __u64 ids = bpf_get_current_pid_tgid();

	span->start = bpf_ktime_get_ns();
	span->key.kind = kind;
	span->key.pid = ids >> 32;
	span->key.tid = (__u32)ids;
	span->key.cpu = bpf_get_smp_processor_id();
	bpf_get_current_comm(span->key.name, 16);
}

static __always_inline void begin(struct pp_wait_control *state, struct open_key *key,
				  struct open_span *span)
{
	if (change(&open_spans, key, span, BPF_ANY))
		__sync_fetch_and_add(&state->lost, 1);
}

static __always_inline void add(struct pp_wait_control *state, struct pp_wait_key *key, __u64 start,
				__u64 end)
{
	const __u64 duration = end - start;
	struct pp_wait_sum *sum, first = { 1, duration, duration, duration, start };

	key->epoch = state->epoch;
	sum = bpf_map_lookup_elem(&sums, key);
	if (!sum && !change(&sums, key, &first, BPF_NOEXIST))
		return;
	if (!sum) /* another CPU may just have added it */
		sum = bpf_map_lookup_elem(&sums, key);
	if (!sum) {
		__sync_fetch_and_add(&state->lost, 1);
		return;
	}
	__sync_fetch_and_add(&sum->count, 1);
	__sync_fetch_and_add(&sum->total, duration);
	if (duration > sum->max) {
		sum->max = duration;
		sum->max_start = start;
	}
	if (duration < sum->min)
		sum->min = duration;
}

/* Returns whether the span was open. */
static __always_inline int finish(struct pp_wait_control *state, struct open_key *key)
{
	struct open_span *span = bpf_map_lookup_elem(&open_spans, key);

	if (!span)
		return 0;
	add(state, &span->key, span->start, bpf_ktime_get_ns());
	forget(key);
	return 1;
}

/* The first word of a program's name tells the loader when it is needed. */

SEC("tp_btf/task_newtask")
int follow_fork(__u64 *args)
{
	struct pp_wait_control *state = enabled();

	if (adopt_child(args) && state)
		__sync_fetch_and_add(&state->lost, 1);
	return 0;
}

static __always_inline struct open_key lock_key(__u64 address)
{
	const __u32 tid = bpf_get_current_pid_tgid();

	return (struct open_key){ PP_SUM_LOCK, tid ? tid : ~bpf_get_smp_processor_id(), address };
}

SEC("tp_btf/contention_begin")
int lock_begin(__u64 *args)
{
	struct pp_wait_control *state = watching_current();
	struct open_key key = lock_key(args[0]);

	if (!state || is_changing_maps(state) || bpf_map_lookup_elem(&open_spans, &key))
		return 0;

	const __u64 stack = save_kernel_stack(args);
	struct open_span span = { .key = {
					  .detail = args[1], .object = key.what, .stack = stack } };

	describe_current(&span, PP_SUM_LOCK);
	begin(state, &key, &span);
	return 0;
}

SEC("tp_btf/contention_end")
int lock_end(__u64 *args)
{
	struct pp_wait_control *state = watching_current();
	struct open_key key = lock_key(args[0]);

	if (state && !is_changing_maps(state) && !finish(state, &key))
		__sync_fetch_and_add(&state->unmatched, 1);
	return 0;
}

SEC("tp_btf/sys_enter")
int lock_futex_enter(__u64 *args)
{
	struct pp_wait_control *state = enabled();
	struct open_key key = { PP_SUM_FUTEX, bpf_get_current_pid_tgid() };
	struct open_span span = {};
	__u64 registers = args[0], operation = 0;

	if (!state || args[1] != state->futex_syscall || !watching_current() ||
	    is_in_32_bit_call(bpf_get_current_task_btf()))
		return 0;
	bpf_probe_read_kernel(&span.key.object, 8, (void *)(registers + 8 * ARGUMENT_0));
	bpf_probe_read_kernel(&operation, 8, (void *)(registers + 8 * ARGUMENT_1));
	operation = (__u32)operation & FUTEX_CMD_MASK;
	if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET &&
	    operation != FUTEX_WAIT_REQUEUE_PI && operation != FUTEX_LOCK_PI &&
	    operation != LOCK_PI_V2)
		return 0;
	span.key.detail = operation;
	span.key.stack = save_user_stack();
	describe_current(&span, PP_SUM_FUTEX);
	begin(state, &key, &span);
	return 0;
}

SEC("tp_btf/sys_exit")
int lock_futex_exit(__u64 *args)
{
	struct pp_wait_control *state = enabled();
	struct open_key key = { PP_SUM_FUTEX, bpf_get_current_pid_tgid() };

	if (state && (long)args[1] == -EAGAIN && bpf_map_lookup_elem(&open_spans, &key))
		forget(&key);
	else if (state)
		finish(state, &key);
	return 0;
}

static __always_inline struct open_key work_key(__u32 kind, __u32 class, __u64 what)
{
	const __u32 worker = kind == PP_SUM_RUNTIME ? bpf_get_current_pid_tgid() : 0;

	return (struct open_key){ kind + class,
				  class == WORKQUEUE ? worker : bpf_get_smp_processor_id(), what };
}

static __always_inline int raise_work(__u32 class, __u64 what)
{
	struct pp_wait_control *state = enabled();
	struct open_key key = work_key(PP_SUM_LATENCY, class, what);
	struct open_span span = { .start = bpf_ktime_get_ns() };

	if (state)
		begin(state, &key, &span);
	return 0;
}

static __always_inline int start_work(__u32 class, __u64 what, __u64 object, const char *name)
{
	struct pp_wait_control *state = enabled();
	struct open_key key = work_key(PP_SUM_LATENCY, class, what);
	struct open_span *raised = bpf_map_lookup_elem(&open_spans, &key);
	struct open_span span = { bpf_ktime_get_ns(), .key = { .kind = key.kind,
							       .cpu = bpf_get_smp_processor_id(),
							       .object = object } };

	if (!state)
		return 0;
	if (class == IRQ)
		bpf_probe_read_kernel_str(span.key.name, sizeof(span.key.name), name);
	if (raised && raised->start <= span.start)
		add(state, &span.key, raised->start, span.start);
	if (raised)
		forget(&key);
	key = work_key(PP_SUM_RUNTIME, class, what);
	span.key.kind = key.kind;
	begin(state, &key, &span);
	return 0;
}

static __always_inline int end_work(__u32 class, __u64 what)
{
	struct pp_wait_control *state = enabled();
	struct open_key key = work_key(PP_SUM_RUNTIME, class, what);

	if (state && !finish(state, &key))
		__sync_fetch_and_add(&state->unmatched, 1);
	return 0;
}

SEC("tp_btf/irq_handler_entry")
int kwork_irq_entry(__u64 *args)
{
	return start_work(IRQ, (__u32)args[0], (__u32)args[0], ((struct irqaction *)args[1])->name);
}

SEC("tp_btf/irq_handler_exit")
int kwork_irq_exit(__u64 *args)
{
	return end_work(IRQ, (__u32)args[0]);
}

SEC("tp_btf/softirq_raise")
int kwork_softirq_raise(__u64 *args)
{
	return raise_work(SOFTIRQ, (__u32)args[0]);
}

SEC("tp_btf/softirq_entry")
int kwork_softirq_entry(__u64 *args)
{
	return start_work(SOFTIRQ, (__u32)args[0], (__u32)args[0], 0);
}

SEC("tp_btf/softirq_exit")
int kwork_softirq_exit(__u64 *args)
{
	return end_work(SOFTIRQ, (__u32)args[0]);
}

SEC("tp_btf/workqueue_activate_work")
int kwork_work_raise(__u64 *args)
{
	return raise_work(WORKQUEUE, args[0]);
}

SEC("tp_btf/workqueue_execute_start")
int kwork_work_start(__u64 *args)
{
	return start_work(WORKQUEUE, args[0], (__u64)((struct work_struct *)args[0])->func, 0);
}

SEC("tp_btf/workqueue_execute_end")
int kwork_work_end(__u64 *args)
{
	return end_work(WORKQUEUE, args[0]);
}
