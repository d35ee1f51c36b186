/*
 * Sums records by function and source line, and by the calls made from each line, for all events
 * side by side. A call's cost is inclusive, and under recursion counts at each level.
 */
#pragma once

#include "analyze/export/tally.h"
#include "base/map.h"

/* Texts are ids in the pool. */
struct pp_cost_function {
	uint32_t object, file, name, line;
};

/* A line of a function, or a call from one. */
struct pp_cost_row {
	uint32_t function, file, line;
	uint32_t callee;  /* or 0 */
	uint32_t site;    /* of a call: the place of its instruction in `sites`, from 1 */
	uint64_t entries; /* how often the callee's first instruction ran under it */
	uint64_t calls;   /* in place of that, as a call graph has counted them */
};

struct pp_cost_event {
	uint32_t name, order;
	bool is_modelled;
	bool is_flow; /* its paths are what ran */
	struct pp_map by_row;
	struct pp_map by_stack; /* not yet charged to the stack's outer calls */
};

struct pp_cost_place {
	uint32_t row, site;
	bool is_entry;
};

struct pp_line_costs {
	struct pp_pool texts;
	PP_VEC(struct pp_cost_function) functions; /* from 1 */
	PP_VEC(struct pp_cost_row) rows;           /* from 1 */
	PP_VEC(struct pp_cost_event) events;
	bool has_names, has_stacks;

	/* Private. */
	const struct pp_export_context *context;
	struct pp_tally tally;
	struct pp_map function_ids, line_rows, call_rows;
	struct pp_map
		sites; /* function, and the offset in it after a call -> how often that call ran */
	PP_VEC(struct pp_cost_place) places; /* by location id */
	PP_VEC(uint32_t) event_places;       /* by event id, from 1 */
};

void pp_line_costs_init(struct pp_line_costs *costs, const struct pp_export_context *context);
void pp_line_costs_deinit(struct pp_line_costs *costs);

/* Takes every item. */
void pp_line_costs_put(struct pp_line_costs *costs, const struct pp_item *item);

/* How often a row's call was made; 0 if the input is not an exact flow. */
uint64_t pp_line_costs_calls(const struct pp_line_costs *costs, const struct pp_cost_row *row);
