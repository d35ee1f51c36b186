#include "plan.h"

#include "cli/options.h"
#include "contents.h"
#include "needs.h"

#include <unistd.h>

struct plan {
	struct request *request;
	struct needs needs;
	struct contents contents;
	bool has[ROLE_END];
	enum role timer;  /* the stage that gets --time */
	const char *file; /* the one input; NULL for all the operands */
	char **command;   /* what to record, if anything */
};

static bool given(const struct plan *plan, enum role role, const char *names)
{
	return request_find(plan->request, role, names);
}

static void add_argument(struct pipeline *pipeline, const struct argument *argument)
{
	char *word = argument->value && argument->attached
			     ? pp_format("--%s=%s", argument->name, argument->value)
		     : argument->letter ? pp_format("-%c", argument->letter)
					: pp_format("--%s", argument->name);

	pipeline_add(pipeline, word);
	if (argument->value && !argument->attached)
		pipeline_add(pipeline, argument->value);
	free(word);
}

static void add_if(struct pipeline *pipeline, bool wanted, const char *word)
{
	if (wanted)
		pipeline_add(pipeline, word);
}

static void survey_recorder(struct plan *plan)
{
	const struct request *request = plan->request;
	struct contents *contents = &plan->contents;

	for (size_t i = 0; i < request->arguments.count; i++)
		if (request->arguments.items[i].role == RECORD &&
		    !strcmp(request->arguments.items[i].name, "event"))
			contents_add_events(contents, request->arguments.items[i].value);
	contents->unnamed = true;
	/* On Arm, memory is sampled by a trace. */
	contents->unknown = plan->needs.memory || given(plan, RECORD, "mem");
	contents->spans = request->verb == VERB_TRACE || given(plan, RECORD, "@(bpf|syscalls)");
	contents->unpaired = (plan->needs.waits || given(plan, RECORD, "@(off-cpu|lock|kwork)")) &&
			     !given(plan, RECORD, "bpf");
}

static void survey_files(struct plan *plan)
{
	const struct request *request = plan->request;
	bool any = plan->file;

	if (plan->file)
		contents_add_file(&plan->contents, plan->file);
	for (size_t i = 0; !plan->file && i < request->arguments.count; i++) {
		if (request_is_file(request, &request->arguments.items[i])) {
			contents_add_file(&plan->contents, request->arguments.items[i].value);
			any = true;
		}
	}
	if (!any)
		contents_add_file(&plan->contents, "-");
}

static void choose_stages(struct plan *plan)
{
	const struct contents *contents = &plan->contents;

	plan->has[RECORD] = plan->request->records && !plan->file;
	if (plan->has[RECORD])
		survey_recorder(plan);
	else
		survey_files(plan);
	for (enum role role = DECODE; role < ROLE_END; role++)
		plan->has[role] = given(plan, role, "*");
	plan->has[DECODE] |= contents->trace || contents->unknown;
	plan->has[SPANS] |= contents->unpaired;
	plan->has[SYMBOLIZE] |= contents->unnamed || plan->has[DECODE] ||
				given(plan, EVERY_STAGE, "!(verbose|kcore)");
	plan->has[FILTER] |= plan->request->verb == VERB_TRACE && !plan->has[SYMBOLIZE] &&
			     given(plan, EARLIEST_STAGE, "time");
	plan->has[LAST] = true;

	/* The earliest stage sees the whole recording. pt-decode would let samples through. */
	plan->timer = contents->trace && !contents->samples && !contents->unknown ? DECODE : SPANS;
	while (!plan->has[plan->timer])
		plan->timer++;
	plan->needs.rows |= plan->timer != DECODE && given(plan, EARLIEST_STAGE, "time");
}

static void add_recorder_defaults(struct pipeline *pipeline, const struct plan *plan)
{
	const struct needs *needs = &plan->needs;
	const bool sampled = !plan->contents.trace, tracing = plan->request->verb == VERB_TRACE;

	add_if(pipeline,
	       !plan->request->command && !given(plan, RECORD, "@(pid|tid|cpu|all-cpus|cgroup)"),
	       "-a");
	add_if(pipeline, sampled && needs->callers && !given(plan, RECORD, "@(callers|call-graph)"),
	       "-g");
	add_if(pipeline, sampled && needs->branches && !given(plan, RECORD, "branch-*"), "-b");
	add_if(pipeline, needs->memory && !given(plan, RECORD, "@(mem|data|event)"), "--mem");
	add_if(pipeline, needs->waits && !given(plan, RECORD, "off-cpu"), "--off-cpu");
	add_if(pipeline, tracing && !given(plan, RECORD, "syscalls"), "--syscalls");
}

static void add_decoder_defaults(struct pipeline *pipeline, const struct plan *plan)
{
	const struct needs *needs = &plan->needs;
	const bool flow = plan->contents.flow && !plan->contents.unknown;

	if (given(plan, DECODE, "@(calls|itrace|stacks|counts|call-graph)"))
		return;
	if (flow && needs->calls) {
		pipeline_add(pipeline, "--call-graph");
		return;
	}
	add_if(pipeline,
	       needs->callers && (plan->contents.flow || !plan->contents.trace) && !needs->memory,
	       "--stacks");
	add_if(pipeline, flow && !needs->rows && !given(plan, DECODE, "slowest"), "--counts");
}

/* The default keys of spans include their callers, and those of other views their lines. */
static void add_symbolizer_defaults(struct pipeline *pipeline, const struct plan *plan)
{
	const struct contents *contents = &plan->contents;
	const bool spans = plan->has[SPANS] || contents->spans || contents->unknown;

	add_if(pipeline,
	       !plan->needs.callers && !plan->needs.causes && !spans && !contents->trace &&
		       !given(plan, SYMBOLIZE, "no-stacks"),
	       "--no-stacks");
	add_if(pipeline, !plan->needs.lines && !spans && !given(plan, SYMBOLIZE, "no-lines"),
	       "--no-lines");
}

bool plan_writes_flame_file(const struct request *request)
{
	return request->verb == VERB_FLAME && isatty(STDOUT_FILENO) &&
	       !request_find(request, LAST, "@(output|format)");
}

static void add_verb_defaults(struct pipeline *pipeline, const struct plan *plan)
{
	const enum verb_kind verb = plan->request->verb;
	const bool tree = verb == VERB_TREE && !given(plan, LAST, "@(callers|callees|function)");
	const bool flame = verb == VERB_FLAME && !given(plan, LAST, "format");
	const bool summary = plan->request->summary;
	const bool sorted = (verb == VERB_STAT || summary) && !given(plan, LAST, "@(sort|fields)");

	add_if(pipeline, tree && !given(plan, LAST, "?(no-)children"), "--children");
	add_if(pipeline, tree && !given(plan, LAST, "call-graph"), "-g");
	add_if(pipeline, verb == VERB_TOP && !given(plan, LAST, "live"), "--live");
	add_if(pipeline, flame, "--format");
	add_if(pipeline, flame, "flamegraph");
	add_if(pipeline, plan_writes_flame_file(plan->request), "-o");
	add_if(pipeline, plan_writes_flame_file(plan->request), FLAME_FILE);
	add_if(pipeline, sorted, "--sort");
	add_if(pipeline, sorted, summary ? "syscall" : "event");
	add_if(pipeline, verb == VERB_TRACE && !summary, "--listing");
}

static bool is_for(struct plan *plan, const struct argument *argument, enum role role)
{
	if (argument->role == EVERY_STAGE)
		return role != RECORD &&
		       tool_option(&plan->request->tools[role], argument->name, 0);
	return argument->role == EARLIEST_STAGE ? role == plan->timer : argument->role == role;
}

static void add_file(struct pipeline *pipeline, const char *name)
{
	char *safe = pp_format("%s%s", name[0] == '-' && name[1] ? "./" : "", name);

	pipeline_add(pipeline, safe);
	free(safe);
}

static void add_inputs(struct pipeline *pipeline, const struct plan *plan)
{
	const struct request *request = plan->request;

	if (plan->file) {
		add_file(pipeline, plan->file);
		return;
	}
	add_if(pipeline, plan->command, "--");
	for (char **word = plan->command; word && *word; word++)
		pipeline_add(pipeline, *word);
	for (size_t i = 0; i < request->arguments.count; i++)
		if (request_is_file(request, &request->arguments.items[i]))
			add_file(pipeline, request->arguments.items[i].value);
}

/* All that come before the last. */
static void add_filters(struct pipeline *pipeline, struct plan *plan)
{
	const struct request *request = plan->request;

	for (enum role role = RECORD; role < LAST; role++) {
		if (!plan->has[role])
			continue;
		pipeline_begin(pipeline, request->tools[role].name);
		if (role == RECORD)
			add_recorder_defaults(pipeline, plan);
		else if (role == DECODE)
			add_decoder_defaults(pipeline, plan);
		else if (role == SYMBOLIZE)
			add_symbolizer_defaults(pipeline, plan);
		for (size_t i = 0; i < request->arguments.count; i++)
			if (is_for(plan, &request->arguments.items[i], role))
				add_argument(pipeline, &request->arguments.items[i]);
		if (pipeline->stages.count == 1)
			add_inputs(pipeline, plan);
	}
}

static bool has_filters(const struct plan *plan)
{
	return memchr(plan->has, true, LAST);
}

/* A further input of the last stage, through filters of its own; returns those, or NULL. */
static struct pipeline *add_side_input(struct pipeline *pipeline, const struct plan *outer,
				       const char *file)
{
	struct plan plan = { outer->request, outer->needs, .file = file };

	choose_stages(&plan);
	if (outer->timer == LAST) {
		plan.timer = LAST;
	} else if (plan.timer == LAST && given(&plan, EARLIEST_STAGE, "time")) {
		plan.has[FILTER] = true;
		plan.timer = FILTER;
	}

	struct pipeline *filters = has_filters(&plan) ? pipeline_substitute(pipeline) : NULL;

	if (filters)
		add_filters(filters, &plan);
	else
		add_file(pipeline, file);
	return filters;
}

/* The browser shows the pipeline of each view, and has to know how its inputs were made. */
static void tell_origin(struct pipeline *pipeline, const struct request *request,
			const char *option, const struct pipeline *origin)
{
	struct pp_buf text = { 0 };

	if (request->verb != VERB_BROWSE || request->show || !origin || !origin->stages.count)
		return;
	pipeline_show(&text, origin);
	pipeline_add(pipeline, option);
	pipeline_add(pipeline, pp_buf_c_string(&text));
	pp_buf_free(&text);
}

/* The files of a diff arrive through pipes, whose names mean nothing. A gate shows none. */
static void add_labels(struct pipeline *pipeline, const struct request *request)
{
	if (request->verb != VERB_DIFF || request_find(request, LAST, "@(base|new|label)"))
		return;
	for (size_t i = 0; i < request->arguments.count; i++) {
		if (request->arguments.items[i].role == OPERAND) {
			pipeline_add(pipeline, "--label");
			pipeline_add(pipeline, request->arguments.items[i].value);
		}
	}
}

/* histo-diff runs a pipeline for each of two commands, as often as it needs. */
static void add_runs_of(struct pipeline *pipeline, const struct plan *outer, const char *option,
			char **command)
{
	struct plan plan = { outer->request, outer->needs, .command = command };
	struct pipeline filters = { 0 };
	struct pp_buf text = { 0 };

	choose_stages(&plan);
	add_filters(&filters, &plan);
	pipeline_show(&text, &filters);
	pipeline_add(pipeline, option);
	pipeline_add(pipeline, pp_buf_c_string(&text));
	pp_buf_free(&text);
	pipeline_free(&filters);
}

static void add_last_arguments(struct pipeline *pipeline, struct plan *plan)
{
	const struct request *request = plan->request;

	for (size_t i = 0; i < request->arguments.count; i++) {
		struct argument argument = request->arguments.items[i];
		const char *value = argument.value;
		const bool baseline = argument.role == LAST && (!strcmp(argument.name, "diff") ||
								!strcmp(argument.name, "baseline"));

		argument.value = baseline ? NULL : value;
		if (is_for(plan, &argument, LAST))
			add_argument(pipeline, &argument);
		if (baseline || (argument.role == OPERAND && request->verb == VERB_DIFF))
			tell_origin(pipeline, request, "--baseline-origin",
				    add_side_input(pipeline, plan, value));
		else if (argument.role == OPERAND && !request_is_file(request, &argument))
			pipeline_add(pipeline, value);
	}
}

void plan_pipeline(struct pipeline *pipeline, struct request *request)
{
	struct plan plan = { request, needs_of(request), .timer = FILTER,
			     .command = request->command };

	if (request->verb != VERB_DIFF) {
		choose_stages(&plan);
		add_filters(pipeline, &plan);
	}

	const size_t filters = pipeline->stages.count;

	pipeline_begin(pipeline, request->tools[LAST].name);
	add_verb_defaults(pipeline, &plan);
	tell_origin(pipeline, request, "--origin",
		    &(struct pipeline){ { pipeline->stages.items, filters } });
	add_labels(pipeline, request);
	if (request->other_command) {
		add_runs_of(pipeline, &plan, "--base-from", request->command);
		add_runs_of(pipeline, &plan, "--new-from", request->other_command);
	}
	add_last_arguments(pipeline, &plan);
	if (request->verb != VERB_DIFF && !filters)
		add_inputs(pipeline, &plan);
}
