/* What the BPF programs and the tracker share. Define __u32 and its like first. */
#pragma once

#include "record/ebpf/shared.h"

enum pp_activity_type {
	PP_ACTIVITY_BLOCK,   /* it leaves the CPU to wait; `subject` is its id on the host */
	PP_ACTIVITY_PREEMPT, /* it leaves the CPU, runnable; likewise */
	PP_ACTIVITY_ARRIVE,  /* it gets a CPU */
	PP_ACTIVITY_WAKE,    /* it wakes the thread whose id on the host is `subject` */
	PP_ACTIVITY_CALL,    /* it enters the system call `subject` */
	PP_ACTIVITY_RETURN,  /* it leaves that call, with the result `value` */
	/* These do not come from BPF. */
	PP_ACTIVITY_FOUND,  /* it was there when the recording began */
	PP_ACTIVITY_ASLEEP, /* and has been seen waiting, in the system call `subject` if any */
	PP_ACTIVITY_FORK,   /* it is new, made by the thread `subject` */
	PP_ACTIVITY_EXEC,
	PP_ACTIVITY_RENAME,
	PP_ACTIVITY_EXIT,
};

enum {
	PP_NO_SYSCALL = -1,
	PP_SYSCALL_LIMIT = 1024,
	PP_SYSCALL_32_BIT = 1 << 16, /* added to the number of a 32-bit program's call */
	PP_SYSCALL_ARGUMENTS = 6,

	PP_ACTIVITY_FRAMES = 64,
	PP_ACTIVITY_TEXT = 1024,
	PP_ACTIVITY_DUMP = 16384,
	PP_ACTIVITY_PARTS = 2048, /* room for all but a dump */
	PP_ACTIVITY_TOKENS = 1 << 16,

	PP_PLACE_STACKS = 8,
	PP_STACK_SLOTS = 64,
};

/* What an activity's text is. */
enum pp_text_form {
	PP_TEXT_PLAIN,  /* a thread's name, or a path as it was given; it may end with a NUL */
	PP_TEXT_NAMES,  /* a file's name and its directories', innermost first, each with a NUL */
	PP_TEXT_CUT,    /* likewise, without the outermost */
	PP_TEXT_PSEUDO, /* a struct pp_pseudo_file */
	PP_TEXT_SOCKET, /* a struct pp_socket */
};

/*
 * One thing that a thread did. Its parts follow in the order of their sizes; but a dump, which
 * is a struct pt_regs and then the stack, begins PP_ACTIVITY_PARTS bytes on.
 *
 * BPF sends a stack or a file once, with a token, and then only the token. Each side remembers the
 * latest token for each value of the low bits.
 */
struct pp_activity {
	__u64 time;
	__u64 value; /* when it leaves the CPU: the time that it has ever run, or 0 */
	__u64 stack_token, file_token;
	__s32 pid, tid, subject;
	__u32 stack; /* a known user stack, or 0 */
	__u16 cpu;
	__u8 type, text_form;
	__u16 arguments_size, frames_size, text_size, dump_size;
	__u32 reserved;
};

struct pp_pseudo_file {
	__u64 inode;
	char system[16], name[40];
};

struct pp_socket {
	__u64 inode;
	__u16 family, type;
	__u16 local_port, remote_port; /* the second in network order */
	__u8 local[16], remote[16];
	char path[112]; /* of a Unix socket, or else of its peer */
};

/* Where a system call has its file. */
enum pp_syscall_file {
	PP_FILE_NONE,
	PP_FILE_DESCRIPTOR, /* the first argument */
	PP_FILE_CONNECTED,  /* likewise, but the call gives it its address */
	PP_FILE_ACCEPTED,   /* the result, or failing that the first argument */
	PP_FILE_PATH,       /* the first argument */
	PP_FILE_PATH_AT,    /* the second, or if that is empty the descriptor in the first */
	PP_FILE_PROGRAM,    /* the first, which is gone when the call returns */
};

/* The one entry of the map `control`. */
struct pp_activity_control {
	__u32 enabled, all_processes;
	__u32 recorder; /* whose system calls are left out */
	__u32 reserved;
	__u64 lost;
	__u8 files[PP_SYSCALL_LIMIT]; /* enum pp_syscall_file */
};

/* A key of the map `places`. */
struct pp_place_key {
	__u64 pid, ip, sp, link;
};

/*
 * The stacks that have been unwound from a place. A thread that is there again, and has the same
 * return addresses in the same slots, has the same stack.
 */
struct pp_place_stacks {
	__u32 count;
	__u32 extent; /* the bytes that hold all their slots */
	struct pp_slots {
		__u32 stack, count;
		__u64 digest;                /* of the words in the slots */
		__u16 index[PP_STACK_SLOTS]; /* in words from the stack pointer */
	} stacks[PP_PLACE_STACKS];
};

/* What the program that lists registers writes for each thread. */
struct pp_thread_registers {
	__u64 tid;
	__u64 words[PP_PT_REGS_WORDS]; /* struct pt_regs */
};
