/* What all the BPF programs use. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

/* The kernel reserves its tracing helpers for programs that may be used under the GPL. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* Only the members that are used. The loader finds their offsets in the kernel's BTF. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct {
	unsigned long start_code, end_code;
};
struct sched_entity {
	__u64 sum_exec_runtime;
};
struct task_struct {
	struct sched_entity se;
	unsigned int __state;
	int pid, tgid;
	struct mm_struct *mm;
	struct files_struct *files;
	struct fs_struct *fs;
};
#pragma clang attribute pop

/* Places in struct pt_regs. */
#ifdef PP_TARGET_aarch64
enum {
	REGISTERS = 33,
	IP = 32,
	SP = 31,
	FP = 29,
	LINK = 30,
	ARGUMENT_0 = 34,
	ARGUMENT_1 = 1,
	ARGUMENT_2 = 2,
	ARGUMENT_3 = 3,
	ARGUMENT_4 = 4,
	ARGUMENT_5 = 5,
	MODE = 33, /* pstate */
	SYSCALL = 35,
	FRAME_WORDS = 36,
};
#define IS_32_BIT(mode) (((mode)&0x10) != 0)
#else
enum {
	REGISTERS = 21,
	IP = 16,
	SP = 19,
	FP = 4,
	LINK = IP,
	ARGUMENT_0 = 14,
	ARGUMENT_1 = 13,
	ARGUMENT_2 = 12,
	ARGUMENT_3 = 7,
	ARGUMENT_4 = 9,
	ARGUMENT_5 = 8,
	MODE = 17, /* cs */
	SYSCALL = 15,
	FRAME_WORDS = 21,
};
#define IS_32_BIT(mode) ((__u16)(mode) == 0x23)
#endif

#define MAP(name, map_type, entries, key_type, value_type)                                         \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_##map_type);                                             \
		__uint(max_entries, entries);                                                      \
		__type(key, key_type);                                                             \
		__type(value, value_type);                                                         \
	} name SEC(".maps")

/* The processes that are watched. */
MAP(targets, HASH, 32768, __u32, __u32);

/* At task_newtask: a target's child becomes one. Returns whether there was no room for it. */
static __always_inline int adopt_child(const __u64 *args)
{
	const __u32 parent = bpf_get_current_pid_tgid() >> 32;
	const __u32 child = ((struct task_struct *)args[0])->tgid;

	return bpf_map_lookup_elem(&targets, &parent) &&
	       bpf_map_update_elem(&targets, &child, &child, BPF_ANY);
}

/* At sched_process_free: a process that is gone is a target no more. */
static __always_inline void forget_process(const __u64 *args)
{
	const struct task_struct *task = (void *)args[0];
	const __u32 pid = task->pid;

	if (task->pid == task->tgid)
		bpf_map_delete_elem(&targets, &pid);
}

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}
