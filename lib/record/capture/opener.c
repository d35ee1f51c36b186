#include "record/capture/opener.h"

#include "record/capture/compromise.h"
#include "record/capture/existing.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
	ATTACH_ROUNDS = 16,
	ALL_TASKS = -1
};

struct opener {
	struct pp_session *session;
	struct pp_requests *requests;
	const struct pp_target *target;
	struct pp_numbers online;
	struct pp_numbers
		accepted; /* requests that the kernel has accepted, and that must not change */
	int cgroup;
	bool late;        /* the threads now being opened may have inherited the events */
	bool misses_code; /* other tasks' changes to the kernel may not be followed */
	struct pp_error *error;
};

static bool follows_tasks(const struct opener *opener, const struct pp_request *request)
{
	return pp_target_has_tasks(opener->target) &&
	       (request->scope == PP_SCOPE_TARGET ||
		(request->scope == PP_SCOPE_PROCESSES && !opener->session->tracks_all));
}

static bool runs_on(const struct opener *opener, const struct pp_request *request, int cpu)
{
	return cpu < 0 || request->scope == PP_SCOPE_PROCESSES || request->scope == PP_SCOPE_CODE ||
	       pp_target_runs_on(opener->target, request, cpu);
}

/* On one CPU, the first of a group that exists there leads it. */
static int leader_fd(const struct opener *opener, size_t index, int tid, int cpu)
{
	const size_t leader = pp_requests_leader(opener->requests, index);
	const unsigned int group = opener->requests->list.items[index]->group;
	int fd = -1;

	for (size_t i = opener->session->descriptors.count; leader != index && i-- > 0;) {
		const struct pp_descriptor *descriptor = &opener->session->descriptors.items[i];

		if (descriptor->tid != tid)
			break;
		if (descriptor->cpu == cpu &&
		    (cpu < 0 ? descriptor->request == leader
			     : opener->requests->list.items[descriptor->request]->group == group))
			fd = descriptor->fd;
	}
	return fd;
}

/* Returns the descriptor, or minus the errno. */
static int open_request(struct opener *opener, size_t index, struct pp_event_place *place,
			bool at_exec)
{
	struct pp_request *request = opener->requests->list.items[index];

	/* A member runs whenever its leader does. Were it disabled, the kernel would not check that
	 * it fits. */
	request->attr.disabled = place->group_fd < 0;
	request->attr.enable_on_exec = place->group_fd < 0 && at_exec;
	if (pp_numbers_has(&opener->accepted, (int)index)) {
		const int fd = pp_request_open(request, *place);

		return fd < 0 ? -errno : fd;
	}

	const int fd = pp_request_negotiate(request, *place,
					    pp_replay_notes(opener->session->config.replay));

	if (fd >= 0)
		pp_numbers_add(&opener->accepted, (int)index);
	if (fd >= 0 || fd == -ESRCH || fd == -EBUSY || !request->weak_group || place->group_fd < 0)
		return fd;
	request->group = 0;
	place->group_fd = -1;
	return open_request(opener, index, place, at_exec);
}

static const char *why_no_filter(const struct pp_request *request, int tid, int cause)
{
	if (!request->trace)
		return "check the fields' names with --list=EVENT";
	if (cause != EOPNOTSUPP)
		return "a file's path may hold no space or comma";
	if (tid == ALL_TASKS && strchr(request->filter, '@'))
		return "addresses in a file need a command, -p or -t";
	return "Intel PT takes only filter and tracestop, each with a size";
}

static int set_filter(const struct pp_request *request, int fd, int tid, struct pp_error *error)
{
	if (!request->filter || ioctl(fd, PERF_EVENT_IOC_SET_FILTER, request->filter) == 0)
		return 0;
	return pp_fail(error, "the kernel rejects the filter '%s' for %s; %s", request->filter,
		       request->name, why_no_filter(request, tid, errno));
}

/* The tracker, which is opened last, is then spared those records, so that none comes twice. */
static bool follows_all_code(struct opener *opener, int fd)
{
	struct perf_event_attr *tracker = &pp_requests_last(opener->requests)->attr;

	if (fd >= 0)
		tracker->text_poke = tracker->ksymbol = 0;
	opener->misses_code |= fd < 0;
	return fd >= 0;
}

/* Only once all are open is it known whether a trace includes the kernel. */
static void note_missed_code(const struct opener *opener)
{
	for (size_t i = 0; opener->misses_code && i < opener->requests->list.count; i++)
		if (opener->requests->list.items[i]->trace &&
		    !opener->requests->list.items[i]->attr.exclude_kernel)
			pp_notes_addf(
				pp_replay_notes(opener->session->config.replay), PP_LEVEL_WARNING,
				"kernel-changes-unseen", 0,
				"if another task changes the kernel's code, the trace will not fit it; run as root or set kernel.perf_event_paranoid to 0");
}

static int open_one(struct opener *opener, size_t index, int tid, int cpu)
{
	struct pp_request *request = opener->requests->list.items[index];
	const struct pp_request *leader =
		opener->requests->list.items[pp_requests_leader(opener->requests, index)];
	const bool in_cgroup = opener->cgroup >= 0 && (request->scope == PP_SCOPE_TARGET ||
						       request->scope == PP_SCOPE_SCREENED);
	struct pp_event_place place = { in_cgroup ? opener->cgroup : tid, cpu,
					leader_fd(opener, index, tid, cpu), in_cgroup };
	const bool at_exec =
		tid == opener->target->workload &&
		(!opener->session->config.delayed || request->scope == PP_SCOPE_PROCESSES);

	if (!runs_on(opener, request, cpu) ||
	    (opener->late && leader != request && leader->trace && place.group_fd < 0))
		return 0;
	if (!pp_numbers_has(&opener->accepted, (int)index))
		request->attr.inherit = leader != request
						? leader->attr.inherit
						: tid != ALL_TASKS && cpu >= 0 &&
							  (request->scope == PP_SCOPE_PROCESSES ||
							   pp_target_inherits(opener->target));
	const int fd = open_request(opener, index, &place, at_exec);

	if (fd == -ESRCH)
		return 0; /* the thread has just ended */
	if (fd == -EBUSY && request->trace && opener->late)
		return 0; /* it has inherited the tracer, and can have only one */
	if (request->scope == PP_SCOPE_CODE && !follows_all_code(opener, fd))
		return 0;
	if (fd < 0)
		return pp_request_explain(request, place, -fd, opener->error);
	PP_VEC_PUSH(&opener->session->descriptors,
		    (struct pp_descriptor){ fd, cpu, tid, index, at_exec });
	if (request->program && ioctl(fd, PERF_EVENT_IOC_SET_BPF, request->program) < 0)
		return pp_fail(opener->error, PP_NO_PROGRAM, request->name, strerror(errno));
	return set_filter(request, fd, tid, opener->error);
}

static int open_task(struct opener *opener, int tid)
{
	const struct pp_target *target = opener->target;
	const bool bystander = target->tids.list.count && !pp_numbers_has(&target->tids, tid);
	const bool any_cpu = target->per_thread && tid != ALL_TASKS;

	for (size_t index = 0; index < opener->requests->list.count; index++) {
		const struct pp_request *request = opener->requests->list.items[index];

		if (follows_tasks(opener, request) == (tid == ALL_TASKS) ||
		    (tid != ALL_TASKS && bystander && request->scope == PP_SCOPE_TARGET))
			continue;
		for (size_t i = 0; i < (any_cpu ? 1 : opener->online.list.count); i++)
			if (open_one(opener, index, tid,
				     any_cpu ? -1 : opener->online.list.items[i]) < 0)
				return -1;
	}
	return 0;
}

static struct pp_numbers list_threads(const struct pp_session *session)
{
	struct pp_numbers threads = { 0 };

	for (size_t i = 0; i < session->processes.list.count; i++)
		pp_threads_of(&threads, session->processes.list.items[i]);
	return threads;
}

/*
 * A thread that appears meanwhile may have inherited all, some or none of the events. It gets its
 * own as well, and the task filter drops what is then sampled twice.
 */
static int attach(struct opener *opener)
{
	struct pp_numbers done = { 0 };
	int result = 0;

	for (size_t round = 0, before = SIZE_MAX;
	     result == 0 && round < ATTACH_ROUNDS && done.list.count != before; round++) {
		struct pp_numbers threads = list_threads(opener->session);

		before = done.list.count;
		opener->late = round > 0;
		for (size_t i = 0; result == 0 && i < threads.list.count; i++) {
			if (pp_numbers_has(&done, threads.list.items[i]))
				continue;
			pp_numbers_add(&done, threads.list.items[i]);
			opener->session->task_filter.duplicates |= round > 0;
			result = open_task(opener, threads.list.items[i]);
		}
		pp_numbers_free(&threads);
	}
	pp_numbers_free(&done);
	return result;
}

static void add_processes(struct pp_numbers *pids, const struct pp_numbers *tasks)
{
	for (size_t i = 0; i < tasks->list.count; i++) {
		const int pid = pp_process_of(tasks->list.items[i]);

		if (pid >= 0)
			pp_numbers_add(pids, pid);
	}
}

static int survey(struct opener *opener)
{
	const struct pp_target *target = opener->target;

	pp_online_cpus(&opener->online);
	if (pp_target_check(target, &opener->online, opener->error) < 0)
		return -1;
	opener->session->tracks_all = !pp_target_has_tasks(target);
	for (size_t i = 0; i < opener->requests->list.count; i++) {
		const enum pp_scope scope = opener->requests->list.items[i]->scope;

		opener->session->tracks_all |=
			scope == PP_SCOPE_SYSTEM && !opener->requests->list.items[i]->diverted;
		opener->session->task_filter.by_tree |=
			scope == PP_SCOPE_SCREENED && pp_target_has_tasks(target);
	}
	if (target->cgroup && (opener->cgroup = pp_open_cgroup(target->cgroup, opener->error)) < 0)
		return -1;
	add_processes(&opener->session->processes, &target->pids);
	add_processes(&opener->session->processes, &target->tids);
	return 0;
}

static int open_all(struct opener *opener)
{
	bool any = false;

	if (survey(opener) < 0 || open_task(opener, ALL_TASKS) < 0 ||
	    (opener->target->workload ? open_task(opener, opener->target->workload)
				      : attach(opener)) < 0)
		return -1;
	note_missed_code(opener);
	for (size_t i = 0; i < opener->requests->list.count; i++) {
		const struct pp_request *request = opener->requests->list.items[i];

		any |= pp_numbers_has(&opener->accepted, (int)i) &&
		       (!request->hidden || opener->requests->list.items[0]->hidden);
	}
	return any ? 0
		   : pp_fail(opener->error,
			     "nothing to record: the tasks have ended, or the events do not exist on those CPUs");
}

int pp_open_descriptors(struct pp_session *session, struct pp_error *error)
{
	struct opener opener = { session, session->config.requests, session->config.target,
				 .cgroup = -1, .error = error };
	const int result = open_all(&opener);

	if (opener.cgroup >= 0)
		close(opener.cgroup);
	pp_numbers_free(&opener.online);
	pp_numbers_free(&opener.accepted);
	return result;
}

void pp_admit_threads(struct pp_session *session)
{
	const struct pp_target *target = session->config.target;
	struct pp_numbers threads = list_threads(session);

	for (size_t i = 0; i < threads.list.count; i++)
		if (!target->tids.list.count ||
		    pp_numbers_has(&target->tids, threads.list.items[i]))
			pp_task_filter_admit(&session->task_filter, threads.list.items[i]);
	for (size_t i = 0; i < target->pids.list.count; i++)
		pp_task_filter_admit_at_exec(&session->task_filter, target->pids.list.items[i]);
	if (target->workload)
		pp_task_filter_admit_at_exec(&session->task_filter, target->workload);
	pp_numbers_free(&threads);
}
