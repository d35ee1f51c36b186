/*
 * Walks the current thread's user stack, just before the kernel writes a sample or another program
 * reports a wait. The recorder joins the two by thread and time.
 */
#include "record/stacks/bpf/native.h"
#include "record/stacks/bpf/python.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct perf_sample_data {
	__u64 sample_flags, time;
};
struct bpf_perf_event_data_kern {
	struct perf_sample_data *data;
};
#pragma clang attribute pop

enum {
	SAMPLE_TIME = 4, /* PERF_SAMPLE_TIME */
	RESIDENCES = 1024,
	SOUGHT_FOR_NS = 2000000, /* for this long, a process is believed to have no interpreter */
	FEW_PAGES = 8,
};

MAP(residences, ARRAY, RESIDENCES, __u32, struct residence);

/* The same in a forked child, and another after an exec. */
static __always_inline __u64 process_key(__u64 start_code, __u64 end_code, __u64 start_stack)
{
	return pp_digest_word(pp_digest_word(start_code, end_code), start_stack);
}

/* Returns whether the ring had room. */
__noinline int send_page(__u32 index, __u64 address)
{
	struct pp_walk_page *page = bpf_ringbuf_reserve(&walks, sizeof(*page), 0);

	if (!page)
		return 0;
	page->message = PP_MESSAGE_PAGE;
	page->slot = index;
	page->address = address;
	if (bpf_probe_read_user(page->bytes, sizeof(page->bytes), (void *)address))
		bpf_ringbuf_discard(page, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
	return 1;
}

__noinline int send_registers(__u32 index)
{
	const struct slot *slot = entry_of(&slots, index);

	if (!slot)
		return 0;

	struct pp_walk_registers *registers = bpf_ringbuf_reserve(&walks, sizeof(*registers), 0);

	if (!registers)
		return 0;
	registers->message = PP_MESSAGE_REGISTERS;
	registers->slot = index;
	__builtin_memcpy(registers->words, slot->registers, sizeof(registers->words));
	bpf_ringbuf_submit(registers, BPF_RB_NO_WAKEUP);
	return 1;
}

/* The rest of the stack; only its top if no end is near, as in a heap, or the ring is filling. */
__noinline int send_copy(__u32 index)
{
	const struct pp_walk_control *state = entry_of(&control, 0);
	struct slot *slot = entry_of(&slots, index);

	if (!slot || !state)
		return 0;

	const __u64 first = slot->at.sp & -(__u64)PP_WALK_PAGE;
	const __u64 used = bpf_ringbuf_query(&walks, BPF_RB_AVAIL_DATA);
	__u64 pages = FEW_PAGES;

	if (find_vma(index, slot->at.sp))
		pages = (kernel_word(&((struct vm_area_struct *)slot->found)->vm_end) - first) /
			PP_WALK_PAGE;
	if (pages > PP_WALK_COPY_PAGES || (pages > FEW_PAGES && used > state->ring_size / 2))
		pages = FEW_PAGES;
	if (used > state->ring_size / 4 * 3)
		pages = 0;
	slot->registers[IP] = slot->at.pc;
	slot->registers[SP] = slot->at.sp;
	slot->registers[FP] = slot->at.fp;
	slot->registers[SECOND] = slot->at.second;
	slot->walk.flags |=
		slot->at.returned_to * PP_WALK_RETURNED_TO | slot->at.guessed * PP_WALK_GUESSED;
	if (!PERSIST(send_registers(index)))
		return 0;
	slot->found = first + pages * PP_WALK_PAGE;
	for (__u64 i = 0; i < PP_WALK_COPY_PAGES && first + i * PP_WALK_PAGE < slot->found; i++)
		if (!PERSIST(send_page(index, first + i * PP_WALK_PAGE)))
			break;
	return 1;
}

/* To wake the recorder would cost more than the walk, so it is done only when the ring fills. */
__noinline int send_walk(__u32 index, __u64 time)
{
	const struct pp_walk_control *state = entry_of(&control, 0);
	struct slot *slot = entry_of(&slots, index);

	if (!slot || !state || (slot->walk.ending >= PP_WALK_NO_TABLE && !send_copy(index)))
		return 0;

	const __u64 flags = bpf_ringbuf_query(&walks, BPF_RB_AVAIL_DATA) > state->ring_size / 8
				    ? BPF_RB_FORCE_WAKEUP
				    : BPF_RB_NO_WAKEUP;
	__u64 count = slot->walk.native + slot->walk.interpreted;

	barrier_var(count);
	if (count > PP_WALK_FRAMES)
		return 0;
	slot->walk.time = time ?: bpf_ktime_get_ns();
	return PERSIST(!bpf_ringbuf_output(
		&walks, &slot->walk, sizeof(slot->walk) + count * sizeof(slot->frames[0]), flags));
}

/*
 * An interpreter is noticed when one of its frames is walked, and remembered for the walks that do
 * not get so far. Returns whether the walk is to be sent.
 */
__noinline int walk_frames(__u32 index, __u32 only_interpreters)
{
	struct slot *slot = entry_of(&slots, index);

	if (!slot)
		return 0;

	const struct mm_struct___walk *mm = (void *)slot->mm;
	const __u64 process = process_key(kernel_word(&mm->start_code), kernel_word(&mm->end_code),
					  kernel_word(&mm->start_stack));
	struct residence *known = entry_of(&residences, process % RESIDENCES);

	if (!known)
		return 0;
	slot->residence = *known;
	if (slot->residence.process != process)
		slot->residence = (struct residence){ process };
	for (int i = 0; i < AREAS; i++)
		slot->areas[i].size = 0;
	walk_native(slot, index);
	if (!slot->residence.interpreter && slot->walk.ending != PP_WALK_WHOLE)
		find_area(index, kernel_word(&mm->start_code));
	slot->residence.sought_at = bpf_ktime_get_ns();
	*known = slot->residence;
	if (slot->residence.interpreter)
		walk_python(index);
	return !only_interpreters || slot->residence.interpreter;
}

/* `time` is the sample's, or 0 if that is yet to be taken. */
static __always_inline int walk_in(struct slot *slot, __u32 index,
				   const struct pp_walk_control *state, __u32 occasion, __u64 time)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const __u32 only_interpreters = occasion >= PP_WALK_SWITCH && !state->all_waits;

	slot->walk = (struct pp_walk){ PP_MESSAGE_WALK, index, .tid = current_tid(),
				       .occasion = occasion };
	slot->mm = kernel_word(&task->mm);
	bpf_probe_read_kernel(slot->registers, 8 * FRAME_WORDS, (void *)bpf_task_pt_regs(task));

	/* In the middle of an exec, the registers are those of a program that is gone. */
	const int has_stack = slot->registers[IP] &&
			      kernel_word(&((struct mm_struct___walk *)slot->mm)->start_code);

	if (!slot->walk.tid ||
	    !(has_stack ? walk_frames(index, only_interpreters) : !only_interpreters))
		return 1;
	return send_walk(index, time);
}

/* One program may interrupt another, and those of uprobes can be preempted. Returns -1 if none is
 * free. */
__noinline int take_slot(void)
{
	const __u32 first = bpf_get_smp_processor_id() * PP_WALK_SLOTS;

	for (__u32 i = 0; i < PP_WALK_SLOTS; i++) {
		struct slot *slot = entry_of(&slots, first + i);

		if (slot && !__sync_lock_test_and_set(&slot->busy, 1))
			return first + i;
	}
	return -1;
}

/* With the program's own, the calls from here are 8 deep, which is the limit. */
__noinline int walk(__u32 occasion, __u64 time)
{
	const __u32 index = take_slot();
	struct pp_walk_control *state = entry_of(&control, 0);
	struct slot *slot = entry_of(&slots, index);

	if (state && (!slot || !walk_in(slot, index, state, occasion, time)))
		state->lost_at = bpf_ktime_get_ns();
	if (slot)
		slot->busy = 0;
	return 0;
}

static __always_inline int is_watched(void)
{
	const struct pp_walk_control *state = entry_of(&control, 0);
	const __u32 pid = bpf_get_current_pid_tgid() >> 32;

	return state && pid && (state->all_processes || is_target(pid));
}

/* It runs at every system call of a loop, so it must decide without the helpers that read memory.
 */
static __always_inline int wants_wait(void)
{
	const struct pp_walk_control *state = entry_of(&control, 0);

	if (!state || !is_watched())
		return 0;
	if (state->all_waits)
		return 1;

	const struct mm_struct *mm = bpf_get_current_task_btf()->mm;
	const __u64 process = process_key(mm->start_code, mm->end_code, mm->start_stack);
	const struct residence *known = entry_of(&residences, process % RESIDENCES);

	return mm && known &&
	       (known->process != process || known->interpreter ||
		bpf_ktime_get_ns() - known->sought_at >= SOUGHT_FOR_NS);
}

/*
 * The first word of a program's name tells the loader when it is needed. A result of 1 lets the
 * kernel write its sample.
 */

/* Since Linux 6.3 a sample has its time before this runs. */
SEC("perf_event")
int sample_walk(struct bpf_perf_event_data_kern *context)
{
	const struct perf_sample_data *data = (void *)kernel_word(&context->data);

	walk(PP_WALK_SAMPLE, bpf_core_field_exists(data->sample_flags) &&
					     kernel_word(&data->sample_flags) & SAMPLE_TIME
				     ? kernel_word(&data->time)
				     : 0);
	return 1;
}

SEC("tracepoint")
int tracepoint_walk(void *context)
{
	if (is_watched())
		walk(PP_WALK_HIT, 0);
	return 1;
}

/* It has a probe to itself, whose samples nobody wants. */
SEC("kprobe")
int probe_walk(void *context)
{
	if (is_watched())
		walk(PP_WALK_HIT, 0);
	return 0;
}

SEC("tp_btf/sched_switch")
int offcpu_switch(__u64 *args)
{
	if (wants_wait())
		walk(PP_WALK_SWITCH, 0);
	return 0;
}

SEC("tp_btf/sched_waking")
int offcpu_waking(__u64 *args)
{
	if (wants_wait())
		walk(PP_WALK_WAKE, 0);
	return 0;
}

SEC("tp_btf/sys_enter")
int syscall_enter(__u64 *args)
{
	const struct pp_walk_control *state = entry_of(&control, 0);

	if (state && wants_wait() && bpf_get_current_pid_tgid() >> 32 != state->recorder)
		walk(PP_WALK_CALL, 0);
	return 0;
}

SEC("tp_btf/task_newtask")
int follow_fork(__u64 *args)
{
	adopt_child(args);
	return 0;
}
