#include "record/count/counters.h"

#include "record/capture/compromise.h"
#include "record/capture/existing.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
	COUNTERS_LEAST = 4 /* of any core */
};

struct opener {
	struct pp_counters *counters;
	const struct pp_counters_config *config;
	struct pp_numbers accepted; /* requests that must change no more */
	int cgroup;
	struct pp_error *error;
};

/* The first of its group that could be opened here. */
static int leader_fd(const struct opener *opener, size_t index, size_t first_here)
{
	const struct pp_requests *requests = opener->config->requests;

	for (size_t i = first_here; i < opener->counters->list.count; i++) {
		const struct pp_counter *counter = &opener->counters->list.items[i];

		if (counter->leads && pp_requests_leader_of_kind(requests, counter->request) ==
					      pp_requests_leader_of_kind(requests, index))
			return counter->fd;
	}
	return -1;
}

static bool is_unsupported(int cause)
{
	return cause == ENOENT || cause == EOPNOTSUPP || cause == EINVAL || cause == ENODEV ||
	       cause == ENXIO;
}

/* These happen only in the kernel, so without it they would always read 0. */
static bool is_scheduling(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

/* As in perf, an event that has had to leave out the kernel says so in its name. */
static void rename_as_user(struct pp_request *request)
{
	const size_t length = strlen(request->name);
	char *name = pp_format(
		"%s%su", request->name,
		request->name[length - 1] == '/' || strchr(request->name, ':') ? "" : ":");

	pp_request_rename(request, name);
	free(name);
}

/* Returns the descriptor, or minus the errno. */
static int open_request(struct opener *opener, size_t index, struct pp_event_place place)
{
	struct pp_request *request = opener->config->requests->list.items[index];
	const bool with_kernel = !request->attr.exclude_kernel;

	request->attr.disabled = place.group_fd < 0;
	request->attr.enable_on_exec = place.group_fd < 0 && opener->config->at_exec;
	if (place.group_fd >= 0)
		request->attr.pinned = request->attr.exclusive = 0;
	if (pp_numbers_has(&opener->accepted, (int)index)) {
		const int fd = pp_request_open(request, place);

		return fd < 0 ? -errno : fd;
	}

	const int fd = pp_request_negotiate(request, place, opener->config->notes);

	if (with_kernel && request->attr.exclude_kernel)
		rename_as_user(request);
	return fd;
}

static int open_one(struct opener *opener, size_t index, struct pp_event_place place, int tid)
{
	struct pp_request *request = opener->config->requests->list.items[index];

	request->attr.read_format = PP_FORMAT_TIMES;
	pp_request_count_only(request);
	request->attr.inherit = tid >= 0 && !opener->config->target->no_inherit;
	request->attr.inherit_stat = opener->config->reports_exit;
	if (opener->config->reports_exit)
		request->attr.read_format |= PERF_FORMAT_ID;

	int fd = open_request(opener, index, place);

	/* One that opens alone is supported, and its group is too large. */
	if (fd < 0 && place.group_fd >= 0 && is_unsupported(-fd)) {
		place.group_fd = -1;
		fd = open_request(opener, index, place);
		if (fd >= 0 && !request->weak_group) {
			close(fd);
			return pp_fail(
				opener->error,
				"%s does not fit in its group; split the group, or give it the modifier W",
				request->name);
		}
	}
	if (fd == -ESRCH || (fd < 0 && is_unsupported(-fd)))
		return 0;
	if (fd < 0)
		return pp_request_explain(request, place, -fd, opener->error);
	pp_numbers_add(&opener->accepted, (int)index);
	if (request->attr.exclude_kernel && !request->levels_chosen &&
	    is_scheduling(&request->attr))
		return close(fd);
	PP_VEC_PUSH(&opener->counters->list,
		    (struct pp_counter){ fd, index, tid, place.cpu, place.group_fd < 0 });
	return 0;
}

static int open_place(struct opener *opener, int tid, int cpu)
{
	const struct pp_requests *requests = opener->config->requests;
	const size_t first = opener->counters->list.count;

	for (size_t i = 0; i < requests->list.count; i++) {
		const struct pp_numbers *served = &requests->list.items[i]->cpus;
		const struct pp_event_place place = { opener->cgroup >= 0 ? opener->cgroup : tid,
						      cpu, leader_fd(opener, i, first),
						      opener->cgroup >= 0 };

		if ((cpu < 0 || !served->list.count || pp_numbers_has(served, cpu)) &&
		    open_one(opener, i, place, tid) < 0)
			return -1;
	}
	return 0;
}

/* It costs each new thread an event for each CPU, so it is opened only where events may not fit. */
static void open_residency(struct opener *opener, const struct pp_numbers *tids,
			   const struct pp_numbers *cpus)
{
	const struct pp_counters_config *config = opener->config;
	struct pp_map events = { 0 }; /* by kind of core */
	bool crowded = false;

	for (size_t i = 0; i < opener->accepted.list.count; i++) {
		const struct pp_request *request =
			config->requests->list.items[opener->accepted.list.items[i]];

		if (pp_request_needs_counter(request) &&
		    (request->hybrid_type || config->target->cpus.list.count))
			crowded |= ++*pp_map_at(&events, request->hybrid_type, 0) > COUNTERS_LEAST;
	}
	pp_map_free(&events);
	if (crowded && pp_target_has_tasks(config->target) && !config->reports_exit)
		pp_residency_open(&opener->counters->residency, tids, cpus,
				  &(struct perf_event_attr){ .inherit = !config->target->no_inherit,
							     .enable_on_exec = config->at_exec });
}

static int open_all(struct opener *opener, const struct pp_numbers *online)
{
	const struct pp_target *target = opener->config->target;
	const struct pp_numbers *cpus = target->cpus.list.count ? &target->cpus : online;
	const bool any_cpu =
		pp_target_has_tasks(target) && !opener->config->by_cpu && !target->cpus.list.count;
	struct pp_numbers tids = { 0 };
	int result = 0;

	if (target->workload || !pp_target_has_tasks(target))
		pp_numbers_add(&tids, target->workload ? target->workload : -1);
	else
		pp_target_threads(target, &tids);
	for (size_t i = 0; result == 0 && i < tids.list.count; i++)
		for (size_t k = 0; result == 0 && k < (any_cpu ? 1 : cpus->list.count); k++)
			result = open_place(opener, tids.list.items[i],
					    any_cpu ? -1 : cpus->list.items[k]);
	if (result == 0)
		open_residency(opener, &tids, cpus);
	pp_numbers_free(&tids);
	return result;
}

int pp_counters_open(struct pp_counters *counters, const struct pp_counters_config *config,
		     struct pp_error *error)
{
	struct opener opener = { counters, config, .cgroup = -1, .error = error };
	const char *cgroup = config->target->cgroup;
	struct pp_numbers online = { 0 };
	int result = -1;

	pp_online_cpus(&online);
	if (pp_target_check(config->target, &online, error) == 0 &&
	    (!cgroup || (opener.cgroup = pp_open_cgroup(cgroup, error)) >= 0))
		result = open_all(&opener, &online);
	if (opener.cgroup >= 0)
		close(opener.cgroup);
	pp_numbers_free(&opener.accepted);
	pp_numbers_free(&online);
	return result;
}

void pp_counters_close(struct pp_counters *counters)
{
	for (size_t i = 0; i < counters->list.count; i++)
		close(counters->list.items[i].fd);
	PP_VEC_FREE(&counters->list);
	pp_residency_close(&counters->residency);
}

void pp_counters_enable(const struct pp_counters *counters, bool enable)
{
	if (!enable)
		pp_residency_enable(&counters->residency, false);
	for (size_t i = 0; i < counters->list.count; i++)
		if (counters->list.items[i].leads)
			ioctl(counters->list.items[i].fd,
			      enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	if (enable)
		pp_residency_enable(&counters->residency, true);
}

struct pp_reading pp_counter_take(struct pp_counter *counter)
{
	const struct pp_reading before = counter->taken;
	struct pp_reading now;

	if (pp_read_event(counter->fd, PP_FORMAT_TIMES, &now) != PP_READ_DONE)
		return now;
	counter->taken = now;
	return (struct pp_reading){ now.value - before.value, now.enabled - before.enabled,
				    now.running - before.running };
}
