/*
 * Counts calls and inclusive costs by call site and callee, in memory that follows the code.
 *
 * It mirrors the visible activations of the one thread that is running. When an activation ends,
 * its cost goes to its edge; under recursion, only that of the outermost. So the sums are those
 * that whole stacks would give.
 */
#pragma once

#include "trace/follow.h"

/* The activations among which an instruction counts once. */
enum pp_call_group {
	PP_OF_FUNCTION,
	PP_OF_PAIR,
	PP_OF_MODULE,
	PP_CALL_GROUPS,
};

/* One cache line. */
struct pp_call_edge {
	pp_id site;
	uint32_t callee, context;
	uint32_t groups[PP_CALL_GROUPS];
	uint64_t calls, self, inclusive[PP_CALL_GROUPS];
};

struct pp_activation;

/* Set the first two members, and leave the rest zero. */
struct pp_call_graph {
	const struct pp_trace_host *host;
	struct pp_functions *functions;
	uint64_t now; /* the caller adds each instruction that counts */

	PP_VEC(struct pp_call_edge) edges;
	PP_VEC(pp_id) ips; /* by edge: a place in its callee */
	struct pp_index index;
	struct pp_map contexts, groups;
	PP_VEC(bool) active;      /* by group: whether an activation is in it */
	PP_VEC(uint32_t) modules; /* by a function's group: that of its module */

	const struct pp_shadow *shadow; /* the one that is mirrored, or NULL */
	uint32_t context;
	size_t gaps, hidden; /* its gaps, and the frames below the last of those */
	PP_VEC(struct pp_activation) activations;
};

void pp_call_graph_free(struct pp_call_graph *graph);

/* The instructions from now on are this thread's, on this CPU. */
void pp_call_graph_switch(struct pp_call_graph *graph, const struct pp_shadow *shadow, pp_id thread,
			  uint32_t cpu);

/* Catches up with that thread's stack, before it runs the code at `point`. */
void pp_call_graph_update(struct pp_call_graph *graph, struct pp_shadow *shadow,
			  const struct pp_code_point *point);

/*
 * The same, for a graph that was up to date before a plain call or return. `guess` is an edge's
 * index, which the caller keeps for the call's site; any number will do.
 */
void pp_call_graph_call(struct pp_call_graph *graph, struct pp_shadow *shadow,
			const struct pp_code_point *point, uint32_t *guess);
void pp_call_graph_return(struct pp_call_graph *graph, struct pp_shadow *shadow,
			  const struct pp_code_point *point);

static inline void pp_call_graph_prefetch(const struct pp_call_graph *graph, uint32_t guess)
{
	__builtin_prefetch(&graph->edges.items[PP_MIN(guess, graph->edges.count)]);
}

/* Whether it has grown so that it should be sent. Sums that are sent in parts add up. */
bool pp_call_graph_is_full(const struct pp_call_graph *graph);

/* Sends a row for each edge, and starts anew. It then holds no ids. */
void pp_call_graph_send(struct pp_call_graph *graph, pp_id event);
