#include "record/events/sampling.h"

#include "base/file.h"
#include "base/parse.h"
#include "format/replay/record.h"
#include "record/events/pmu.h"
#include "record/events/tracer.h"
#include "stream/registers.h"
#include "stream/trace.h"

#include <inttypes.h>
#include <time.h>

#define MAX_RATE "/proc/sys/kernel/perf_event_max_sample_rate"

/* The same for all events, so that any record's event can be found. */
#define COMMON_FIELDS                                                                              \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

enum {
	DEFAULT_FREQUENCY = 4000,
	DEFAULT_STACK_DUMP = 8192,
	CLOCK_PERIOD_LEAST = 10000,
	IBS_PERIOD_STEP = 16,
	SPE_PERIOD_STEP = 256,
	INTEL_SLOTS = 0x400,
	INTEL_MEM_LOADS_AUX = 0x8203,
};

/* The kernel would silently use another period, and each sample would claim the one asked for. */
static void fit_period(struct pp_request *request, struct pp_notes *notes)
{
	struct perf_event_attr *attr = &request->attr;
	const uint64_t asked = attr->sample_period;
	uint64_t least = 1, step = 1;

	if (attr->freq)
		return;
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK) {
		least = CLOCK_PERIOD_LEAST;
	} else if (request->pmu && pp_starts_with(request->pmu, "ibs_")) {
		step = IBS_PERIOD_STEP;
	} else if (request->trace && !strcmp(request->trace, PP_TRACE_ARM_SPE)) {
		least = pp_pmu_number(request->pmu, "caps", "min_interval", 10);
		step = SPE_PERIOD_STEP;
	}
	attr->sample_period = PP_MAX(asked - asked % step, PP_MAX(least, step));
	if (attr->sample_period != asked)
		pp_notes_addf(notes, PP_LEVEL_INFO, "period-changed", 0,
			      "%s cannot have the period %" PRIu64 ", so it has %" PRIu64,
			      request->name, asked, (uint64_t)attr->sample_period);
}

static void set_rate(struct pp_request *request, const struct pp_sampling *sampling,
		     struct pp_notes *notes)
{
	struct perf_event_attr *attr = &request->attr;

	if (!attr->sample_period) {
		attr->freq = !sampling->period && !request->every_hit;
		attr->sample_period = sampling->period      ? sampling->period
				      : request->every_hit  ? 1
				      : sampling->frequency ? sampling->frequency
							    : DEFAULT_FREQUENCY;
	}

	const uint64_t most =
		attr->freq ? (uint64_t)pp_read_number(MAX_RATE, INT64_MAX) : UINT64_MAX;

	if (attr->sample_freq > most) {
		pp_notes_addf(notes, PP_LEVEL_INFO, "frequency-lowered", 0,
			      "sampling at %" PRIu64
			      " Hz, the most that kernel.perf_event_max_sample_rate allows",
			      most);
		attr->sample_freq = most;
	}
	fit_period(request, notes);
	/* Asked for its period, a software event samples every hit; and one hit of a tracepoint may
	 * count for many. */
	if (attr->freq || (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static int set_call_graph(struct pp_request *request, struct pp_callers graph,
			  struct pp_error *error)
{
	struct perf_event_attr *attr = &request->attr;

	graph.mode = request->call_graph.mode ? request->call_graph.mode : graph.mode;
	graph.stack_size =
		request->call_graph.stack_size ? request->call_graph.stack_size : graph.stack_size;
	graph.max_depth =
		request->call_graph.max_depth ? request->call_graph.max_depth : graph.max_depth;
	if (graph.mode <= PP_CALL_GRAPH_NONE)
		return 0;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = graph.max_depth;
	if (graph.mode == PP_CALL_GRAPH_FP && !attr->exclude_callchain_user &&
	    pp_register_named("lr") >= 0)
		attr->sample_regs_user |= UINT64_C(1)
					  << pp_register_named("lr"); /* a leaf's caller */
	if (graph.mode == PP_CALL_GRAPH_LBR) {
		if (attr->branch_sample_type)
			return pp_fail(
				error,
				"the branch records can hold a call graph or recent branches, not both");
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
					   PERF_SAMPLE_BRANCH_NO_CYCLES |
					   PERF_SAMPLE_BRANCH_NO_FLAGS;
	} else if (graph.mode == PP_CALL_GRAPH_DWARF) {
		attr->sample_stack_user =
			PP_MAX(attr->sample_stack_user,
			       graph.stack_size ? graph.stack_size : DEFAULT_STACK_DUMP);
		attr->exclude_callchain_user = 1;
		if (!pp_registers_all())
			return pp_fail(
				error,
				"stacks cannot be dumped on this architecture; use --call-graph fp");
		attr->sample_regs_user = pp_registers_all();
	}
	return 0;
}

static uint64_t field_if(bool wanted, uint64_t field)
{
	return wanted ? field : 0;
}

static int set_fields(struct pp_request *request, const struct pp_sampling *sampling,
		      struct pp_error *error)
{
	struct perf_event_attr *attr = &request->attr;

	if (!attr->branch_sample_type)
		attr->branch_sample_type = sampling->branches;
	attr->sample_regs_user = sampling->user_regs;
	attr->sample_regs_intr |= sampling->intr_regs;
	if (set_call_graph(request, sampling->call_graph, error) < 0)
		return -1;
	attr->sample_type |= field_if(request->format, PERF_SAMPLE_RAW) |
			     field_if(sampling->data, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC) |
			     field_if(sampling->phys_data, PERF_SAMPLE_PHYS_ADDR) |
			     field_if(sampling->data_page_size, PERF_SAMPLE_DATA_PAGE_SIZE) |
			     field_if(sampling->code_page_size, PERF_SAMPLE_CODE_PAGE_SIZE) |
			     field_if(sampling->weight, PERF_SAMPLE_WEIGHT_STRUCT) |
			     field_if(sampling->transaction, PERF_SAMPLE_TRANSACTION) |
			     field_if(sampling->cgroups, PERF_SAMPLE_CGROUP) |
			     field_if(attr->branch_sample_type, PERF_SAMPLE_BRANCH_STACK) |
			     field_if(attr->sample_regs_user, PERF_SAMPLE_REGS_USER) |
			     field_if(attr->sample_regs_intr, PERF_SAMPLE_REGS_INTR) |
			     field_if(attr->sample_stack_user, PERF_SAMPLE_STACK_USER) |
			     field_if(attr->aux_sample_size, PERF_SAMPLE_AUX);
	return 0;
}

/* Traces, and two events of Intel's that are there only to lead others. */
static bool only_leads(const struct pp_request *request)
{
	const uint64_t config = request->attr.config;

	return request->trace ||
	       (request->pmu && (config == INTEL_SLOTS || config == INTEL_MEM_LOADS_AUX) &&
		pp_pmu_has(request->pmu, "events",
			   config == INTEL_SLOTS ? "slots" : "mem-loads-aux"));
}

/* With the modifier S, one event of a group takes the samples, and the others are read with each.
 */
static bool samples_for_group(const struct pp_requests *requests, size_t index)
{
	const size_t leader = pp_requests_leader(requests, index);
	const uint32_t kind = requests->list.items[index]->hybrid_type;

	if (!requests->list.items[index]->group || !only_leads(requests->list.items[leader]))
		return index == leader;
	for (size_t i = leader + 1; i < index; i++) {
		const uint32_t other = requests->list.items[i]->hybrid_type;

		if (pp_requests_leader(requests, i) == leader && (!kind || !other || other == kind))
			return false;
	}
	return index != leader;
}

static int configure(struct pp_requests *requests, size_t index, const struct pp_sampling *sampling,
		     struct pp_notes *notes, struct pp_error *error)
{
	struct pp_request *request = requests->list.items[index];
	struct pp_request *leader = requests->list.items[pp_requests_leader(requests, index)];
	struct perf_event_attr *attr = &request->attr;

	if ((sampling->all_user || sampling->all_kernel) && !request->levels_chosen) {
		/* Unless the hypervisor is left out too, branch records need privilege. */
		attr->exclude_kernel = attr->exclude_hv = sampling->all_user;
		attr->exclude_user = sampling->all_kernel;
		request->levels_chosen = true;
	}
	if (request != leader)
		attr->pinned = attr->exclusive = 0;
	attr->sample_type |= PERF_SAMPLE_IP;
	/* Before Linux 6.12 this forbids inheritance, which a group takes from its leader. */
	attr->sample_type |= field_if(request == leader && request->reads_group, PERF_SAMPLE_READ);
	if (request->trace) {
		if (pp_tracer_configure(request, sampling->period, error) < 0)
			return -1;
		fit_period(request, notes);
		return 0;
	}
	if ((attr->aux_sample_size || attr->aux_output) && !leader->trace)
		return pp_fail(error, "%s needs a group that a trace leads, as in {intel_pt//,%s}",
			       request->name, request->name);
	if (attr->aux_sample_size)
		pp_tracer_prepare_for_samples(leader);
	if (leader->reads_group && !samples_for_group(requests, index)) {
		pp_request_count_only(request);
		return 0;
	}
	if (request->reads_group || leader->reads_group) {
		attr->sample_type |= PERF_SAMPLE_READ;
		attr->read_format = PERF_FORMAT_ID | field_if(request->group, PERF_FORMAT_GROUP);
	}
	set_rate(request, sampling, notes);
	return set_fields(request, sampling, error);
}

static void add_tracking(struct pp_requests *requests, const struct pp_sampling *sampling,
			 bool traced, bool kernel_traced)
{
	if (sampling->switches || traced)
		pp_requests_add_hidden(requests, "task switches", PP_SCOPE_TARGET)
			->attr.context_switch = 1;
	if (kernel_traced) {
		struct pp_request *changes =
			pp_requests_add_hidden(requests, "changes to the kernel", PP_SCOPE_CODE);

		changes->attr.text_poke = changes->attr.ksymbol = 1;
	}

	struct perf_event_attr *attr =
		&pp_requests_add_hidden(requests, "tasks and mappings", PP_SCOPE_PROCESSES)->attr;

	attr->mmap = attr->mmap2 = attr->build_id = attr->comm = attr->comm_exec = attr->task =
		attr->ksymbol = 1;
	attr->mmap_data = sampling->data || sampling->data_mappings ||
			  sampling->call_graph.mode == PP_CALL_GRAPH_DWARF;
	attr->cgroup = sampling->cgroups;
	attr->text_poke = kernel_traced;
}

int pp_sampling_apply(const struct pp_sampling *sampling, struct pp_requests *requests,
		      struct pp_notes *notes, struct pp_error *error)
{
	bool traced = false, kernel_traced = false;

	for (size_t i = 0; i < requests->list.count; i++) {
		const struct pp_request *request = requests->list.items[i];

		if (configure(requests, i, sampling, notes, error) < 0)
			return -1;
		traced |= request->trace != NULL;
		kernel_traced |= request->trace && !request->attr.exclude_kernel;
	}
	add_tracking(requests, sampling, traced, kernel_traced);
	for (size_t i = 0; i < requests->list.count; i++) {
		struct perf_event_attr *attr = &requests->list.items[i]->attr;

		attr->sample_type |= COMMON_FIELDS;
		attr->read_format |= PP_FORMAT_LOST | PP_FORMAT_TIMES;
		attr->sample_id_all = 1;
		/* A trace's timestamps convert only to the kernel's own clock for events. */
		attr->use_clockid = !traced;
		attr->clockid = traced ? 0 : CLOCK_MONOTONIC;
	}
	return 0;
}
