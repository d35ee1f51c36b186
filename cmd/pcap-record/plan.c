#include "plan.h"

#include "record/capture/refusal.h"
#include "record/events/filter.h"
#include "record/events/syntax.h"
#include "stream/trace.h"

#include <unistd.h>

static void die_unless_parsed(int result, const struct pp_error *error)
{
	if (result < 0)
		pp_die(result == PP_EVENTS_MISTYPED ? PP_EXIT_USAGE : PP_EXIT_FAILED, "%s",
		       error->text);
}

static void add_events(struct plan *plan, const char *text)
{
	struct pp_error error;

	die_unless_parsed(pp_parse_events(&plan->requests, text, &error), &error);
}

static void resolve_probes(struct plan *plan, const struct recording_options *options)
{
	struct pp_error error;

	die_unless_parsed(pp_probes_resolve(&plan->probes, &plan->requests, &options->sampling,
					    &plan->notes, &error),
			  &error);
}

static void add_filter(struct plan *plan, size_t first, const char *text)
{
	struct pp_error error;
	bool any = false;

	for (size_t i = first; i < plan->requests.list.count; i++) {
		struct pp_request *request = plan->requests.list.items[i];

		if (!request->format && !request->trace &&
		    (any || i + 1 < plan->requests.list.count))
			continue;
		if (pp_request_add_filter(request, text, &error) < 0)
			pp_die(PP_EXIT_USAGE, "--filter '%s': %s", text, error.text);
		any = true;
	}
}

static void add_named_events(struct plan *plan, const struct event_arguments *events)
{
	for (size_t i = 0, first = 0; i < events->list.count; i++) {
		if (events->list.items[i].is_filter) {
			add_filter(plan, first, events->list.items[i].text);
		} else if (!waits_take_event(&plan->waits, events->list.items[i].text)) {
			first = plan->requests.list.count;
			add_events(plan, events->list.items[i].text);
		}
	}
}

static bool has_cycle_counter(const struct pp_request *cycles)
{
	struct pp_request trial = { .attr = { cycles->attr.type, .config = cycles->attr.config,
					      .sample_period = UINT32_MAX, .disabled = 1,
					      .exclude_kernel = 1 } };
	const int fd = pp_request_open(&trial, (struct pp_event_place){ 0, -1, -1 });

	return fd >= 0 && close(fd) == 0;
}

static void add_default_event(struct plan *plan)
{
	const size_t first = plan->requests.list.count;

	add_events(plan, "cycles");
	for (size_t i = first; i < plan->requests.list.count; i++) {
		struct pp_request *request = plan->requests.list.items[i];

		request->is_default = request->most_precise = true;
		request->attr.precise_ip = 3;
	}
	/* Time off the CPU adds up only with a clock, which cycles become only without a PMU. */
	if (plan->waits.off_cpu && has_cycle_counter(pp_requests_last(&plan->requests)))
		add_events(plan, "cpu-clock");
}

static void resolve_tracers(struct plan *plan, const struct recording_options *options)
{
	bool traced = false;

	for (size_t i = 0; i < plan->requests.list.count; i++) {
		const char *trace = plan->requests.list.items[i]->trace;

		traced |= trace != NULL;
		if (!trace || strcmp(trace, PP_TRACE_INTEL_BTS) != 0 || plan->target.per_thread)
			continue;
		if (!command_is_target(options) && !pp_target_has_tasks(&plan->target))
			pp_usage_error(
				"intel_bts has no timestamps to tell tasks apart; give a command, -p or -t");
		plan->target.per_thread = true;
		pp_notes_addf(&plan->notes, PP_LEVEL_INFO, "not-inherited", 0,
			      "intel_bts does not follow new threads or processes");
	}
	if (options->sizes.overwrite && !traced)
		pp_usage_error("--snapshot needs a hardware trace, such as -e intel_pt//");
}

static void choose_stacks(struct plan *plan, const struct recording_options *options,
			  const struct pp_sampling *sampling)
{
	const struct waits *waits = &plan->waits;
	const struct pp_stacks_plan stacks = {
		.requests = &plan->requests,
		.sampling = sampling,
		.buffer_size = options->sizes.data,
		.no_bpf = waits->no_bpf,
		.off_cpu = waits->programs && waits->off_cpu,
		.syscalls = waits->programs && waits->syscalls,
		.meta = &plan->meta,
		.notes = &plan->notes,
	};
	struct pp_error error;

	if (pp_stacks_choose(&plan->stacks, &stacks, &error) < 0)
		pp_die(PP_EXIT_FAILED, "%s", error.text);
}

void plan_make(struct plan *plan, const struct recording_options *options)
{
	struct pp_sampling sampling = options->sampling;
	struct pp_error error;

	*plan = (struct plan){ .target = options->target, .waits = options->waits };
	add_named_events(plan, &options->events);
	resolve_probes(plan, options);
	if (options->memory_ops && pp_add_memory_events(&plan->requests, options->memory_ops,
							options->memory_latency, &error) < 0)
		pp_die(PP_EXIT_FAILED, "%s", error.text);
	if (!plan->requests.list.count && waits_want_samples(&plan->waits))
		add_default_event(plan);
	waits_request(&plan->waits, &(struct wait_plan){ &plan->requests, &sampling, &plan->target,
							 &plan->meta, &plan->notes });
	pp_target_note_descendants(&plan->target, &plan->notes);
	resolve_tracers(plan, options);
	if (pp_sampling_apply(&sampling, &plan->requests, &plan->notes, &error) < 0)
		pp_die(PP_EXIT_USAGE, "%s", error.text);
	choose_stacks(plan, options, &sampling);
}

void plan_free(struct plan *plan)
{
	pp_probes_free(&plan->probes);
	pp_requests_free(&plan->requests);
	pp_notes_free(&plan->notes);
	waits_deinit(&plan->waits);
	pp_stacks_destroy(plan->stacks);
	pp_meta_free(&plan->meta);
}
