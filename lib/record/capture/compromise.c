#include "record/capture/compromise.h"

#include "record/events/pmu.h"
#include "record/events/terms.h"

#include <errno.h>
#include <unistd.h>

/* Whether the kernel takes the same attr for a software event: if so, it is the PMU that objects.
 */
static bool kernel_knows(const struct pp_request *request)
{
	struct pp_request trial = { .attr = request->attr };

	trial.attr.type = PERF_TYPE_SOFTWARE;
	trial.attr.config = PERF_COUNT_SW_DUMMY;
	trial.attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_AUX);
	trial.attr.aux_sample_size = trial.attr.aux_output = 0;
	trial.attr.disabled = trial.attr.exclude_kernel = 1;

	const int fd = pp_request_open(&trial, (struct pp_event_place){ 0, -1, -1 });

	return fd >= 0 ? close(fd) == 0 : errno != EINVAL;
}

/* Newest first. */
static bool drop_feature(struct pp_request *request, struct pp_notes *notes)
{
	struct perf_event_attr *attr = &request->attr;

	if (kernel_knows(request)) {
		const bool excluded = attr->exclude_guest;

		/* Some PMUs cannot tell: IBS, and so AMD's precise events. */
		attr->exclude_guest = 0;
		return excluded;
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
	} else {
		return false;
	}
	return true;
}

static bool give_up_privilege(struct pp_request *request, struct pp_notes *notes)
{
	if (request->physical_by_default && pp_pmu_term(request, "pa_enable")) {
		pp_pmu_field_set(pp_pmu_field(request->pmu, "pa_enable"), request, 0);
		pp_notes_addf(
			notes, PP_LEVEL_INFO, "no-physical-addresses", 0,
			"physical addresses are left out; to include them, run as root or with CAP_PERFMON");
		return true;
	}
	if (request->attr.text_poke && request->scope == PP_SCOPE_PROCESSES) {
		/* It shows the kernel's code, so it needs what a trace of that does. */
		request->attr.text_poke = 0;
		return true;
	}
	if (request->attr.exclude_kernel || pp_request_needs_kernel(request))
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

/* For an event that is opened only on its own kind of core: lets the CPU choose its PMU. */
static bool drop_core_type(struct pp_request *request)
{
	struct perf_event_attr *attr = &request->attr;
	const bool typed = (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE) &&
			   attr->config >> 32;

	if (typed)
		attr->config = (uint32_t)attr->config;
	return typed;
}

/* Gives up one thing that might be why the kernel refused. False if there is nothing left. */
static bool fall_back(struct pp_request *request, struct pp_event_place place, int cause,
		      struct pp_notes *notes)
{
	struct perf_event_attr *attr = &request->attr;

	if (cause == ESRCH || cause == EBUSY)
		return false;
	if (pp_is_denial(cause))
		return give_up_privilege(request, notes);
	if (cause == ENOENT && ((place.cpu >= 0 && drop_core_type(request)) ||
				(request->hybrid_type && use_own_name(request))))
		return true;
	if (cause == EINVAL && (attr->exclude_kernel || attr->exclude_user || attr->exclude_hv) &&
	    !pp_pmu_term(request, "swfilt") &&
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

int pp_request_negotiate(struct pp_request *request, struct pp_event_place place,
			 struct pp_notes *notes)
{
	const struct perf_event_attr asked = request->attr;
	struct pp_notes given_up = { 0 };
	int fd, cause;

	do {
		fd = pp_request_open(request, place);
		cause = errno;
	} while (fd < 0 && fall_back(request, place, cause, &given_up));
	if (fd < 0)
		request->attr = asked;
	else
		pp_notes_add_all(notes, &given_up);
	pp_notes_free(&given_up);
	return fd < 0 ? -cause : fd;
}
