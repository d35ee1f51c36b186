#include "capture/sampler.h"

#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"
#define MAX_RATE "/proc/sys/kernel/perf_event_max_sample_rate"

enum {
	DEFAULT_FREQUENCY = 4000,
	RING_PAGES = 128, /* what an ordinary user may lock for each CPU */
	GENERIC_EVENTS = 12,
};

/* A generic event's name, then perhaps :u or :k. */
static bool parse_event(const char *text, struct perf_event_attr *attr)
{
	const size_t length = strcspn(text, ":");
	struct pp_buf name = { 0 };
	bool found = false;

	for (uint32_t i = 0; !found && i < 2 * GENERIC_EVENTS; i++) {
		attr->type = i < GENERIC_EVENTS ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
		attr->config = i % GENERIC_EVENTS;
		name.size = 0;
		pp_attr_name(&name, &(struct pp_attr){ attr->type, attr->config,
						       .flags = PP_ATTR_EXCLUDE_GUEST });
		found = pp_bytes_equal(pp_buf_view(&name),
				       (struct pp_bytes){ (const uint8_t *)text, length });
	}
	pp_buf_free(&name);
	attr->exclude_kernel = !strcmp(text + length, ":u");
	attr->exclude_user = !strcmp(text + length, ":k");
	return found && (!text[length] || attr->exclude_kernel || attr->exclude_user);
}

bool pp_sampler_knows(const char *event)
{
	return parse_event(event, &(struct perf_event_attr){ 0 });
}

static void fill_attr(struct perf_event_attr *attr, const struct pp_sampler_options *options,
		      struct pp_notes *notes)
{
	const uint64_t most = (uint64_t)pp_read_number(MAX_RATE, INT64_MAX);

	attr->size = sizeof(*attr);
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
			    (options->period ? 0 : PERF_SAMPLE_PERIOD) |
			    (options->call_graph ? PERF_SAMPLE_CALLCHAIN : 0);
	attr->read_format = PP_FORMAT_LOST;
	attr->freq = !options->period;
	attr->sample_period = options->period      ? options->period
			      : options->frequency ? options->frequency
						   : DEFAULT_FREQUENCY;
	if (attr->freq && attr->sample_freq > most) {
		pp_notes_addf(notes, PP_LEVEL_INFO, "frequency-lowered", 0,
			      "sampling at %" PRIu64
			      " Hz, the most that kernel.perf_event_max_sample_rate allows",
			      most);
		attr->sample_freq = most;
	}
	attr->disabled = attr->enable_on_exec = attr->inherit = 1;
	attr->mmap = attr->mmap2 = attr->build_id = attr->comm = attr->comm_exec = attr->task = 1;
	attr->sample_id_all = attr->exclude_guest = attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

/* Gives up one thing that might be why the kernel refused. False if there is nothing left. */
static bool compromise(struct perf_event_attr *attr, int cause,
		       const struct pp_sampler_options *options, struct pp_notes *notes)
{
	if ((cause == EACCES || cause == EPERM) && !attr->exclude_kernel && !attr->exclude_user) {
		attr->exclude_kernel = 1;
		pp_notes_addf(
			notes, PP_LEVEL_INFO, "kernel-excluded", 0,
			"time in the kernel is left out; to include it, run as root or set kernel.perf_event_paranoid to 1");
	} else if (cause == EINVAL && attr->read_format) {
		attr->read_format = 0; /* before Linux 6.0 */
	} else if (cause == EINVAL && attr->build_id) {
		attr->build_id = 0; /* before Linux 5.12 */
	} else if (!options->event && attr->type == PERF_TYPE_HARDWARE && cause != EACCES &&
		   cause != EPERM) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_CPU_CLOCK;
		pp_notes_addf(
			notes, PP_LEVEL_INFO, "event-substituted", 0,
			"this machine cannot sample cycles (it has no PMU), so the event is cpu-clock");
	} else {
		return false;
	}
	return true;
}

static int explain_refusal(const char *event, int cause, struct pp_error *error)
{
	if (cause == EACCES || cause == EPERM)
		return pp_fail(error,
			       "not allowed to sample %s (kernel.perf_event_paranoid is %" PRId64
			       "); lower that, or run as root or with CAP_PERFMON",
			       event, pp_read_number(PARANOID, 2));
	if (cause == ENOENT || cause == EOPNOTSUPP)
		return pp_fail(error, "this machine cannot sample %s; try -e cpu-clock", event);
	return pp_fail(error, "cannot open event %s: %s", event, strerror(cause));
}

static int open_event(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	attr->exclude_hv = attr->exclude_kernel || attr->exclude_user;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int map_ring(struct pp_sampler_cpu *cpu, struct pp_error *error)
{
	for (size_t pages = RING_PAGES; pages; pages /= 2)
		if (pp_ring_map(&cpu->ring, cpu->fd, pages) == 0)
			return 0;
	return pp_fail(
		error,
		"cannot map a buffer for samples: %s; raise kernel.perf_event_mlock_kb or ulimit -l",
		strerror(errno));
}

int pp_sampler_open(struct pp_sampler *sampler, const struct pp_sampler_options *options, pid_t pid,
		    struct pp_perf_events *events, struct pp_notes *notes, struct pp_error *error)
{
	const char *name = options->event ? options->event : "cycles";
	const long cpu_count = sysconf(_SC_NPROCESSORS_CONF);
	struct perf_event_attr *attr = &sampler->attr;

	*sampler = (struct pp_sampler){ 0 };
	if (!parse_event(name, attr))
		return pp_fail(error, "unknown event '%s'", name);
	fill_attr(attr, options, notes);
	for (int cpu = 0; cpu < cpu_count; cpu++) {
		int fd;

		while ((fd = open_event(attr, pid, cpu)) < 0 && errno != ENODEV) {
			const int cause = errno;

			if (sampler->cpus.count || !compromise(attr, cause, options, notes))
				return explain_refusal(name, cause, error);
		}
		if (fd < 0)
			continue; /* the CPU is offline */
		PP_VEC_PUSH(&sampler->cpus, (struct pp_sampler_cpu){ .fd = fd });
		if (map_ring(&sampler->cpus.items[sampler->cpus.count - 1], error) < 0)
			return -1;
	}
	if (!sampler->cpus.count)
		return explain_refusal(name, ENOENT, error);

	struct pp_perf_event *event = pp_perf_events_add(
		events, (struct pp_bytes){ (const uint8_t *)attr, sizeof(*attr) });

	pp_perf_event_set_name(event,
			       pp_bytes_of(options->event                     ? name
					   : attr->type == PERF_TYPE_HARDWARE ? "cycles"
									      : "cpu-clock"));
	return 0;
}

void pp_sampler_stop(struct pp_sampler *sampler)
{
	for (size_t i = 0; i < sampler->cpus.count; i++)
		ioctl(sampler->cpus.items[i].fd, PERF_EVENT_IOC_DISABLE, 0);
}

void pp_sampler_close(struct pp_sampler *sampler)
{
	for (size_t i = 0; i < sampler->cpus.count; i++) {
		pp_ring_unmap(&sampler->cpus.items[i].ring);
		close(sampler->cpus.items[i].fd);
	}
	PP_VEC_FREE(&sampler->cpus);
}

uint64_t pp_sampler_lost(const struct pp_sampler *sampler)
{
	uint64_t lost = 0, values[2];

	for (size_t i = 0; sampler->attr.read_format && i < sampler->cpus.count; i++)
		if (read(sampler->cpus.items[i].fd, values, sizeof(values)) == sizeof(values))
			lost += values[1];
	return lost;
}
