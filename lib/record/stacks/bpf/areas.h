/*
 * Finds the mapping at an address in the kernel's own tree, so the walker keeps nothing for each
 * process, and is never behind a fork, an exec or a dlopen. bpf_find_vma() would serve only once
 * in each interrupt. The tree is read without its lock, so what it leads to is checked.
 */
#pragma once

#include "record/stacks/bpf/slot.h"

#include <linux/errno.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};
struct inode {
	unsigned long i_ino;
	__s64 i_size;
	__s64 i_mtime_sec;
	__u32 i_mtime_nsec;
};
struct inode___6_1 {
	struct timespec64 i_mtime;
};
struct inode___6_7 {
	struct timespec64 __i_mtime;
};
struct file {
	struct inode *f_inode;
};
struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
	struct mm_struct *vm_mm;
	struct file *vm_file;
};
struct maple_tree {
	void *ma_root;
};
struct xol_area {
	unsigned long vaddr;
};
struct uprobes_state {
	struct xol_area *xol_area;
};
struct mm_struct___walk {
	struct maple_tree mm_mt;
	unsigned long start_code, end_code, start_stack;
	struct {
		void *vdso;
	} context;
	struct uprobes_state uprobes_state;
};
struct upid {
	int nr;
	struct pid_namespace *ns;
};
struct pid {
	unsigned int level;
	struct upid numbers[1];
};
struct ns_common {
	unsigned int inum;
};
struct pid_namespace {
	struct ns_common ns;
};
struct task_struct___ids {
	struct pid *thread_pid;
};
#pragma clang attribute pop

/* A node of a maple tree is a parent, the last address of each child but one, and the children.
 * A pointer to it has the node's type in its low bits. */
enum {
	MAPLE_NODE_SIZE = 256,
	MAPLE_TYPE_SHIFT = 3,
	MAPLE_TYPE_MASK = 15,
	MAPLE_LEAF = 1,
	MAPLE_WITH_GAPS = 3,
	MAPLE_PIVOTS = 15,
	MAPLE_PIVOTS_WITH_GAPS = 9,
	MAPLE_HEIGHT_MAX = 8,

	VM_EXEC = 4,
	NAMESPACES_MAX = 8,
};

/* The number of the current thread, as the recorder sees it; 0 if it does not. */
__noinline int current_tid(void)
{
	const struct pp_walk_control *state = entry_of(&control, 0);
	const struct task_struct___ids *task = (void *)bpf_get_current_task();

	if (!state || !state->pid_namespace)
		return bpf_get_current_pid_tgid();

	const struct pid *pid = BPF_CORE_READ(task, thread_pid);
	const __u32 levels = BPF_CORE_READ(pid, level);

	for (__u32 level = 1; level < NAMESPACES_MAX && level <= levels; level++) {
		const struct upid *id =
			(void *)&pid->numbers[0] + level * bpf_core_type_size(struct upid);

		if (BPF_CORE_READ(id, ns, ns.inum) == state->pid_namespace)
			return BPF_CORE_READ(id, nr);
	}
	return 0;
}

/* Moves `found` from a node to its child. Returns whether that is a node too. */
__noinline int descend(__u32 index, __u64 address)
{
	struct slot *slot = entry_of(&slots, index);

	if (!slot)
		return 0;

	const __u32 type = slot->found >> MAPLE_TYPE_SHIFT & MAPLE_TYPE_MASK;
	const __u32 pivots = type == MAPLE_WITH_GAPS ? MAPLE_PIVOTS_WITH_GAPS : MAPLE_PIVOTS;
	const __u64 *node = slot->scratch;
	__u32 child = 0;

	bpf_probe_read_kernel(slot->scratch, MAPLE_NODE_SIZE,
			      (void *)(slot->found & -(__u64)MAPLE_NODE_SIZE));
	while (child < pivots && node[1 + child] < address && (node[1 + child] || !child))
		child++;
	slot->found = node[within(1 + pivots + child, SCRATCH_WORDS)];
	return type != MAPLE_LEAF && slot->found;
}

/* Sets `found` to the vm_area_struct. Returns whether there is one. */
__noinline int find_vma(__u32 index, __u64 address)
{
	struct slot *slot = entry_of(&slots, index);

	if (!slot)
		return 0;
	slot->found = kernel_word(&((struct mm_struct___walk *)slot->mm)->mm_mt.ma_root);
	for (int height = 0; height < MAPLE_HEIGHT_MAX && descend(index, address); height++)
		continue;

	const struct vm_area_struct *vma = (void *)slot->found;

	return kernel_word(&vma->vm_mm) == slot->mm && kernel_word(&vma->vm_start) <= address &&
	       address < kernel_word(&vma->vm_end);
}

static __always_inline __u64 mtime_of(const struct inode *inode)
{
	const struct timespec64 *time;

	if (bpf_core_field_exists(inode->i_mtime_sec))
		return BPF_CORE_READ(inode, i_mtime_sec) * 1000000000 +
		       BPF_CORE_READ(inode, i_mtime_nsec);
	if (bpf_core_field_exists(((struct inode___6_7 *)inode)->__i_mtime))
		time = &((struct inode___6_7 *)inode)->__i_mtime;
	else
		time = &((struct inode___6_1 *)inode)->i_mtime;
	return BPF_CORE_READ(time, tv_sec) * 1000000000 + BPF_CORE_READ(time, tv_nsec);
}

/* The entry in `files` keeps the request from being repeated. */
static __always_inline void request_file(struct pp_file_request *request)
{
	const struct pp_walk_file requested = { PP_FILE_REQUESTED };
	struct pp_walk_control *state = entry_of(&control, 0);
	const long failure = bpf_map_update_elem(&files, &request->key, &requested, BPF_NOEXIST);

	request->tid = current_tid();
	if (!failure &&
	    bpf_ringbuf_output(&requests, request, sizeof(*request), BPF_RB_FORCE_WAKEUP))
		bpf_map_delete_elem(&files, &request->key);
	if (failure == -E2BIG && state)
		state->files_refused++;
}

/* Code in no file is a JIT's, unless it is the program's own, moved to huge pages. */
static __always_inline void identify(struct area *area, const struct vm_area_struct *vma,
				     const struct mm_struct___walk *mm)
{
	const struct file *file = (void *)kernel_word(&vma->vm_file);
	struct pp_file_request request = { PP_VDSO_KEY, .address = area->start };

	if (file) {
		const struct inode *inode = (void *)kernel_word(&file->f_inode);

		request.size = kernel_word(&inode->i_size);
		request.mtime = mtime_of(inode);
		request.key = pp_file_key(kernel_word(&inode->i_ino), request.size, request.mtime);
	} else if (area->start == kernel_word(&mm->context.vdso)) {
		area->base = area->start;
	} else {
		if (area->start >= kernel_word(&mm->end_code) ||
		    area->start + area->size <= kernel_word(&mm->start_code))
			area->file.state = PP_FILE_GENERATED;
		return;
	}

	const struct pp_walk_file *known = bpf_map_lookup_elem(&files, &request.key);

	area->key = request.key;
	if (known)
		area->file = *known;
	else
		request_file(&request);
}

/* Returns 1 + an index in `areas`, or 0 if the address is not in code. */
__noinline int find_area(__u32 index, __u64 address)
{
	const struct pp_walk_control *state = entry_of(&control, 0);
	struct slot *slot = entry_of(&slots, index);

	if (!slot || !state)
		return 0;
	for (int i = 0; i < AREAS; i++)
		if (address - slot->areas[i].start < slot->areas[i].size)
			return 1 + i;
	if (!find_vma(index, address))
		return 0;

	const struct vm_area_struct *vma = (void *)slot->found;

	if (!(kernel_word(&vma->vm_flags) & VM_EXEC))
		return 0;

	const __u64 place = within(slot->next_area++, AREAS), start = kernel_word(&vma->vm_start);
	struct area *area = &slot->areas[place];

	*area = (struct area){ start, kernel_word(&vma->vm_end) - start,
			       start - (kernel_word(&vma->vm_pgoff) << state->page_shift) };
	identify(area, vma, (void *)slot->mm);
	if (area->file.interpreter) {
		slot->residence.interpreter = area->file.interpreter;
		slot->residence.base = area->base;
	}
	return 1 + place;
}
