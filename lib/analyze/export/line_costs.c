#include "analyze/export/line_costs.h"

#include "base/heap.h"
#include "stream/fields/field.h"

static uint32_t text_of(struct pp_line_costs *costs, pp_id string)
{
	return pp_pool_intern(&costs->texts, pp_blob(costs->context->defs, string));
}

static uint32_t function_of(struct pp_line_costs *costs, struct pp_location location)
{
	const struct pp_defs *defs = costs->context->defs;
	const struct pp_module module = pp_location_module(defs, location);
	const struct pp_frame real = pp_real_frame(defs, location.frame);
	const uint32_t declared = text_of(costs, pp_symbol(defs, real.symbol).declared_in);
	const bool by_path = module.path && module.kind == PP_MODULE_FILE;
	const struct pp_cost_function function = {
		text_of(costs, by_path ? module.path : module.name),
		declared ? declared : text_of(costs, real.file),
		pp_pool_intern(&costs->texts, pp_sym_name(defs, location)),
		real.function_line,
	};
	uint64_t *id = pp_map_at(&costs->function_ids,
				 (uint64_t)function.object << 32 | function.name, declared);

	if (!*id) {
		*id = costs->functions.count;
		PP_VEC_PUSH(&costs->functions, function);
	}
	return (uint32_t)*id;
}

static uint32_t add_row(struct pp_line_costs *costs, uint64_t *id, struct pp_cost_row row)
{
	if (!*id) {
		*id = costs->rows.count;
		PP_VEC_PUSH(&costs->rows, row);
	}
	return (uint32_t)*id;
}

static uint32_t site_after(struct pp_line_costs *costs, uint32_t function, uint64_t offset)
{
	const uint64_t *count = pp_map_at(&costs->sites, function, offset);
	const struct pp_map_entry *entry =
		(const void *)((const char *)count - offsetof(struct pp_map_entry, value));

	return (uint32_t)(entry - costs->sites.entries.items) + 1;
}

static struct pp_cost_place place_of(struct pp_line_costs *costs, pp_id id)
{
	struct pp_cost_place *place = &PP_VEC_EXTEND(&costs->places, (size_t)id + 1)[id];

	if (place->row)
		return *place;

	const struct pp_defs *defs = costs->context->defs;
	const struct pp_location location = pp_location(defs, id);
	const struct pp_frame frame = pp_frame(defs, location.frame);
	const struct pp_symbol symbol = pp_symbol(defs, pp_real_frame(defs, location.frame).symbol);
	const uint64_t offset = pp_location_offset(defs, location) - symbol.offset;
	struct pp_cost_row row = { function_of(costs, location), text_of(costs, frame.file),
				   frame.line };

	row.file = row.file ? row.file : costs->functions.items[row.function].file;
	costs->has_names |= location.frame != 0;
	place->row = add_row(
		costs,
		pp_map_at(&costs->line_rows, row.function, (uint64_t)row.file << 32 | row.line),
		row);
	place->is_entry = symbol.size && !offset;
	if (location.role == PP_ROLE_RETURN)
		place->site = site_after(costs, row.function, offset);
	return *place;
}

/* The call from a site to the function that has this place. */
static uint32_t call_from(struct pp_line_costs *costs, pp_id site, struct pp_cost_place callee)
{
	const struct pp_cost_place from = place_of(costs, site);
	struct pp_cost_row row = costs->rows.items[from.row];

	row.callee = costs->rows.items[callee.row].function;
	row.site = from.site;
	return add_row(
		costs,
		pp_map_at(&costs->call_rows, (uint64_t)from.row << 32 | from.site, row.callee),
		row);
}

static uint32_t call_of(struct pp_line_costs *costs, pp_id stack, struct pp_cost_place callee)
{
	return call_from(costs, pp_stack(costs->context->defs, stack).location, callee);
}

static struct pp_cost_event *event_of(struct pp_line_costs *costs, pp_id id)
{
	const struct pp_defs *defs = costs->context->defs;
	uint32_t *place = &PP_VEC_EXTEND(&costs->event_places, (size_t)id + 1)[id];

	if (!*place) {
		struct pp_event_stem stem;
		const uint32_t name = pp_pool_intern(
			&costs->texts, pp_bytes_of(pp_export_profile(costs->context, id, &stem)));

		while (*place < costs->events.count && costs->events.items[*place].name != name)
			++*place;
		if ((*place)++ == costs->events.count)
			PP_VEC_PUSH(&costs->events,
				    (struct pp_cost_event){
					    name, pp_event(defs, id).order,
					    pp_event(defs, id).flags & PP_EVENT_MODELLED,
					    pp_event_is(defs, id, "instructions") });
	}
	return &costs->events.items[*place - 1];
}

static void charge(struct pp_cost_event *event, uint32_t row, uint64_t weight)
{
	*pp_map_at(&event->by_row, row, 0) += weight;
}

/* In a flow with stacks, a call is the last instruction of its path. */
static void count_call(struct pp_line_costs *costs, const struct pp_tally_sum *sum,
		       struct pp_cost_place place)
{
	const struct pp_defs *defs = costs->context->defs;
	const struct pp_insn last =
		pp_path(defs, sum->key.path).insns[sum->key.first + sum->key.length - 1];

	if (last.location != sum->key.ip || !pp_insn_is_call(&last))
		return;

	const struct pp_location location = pp_location(defs, last.location);
	const uint64_t start = pp_symbol(defs, pp_real_frame(defs, location.frame).symbol).offset;

	*pp_map_at(&costs->sites, costs->rows.items[place.row].function,
		   pp_location_offset(defs, location) - start + last.size) += sum->samples;
}

static void visit(void *visitor, const struct pp_tally_sum *sum)
{
	struct pp_line_costs *costs = visitor;
	struct pp_cost_event *event = event_of(costs, sum->key.event);
	const struct pp_cost_place place = place_of(costs, sum->key.ip);
	const bool is_flow = sum->key.path && event->is_flow;

	charge(event, place.row, sum->weight);
	if (is_flow)
		count_call(costs, sum, place);
	if (!sum->key.stack)
		return;

	const uint32_t call = call_of(costs, sum->key.stack, place);

	costs->has_stacks = true;
	charge(event, call, sum->weight);
	*pp_map_at(&event->by_stack, sum->key.stack, 0) += sum->weight;
	if (is_flow && place.is_entry)
		costs->rows.items[call].entries += sum->samples;
}

/* A stack's caller has a lower id, so going from the highest takes each sum all the way out. */
static void charge_outer_calls(struct pp_line_costs *costs, struct pp_cost_event *event)
{
	struct pp_heap agenda = { 0 };

	for (size_t queued = 0; queued < event->by_stack.entries.count || agenda.entries.count;) {
		for (; queued < event->by_stack.entries.count; queued++)
			pp_heap_push(&agenda,
				     (struct pp_heap_entry){
					     ~event->by_stack.entries.items[queued].key, queued });

		const struct pp_map_entry sum =
			event->by_stack.entries.items[agenda.entries.items[0].number];
		const struct pp_stack stack = pp_stack(costs->context->defs, (pp_id)sum.key);

		pp_heap_pop(&agenda);
		if (!sum.value || !stack.caller)
			continue;
		charge(event, call_of(costs, stack.caller, place_of(costs, stack.location)),
		       sum.value);
		*pp_map_at(&event->by_stack, stack.caller, 0) += sum.value;
	}
	PP_VEC_FREE(&agenda.entries);
	pp_map_free(&event->by_stack);
}

/* The rows of pt-decode --call-graph. */
static void add_edges(struct pp_line_costs *costs, const struct pp_batch *batch)
{
	for (size_t row = 0; row < batch->rows; row++) {
		const pp_id site = pp_get_id(batch->col[PP_COL_EDGE_SITE], row),
			    event = pp_get_id(batch->col[PP_COL_EVENT], row);

		if (!site || !pp_export_wants(costs->context, event))
			continue;

		const uint32_t call = call_from(
			costs, site, place_of(costs, pp_get_id(batch->col[PP_COL_IP], row)));

		charge(event_of(costs, event), call, pp_get(batch->col[PP_COL_EDGE_PAIR], row));
		costs->rows.items[call].calls += pp_get(batch->col[PP_COL_EDGE_CALLS], row);
		costs->has_stacks = true;
	}
}

void pp_line_costs_put(struct pp_line_costs *costs, const struct pp_item *item)
{
	pp_tally_put(&costs->tally, item);
	if (pp_item_has_rows(item, PP_TABLE_RECORDS) && item->batch->col[PP_COL_EDGE_SITE])
		add_edges(costs, item->batch);
	if (!pp_item_ends_ids(item))
		return;
	for (size_t i = 0; i < costs->events.count; i++)
		charge_outer_calls(costs, &costs->events.items[i]);
	PP_VEC_FREE(&costs->places);
	PP_VEC_FREE(&costs->event_places);
}

/* A loop may begin at the callee's first instruction, but the call cannot have run less often. */
uint64_t pp_line_costs_calls(const struct pp_line_costs *costs, const struct pp_cost_row *row)
{
	const uint64_t made = row->site ? costs->sites.entries.items[row->site - 1].value : 0;

	return row->calls + (made ? PP_MIN(made, row->entries) : row->entries);
}

void pp_line_costs_init(struct pp_line_costs *costs, const struct pp_export_context *context)
{
	*costs = (struct pp_line_costs){ .context = context, .tally = { context, visit, costs } };
	PP_VEC_EXTEND(&costs->functions, 1);
	PP_VEC_EXTEND(&costs->rows, 1);
}

void pp_line_costs_deinit(struct pp_line_costs *costs)
{
	for (size_t i = 0; i < costs->events.count; i++) {
		pp_map_free(&costs->events.items[i].by_row);
		pp_map_free(&costs->events.items[i].by_stack);
	}
	pp_pool_free(&costs->texts);
	PP_VEC_FREE(&costs->functions);
	PP_VEC_FREE(&costs->rows);
	PP_VEC_FREE(&costs->events);
	pp_tally_free(&costs->tally);
	pp_map_free(&costs->function_ids);
	pp_map_free(&costs->line_rows);
	pp_map_free(&costs->call_rows);
	pp_map_free(&costs->sites);
	PP_VEC_FREE(&costs->places);
	PP_VEC_FREE(&costs->event_places);
}
