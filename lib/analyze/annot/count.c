/* The pass over the stream: sums into arrays by id, and keeps them when the ids die. */
#include "analyze/annot/jitdump.h"
#include "analyze/annot/profiler.h"
#include "stream/attr.h"
#include "stream/event.h"

pp_col_set pp_profiler_columns(void)
{
	return PP_COL_BIT(PP_COL_EVENT) | PP_COL_BIT(PP_COL_IP) | PP_COL_BIT(PP_COL_COUNT) |
	       PP_COL_BIT(PP_COL_PERIOD) | PP_COL_BIT(PP_COL_PATH) | PP_COL_BIT(PP_COL_FIRST) |
	       PP_COL_BIT(PP_COL_LENGTH) | PP_COL_BIT(PP_COL_WEIGHT) |
	       PP_COL_BIT(PP_COL_BRANCH_FROM) | PP_COL_BIT(PP_COL_BRANCH_TO);
}

struct pp_profiler *pp_profiler_create(struct pp_code_profile *profile, const struct pp_defs *defs,
				       const struct pp_profiler_options *options)
{
	struct pp_profiler *profiler = pp_alloc(1, sizeof(*profiler));

	*profile = (struct pp_code_profile){ 0 };
	pp_defs_init(&profile->defs);
	profiler->profile = profile;
	profiler->defs = defs;
	profiler->options = *options;
	profiler->importer = (struct pp_importer){ defs, &profile->defs };
	return profiler;
}

void pp_profiler_begin(struct pp_profiler *profiler, const struct pp_meta *meta)
{
	struct pp_meta *kept = &profiler->profile->meta;

	if (!kept->entries.count)
		pp_meta_combine(kept, meta, true);
}

/* Only if no branch was filtered out does code run straight from one entry to the next. */
static bool records_all_branches(struct pp_bytes attr)
{
	const uint64_t filter = pp_attr_parse(attr).branch_sample_type;

	return !filter ||
	       (filter & PERF_SAMPLE_BRANCH_ANY && !(filter & PERF_SAMPLE_BRANCH_CALL_STACK));
}

static bool is_wanted(const struct pp_profiler *profiler, pp_id event)
{
	for (size_t i = 0; i < profiler->options.event_count; i++)
		if (pp_event_matches(profiler->defs, event, profiler->options.events[i], true))
			return true;
	return !profiler->options.event_count;
}

/* Kinds of core that are chosen by their own names stay apart. */
static const char *column_name(const struct pp_profiler *profiler, pp_id event,
			       struct pp_event_stem *stem)
{
	const char *name = pp_event_name(profiler->defs, event);

	for (size_t i = 0; i < profiler->options.event_count; i++)
		if (strchr(profiler->options.events[i], '/') &&
		    pp_event_matches(profiler->defs, event, profiler->options.events[i], true))
			return name;
	return pp_profile_name(profiler->defs, name, NULL, stem);
}

static struct pp_event_view view_of(struct pp_profiler *profiler, pp_id id)
{
	struct pp_event_view *view = &PP_VEC_EXTEND(&profiler->events, (size_t)id + 1)[id];

	if (PP_LIKELY(view->known))
		return *view;

	struct pp_code_profile *profile = profiler->profile;
	const struct pp_event event = pp_event(profiler->defs, id);
	struct pp_event_stem stem;
	const pp_id kept = pp_add_string(&profile->defs, column_name(profiler, id, &stem));
	const char *name = pp_string(&profile->defs, kept);

	view->known = true;
	view->wanted = is_wanted(profiler, id);
	view->all_branches = records_all_branches(pp_blob(profiler->defs, event.attr));
	while (view->index < profile->events.count &&
	       profile->events.items[view->index].name != name)
		view->index++;
	if (view->wanted && view->index == profile->events.count) {
		PP_VEC_PUSH(&profile->events,
			    (struct pp_code_profile_event){ name, event.order,
							    event.flags & PP_EVENT_EXACT });
		PP_VEC_EXTEND(&profiler->sums, profile->events.count);
	}
	return *view;
}

static struct pp_cost *cost_at(struct pp_event_sums *sums, const struct pp_defs *defs,
			       pp_id location)
{
	uint32_t place = pp_memo_get(&sums->by_location, location);

	if (!place) {
		PP_VEC_PUSH(&sums->costs, (struct pp_location_cost){ location });
		place = pp_memo_set(&sums->by_location, location, pp_defs_end(defs, PP_LOCATION),
				    (uint32_t)sums->costs.count);
	}
	return &sums->costs.items[place - 1].cost;
}

static void add_path(struct pp_profiler *profiler, struct pp_event_sums *sums, struct pp_path path,
		     const struct pp_cost *cost)
{
	const size_t end = pp_defs_end(profiler->defs, PP_LOCATION);
	struct pp_run *steps = PP_VEC_EXTEND(&profiler->new_steps, end);

	for (const struct pp_insn *insn = path.insns; insn < path.insns + path.length; insn++) {
		pp_cost_add(cost_at(sums, profiler->defs, insn->location), cost);
		steps[insn->location].count += cost->samples;
		if (insn->flags & PP_INSN_TAKEN)
			steps[insn->location].taken += cost->samples;
	}
	profiler->profile->flow = PP_FLOW_EXACT;
}

static void add_branch_stack(struct pp_profiler *profiler, const struct pp_batch *batch, size_t row)
{
	const struct pp_list from = pp_get_list(batch->col[PP_COL_BRANCH_FROM], row);
	const struct pp_list to = pp_get_list(batch->col[PP_COL_BRANCH_TO], row);

	for (size_t older = 1; older < PP_MIN(from.count, to.count); older++)
		*pp_map_at(&profiler->new_blocks, to.values[older], from.values[older - 1]) +=
			pp_row_count(batch, row);
}

static void add_row(struct pp_profiler *profiler, const struct pp_batch *batch, size_t row)
{
	const struct pp_event_view view =
		view_of(profiler, pp_get_id(batch->col[PP_COL_EVENT], row));

	if (!view.wanted)
		return;

	struct pp_event_sums *sums = &profiler->sums.items[view.index];
	struct pp_cost cost = { pp_row_count(batch, row), pp_row_period(batch, row) };
	const pp_id path = pp_get_id(batch->col[PP_COL_PATH], row);
	const pp_id ip = pp_get_id(batch->col[PP_COL_IP], row);

	if (path && (cost.period != cost.samples || pp_has(batch->col[PP_COL_FIRST], row) ||
		     pp_has(batch->col[PP_COL_LENGTH], row))) {
		add_path(profiler, sums, pp_row_path(profiler->defs, batch, row), &cost);
	} else if (path) {
		pp_path_sums_add(&profiler->paths, view.index, 0, path, cost.samples);
	} else {
		cost.latency = pp_get(batch->col[PP_COL_WEIGHT], row);
		cost.timed = cost.latency ? cost.samples : 0;
		pp_cost_add(cost_at(sums, profiler->defs, ip), &cost);
	}
	if (view.all_branches && batch->col[PP_COL_BRANCH_FROM])
		add_branch_stack(profiler, batch, row);
}

static bool has_only_whole_paths(const struct pp_batch *batch)
{
	const struct pp_column *path = batch->col[PP_COL_PATH];

	return !pp_column_is_constant(path) && path->complete &&
	       pp_column_is_constant(batch->col[PP_COL_EVENT]) && !batch->col[PP_COL_COUNT] &&
	       !batch->col[PP_COL_PERIOD] && !batch->col[PP_COL_FIRST] &&
	       !batch->col[PP_COL_LENGTH] && !batch->col[PP_COL_IP];
}

void pp_profiler_add(struct pp_profiler *profiler, const struct pp_batch *batch)
{
	if (!has_only_whole_paths(batch)) {
		for (size_t row = 0; row < batch->rows; row++)
			add_row(profiler, batch, row);
		return;
	}

	const struct pp_event_view view = view_of(profiler, pp_get_id(batch->col[PP_COL_EVENT], 0));

	if (view.wanted)
		pp_path_sums_add_values(&profiler->paths, view.index,
					batch->col[PP_COL_PATH]->values, batch->rows);
}

/* The profile's copy of a location; 0 if it is known to lie in no function. */
static pp_id keep(struct pp_profiler *profiler, pp_id id)
{
	struct pp_location location = pp_location(profiler->defs, id);
	const pp_id symbol_id = pp_real_frame(profiler->defs, location.frame).symbol;
	const struct pp_symbol symbol = pp_symbol(profiler->defs, symbol_id);
	struct pp_defs *kept = &profiler->profile->defs;

	const bool bare = pp_location_module(profiler->defs, location).kind == PP_MODULE_CODE;

	if (!id || (symbol.flags & PP_SYMBOL_UNKNOWN && !profiler->options.retry_unknown && !bare))
		return 0;
	location.frame = 0;
	/* A name without its extent, as in hand-written NDJSON, is looked up again. */
	if (pp_location_offset(profiler->defs, location) - symbol.offset < symbol.size)
		location.frame = pp_add_frame(
			kept,
			(struct pp_frame){ pp_import(&profiler->importer, PP_SYMBOL, symbol_id) });
	location.mapping = pp_import(&profiler->importer, PP_MAPPING, location.mapping);
	location.role = PP_ROLE_CODE;
	return pp_add_location(kept, location);
}

static void flush_event(struct pp_profiler *profiler, size_t event)
{
	struct pp_event_sums *sums = &profiler->sums.items[event];

	for (size_t i = 0; i < sums->costs.count; i++) {
		const pp_id id = sums->costs.items[i].location;
		const struct pp_cost *cost = &sums->costs.items[i].cost;

		if (!cost->samples && !cost->period)
			continue;

		uint64_t *place = pp_map_at(&profiler->sites, keep(profiler, id), event);

		if (!*place)
			*place = profiler->costs.count + 1;
		pp_cost_add(&PP_VEC_EXTEND(&profiler->costs, *place)[*place - 1], cost);
		pp_cost_add(&profiler->profile->events.items[event].total, cost);
	}
	pp_memo_free(&sums->by_location);
	PP_VEC_FREE(&sums->costs);
}

static void flush(void *state, bool last)
{
	struct pp_profiler *profiler = state;

	(void)last;
	pp_path_sums_flush(&profiler->paths);
	for (size_t i = 0; i < profiler->paths.counts.entries.count; i++) {
		const struct pp_map_entry sum = profiler->paths.counts.entries.items[i];

		add_path(profiler, &profiler->sums.items[sum.key],
			 pp_path(profiler->defs, (pp_id)sum.subkey),
			 &(struct pp_cost){ sum.value, sum.value });
	}
	pp_path_sums_free(&profiler->paths);
	for (size_t event = 0; event < profiler->sums.count; event++)
		flush_event(profiler, event);
	for (pp_id id = 0; id < profiler->new_steps.count; id++) {
		const struct pp_run step = profiler->new_steps.items[id];
		const size_t kept = step.count ? keep(profiler, id) : 0;
		struct pp_run *sum = &PP_VEC_EXTEND(&profiler->steps, kept + 1)[kept];

		sum->count += step.count;
		sum->taken += step.taken;
	}
	for (size_t i = 0; i < profiler->new_blocks.entries.count; i++) {
		const struct pp_map_entry block = profiler->new_blocks.entries.items[i];
		const pp_id first = keep(profiler, (pp_id)block.key);

		*pp_map_at(&profiler->blocks, first, keep(profiler, (pp_id)block.subkey)) +=
			block.value;
	}
	for (pp_id id = 1; id < pp_defs_end(profiler->defs, PP_MAPPING); id++)
		if (pp_is_jitdump(profiler->defs, pp_mapping(profiler->defs, id)) ||
		    pp_module(profiler->defs, pp_mapping(profiler->defs, id).module).kind ==
			    PP_MODULE_KERNEL)
			pp_import(&profiler->importer, PP_MAPPING,
				  id); /* they lead to code and names */
	PP_VEC_FREE(&profiler->events);
	PP_VEC_FREE(&profiler->new_steps);
	pp_map_free(&profiler->new_blocks);
	pp_importer_forget(&profiler->importer);
}

struct pp_id_holder pp_profiler_holder(struct pp_profiler *profiler)
{
	return (struct pp_id_holder){ profiler, flush };
}

void pp_profiler_finish(struct pp_profiler *profiler, struct pp_notes *notes)
{
	pp_profiler_group(profiler, notes);
	pp_importer_forget(&profiler->importer);
	PP_VEC_FREE(&profiler->sums);
	pp_map_free(&profiler->sites);
	PP_VEC_FREE(&profiler->costs);
	PP_VEC_FREE(&profiler->steps);
	pp_map_free(&profiler->blocks);
	free(profiler);
}
