#include "record/waits/collector.h"

#include "analyze/spans/span.h"
#include "record/activity/kernel_stacks.h"
#include "record/ebpf/object.h"
#include "record/waits/rows.h"

#include <bpf/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

PP_BPF_EMBED(waits);

struct pp_wait_collector {
	struct pp_bpf bpf;
	struct pp_wait_control *control; /* shared with the programs */
	int sums, kernel_stacks, user_stacks;
	PP_VEC(struct pp_wait_key) ready; /* keys of ended epochs, not yet taken */
	uint64_t stacks_lost;
	bool tracer_in_stacks;
	struct pp_kernel_stacks frame_names;
	uint64_t kernel_frames[PP_WAIT_KERNEL_FRAMES];
	struct pp_wait_user_stack user_stack;
};

void pp_wait_collector_destroy(struct pp_wait_collector *collector)
{
	if (!collector)
		return;
	pp_bpf_close(&collector->bpf);
	pp_kernel_stacks_deinit(&collector->frame_names);
	PP_VEC_FREE(&collector->ready);
	free(collector);
}

struct pp_wait_collector *pp_wait_collector_create(struct pp_wait_choice choice,
						   const struct pp_numbers *pids,
						   struct pp_error *error)
{
	struct pp_wait_collector *collector = pp_alloc(1, sizeof(*collector));
	const char *const wanted[] = { pids->list.count ? "follow_" : NULL,
				       choice.lock ? "lock_" : NULL,
				       choice.kwork ? "kwork_" : NULL };
	struct pp_bpf *bpf = &collector->bpf;

	if (pp_bpf_load(bpf, PP_BPF_IMAGE(waits), wanted, PP_COUNT(wanted), error) < 0 ||
	    !(collector->control = pp_bpf_control(bpf, sizeof(*collector->control), error)) ||
	    pp_bpf_attach(bpf, pids, error) < 0) {
		pp_wait_collector_destroy(collector);
		return NULL;
	}
	if (choice.lock &&
	    pp_kernel_stacks_load(&collector->frame_names, &(struct pp_error){ "" }) < 0)
		collector->tracer_in_stacks = true;
	collector->sums = pp_bpf_map(bpf, "sums");
	collector->kernel_stacks = pp_bpf_map(bpf, "kernel_stacks");
	collector->user_stacks = pp_bpf_map(bpf, "user_stacks");
	collector->control->all_processes = !pids->list.count;
	collector->control->futex_syscall = SYS_futex;
	collector->control->enabled = true;
	return collector;
}

void pp_wait_collector_advance(struct pp_wait_collector *collector, bool last)
{
	collector->control->enabled = !last;
	collector->control->epoch += last ? 0 : 1;
}

/* Only this process deletes sums, so a walk over them is never thrown back to the start. */
static void list_ended(struct pp_wait_collector *collector)
{
	const struct pp_wait_key *previous = NULL;

	for (struct pp_wait_key key; bpf_map_get_next_key(collector->sums, previous, &key) == 0;
	     previous = &key)
		if (key.epoch != collector->control->epoch || !collector->control->enabled)
			PP_VEC_PUSH(&collector->ready, key);
}

static bool take_sum(struct pp_wait_collector *collector, struct pp_wait *wait)
{
	collector->control->deleter = (uint32_t)gettid();

	const bool taken = bpf_map_lookup_elem(collector->sums, &wait->key, &wait->sum) == 0 &&
			   bpf_map_delete_elem(collector->sums, &wait->key) == 0;

	collector->control->deleter = 0;
	return taken;
}

/* Returns whether the maps still had it. */
static bool find_stack(struct pp_wait_collector *collector, struct pp_wait *wait)
{
	uint64_t *frames = collector->kernel_frames;

	if (wait->key.kind != PP_SUM_LOCK) {
		if (bpf_map_lookup_elem(collector->user_stacks, &wait->key.stack,
					&collector->user_stack) < 0)
			return false;
		wait->user_stack = &collector->user_stack;
		return true;
	}
	if (bpf_map_lookup_elem(collector->kernel_stacks, &wait->key.stack, frames) < 0)
		return false;

	const size_t own = pp_kernel_stacks_tracing_depth(&collector->frame_names, frames,
							  PP_WAIT_KERNEL_FRAMES);

	wait->kernel_frames = (struct pp_list){ frames + own, PP_WAIT_KERNEL_FRAMES - own };
	return true;
}

bool pp_wait_collector_take(struct pp_wait_collector *collector, struct pp_batch *batch,
			    struct pp_defs *defs, struct pp_history *history)
{
	if (!collector->ready.count)
		list_ended(collector);
	while (collector->ready.count && !pp_batch_is_full(batch)) {
		struct pp_wait wait = { collector->ready.items[--collector->ready.count] };

		if (!take_sum(collector, &wait))
			continue;
		if (wait.key.stack && !find_stack(collector, &wait))
			collector->stacks_lost += wait.sum.count;
		pp_wait_add_row(batch, defs, history, &wait);
	}
	return collector->ready.count > 0;
}

static uint64_t count_keys(int map)
{
	uint64_t key[2], count = 0;

	while (bpf_map_get_next_key(map, count ? key : NULL, key) == 0)
		count++;
	return count;
}

void pp_wait_collector_report(struct pp_wait_collector *collector, struct pp_notes *notes)
{
	const uint64_t open = count_keys(pp_bpf_map(&collector->bpf, "open_spans"));

	if (collector->control->lost)
		pp_notes_addf(notes, PP_LEVEL_LOSS, "lost-spans", collector->control->lost,
			      "spans were lost to full BPF maps; watch fewer processes");
	pp_bpf_note_skipped_runs(&collector->bpf, notes, NULL);
	if (collector->tracer_in_stacks)
		pp_notes_addf(
			notes, PP_LEVEL_INFO, "tracer-in-stacks", 0,
			"the stacks of kernel locks begin with BPF's own frames, as the kernel's symbols are hidden");
	if (collector->stacks_lost)
		pp_notes_addf(notes, PP_LEVEL_WARNING, "lost-stacks", collector->stacks_lost,
			      "spans lost their stacks to full BPF maps; watch fewer processes");
	pp_span_note_unmatched(notes, open, collector->control->unmatched);
}
