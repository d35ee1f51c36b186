/* Which method gives the stacks. */
#include "record/stacks/state.h"

#include "record/stacks/copies.h"

static enum pp_call_graph_mode mode_of(const struct pp_stacks_plan *plan,
				       const struct pp_request *request)
{
	if (request->hidden || request->diverted ||
	    !(request->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		return PP_CALL_GRAPH_NONE;

	const enum pp_call_graph_mode mode = request->call_graph.mode
						     ? request->call_graph.mode
						     : plan->sampling->call_graph.mode;

	/* A limit on the depth is one on the kernel's chain; and samples in a trace pass us by. */
	return mode == PP_CALL_GRAPH_BEST && (request->attr.sample_max_stack ||
					      request->attr.aux_output || !pp_registers_all())
		       ? PP_CALL_GRAPH_FP
		       : mode;
}

static enum pp_stack_source program_for(const struct pp_request *request)
{
	return request->scope == PP_SCOPE_SCREENED          ? PP_SOURCE_PROBE
	       : request->attr.type == PERF_TYPE_TRACEPOINT ? PP_SOURCE_TRACEPOINT
							    : PP_SOURCE_SAMPLE;
}

/* Returns the highest mode of any request. */
static enum pp_call_graph_mode survey(struct pp_stacks *stacks, const struct pp_stacks_plan *plan,
				      struct pp_walker_config *config)
{
	enum pp_call_graph_mode highest = PP_CALL_GRAPH_NONE;

	for (size_t i = 0; i < plan->requests->list.count; i++) {
		const struct pp_request *request = plan->requests->list.items[i];
		const enum pp_call_graph_mode mode = mode_of(plan, request);
		const enum pp_stack_source source =
			mode >= PP_CALL_GRAPH_BEST ? program_for(request) : PP_SOURCE_NONE;

		PP_VEC_PUSH(&stacks->requests,
			    (struct pp_stacked_request){ source, request, request->attr });
		stacks->writes_history |= request->trace || request->attr.context_switch ||
					  request->attr.sample_regs_user;
		highest = PP_MAX(highest, mode);
		config->samples |= source == PP_SOURCE_SAMPLE;
		config->tracepoints |= source == PP_SOURCE_TRACEPOINT;
		config->probes |= source == PP_SOURCE_PROBE;
		if (source)
			config->rate =
				PP_MAX(config->rate,
				       request->attr.freq ? request->attr.sample_freq : UINT64_MAX);
	}
	return highest;
}

static void start_walker(struct pp_stacks *stacks, const struct pp_stacks_plan *plan,
			 const struct pp_walker_config *config, struct pp_error *why_not)
{
	if (plan->no_bpf)
		pp_error_set(why_not, "--no-bpf was given");
	else if (!pp_requests_last(plan->requests)->attr.use_clockid)
		pp_error_set(why_not, "beside a hardware trace, samples are not on BPF's clock");
	else
		stacks->walker = pp_bpf_walker_create(config, why_not);
}

static void adapt_requests(struct pp_stacks *stacks, const struct pp_stacks_plan *plan,
			   const char *why_not_bpf)
{
	uint32_t smallest = UINT32_MAX;

	for (size_t i = 0; i < stacks->requests.count; i++) {
		enum pp_stack_source *source = &stacks->requests.items[i].source;
		struct pp_request *request = plan->requests->list.items[i];

		if (*source && !stacks->walker) {
			const uint32_t size = pp_copies_request(&request->attr, plan->buffer_size);

			*source = PP_SOURCE_COPY;
			smallest = PP_MIN(smallest, size);
		} else if (*source) {
			request->attr.exclude_callchain_user = 1;
		}
		if (*source == PP_SOURCE_SAMPLE)
			request->program = pp_bpf_walker_program(stacks->walker, "sample_walk");
	}
	if (smallest != UINT32_MAX)
		pp_notes_addf(plan->notes, PP_LEVEL_INFO, "stacks-from-copies", 0,
			      "the recorder unwinds stacks from copies of %u kB: %s",
			      smallest >> 10, why_not_bpf);
}

int pp_stacks_choose(struct pp_stacks **chosen, const struct pp_stacks_plan *plan,
		     struct pp_error *error)
{
	static const char *const names[] = { [PP_CALL_GRAPH_FP] = "fp",
					     [PP_CALL_GRAPH_DWARF] = "dwarf",
					     [PP_CALL_GRAPH_LBR] = "lbr" };
	const enum pp_call_graph_mode asked = plan->sampling->call_graph.mode;
	const bool free_to_choose = !asked || asked >= PP_CALL_GRAPH_BEST;
	struct pp_stacks *stacks = pp_alloc(1, sizeof(*stacks));
	struct pp_walker_config config = {
		.off_cpu = plan->off_cpu && free_to_choose,
		.syscalls = plan->syscalls && free_to_choose,
		.all_waits = asked >= PP_CALL_GRAPH_BEST,
		.pending = &stacks->pending,
		.codes = &stacks->codes,
	};
	const enum pp_call_graph_mode mode = survey(stacks, plan, &config);
	const bool for_events = mode >= PP_CALL_GRAPH_BEST,
		   for_waits = config.off_cpu || config.syscalls;
	struct pp_error why_not = { "" };

	*chosen = NULL;
	stacks->epoll = -1;
	stacks->writes_history |= plan->sampling->data_mappings;
	if (for_waits && config.all_waits)
		config.rate = UINT64_MAX;
	if (for_events || for_waits)
		start_walker(stacks, plan, &config, &why_not);
	if (pp_failed(&why_not) && (mode == PP_CALL_GRAPH_BPF || asked == PP_CALL_GRAPH_BPF)) {
		pp_stacks_destroy(stacks);
		return pp_fail(error, "--call-graph bpf: %s; -g takes the best method that works",
			       why_not.text);
	}
	if (pp_failed(&why_not) && !for_events)
		pp_notes_addf(plan->notes, PP_LEVEL_INFO, "stacks-from-copies", 0,
			      "waits have native frames only: %s", why_not.text);
	adapt_requests(stacks, plan, why_not.text);
	if (mode > PP_CALL_GRAPH_NONE)
		pp_meta_set(plan->meta, PP_META_CALL_GRAPH,
			    !for_events      ? names[mode]
			    : stacks->walker ? "bpf"
					     : "copies");
	if (for_events || stacks->walker)
		*chosen = stacks;
	else
		pp_stacks_destroy(stacks);
	return 0;
}
