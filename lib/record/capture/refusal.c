#include "record/capture/refusal.h"

#include "base/file.h"
#include "base/parse.h"
#include "record/events/pmu.h"
#include "stream/trace.h"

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

bool pp_is_denial(int cause)
{
	return cause == EACCES || cause == EPERM;
}

/* IBS samples at every level. From Linux 6.14, the term swfilt has the kernel drop the others. */
static bool is_unfiltered_ibs(const struct pp_request *request)
{
	return request->pmu && pp_starts_with(request->pmu, "ibs_") &&
	       !pp_pmu_has(request->pmu, "format", "swfilt");
}

/* PERF_PMU_CAP_NO_EXCLUDE, which sysfs does not show. */
static bool cannot_exclude(const struct pp_request *request)
{
	return is_unfiltered_ibs(request) ||
	       (request->pmu && !request->trace &&
		(request->scope == PP_SCOPE_SYSTEM || !strcmp(request->pmu, "msr")));
}

static bool watches_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_BREAKPOINT && attr->bp_addr >> 63;
}

/* It records the kernel's addresses even where the kernel is left out. */
static bool is_bts(const struct pp_request *request)
{
	return request->trace && !strcmp(request->trace, PP_TRACE_INTEL_BTS);
}

static bool is_locked_down(void)
{
	char *modes = pp_sysfs_read("kernel/security/lockdown");
	const bool locked = modes && strstr(modes, "[confidentiality]");

	free(modes);
	return locked;
}

/* Most tracepoints fire in the kernel: leaving it out would record nothing. */
bool pp_request_needs_kernel(const struct pp_request *request)
{
	return request->attr.sample_type & PERF_SAMPLE_PHYS_ADDR ||
	       request->attr.branch_sample_type &
		       (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV) ||
	       watches_kernel(&request->attr) || is_bts(request) ||
	       (!request->attr.exclude_kernel &&
		(request->levels_chosen || request->format || cannot_exclude(request)));
}

static int explain_denial(struct pp_request *request, struct pp_event_place place,
			  struct pp_error *error)
{
	const int64_t level = pp_read_number(PARANOID, 2);
	const bool all_tasks = place.pid == -1 || place.cgroup;
	const int needed = request->attr.type == PERF_TYPE_TRACEPOINT &&
					   request->attr.sample_type & PERF_SAMPLE_RAW
				   ? -1
			   : all_tasks                        ? 0
			   : pp_request_needs_kernel(request) ? 1
							      : 2;

	if (watches_kernel(&request->attr))
		return pp_fail(
			error,
			"not allowed to record %s: a breakpoint in the kernel needs root or CAP_SYS_ADMIN",
			request->name);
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
	if (level <= needed &&
	    (pp_pmu_term(request, "pa_enable") || pp_pmu_term(request, "pct_enable")))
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

static const char *why_no_breakpoint(const struct perf_event_attr *attr)
{
	if (watches_kernel(attr) && attr->exclude_kernel)
		return "the address is the kernel's, which is left out; drop the modifier u";
	if (attr->bp_type == HW_BREAKPOINT_R)
		return "this CPU cannot watch reads alone; use rw";
	if (attr->bp_type == HW_BREAKPOINT_X)
		return "one on an instruction takes no length, and cannot be in code that tracing itself needs";
	return "the address must be a multiple of the length, which is 1, 2, 4 or 8";
}

static const char *why_no_probe(const struct pp_request *request, int cause)
{
	if (cause == ENOENT)
		return "there is no such function or file";
	if (cause == EADDRNOTAVAIL)
		return "several functions have that name, and their addresses are hidden; set kernel.kptr_restrict to 1";
	if (cause == EIO)
		return "its file system does not allow probes; copy the file to another";
	if (request->attr.type == pp_pmu_type("kprobe") && cause != EILSEQ)
		return "it forbids probes in code that tracing itself needs, and has freed what ran only at boot; probe a caller";
	return "that instruction cannot be probed; try another line or offset";
}

static const char *why_unsupported(const struct pp_request *request, struct pp_event_place place,
				   int cause)
{
	const struct perf_event_attr *attr = &request->attr;

	if (attr->type == PERF_TYPE_BREAKPOINT && cause != ENOENT)
		return why_no_breakpoint(attr);
	if (cannot_exclude(request) && (attr->exclude_kernel || attr->exclude_user))
		return is_unfiltered_ibs(request)
			       ? "before Linux 6.14, IBS cannot leave out the kernel or user space; drop the modifier"
			       : "its PMU cannot leave out the kernel or user space; drop the modifier";
	if (cause == EINVAL && strstr(request->name, "topdown-") && request->pmu &&
	    pp_pmu_has(request->pmu, "events", "slots"))
		return "it is only read, in a group that slots leads, as in {slots,cycles,topdown-retiring}:S";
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
	return "the kernel rejects its terms, modifiers or period, or its PMU can only count";
}

int pp_request_explain(struct pp_request *request, struct pp_event_place place, int cause,
		       struct pp_error *error)
{
	const char *name = request->name;

	if (cause == EPERM && is_locked_down())
		return pp_fail(
			error,
			"not allowed to record %s: the kernel is locked down, which forbids even root its probes and registers; boot without lockdown=confidentiality",
			name);
	if (pp_is_denial(cause))
		return explain_denial(request, place, error);
	if (request->scope == PP_SCOPE_SCREENED && cause != EMFILE)
		return pp_fail(error, "the kernel cannot place %s: %s", name,
			       why_no_probe(request, cause));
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
		return pp_fail(
			error, "cannot open %s: another program or event has its PMU to itself%s",
			name,
			request->trace || request->attr.branch_sample_type
				? "; on older CPUs, traces and branch records also exclude each other"
				: "");
	case E2BIG:
		return pp_fail(error, "cannot open %s: %s", name,
			       *pp_request_config(request, 3)
				       ? "its terms in config3 need Linux 6.3"
				       : "its group is too large to be read; split the group");
	case ENODATA:
		return pp_fail(
			error,
			"cannot open %s: this CPU tells a load's source only in a group that mem-loads-aux leads; use --mem",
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
