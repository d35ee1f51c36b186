#include "record/capture/target.h"

#include "record/capture/existing.h"

#include <unistd.h>

void pp_target_add_descendants(struct pp_target *target)
{
	struct pp_numbers found = { 0 };

	pp_descendants_of(&found, &target->pids);
	for (size_t i = 0; i < found.list.count; i++)
		pp_numbers_add(&target->pids, found.list.items[i]);
	pp_numbers_free(&found);
}

void pp_target_note_descendants(const struct pp_target *target, struct pp_notes *notes)
{
	struct pp_numbers found = { 0 };

	if (target->pids.list.count && pp_target_inherits(target))
		pp_descendants_of(&found, &target->pids);
	if (found.list.count)
		pp_notes_addf(
			notes, PP_LEVEL_WARNING, "children-left-out", found.list.count,
			"child processes from before the recording, such as %d, are left out; to include them, add --children",
			found.list.items[0]);
	pp_numbers_free(&found);
}

static void add_threads(struct pp_numbers *tids, const struct pp_numbers *pids)
{
	for (size_t i = 0; i < pids->list.count; i++)
		pp_threads_of(tids, pids->list.items[i]);
}

void pp_target_threads(const struct pp_target *target, struct pp_numbers *tids)
{
	struct pp_numbers processes = { 0 }, descendants = { 0 };
	struct pp_error ignored;
	const int cgroup = target->cgroup ? pp_open_cgroup(target->cgroup, &ignored) : -1;

	if (cgroup >= 0) {
		pp_threads_in_cgroup(tids, cgroup);
		close(cgroup);
	} else if (!pp_target_has_tasks(target) && !target->cgroup) {
		pp_numbers_in_directory(&processes, "/proc");
	} else if (target->workload && !pp_target_inherits(target)) {
		pp_numbers_add(tids, target->workload);
	} else if (target->workload) {
		pp_numbers_add(&processes, target->workload);
		pp_descendants_of(&descendants, &processes);
	}
	add_threads(tids, &processes);
	add_threads(tids, &descendants);
	add_threads(tids, &target->pids);
	for (size_t i = 0; i < target->tids.list.count; i++)
		pp_numbers_add(tids, target->tids.list.items[i]);
	pp_numbers_free(&processes);
	pp_numbers_free(&descendants);
}

static int check_tasks(const struct pp_numbers *tasks, const char *noun, struct pp_error *error)
{
	for (size_t i = 0; i < tasks->list.count; i++)
		if (pp_process_of(tasks->list.items[i]) < 0)
			return pp_fail(error, "there is no %s %d", noun, tasks->list.items[i]);
	return 0;
}

int pp_target_check(const struct pp_target *target, const struct pp_numbers *online,
		    struct pp_error *error)
{
	for (size_t i = 0; i < target->cpus.list.count; i++)
		if (!pp_numbers_has(online, target->cpus.list.items[i]))
			return pp_fail(error, "CPU %d is not online", target->cpus.list.items[i]);
	return check_tasks(&target->pids, "process", error) < 0
		       ? -1
		       : check_tasks(&target->tids, "thread", error);
}

bool pp_target_has_ended(const struct pp_target *target)
{
	const struct pp_numbers *tasks = target->tids.list.count ? &target->tids : &target->pids;

	for (size_t i = 0; i < tasks->list.count; i++)
		if (pp_process_of(tasks->list.items[i]) >= 0)
			return false;
	return tasks->list.count;
}

bool pp_target_runs_on(const struct pp_target *target, const struct pp_request *request, int cpu)
{
	return (!request->cpus.list.count || pp_numbers_has(&request->cpus, cpu)) &&
	       (!target->cpus.list.count || pp_numbers_has(&target->cpus, cpu));
}
