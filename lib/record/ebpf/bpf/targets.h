/* The processes that are watched. The loader puts in the first, and their descendants follow. */
#pragma once

#include "record/ebpf/bpf/common.h"

MAP(targets, HASH, 32768, __u32, __u32);

static __always_inline int is_target(__u32 pid)
{
	return bpf_map_lookup_elem(&targets, &pid) != 0;
}

/* For a program at task_newtask. Returns whether there was no room for a target's child. */
static __always_inline int adopt_child(const __u64 *args)
{
	const __u32 child = ((struct task_struct *)args[0])->tgid;

	return is_target(bpf_get_current_pid_tgid() >> 32) &&
	       bpf_map_update_elem(&targets, &child, &child, BPF_ANY);
}

/* A leader is freed last; or at another thread's exec, but by then it has that thread's id. */
SEC("tp_btf/sched_process_free")
int follow_exit(__u64 *args)
{
	const struct task_struct *task = (void *)args[0];
	const __u32 pid = task->pid;

	if (task->pid == task->tgid)
		bpf_map_delete_elem(&targets, &pid);
	return 0;
}
