#include "record/ebpf/object.h"

#include "base/parse.h"
#include "record/capture/existing.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

static int explain(int cause, struct pp_error *error)
{
	if (cause == EPERM)
		return pp_fail(error, "BPF needs root, or CAP_BPF and CAP_PERFMON");
	return pp_fail(
		error,
		"the kernel refused the BPF programs (%s): they need BTF and Linux 5.15, 5.19 for locks, or 6.1 for stacks",
		strerror(cause));
}

int pp_bpf_open(struct pp_bpf *bpf, struct pp_bytes image, const char *const *prefixes,
		size_t count, struct pp_error *error)
{
	struct bpf_program *program;

	if (!image.size)
		return pp_fail(error,
			       "this perfpipe was built without clang, so it has no BPF programs");
	if (!getenv("PERFPIPE_BPF_LOG"))
		libbpf_set_print(NULL);
	bpf->object = bpf_object__open_mem(image.data, image.size, NULL);
	if (libbpf_get_error(bpf->object)) {
		bpf->object = NULL;
		return explain(errno, error);
	}
	bpf_object__for_each_program(program, bpf->object)
	{
		bool wanted = false;

		for (size_t i = 0; i < count; i++)
			wanted |= prefixes[i] &&
				  pp_starts_with(bpf_program__name(program), prefixes[i]);
		bpf_program__set_autoload(program, wanted);
	}
	return 0;
}

void pp_bpf_resize(struct pp_bpf *bpf, const char *map, uint32_t entries)
{
	bpf_map__set_max_entries(bpf_object__find_map_by_name(bpf->object, map), entries);
}

int pp_bpf_verify(struct pp_bpf *bpf, struct pp_error *error)
{
	return bpf_object__load(bpf->object) < 0 ? explain(errno, error) : 0;
}

int pp_bpf_load(struct pp_bpf *bpf, struct pp_bytes image, const char *const *prefixes,
		size_t count, struct pp_error *error)
{
	if (image.size && pp_in_pid_namespace())
		return pp_fail(error, "BPF sees the host's process ids, not this container's");
	return pp_bpf_open(bpf, image, prefixes, count, error) < 0 ? -1 : pp_bpf_verify(bpf, error);
}

void pp_bpf_close(struct pp_bpf *bpf)
{
	for (size_t i = 0; i < bpf->links.count; i++)
		bpf_link__destroy(bpf->links.items[i]);
	if (bpf->control)
		munmap(bpf->control, bpf->control_size);
	bpf_object__close(bpf->object);
	PP_VEC_FREE(&bpf->links);
	*bpf = (struct pp_bpf){ 0 };
}

int pp_bpf_map(const struct pp_bpf *bpf, const char *name)
{
	return bpf_object__find_map_fd_by_name(bpf->object, name);
}

void *pp_bpf_control(struct pp_bpf *bpf, size_t size, struct pp_error *error)
{
	void *control =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, pp_bpf_map(bpf, "control"), 0);

	if (control == MAP_FAILED) {
		explain(errno, error);
		return NULL;
	}
	bpf->control_size = size;
	return bpf->control = control;
}

struct pp_numbers pp_bpf_targets_of(const struct pp_session *session)
{
	struct pp_numbers pids = { 0 };

	for (size_t i = 0; i < session->processes.list.count; i++)
		pp_numbers_add(&pids, session->processes.list.items[i]);
	if (session->config.target->workload)
		pp_numbers_add(&pids, session->config.target->workload);
	return pids;
}

int pp_bpf_attach(struct pp_bpf *bpf, const struct pp_numbers *pids, struct pp_error *error)
{
	struct bpf_program *program;

	for (size_t i = 0; i < pids->list.count; i++)
		if (bpf_map_update_elem(pp_bpf_map(bpf, "targets"), &pids->list.items[i],
					&pids->list.items[i], BPF_ANY) < 0)
			return explain(errno, error);
	bpf_object__for_each_program(program, bpf->object)
	{
		if (!bpf_program__autoload(program) ||
		    bpf_program__type(program) != BPF_PROG_TYPE_TRACING)
			continue;

		struct bpf_link *link = bpf_program__attach(program);

		if (libbpf_get_error(link))
			return explain(errno, error);
		PP_VEC_PUSH(&bpf->links, link);
	}
	return 0;
}

void pp_bpf_note_skipped_runs(const struct pp_bpf *bpf, struct pp_notes *notes, const char *remedy)
{
	struct bpf_program *program;
	uint64_t total = 0;

	bpf_object__for_each_program(program, bpf->object)
	{
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
			total += info.recursion_misses;
	}
	if (total)
		pp_notes_addf(notes, PP_LEVEL_WARNING, "skipped-events", total,
			      "events came while BPF was handling another, and were not seen%s%s",
			      remedy ? "; " : "", remedy ? remedy : "");
}
