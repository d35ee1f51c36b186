#include "record/capture/refusal.h"

#include "base/file.h"
#include "base/parse.h"
#include "record/events/pmu.h"
#include "record/events/terms.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"
#define MAX_STACK "/proc/sys/kernel/perf_event_max_stack"

int pp_request_open(struct pp_request *request, struct pp_event_place place)
{
	request->attr.size =
		*pp_request_config(request, 3) ? sizeof(request->attr_words) : PERF_ATTR_SIZE_VER7;
	request->attr.exclude_callchain_kernel =
		request->attr.exclude_kernel || request->no_kernel_frames;
	return (int)syscall(SYS_perf_event_open, &request->attr, place.pid, place.cpu,
			    place.group_fd,
			    PERF_FLAG_FD_CLOEXEC | (place.cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

static bool is_denial(int cause)
{
	return cause == EACCES || cause == EPERM;
}

/* Newest first. */
static bool drop_feature(struct pp_request *request, struct pp_notes *notes)
{
	struct perf_event_attr *attr = &request->attr;

	if (attr->exclude_guest && request->pmu && !request->cpus.list.count &&
	    attr->type >= PERF_TYPE_MAX) {
		attr->exclude_guest = 0; /* the likeliest cause, for a PMU such as IBS */
		return true;
	}
	if (attr->inherit && attr->sample_type & PERF_SAMPLE_READ) {
		attr->inherit = 0;
		pp_notes_addf(
			notes, PP_LEVEL_WARNING, "not-inherited", 0,
			"new threads and processes are not sampled: with :S that needs Linux 6.12");
	} else if (attr->read_format & PP_FORMAT_LOST) {
		attr->read_format &= ~PP_FORMAT_LOST;
	} else if (attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT) {
		attr->sample_type ^= PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_WEIGHT;
	} else if (attr->build_id) {
		attr->build_id = 0;
	} else if (attr->text_poke) {
		attr->text_poke = 0;
	} else if (attr->ksymbol) {
		attr->ksymbol = 0;
	} else if (attr->exclude_guest) {
		attr->exclude_guest = 0; /* some PMUs cannot tell */
	} else {
		return false;
	}
	return true;
}

static bool has_term(struct pp_request *request, const char *term)
{
	return pp_pmu_field_get(pp_pmu_field(request->pmu, term), request);
}

/* IBS samples at every level. From Linux 6.14, the term swfilt has the kernel drop the others. */
static bool cannot_exclude(const struct pp_request *request)
{
	return request->pmu && pp_starts_with(request->pmu, "ibs_") &&
	       !pp_pmu_has(request->pmu, "format", "swfilt");
}

/* Most tracepoints fire in the kernel: leaving it out would record nothing. */
static bool needs_kernel(const struct pp_request *request)
{
	return request->attr.sample_type & PERF_SAMPLE_PHYS_ADDR ||
	       request->attr.branch_sample_type & PERF_SAMPLE_BRANCH_KERNEL ||
	       (!request->attr.exclude_kernel &&
		(request->levels_chosen || request->format || cannot_exclude(request)));
}

static bool give_up_privilege(struct pp_request *request, struct pp_notes *notes)
{
	if (request->physical_by_default && has_term(request, "pa_enable")) {
		pp_pmu_field_set(pp_pmu_field(request->pmu, "pa_enable"), request, 0);
		pp_notes_addf(
			notes, PP_LEVEL_INFO, "no-physical-addresses", 0,
			"physical addresses are left out; to include them, run as root or with CAP_PERFMON");
		return true;
	}
	if (request->attr.exclude_kernel || needs_kernel(request))
		return false;
	request->attr.exclude_kernel = request->attr.exclude_hv = 1;
	pp_notes_addf(
		notes, PP_LEVEL_INFO, "kernel-excluded", 0,
		"time in the kernel is left out; to include it, run as root or set kernel.perf_event_paranoid to 1");
	return true;
}

/* Before Linux 6.6, Arm's PMUs take no type in a generic event's config. Most have it by name. */
static bool use_own_name(struct pp_request *request)
{
	static const char *const names[] = {
		[PERF_COUNT_HW_CPU_CYCLES] = "cpu_cycles",
		[PERF_COUNT_HW_INSTRUCTIONS] = "inst_retired",
		[PERF_COUNT_HW_CACHE_REFERENCES] = "l1d_cache",
		[PERF_COUNT_HW_CACHE_MISSES] = "l1d_cache_refill",
		[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "br_retired",
		[PERF_COUNT_HW_BRANCH_MISSES] = "br_mis_pred",
		[PERF_COUNT_HW_BUS_CYCLES] = "bus_cycles",
		[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stall_frontend",
		[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stall_backend",
	};
	const uint32_t generic = (uint32_t)request->attr.config;

	if (request->attr.type != PERF_TYPE_HARDWARE || generic >= PP_COUNT(names) ||
	    !pp_pmu_has(request->pmu, "events", names[generic]))
		return false;
	request->attr.type = request->hybrid_type;
	request->attr.config = 0;
	return pp_apply_terms(request, names[generic], &(size_t){ 0 }, &(struct pp_error){ "" }) ==
	       0;
}

bool pp_request_drop_core_type(struct pp_request *request)
{
	struct perf_event_attr *attr = &request->attr;
	const bool typed = (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE) &&
			   attr->config >> 32;

	if (typed)
		attr->config = (uint32_t)attr->config;
	return typed;
}

bool pp_request_fall_back(struct pp_request *request, int cause, struct pp_notes *notes)
{
	struct perf_event_attr *attr = &request->attr;

	if (is_denial(cause))
		return give_up_privilege(request, notes);
	if (cause == ENOENT && request->hybrid_type && use_own_name(request))
		return true;
	if (cause == EINVAL && (attr->exclude_kernel || attr->exclude_user || attr->exclude_hv) &&
	    !has_term(request, "swfilt") &&
	    pp_pmu_field_set(pp_pmu_field(request->pmu, "swfilt"), request, 1))
		return true;
	if (request->most_precise && attr->precise_ip) {
		attr->precise_ip = (attr->precise_ip - 1u) & 3;
		return true;
	}
	if (cause == EINVAL && drop_feature(request, notes)) {
		if (request->most_precise)
			attr->precise_ip = 3; /* precision was not the trouble */
		return true;
	}
	if (!request->is_default || attr->type != PERF_TYPE_HARDWARE || attr->branch_sample_type ||
	    request->hybrid_type)
		return false;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	pp_request_rename(request, "cpu-clock");
	pp_notes_addf(
		notes, PP_LEVEL_INFO, "event-substituted", 0,
		"this machine cannot sample cycles (it has no PMU), so the event is cpu-clock");
	return true;
}

static int explain_denial(struct pp_request *request, struct pp_event_place place,
			  struct pp_error *error)
{
	const int64_t level = pp_read_number(PARANOID, 2);
	const bool all_tasks = place.pid == -1 || place.cgroup;
	const int needed = request->attr.type == PERF_TYPE_TRACEPOINT ? -1
			   : all_tasks                                ? 0
			   : needs_kernel(request)                    ? 1
								      : 2;

	if (request->scope == PP_SCOPE_SCREENED)
		return pp_fail(
			error,
			"not allowed to place %s: probes need root or CAP_SYS_ADMIN (on older kernels, CAP_PERFMON is enough)",
			request->name);
	if (geteuid() == 0)
		return pp_fail(
			error,
			"not allowed to record %s even as root; a container needs CAP_PERFMON, and a seccomp profile that allows perf_event_open",
			request->name);
	if (!all_tasks && kill(place.pid, 0) < 0 && errno == EPERM)
		return pp_fail(
			error,
			"not allowed to record task %d, which is another user's; run as that user, or with CAP_PERFMON",
			place.pid);
	if (level <= needed && (has_term(request, "pa_enable") || has_term(request, "pct_enable")))
		return pp_fail(
			error,
			"not allowed to record %s: pa_enable and pct_enable need root or CAP_PERFMON; leave them out",
			request->name);
	if (level <= needed)
		return pp_fail(
			error,
			"not allowed to record %s, though kernel.perf_event_paranoid permits it; run with CAP_PERFMON, and check for a seccomp or SELinux policy",
			request->name);
	/* Above 2, Debian's kernels refuse all events to anyone else. */
	return pp_fail(error,
		       "not allowed to record %s%s: kernel.perf_event_paranoid is %" PRId64
		       "; set it to %d, or run with %s (sudo sysctl kernel.perf_event_paranoid=%d)",
		       request->name,
		       all_tasks     ? " for every task"
		       : needed == 1 ? " in the kernel"
				     : "",
		       level, needed, level > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON", needed);
}

static const char *why_unsupported(const struct pp_request *request, struct pp_event_place place,
				   int cause)
{
	const struct perf_event_attr *attr = &request->attr;

	if (attr->type == PERF_TYPE_BREAKPOINT && cause != ENOENT)
		return attr->bp_type == HW_BREAKPOINT_R
			       ? "this CPU cannot watch reads alone; use rw"
			       : "the address must be a multiple of the length, which is 1, 2, 4 or 8";
	if (cannot_exclude(request) && (attr->exclude_kernel || attr->exclude_user))
		return "before Linux 6.14, IBS cannot leave out the kernel or user space; drop the modifier";
	if (attr->branch_sample_type)
		return "it cannot record branches with this event; that needs a PMU with LBR or BRBE";
	if (cause == ENOENT && pp_pmu_has_core())
		return request->hybrid_type
			       ? "that kind of core does not have it; name the other, as in cpu_core/EVENT/"
			       : "its PMU does not have that event; pcap-record --list shows those that it has";
	if (cause == ENOENT)
		return "no PMU has that event (most virtual machines have none); try -e cpu-clock";
	if (attr->precise_ip)
		return "it cannot be that precise; use fewer p modifiers, or P";
	if (place.group_fd >= 0)
		return "it does not fit in its group; split the group, or give it the modifier W";
	if (cause == EOPNOTSUPP)
		return "its PMU can count but not sample, or cannot give what the options ask for";
	return "the kernel rejects its terms or modifiers, or its PMU can only count";
}

int pp_request_explain(struct pp_request *request, struct pp_event_place place, int cause,
		       struct pp_error *error)
{
	const char *name = request->name;

	if (is_denial(cause))
		return explain_denial(request, place, error);
	if (request->scope == PP_SCOPE_SCREENED && cause != EMFILE)
		return pp_fail(
			error, "the kernel cannot place %s: %s", name,
			cause == ENOENT ? "there is no such function or file"
			: request->attr.type == pp_pmu_type("kprobe") && cause != EILSEQ
				? "it forbids probes in code that tracing itself needs, and has freed what ran only at boot; probe a caller"
				: "that instruction cannot be probed; try another line or offset");
	switch (cause) {
	case ENOENT:
	case EINVAL:
	case EOPNOTSUPP:
		return pp_fail(error, "this machine cannot sample %s: %s", name,
			       why_unsupported(request, place, cause));
	case ENOSPC:
		return pp_fail(
			error,
			"cannot open %s: the CPU's breakpoint registers or counters are all in use",
			name);
	case EBUSY:
		return pp_fail(error, "cannot open %s: another program has its PMU to itself",
			       name);
	case EMFILE:
		return pp_fail(
			error,
			"cannot open %s: each event needs a descriptor for each CPU and thread; raise ulimit -n",
			name);
	case EOVERFLOW:
		return pp_fail(error,
			       "cannot open %s: kernel.perf_event_max_stack allows %" PRId64
			       " frames; raise it",
			       name, pp_read_number(MAX_STACK, 0));
	case ENOSYS:
		return pp_fail(
			error,
			"this kernel or sandbox has no perf_event_open; -e soft_pt// works without it");
	default:
		return pp_fail(error, "cannot open %s: %s", name, strerror(cause));
	}
}
