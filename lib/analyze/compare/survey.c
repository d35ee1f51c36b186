#include "analyze/compare/survey.h"

#include "analyze/compare/contexts.h"
#include "base/file.h"
#include "stream/event.h"
#include "stream/path_sums.h"

/* How a function was entered and left, by which a flow without a call graph tells its calls. */
struct passes {
	uint64_t entries, returns, jumps, calls;
	bool loops_at_entry;
};

/* The sums of one event. */
struct sums {
	struct pp_cost_graph *graph;
	bool any_edges, any_stacks;
	struct pp_contexts contexts;
	PP_VEC(struct passes) passes; /* by function */

	/* By the stream's ids: */
	PP_VEC(uint64_t) by_location;
	PP_VEC(uint32_t) context_by_stack;
};

struct site {
	uint32_t function; /* 0 until it is worked out */
	bool is_entry;
};

struct pp_survey {
	struct pp_builds *builds;
	const struct pp_defs *defs;
	enum pp_side side;
	bool lines, splits_cores;
	PP_VEC(struct sums) events;
	PP_VEC(pp_id) callers;
	struct pp_buf text;

	/* By the stream's ids: */
	PP_VEC(uint32_t) by_event; /* 1 + its index */
	PP_VEC(struct site) sites;
	struct pp_map functions; /* mapping, symbol -> function */
	struct pp_path_sums executions;
};

pp_col_set pp_survey_columns(void)
{
	return PP_COL_BIT(PP_COL_IP) | PP_COL_BIT(PP_COL_STACK) | PP_EDGE_COLUMNS;
}

struct pp_survey *pp_survey_create(struct pp_builds *builds, const struct pp_defs *defs,
				   enum pp_side side, bool lines, bool splits_cores)
{
	struct pp_survey *survey = pp_alloc(1, sizeof(*survey));

	*survey = (struct pp_survey){ builds, defs, side, lines, splits_cores };
	return survey;
}

static pp_key file_key(struct pp_survey *survey, pp_id path)
{
	return path ? pp_builds_key(survey->builds,
				    pp_bytes_of(pp_basename(pp_string(survey->defs, path))))
		    : 0;
}

/* The function of one of a location's frames. */
static uint32_t function_of(struct pp_survey *survey, struct pp_location location,
			    struct pp_frame frame)
{
	uint64_t *known = pp_map_at(&survey->functions, location.mapping, frame.symbol);

	if (*known)
		return (uint32_t)*known;

	struct pp_builds *builds = survey->builds;
	const struct pp_defs *defs = survey->defs;
	const struct pp_symbol symbol = pp_symbol(defs, frame.symbol);
	const pp_id build_id = pp_location_module(defs, location).build_id;
	const pp_key dso = pp_builds_key(builds, pp_dso_name(defs, location));
	const uint32_t function =
		pp_builds_function(builds, dso,
				   pp_builds_key(builds, symbol.name ? pp_blob(defs, symbol.name)
								     : pp_bytes_of(PP_UNKNOWN)));

	if (!frame.outer || !builds->functions.items[function].in[survey->side].size)
		builds->functions.items[function].in[survey->side] = (struct pp_function_origin){
			symbol.size, file_key(survey, symbol.declared_in), frame.function_line
		};
	if (build_id)
		*pp_map_at(&builds->build_ids, dso, survey->side) =
			pp_builds_key(builds, pp_blob(defs, build_id));
	*known = function;
	return function;
}

static const struct site *site_at(struct pp_survey *survey, pp_id id)
{
	struct site *site = &survey->sites.items[id];

	if (!site->function) {
		const struct pp_location location = pp_location(survey->defs, id);
		const struct pp_frame frame = pp_real_frame(survey->defs, location.frame);
		const struct pp_symbol symbol = pp_symbol(survey->defs, frame.symbol);

		*site = (struct site){ function_of(survey, location, frame),
				       symbol.size && pp_location_offset(survey->defs, location) ==
							      symbol.offset };
	}
	return site;
}

/* 0 for the root of a stack that ended early. */
static uint32_t caller_at(struct pp_survey *survey, pp_id id)
{
	return id && pp_location(survey->defs, id).role != PP_ROLE_TRUNCATED
		       ? site_at(survey, id)->function
		       : 0;
}

static struct sums *sums_of(struct pp_survey *survey, pp_id event)
{
	uint32_t *known = &survey->by_event.items[event];

	if (!*known) {
		const pp_id id = pp_event(survey->defs, event).name;
		const char *name = id ? pp_string(survey->defs, id) : PP_UNKNOWN;
		struct pp_event_stem stem;
		struct pp_cost_graph *graph = pp_builds_graph(
			survey->builds, survey->splits_cores
						? name
						: pp_profile_name(survey->defs, name, NULL, &stem));
		uint32_t index = 0;

		while (index < survey->events.count && survey->events.items[index].graph != graph)
			index++;
		if (index == survey->events.count)
			PP_VEC_PUSH(&survey->events, (struct sums){ graph });
		*known = 1 + index;
	}
	return &survey->events.items[*known - 1];
}

static void add_cost(struct sums *sums, pp_id location, uint64_t cost)
{
	if (location >= sums->by_location.count)
		PP_VEC_EXTEND(&sums->by_location, (size_t)location + 1);
	sums->by_location.items[location] += cost;
}

static uint32_t context_of(struct pp_survey *survey, struct sums *sums, pp_id stack)
{
	uint32_t *known = PP_VEC_EXTEND(&sums->context_by_stack, (size_t)stack + 1);

	for (; stack && !known[stack]; stack = pp_stack(survey->defs, stack).caller)
		PP_VEC_PUSH(&survey->callers, stack);

	uint32_t context = known[stack];

	while (survey->callers.count) {
		stack = survey->callers.items[--survey->callers.count];

		const uint32_t function = caller_at(survey, pp_stack(survey->defs, stack).location);

		if (function)
			context = pp_contexts_enter(&sums->contexts, context, function);
		known[stack] = context;
	}
	return context;
}

static void add_to_stack(struct pp_survey *survey, struct sums *sums, pp_id stack, pp_id location,
			 uint64_t cost)
{
	const uint32_t context = pp_contexts_enter(&sums->contexts, context_of(survey, sums, stack),
						   site_at(survey, location)->function);

	sums->contexts.list.items[context].cost += cost;
	sums->any_stacks |= stack != 0;
}

static void add_edge(struct pp_survey *survey, struct sums *sums, const struct pp_batch *batch,
		     size_t row)
{
	const uint32_t callee = site_at(survey, pp_get_id(batch->col[PP_COL_IP], row))->function,
		       caller = caller_at(survey, pp_get_id(batch->col[PP_COL_EDGE_SITE], row));
	const uint64_t calls = pp_get(batch->col[PP_COL_EDGE_CALLS], row);
	struct pp_cost_node *node = pp_cost_node_at(sums->graph, callee);

	sums->any_edges = true;
	node->calls[survey->side] += calls;
	node->inclusive[survey->side] += pp_get(batch->col[PP_COL_EDGE_INCLUSIVE], row);
	if (caller) {
		struct pp_cost_edge *edge = pp_cost_edge_at(&sums->graph->calls, caller, callee);

		edge->calls[survey->side] += calls;
		edge->cost[survey->side] += pp_get(batch->col[PP_COL_EDGE_PAIR], row);
	}
}

/* Counts a branch from one instruction of a path to the next. */
static void add_branch(struct pp_survey *survey, struct sums *sums, const struct pp_insn *from,
		       uint64_t times)
{
	const uint32_t source = site_at(survey, from->location)->function;
	const struct site *target = site_at(survey, from[1].location);

	if (!target->is_entry)
		return;
	if (!pp_insn_is_call(from) && source == target->function)
		sums->passes.items[source].loops_at_entry = true;
	else if (!sums->any_edges && from->kind != PP_INSN_RETURN)
		pp_cost_edge_at(&sums->graph->calls, source, target->function)
			->calls[survey->side] += times;
}

static void add_instructions(struct pp_survey *survey, struct sums *sums, struct pp_path path,
			     uint64_t times)
{
	for (const struct pp_insn *insn = path.insns; insn < path.insns + path.length; insn++) {
		const struct site *site = site_at(survey, insn->location);

		add_cost(sums, insn->location, times);
		if (!site->is_entry && insn->kind == PP_INSN_PLAIN)
			continue;

		struct passes *passes =
			PP_VEC_EXTEND(&sums->passes, (size_t)site->function + 1) + site->function;

		passes->entries += site->is_entry ? times : 0;
		passes->calls += pp_insn_is_call(insn) ? times : 0;
		passes->returns += insn->kind == PP_INSN_RETURN ? times : 0;
		passes->jumps += insn->kind == PP_INSN_JUMP || insn->kind == PP_INSN_INDIRECT_JUMP
					 ? times
					 : 0;
		if (insn->kind != PP_INSN_PLAIN && insn + 1 < path.insns + path.length)
			add_branch(survey, sums, insn, times);
	}
}

static void add_row(struct pp_survey *survey, const struct pp_batch *batch, size_t row)
{
	struct sums *sums = sums_of(survey, pp_get_id(batch->col[PP_COL_EVENT], row));
	const pp_id id = pp_get_id(batch->col[PP_COL_PATH], row),
		    stack = pp_get_id(batch->col[PP_COL_STACK], row);
	const uint64_t period = pp_row_period(batch, row);

	if (pp_has(batch->col[PP_COL_EDGE_INCLUSIVE], row)) {
		add_edge(survey, sums, batch, row);
		return;
	}
	if (!id) {
		add_cost(sums, pp_get_id(batch->col[PP_COL_IP], row), period);
		add_to_stack(survey, sums, stack, pp_get_id(batch->col[PP_COL_IP], row), period);
		return;
	}
	if (pp_has(batch->col[PP_COL_FIRST], row) || pp_has(batch->col[PP_COL_LENGTH], row))
		add_instructions(survey, sums, pp_row_path(survey->defs, batch, row), period);
	else
		pp_path_sums_add(&survey->executions, (uint64_t)(sums - survey->events.items), 0,
				 id, period);
	if (batch->col[PP_COL_STACK]) {
		/* With stacks, a path lies in one function. */
		const struct pp_path path = pp_row_path(survey->defs, batch, row);

		if (path.length)
			add_to_stack(survey, sums, stack, path.insns[0].location,
				     period * path.length);
	}
}

static void add_line(struct pp_survey *survey, struct pp_location location, uint32_t function)
{
	struct pp_builds *builds = survey->builds;
	const struct pp_frame frame = pp_frame(survey->defs, location.frame);

	survey->text.size = 0;
	pp_add_srcline(&survey->text, survey->defs, frame);

	const uint64_t srcline = pp_builds_key(builds, pp_buf_view(&survey->text));
	uint64_t *place = pp_map_at(&builds->line_index, function, srcline << 1 | survey->side);

	if (!*place) {
		PP_VEC_PUSH(&builds->lines,
			    (struct pp_code_line){ function_of(survey, location, frame), frame.line,
						   frame.function_line,
						   file_key(survey, frame.file) });
		*place = builds->lines.count;
	}
	builds->lines.items[*place - 1].columns |= UINT64_C(1) << frame.column % 64;
}

static void add_location(struct pp_survey *survey, struct pp_cost_graph *graph, pp_id id,
			 uint64_t cost)
{
	const struct pp_location location = pp_location(survey->defs, id);
	const uint32_t function = site_at(survey, id)->function;
	struct pp_frame frame = pp_frame(survey->defs, location.frame);

	pp_cost_node_at(graph, function)->self[survey->side] += cost;
	if (survey->lines && frame.line)
		add_line(survey, location, function);
	for (; frame.outer; frame = pp_frame(survey->defs, frame.outer))
		pp_cost_edge_at(&graph->inlined, function, function_of(survey, location, frame))
			->cost[survey->side] += cost;
}

static void release_ids(struct pp_survey *survey)
{
	pp_path_sums_flush(&survey->executions);
	for (size_t i = 0; i < survey->executions.counts.entries.count; i++) {
		const struct pp_map_entry entry = survey->executions.counts.entries.items[i];

		add_instructions(survey, &survey->events.items[entry.key],
				 pp_path(survey->defs, (pp_id)entry.subkey), entry.value);
	}
	for (size_t i = 0; i < survey->events.count; i++) {
		struct sums *sums = &survey->events.items[i];

		for (pp_id id = 0; id < sums->by_location.count; id++)
			if (sums->by_location.items[id])
				add_location(survey, sums->graph, id, sums->by_location.items[id]);
		PP_VEC_FREE(&sums->by_location);
		PP_VEC_FREE(&sums->context_by_stack);
	}
	PP_VEC_FREE(&survey->by_event);
	PP_VEC_FREE(&survey->sites);
	pp_map_free(&survey->functions);
	pp_path_sums_free(&survey->executions);
}

void pp_survey_put(struct pp_survey *survey, const struct pp_item *item)
{
	if (pp_item_ends_ids(item))
		release_ids(survey);
	if (!pp_item_has_rows(item, PP_TABLE_RECORDS))
		return;
	PP_VEC_EXTEND(&survey->by_event, pp_defs_end(survey->defs, PP_EVENT));
	PP_VEC_EXTEND(&survey->sites, pp_defs_end(survey->defs, PP_LOCATION));
	for (size_t row = 0; row < item->batch->rows; row++)
		add_row(survey, item->batch, row);
}

/* The first instruction may also begin a loop, and the last call need not return. */
static void add_passes(struct pp_cost_node *node, enum pp_side side, struct passes passes)
{
	const bool plausible = passes.entries <= passes.returns + passes.jumps + 1;
	const uint64_t calls = passes.loops_at_entry ? passes.returns
			       : plausible           ? passes.entries
						     : 0;

	node->calls[side] += calls;
	/* What does not return has left by a tail call. */
	node->calls_made[side] += passes.calls + calls - PP_MIN(calls, passes.returns);
}

void pp_survey_finish(struct pp_survey *survey)
{
	for (size_t i = 0; i < survey->events.count; i++) {
		struct sums *sums = &survey->events.items[i];

		sums->graph->has_inclusive[survey->side] |= sums->any_edges || sums->any_stacks;
		if (!sums->any_edges)
			pp_contexts_sum(&sums->contexts, sums->graph, survey->side);
		for (uint32_t function = 1; !sums->any_edges && function < sums->passes.count;
		     function++)
			add_passes(pp_cost_node_at(sums->graph, function), survey->side,
				   sums->passes.items[function]);
		pp_contexts_free(&sums->contexts);
		PP_VEC_FREE(&sums->passes);
	}
	PP_VEC_FREE(&survey->events);
	PP_VEC_FREE(&survey->callers);
	pp_buf_free(&survey->text);
	free(survey);
}
