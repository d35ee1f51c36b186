/*
 * What the runs of two builds tell beyond a table: the functions, where they are declared, what is
 * inlined where, and who calls whom. Figures are by side, and are sums over that side's runs.
 */
#pragma once

#include "analyze/aggregate/values.h"
#include "base/map.h"

enum pp_side {
	PP_BASE,
	PP_NEW,
	PP_SIDES,
};

static inline enum pp_side pp_other_side(enum pp_side side)
{
	return side == PP_BASE ? PP_NEW : PP_BASE;
}

/* A name in a module. Functions are numbered from 1; those that are only ever inlined count too. */
struct pp_build_function {
	pp_key dso, sym;
	struct pp_function_origin {
		uint64_t size; /* 0 if it is unknown */
		pp_key file;   /* the base name of its source */
		uint32_t line;
	} in[PP_SIDES];
};

struct pp_cost_node {
	uint64_t self[PP_SIDES], inclusive[PP_SIDES];
	uint64_t calls[PP_SIDES];      /* 0 if they are unknown */
	uint64_t calls_made[PP_SIDES]; /* by it, in a flow without a call graph */
};

/* A call, or the code of `callee` that is inlined in `caller`. */
struct pp_cost_edge {
	uint32_t caller, callee;
	uint64_t cost[PP_SIDES], calls[PP_SIDES];
};

/* All zero is empty. */
struct pp_cost_edges {
	PP_VEC(struct pp_cost_edge) list;
	struct pp_map index;
};

/* One event's costs. Without stacks or a call graph, a trace gives only some edges' calls. */
struct pp_cost_graph {
	char *event;
	bool has_inclusive[PP_SIDES];
	PP_VEC(struct pp_cost_node) nodes; /* by function, as far as they have costs */
	struct pp_cost_edges calls, inlined;
};

/* A source line of which a function has code. */
struct pp_code_line {
	uint32_t owner; /* the innermost function there */
	uint32_t line, function_line;
	pp_key file;
	uint64_t columns; /* a bit for each column that has code, modulo 64 */
};

/* Set `values`, and leave the rest zero. */
struct pp_builds {
	struct pp_values *values;
	size_t runs[PP_SIDES];
	PP_VEC(struct pp_build_function) functions;
	PP_VEC(struct pp_cost_graph *) graphs;
	PP_VEC(struct pp_code_line) lines;

	struct pp_map function_index; /* dso, sym -> function */
	struct pp_map line_index;     /* function, srcline << 1 | side -> 1 + index */
	struct pp_map build_ids;      /* dso, side -> the key of its build-id */
};

void pp_builds_free(struct pp_builds *builds);

/* The key of some text, as a comparison has it. */
pp_key pp_builds_key(struct pp_builds *builds, struct pp_bytes text);
const char *pp_builds_text(const struct pp_builds *builds, pp_key key);

/* These add what is new, which moves the others of its kind. */
uint32_t pp_builds_function(struct pp_builds *builds, pp_key dso, pp_key sym);
struct pp_cost_node *pp_cost_node_at(struct pp_cost_graph *graph, uint32_t function);
struct pp_cost_edge *pp_cost_edge_at(struct pp_cost_edges *edges, uint32_t caller, uint32_t callee);

void pp_cost_edges_free(struct pp_cost_edges *edges);

/* The event's graph, made if need be. It stays in place. */
struct pp_cost_graph *pp_builds_graph(struct pp_builds *builds, const char *event);
struct pp_cost_graph *pp_builds_find_graph(const struct pp_builds *builds,
					   const char *event); /* or NULL */

/* Whether both sides are known to have run the very same file. */
bool pp_builds_share_module(const struct pp_builds *builds, pp_key dso);

static inline struct pp_cost_node pp_cost_node_of(const struct pp_cost_graph *graph,
						  uint32_t function)
{
	return function < graph->nodes.count ? graph->nodes.items[function]
					     : (struct pp_cost_node){ 0 };
}

static inline const char *pp_builds_name(const struct pp_builds *builds, uint32_t function)
{
	return pp_builds_text(builds, builds->functions.items[function].sym);
}

/* A sum over a side's runs, as that of one run. */
static inline double pp_builds_mean(const struct pp_builds *builds, const uint64_t sums[PP_SIDES],
				    enum pp_side side)
{
	return (double)sums[side] / (double)PP_MAX(builds->runs[side], 1);
}

/* A mean of the largest counts may round to beyond them. */
static inline uint64_t pp_whole_cost(double cost)
{
	return cost < 0x1p64 ? (uint64_t)cost : UINT64_MAX;
}
