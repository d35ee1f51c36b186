#include "record/activity/bpf_source.h"

#include "record/activity/syscall_table.h"
#include "record/capture/kernel_clock.h"
#include "record/ebpf/object.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

PP_BPF_EMBED(activity);

struct pp_bpf_source {
	struct pp_bpf bpf;
	struct pp_activity_control *control;
	struct ring_buffer *ring;
	int places;
	struct pp_tracker *tracker;
	uint64_t read_until;
};

/* A failure makes libbpf stop, having taken this one: the programs might outrun us for ever. */
static int take_activity(void *context, void *data, size_t size)
{
	const struct pp_bpf_source *source = context;
	const struct pp_activity *head = data;
	const uint8_t *at = (const uint8_t *)(head + 1);
	struct pp_activity_parts activity = { *head, { at, head->arguments_size } };
	struct pp_user_dump dump;
	__u64 registers[PP_PT_REGS_WORDS];

	(void)size;
	activity.frames = (struct pp_bytes){ at += head->arguments_size, head->frames_size };
	activity.text = (struct pp_bytes){ at + head->frames_size, head->text_size };
	if (head->dump_size) {
		at = (const uint8_t *)(head + 1) + PP_ACTIVITY_PARTS;
		memcpy(registers, at, sizeof(registers));
		dump = pp_user_dump_of_pt_regs(
			registers, (struct pp_bytes){ at + sizeof(registers),
						      head->dump_size - sizeof(registers) });
		activity.dump = &dump;
	}
	pp_tracker_push(source->tracker, &activity);
	return head->time > source->read_until ? -1 : 0;
}

struct pp_bpf_source *pp_bpf_source_create(bool off_cpu, bool syscalls, struct pp_error *error)
{
	struct pp_bpf_source *source = pp_alloc(1, sizeof(*source));
	const char *const wanted[] = { "follow_", off_cpu ? "offcpu_" : NULL,
				       syscalls ? "syscall_" : NULL };
	struct pp_bpf *bpf = &source->bpf;

	if (pp_bpf_load(bpf, PP_BPF_IMAGE(activity), wanted, PP_COUNT(wanted), error) == 0 &&
	    (source->control = pp_bpf_control(bpf, sizeof(*source->control), error)) &&
	    !(source->ring =
		      ring_buffer__new(pp_bpf_map(bpf, "activities"), take_activity, source, NULL)))
		pp_error_set_errno(error, "cannot map the buffer of the BPF programs");
	if (!source->control || !source->ring) {
		pp_bpf_source_destroy(source);
		return NULL;
	}
	source->places = pp_bpf_map(bpf, "places");
	source->control->recorder = (uint32_t)getpid();
	for (int32_t number = 0; syscalls && number < PP_SYSCALL_LIMIT; number++)
		source->control->files[number] = (uint8_t)pp_syscall_file_of(number);
	return source;
}

void pp_bpf_source_destroy(struct pp_bpf_source *source)
{
	if (!source)
		return;
	ring_buffer__free(source->ring);
	pp_bpf_close(&source->bpf);
	free(source);
}

int pp_bpf_source_attach(struct pp_bpf_source *source, struct pp_tracker *tracker,
			 const struct pp_numbers *pids, struct pp_error *error)
{
	source->tracker = tracker;
	source->control->all_processes = !pids->list.count;
	return pp_bpf_attach(&source->bpf, pids, error);
}

void pp_bpf_source_enable(struct pp_bpf_source *source, bool enabled)
{
	source->control->enabled = enabled;
}

void pp_bpf_source_read(struct pp_bpf_source *source)
{
	source->read_until = pp_kernel_now();
	ring_buffer__consume(source->ring);
}

void pp_bpf_source_publish(void *context, const struct pp_place_key *place,
			   const struct pp_place_stacks *stacks)
{
	const struct pp_bpf_source *source = context;

	if (stacks)
		bpf_map_update_elem(source->places, place, stacks, BPF_ANY);
	else
		bpf_map_delete_elem(source->places, place);
}

void pp_bpf_source_report(const struct pp_bpf_source *source, struct pp_notes *notes)
{
	if (source->control->lost)
		pp_notes_addf(
			notes, PP_LEVEL_LOSS, "lost-spans", source->control->lost,
			"context switches or system calls were lost, as they came faster than they could be read; watch fewer processes");
	pp_bpf_note_skipped_runs(&source->bpf, notes, NULL);
}
