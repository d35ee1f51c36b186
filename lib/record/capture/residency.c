#include "record/capture/residency.h"

#include "record/capture/reading.h"
#include "record/capture/refusal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Before Linux 6.2, a task's software events are switched after its others, by another clock. */
#define SHARE_CLEARLY_LESS 0.9
#define TIME_LEAST 1000000 /* nanoseconds; the events are not all started or read at one moment */

void pp_residency_open(struct pp_residency *residency, const struct pp_numbers *tids,
		       const struct pp_numbers *cpus, const struct perf_event_attr *model)
{
	struct pp_request timer = { .attr = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY,
					      .read_format = PP_FORMAT_TIMES, .disabled = 1,
					      .inherit = model->inherit, .exclude_kernel = 1,
					      .exclude_hv = 1,
					      .enable_on_exec = model->enable_on_exec } };

	for (size_t i = 0; i < tids->list.count; i++) {
		for (size_t k = 0; k < cpus->list.count; k++) {
			const int tid = tids->list.items[i], cpu = cpus->list.items[k];
			const int fd =
				pp_request_open(&timer, (struct pp_event_place){ tid, cpu, -1 });

			if (fd >= 0) {
				PP_VEC_PUSH(&residency->timers,
					    (struct pp_cpu_timer){ fd, tid, cpu,
								   model->enable_on_exec });
			} else if (errno != ESRCH) {
				pp_residency_close(residency);
				return;
			}
		}
	}
}

void pp_residency_share(struct pp_residency *residency, int fd, int tid, int cpu)
{
	const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	if (copy >= 0)
		PP_VEC_PUSH(&residency->timers, (struct pp_cpu_timer){ copy, tid, cpu, true });
}

void pp_residency_close(struct pp_residency *residency)
{
	for (size_t i = 0; i < residency->timers.count; i++)
		close(residency->timers.items[i].fd);
	PP_VEC_FREE(&residency->timers);
	pp_map_free(&residency->times);
}

void pp_residency_enable(const struct pp_residency *residency, bool enable)
{
	for (size_t i = 0; i < residency->timers.count; i++)
		if (!enable || !residency->timers.items[i].at_exec)
			ioctl(residency->timers.items[i].fd,
			      enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* The CPU -1 stands for all. */
static void add_time(struct pp_residency *residency, int tid, int cpu, uint64_t time)
{
	*pp_map_at(&residency->times, (uint32_t)tid, (uint32_t)cpu) += time;
	*pp_map_at(&residency->times, (uint32_t)tid, UINT32_MAX) += time;
}

void pp_residency_take(struct pp_residency *residency)
{
	pp_map_free(&residency->times);
	for (size_t i = 0; i < residency->timers.count; i++) {
		struct pp_cpu_timer *timer = &residency->timers.items[i];
		struct pp_reading reading;

		if (pp_read_event(timer->fd, PP_FORMAT_TIMES, &reading) != PP_READ_DONE)
			continue;
		add_time(residency, timer->tid, timer->cpu, reading.running - timer->taken);
		add_time(residency, -1, timer->cpu, reading.running - timer->taken);
		timer->taken = reading.running;
	}
}

uint64_t pp_residency_expect(const struct pp_residency *residency, int tid,
			     const struct pp_numbers *cpus, uint64_t running)
{
	uint64_t time =
		cpus->list.count ? 0 : pp_map_get(&residency->times, (uint32_t)tid, UINT32_MAX);

	for (size_t i = 0; i < cpus->list.count; i++)
		time += pp_map_get(&residency->times, (uint32_t)tid, (uint32_t)cpus->list.items[i]);
	return time >= TIME_LEAST && (double)running < SHARE_CLEARLY_LESS * (double)time ? time
											 : running;
}
