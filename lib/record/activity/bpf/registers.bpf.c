/* Lists the user registers of every thread, without stopping any. */
#include "record/ebpf/bpf/common.h"

#include "record/activity/shared.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct bpf_iter_meta {
	struct seq_file *seq;
};
struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};
#pragma clang attribute pop

SEC("iter/task")
int list_registers(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct pp_thread_registers thread = {};

	if (!task || !task->mm)
		return 0;
	thread.tid = task->pid;
	if (!bpf_probe_read_kernel(thread.words, 8 * FRAME_WORDS, (void *)bpf_task_pt_regs(task)))
		bpf_seq_write(context->meta->seq, &thread, sizeof(thread));
	return 0;
}
