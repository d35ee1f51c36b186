/* What the BPF programs and their loader share. Define __u32 and __u64 first. */
#pragma once

#include "record/ebpf/shared.h"

enum pp_sum_kind {
	PP_SUM_LOCK,
	PP_SUM_FUTEX,
	PP_SUM_RUNTIME,                      /* plus an enum pp_kwork_class */
	PP_SUM_LATENCY = PP_SUM_RUNTIME + 3, /* likewise */
};

enum {
	PP_WAIT_KERNEL_FRAMES = 32,
	PP_WAIT_DUMP_SIZE = 8192,
	PP_WAIT_NAME_SIZE = 32,
};

/* Spans that agree in all this are summed. */
struct pp_wait_key {
	__u32 epoch;
	__u32 kind;
	__u32 pid, tid, cpu;
	__u32 detail; /* a lock's flags, or a futex operation */
	__u64 object; /* a lock's address, an interrupt's number or a work function */
	__u64 stack;  /* its key in the map of kernel stacks, or of user stacks; or 0 */
	char name[PP_WAIT_NAME_SIZE]; /* the thread's, or the interrupt handler's */
};

struct pp_wait_sum {
	__u64 count, total, max, min;
	__u64 max_start;
};

struct pp_wait_kernel_stack {
	__u64 frames[PP_WAIT_KERNEL_FRAMES];
};

/* C libraries keep no frame pointers, so a user stack is saved to be unwound later. */
struct pp_wait_user_stack {
	__u64 size;
	__u64 registers[PP_PT_REGS_WORDS]; /* struct pt_regs */
	__u8 bytes[PP_WAIT_DUMP_SIZE];
};

/* The one entry of the map `control`. */
struct pp_wait_control {
	__u32 epoch; /* sums of earlier epochs are no longer touched, and can be taken */
	__u32 all_processes;
	__u32 enabled, futex_syscall;
	__u32 deleter, reserved; /* the thread that is deleting a sum, or 0 */
	__u64 lost, unmatched;
};
