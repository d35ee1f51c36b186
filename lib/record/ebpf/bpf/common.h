/* What all the BPF programs use. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "record/ebpf/shared.h"

/* The kernel reserves its tracing helpers for programs that may be used under the GPL. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* Only the members that are used. The loader finds their offsets in the kernel's BTF. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct {
	unsigned long start_code, end_code, start_stack;
};
struct sched_entity {
	__u64 sum_exec_runtime;
};
struct thread_info {
	__u32 status; /* on x86 */
};
struct task_struct {
	struct thread_info thread_info;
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
	IP = 32,
	SP = 31,
	FP = 29,
	LINK = 30,
	ARGUMENT_0 = 34, /* orig_x0 */
	ARGUMENT_1 = 1,
	MODE = 33, /* pstate */
	SYSCALL = 35,
	FRAME_WORDS = 36,
};
#define ARGUMENTS ARGUMENT_0, ARGUMENT_1, 2, 3, 4, 5
#define ARGUMENTS_32_BIT ARGUMENTS
#define IS_32_BIT(mode) (((mode)&0x10) != 0)

static __always_inline int is_in_32_bit_call(struct task_struct *task)
{
	__u64 mode;

	bpf_probe_read_kernel(&mode, sizeof(mode), (__u64 *)bpf_task_pt_regs(task) + MODE);
	return IS_32_BIT(mode);
}
#else
enum {
	IP = 16,
	SP = 19,
	FP = 4,
	LINK = IP,
	ARGUMENT_0 = 14,
	ARGUMENT_1 = 13,
	MODE = 17, /* cs */
	SYSCALL = 15,
	FRAME_WORDS = 21,
};
#define ARGUMENTS ARGUMENT_0, ARGUMENT_1, 12, 7, 9, 8 /* di si dx r10 r8 r9 */
#define ARGUMENTS_32_BIT 5, 11, 12, 13, 14, 4         /* bx cx dx si di bp */
#define IS_32_BIT(mode) ((__u16)(mode) == 0x23)

/* The mode does not tell: 64-bit code may use int $0x80. */
static __always_inline int is_in_32_bit_call(struct task_struct *task)
{
	const __u32 ts_compat = 2;

	return (task->thread_info.status & ts_compat) != 0;
}
#endif

#define MAP(name, map_type, entries, key_type, value_type)                                         \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_##map_type);                                             \
		__uint(max_entries, entries);                                                      \
		__type(key, key_type);                                                             \
		__type(value, value_type);                                                         \
	} name SEC(".maps")

/* One entry, which the loader maps into its memory. */
#define CONTROL_MAP(value_type)                                                                    \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);                                                  \
		__uint(map_flags, BPF_F_MMAPABLE);                                                 \
		__uint(max_entries, 1);                                                            \
		__type(key, __u32);                                                                \
		__type(value, value_type);                                                         \
	} control SEC(".maps")

static __always_inline void *entry_of(void *map, __u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}

/*
 * Tests for long loops, where branches would multiply the paths that the verifier follows. In plain
 * C, clang may make branches of them again.
 */
static __always_inline __u64 is_negative(__u64 value)
{
	asm("%0 >>= 63" : "+r"(value));
	return value;
}

static __always_inline __u64 is_within(__u64 value, __u64 start, __u64 size)
{
	return is_negative((value - start - size) & ~(value - start));
}
