/* Tells the tracker what the watched threads do, with each stack and file sent only once. */
#include "record/ebpf/bpf/targets.h"

#include "record/activity/shared.h"

#include "record/activity/bpf/files.h"

enum {
	TASK_DEAD = 0x80,
	PAGE_SIZE = 4096,
	DUMP_WORDS = PP_ACTIVITY_DUMP / 8,
};

/* An activity being put together, which then is sent as it lies. */
struct draft {
	struct pp_activity head;
	char parts[PP_ACTIVITY_PARTS];
	__u64 registers[PP_PT_REGS_WORDS];
	__u64 words[DUMP_WORDS];
	char slack[PAGE_SIZE]; /* Linux 6.1 cannot tell that the last piece of a copy fits */
	__u64 text[PP_ACTIVITY_TEXT / 8];
	__u64 code, code_size; /* of the executable */
};

/* One program may interrupt another, so each has its own draft. */
enum author {
	SWITCHING,
	WAKING,
	CALLING,
	RETURNING,
	AUTHORS
};

struct tokens {
	__u64 stacks[PP_ACTIVITY_TOKENS], files[PP_ACTIVITY_TOKENS];
};

CONTROL_MAP(struct pp_activity_control);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 20);
} activities SEC(".maps");

MAP(drafts, PERCPU_ARRAY, AUTHORS, __u32, struct draft);
MAP(sent, ARRAY, 1, __u32, struct tokens);
MAP(places, LRU_HASH, 4096, struct pp_place_key, struct pp_place_stacks);

static __always_inline struct pp_activity_control *watching(__u32 pid)
{
	struct pp_activity_control *state = entry_of(&control, 0);

	return state && state->enabled && (state->all_processes || is_target(pid)) ? state : 0;
}

static __always_inline struct draft *begin(enum author author, enum pp_activity_type type,
					   struct task_struct *task)
{
	struct draft *draft = entry_of(&drafts, author);

	if (draft)
		draft->head = (struct pp_activity){ .time = bpf_ktime_get_ns(),
						    .pid = task->tgid,
						    .tid = task->pid,
						    .cpu = bpf_get_smp_processor_id(),
						    .type = type };
	return draft;
}

/* Where the next part goes. Parts are added in their order. */
static __always_inline char *next_part(struct draft *draft)
{
	const struct pp_activity *head = &draft->head;

	return draft->parts + ((head->arguments_size + head->frames_size + head->text_size) &
			       (PP_ACTIVITY_PARTS - 1));
}

/* The tracker looks often enough, and to wake it would cost more than all the rest. */
static __always_inline void send(struct pp_activity_control *state, struct draft *draft)
{
	const struct pp_activity *head = &draft->head;
	struct tokens *tokens = entry_of(&sent, 0);
	__u64 size = sizeof(*head) +
		     (head->dump_size ? PP_ACTIVITY_PARTS + head->dump_size
				      : head->arguments_size + head->frames_size + head->text_size);

	barrier_var(size);
	if (!tokens || size > sizeof(*draft) ||
	    bpf_ringbuf_output(&activities, draft, size, BPF_RB_NO_WAKEUP)) {
		__sync_fetch_and_add(&state->lost, 1);
		return;
	}
	if (head->dump_size)
		tokens->stacks[head->stack_token % PP_ACTIVITY_TOKENS] = head->stack_token;
	if (head->file_token && head->text_size)
		tokens->files[head->file_token % PP_ACTIVITY_TOKENS] = head->file_token;
}

static __always_inline void add_kernel_frames(void *context, struct draft *draft)
{
	const long size = bpf_get_stack(context, draft->parts, 8 * PP_ACTIVITY_FRAMES, 0);

	draft->head.frames_size = size > 0 ? size : 0;
}

/* These functions are global, so that the verifier goes through each only once. */

/* The stack that the tracker has unwound from this place and these return addresses, or 0. */
__noinline int find_known_stack(__u32 author)
{
	struct draft *draft = entry_of(&drafts, author);

	if (!draft)
		return 0;

	const struct pp_place_key key = { draft->head.pid, draft->registers[IP],
					  draft->registers[SP], draft->registers[LINK] };
	const struct pp_place_stacks *place = bpf_map_lookup_elem(&places, &key);
	__u64 extent = place ? place->extent : 0;

	barrier_var(extent);
	if (!place || extent > PP_ACTIVITY_DUMP ||
	    bpf_probe_read_user(draft->words, extent, (void *)key.sp))
		return 0;
	for (__u32 i = 0; i < PP_PLACE_STACKS && i < place->count; i++) {
		const struct pp_slots *slots = &place->stacks[i];
		__u64 digest = 0;

		for (__u32 k = 0; k < PP_STACK_SLOTS && k < slots->count; k++)
			digest = pp_digest_word(digest, draft->words[slots->index[k] % DUMP_WORDS]);
		if (digest == slots->digest)
			return slots->stack;
	}
	return 0;
}

/* Copies the stack page by page, as far as it can be read. Returns the size. */
__noinline int copy_stack(__u32 author)
{
	struct draft *draft = entry_of(&drafts, author);

	if (!draft)
		return 0;

	char *bytes = (char *)draft->words;
	const char *sp = (const char *)draft->registers[SP];
	__u64 first = -(__u64)sp & (PAGE_SIZE - 1), last = PAGE_SIZE - first;

	barrier_var(last);
	if (last > PAGE_SIZE || bpf_probe_read_user(bytes, first, sp))
		return 0;
	for (int page = 0; page < PP_ACTIVITY_DUMP / PAGE_SIZE - 1; page++, first += PAGE_SIZE)
		if (bpf_probe_read_user(bytes + first, PAGE_SIZE, sp + first))
			return first;
	return bpf_probe_read_user(bytes + first, last, sp + first) ? first : PP_ACTIVITY_DUMP;
}

/* Sets a token that differs if any word does that could be a return address. */
__noinline int name_stack(__u32 author, __u32 size)
{
	struct draft *draft = entry_of(&drafts, author);

	if (!draft)
		return 0;

	const __u64 *registers = draft->registers, code = draft->code, code_size = draft->code_size;
	const __u64 is_narrow = IS_32_BIT(registers[MODE]);
	__u64 token = pp_digest_word(
		pp_digest_word(pp_digest_word(draft->head.tid, registers[IP]), registers[SP]),
		registers[LINK]);

	for (__u32 i = 0; i < DUMP_WORDS && i < size / 8; i++) {
		const __u64 word = draft->words[i], high = is_negative(-(word >> 32));

		token = pp_digest_word(
			token, word * (is_within(word, code, code_size) | high | is_narrow));
	}
	draft->head.stack_token = token ?: 1;
	return 0;
}

static __always_inline void read_registers(struct draft *draft, void *registers)
{
	bpf_probe_read_kernel(draft->registers, 8 * FRAME_WORDS, registers);
}

/* After read_registers(), and last of all parts. */
static __always_inline void add_user_stack(enum author author, struct draft *draft,
					   struct task_struct *task)
{
	struct pp_activity *head = &draft->head;
	const struct tokens *tokens = entry_of(&sent, 0);

	if (!tokens || !task->mm || !draft->registers[IP] ||
	    (head->stack = find_known_stack(author)))
		return;

	const __u32 size = copy_stack(author);

	draft->code = task->mm->start_code;
	draft->code_size = task->mm->end_code - draft->code;
	name_stack(author, size);
	if (tokens->stacks[head->stack_token % PP_ACTIVITY_TOKENS] != head->stack_token)
		head->dump_size = sizeof(draft->registers) + size;
}

__noinline int add_descriptor(__u32 author, __u32 descriptor, __u32 anew)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct draft *draft = entry_of(&drafts, author);
	const struct tokens *tokens = entry_of(&sent, 0);
	struct file *file = file_of(task, descriptor);

	if (!draft || !tokens || !file)
		return 0;

	struct pp_activity *head = &draft->head;
	char *part = next_part(draft);

	head->file_token = file_token(file, head->tid) ?: 1;
	if (!anew && tokens->files[head->file_token % PP_ACTIVITY_TOKENS] == head->file_token)
		return 0;
	describe_file(file, task, head, (char *)draft->text);
	bpf_probe_read_kernel(part, sizeof(draft->text), draft->text);
	return 0;
}

/* Returns whether it could be read, and is not empty. */
static __always_inline int add_path(struct draft *draft, __u64 address)
{
	const long size =
		bpf_probe_read_user_str(next_part(draft), PP_ACTIVITY_TEXT, (void *)address);

	draft->head.text_size = size > 1 ? size : 0;
	return size > 1;
}

/* The first word of a program's name tells the loader when it is needed. */

SEC("tp_btf/task_newtask")
int follow_fork(__u64 *args)
{
	struct pp_activity_control *state = entry_of(&control, 0);

	if (adopt_child(args) && state)
		__sync_fetch_and_add(&state->lost, 1);
	return 0;
}

SEC("tp_btf/sched_switch")
int offcpu_switch(__u64 *args)
{
	struct task_struct *leaving = (void *)args[1], *arriving = (void *)args[2];
	const int blocks = !(__u8)args[0] && leaving->__state;
	struct pp_activity_control *state;
	struct draft *draft;

	if (leaving->pid && !(leaving->__state & TASK_DEAD) && (state = watching(leaving->tgid)) &&
	    (draft = begin(SWITCHING, blocks ? PP_ACTIVITY_BLOCK : PP_ACTIVITY_PREEMPT, leaving))) {
		draft->head.subject = leaving->pid;
		draft->head.value = leaving->se.sum_exec_runtime;
		add_kernel_frames(args, draft);
		read_registers(draft, (void *)bpf_task_pt_regs(leaving));
		add_user_stack(SWITCHING, draft, leaving);
		send(state, draft);
	}
	if (arriving->pid && (state = watching(arriving->tgid)) &&
	    (draft = begin(SWITCHING, PP_ACTIVITY_ARRIVE, arriving)))
		send(state, draft);
	return 0;
}

SEC("tp_btf/sched_waking")
int offcpu_waking(__u64 *args)
{
	struct task_struct *woken = (void *)args[0], *waker = bpf_get_current_task_btf();
	struct pp_activity_control *state = watching(woken->tgid);
	struct draft *draft = state ? begin(WAKING, PP_ACTIVITY_WAKE, waker) : 0;

	if (!draft)
		return 0;
	draft->head.subject = woken->pid;
	add_kernel_frames(args, draft);
	if (watching(waker->tgid)) {
		read_registers(draft, (void *)bpf_task_pt_regs(waker));
		add_user_stack(WAKING, draft, waker);
	} else {
		bpf_get_current_comm(next_part(draft), 16);
		draft->head.text_size = 16;
	}
	send(state, draft);
	return 0;
}

static __always_inline enum pp_syscall_file
name_syscall(struct pp_activity_control *state, struct draft *draft, __s32 number, int is_32_bit)
{
	__u64 index = (__u32)number;

	barrier_var(index);
	draft->head.subject = number;
	if (index >= PP_SYSCALL_LIMIT)
		return PP_FILE_NONE;
	if (!is_32_bit)
		return state->files[index];
	draft->head.subject += PP_SYSCALL_32_BIT;
	return PP_FILE_NONE;
}

/* From these places in the registers. */
static __always_inline void add_arguments(struct draft *draft, int a, int b, int c, int d, int e,
					  int f)
{
	const __u64 *from = draft->registers;
	const __u64 arguments[PP_SYSCALL_ARGUMENTS] = { from[a], from[b], from[c],
							from[d], from[e], from[f] };

	__builtin_memcpy((__u64 *)draft->parts, arguments, sizeof(arguments));
	draft->head.arguments_size = sizeof(arguments);
}

SEC("tp_btf/sys_enter")
int syscall_enter(__u64 *args)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pp_activity_control *state = watching(task->tgid);
	struct draft *draft;

	if (!state || task->tgid == state->recorder ||
	    !(draft = begin(CALLING, PP_ACTIVITY_CALL, task)))
		return 0;
	read_registers(draft, (void *)args[0]);

	const int is_32_bit = is_in_32_bit_call(task);
	const enum pp_syscall_file file = name_syscall(state, draft, args[1], is_32_bit);
	const __u64 *arguments = (__u64 *)draft->parts;

	if (is_32_bit)
		add_arguments(draft, ARGUMENTS_32_BIT);
	else
		add_arguments(draft, ARGUMENTS);
	if (file == PP_FILE_PATH || file == PP_FILE_PROGRAM)
		add_path(draft, arguments[0]);
	else if (file != PP_FILE_NONE &&
		 (file != PP_FILE_PATH_AT || !add_path(draft, arguments[1])))
		add_descriptor(CALLING, arguments[0], 0);
	add_user_stack(CALLING, draft, task);
	draft->head.time = bpf_ktime_get_ns(); /* our own work is not the call's */
	send(state, draft);
	return 0;
}

/* A path is read again: it may have lain in a page that only the call itself brought in. */
SEC("tp_btf/sys_exit")
int syscall_exit(__u64 *args)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pp_activity_control *state = watching(task->tgid);
	struct draft *draft;

	if (!state || task->tgid == state->recorder ||
	    !(draft = begin(RETURNING, PP_ACTIVITY_RETURN, task)))
		return 0;
	read_registers(draft, (void *)args[0]);

	const enum pp_syscall_file file =
		name_syscall(state, draft, draft->registers[SYSCALL], is_in_32_bit_call(task));

	draft->head.value = args[1];
	if (file == PP_FILE_PATH || file == PP_FILE_PATH_AT)
		add_path(draft, draft->registers[file == PP_FILE_PATH ? ARGUMENT_0 : ARGUMENT_1]);
	else if (file == PP_FILE_CONNECTED || (file == PP_FILE_ACCEPTED && (long)args[1] >= 0))
		add_descriptor(RETURNING,
			       file == PP_FILE_ACCEPTED ? args[1] : draft->registers[ARGUMENT_0],
			       1);
	send(state, draft);
	return 0;
}
