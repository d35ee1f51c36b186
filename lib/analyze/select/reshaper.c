#include "analyze/select/reshaper.h"

#include "analyze/spans/span.h"
#include "base/map.h"
#include "stream/function_name.h"

#include <fnmatch.h>

enum {
	CYCLE_MAX = 32 /* frames in one turn of a recursion */
};

/* Of the tree of stacks as they are after hiding and folding. Node 0 is the empty stack. */
struct node {
	uint32_t parent, depth;
	uint32_t clipped; /* itself, or its ancestor at the limit of depth */
	pp_id location;
	uint64_t function;
	pp_id stack, callers; /* 1 + their definitions, once those are needed */
};

struct pp_reshaper {
	struct pp_defs *defs;
	const struct pp_stack_shape *shape;
	bool needs_names, lacked_names, met_trace;

	PP_VEC(struct node) nodes;
	struct pp_map children;     /* node, location -> node */
	PP_VEC(uint32_t) of_stacks; /* 1 + node */
	PP_VEC(pp_id) shown;        /* by location: 1 + what is left of it */
	PP_VEC(uint32_t) work;
	PP_VEC(struct pp_frame) frames;
};

static void free_patterns(struct pp_frame_patterns *patterns)
{
	while (patterns->modules.count)
		free(patterns->modules.items[--patterns->modules.count]);
	while (patterns->functions.count)
		free(patterns->functions.items[--patterns->functions.count]);
	PP_VEC_FREE(&patterns->modules);
	PP_VEC_FREE(&patterns->functions);
}

void pp_stack_shape_free(struct pp_stack_shape *shape)
{
	free_patterns(&shape->only);
	free_patterns(&shape->hidden);
}

static void forget(void *state)
{
	struct pp_reshaper *reshaper = state;

	reshaper->nodes.count = reshaper->of_stacks.count = reshaper->shown.count = 0;
	pp_map_free(&reshaper->children);
	PP_VEC_PUSH(&reshaper->nodes, (struct node){ 0 });
}

static bool is_empty(const struct pp_frame_patterns *patterns)
{
	return !patterns->modules.count && !patterns->functions.count;
}

struct pp_reshaper *pp_reshaper_create(struct pp_defs *defs, const struct pp_stack_shape *shape)
{
	if (is_empty(&shape->only) && is_empty(&shape->hidden) && !shape->fold_recursion &&
	    !shape->outermost && !shape->innermost)
		return NULL;

	struct pp_reshaper *reshaper = pp_alloc(1, sizeof(*reshaper));

	reshaper->defs = defs;
	reshaper->shape = shape;
	reshaper->needs_names = shape->only.functions.count || shape->hidden.functions.count ||
				shape->fold_recursion;
	forget(reshaper);
	return reshaper;
}

void pp_reshaper_destroy(struct pp_reshaper *reshaper)
{
	if (!reshaper)
		return;
	PP_VEC_FREE(&reshaper->nodes);
	PP_VEC_FREE(&reshaper->of_stacks);
	PP_VEC_FREE(&reshaper->shown);
	PP_VEC_FREE(&reshaper->work);
	PP_VEC_FREE(&reshaper->frames);
	pp_map_free(&reshaper->children);
	free(reshaper);
}

struct pp_id_holder pp_reshaper_holder(struct pp_reshaper *reshaper)
{
	return (struct pp_id_holder){ reshaper, .forget = reshaper ? forget : NULL };
}

/* A name in brackets, such as [python], is no glob. */
static bool module_matches(const char *pattern, const char *name)
{
	if (pattern[0] == '[' && strchr(pattern, ']') == pattern + strlen(pattern) - 1)
		return !strcmp(pattern, name);
	return !strcmp(pattern, name) || fnmatch(pattern, name, 0) == 0;
}

static bool matches(const struct pp_defs *defs, const struct pp_frame_patterns *patterns,
		    struct pp_module module, struct pp_frame frame)
{
	for (size_t i = 0; i < patterns->modules.count; i++) {
		const char *pattern = patterns->modules.items[i];
		const pp_id name = strchr(pattern, '/') ? module.path : module.name;

		if (module_matches(pattern, name ? pp_string(defs, name) : PP_UNKNOWN))
			return true;
	}
	for (size_t i = 0; i < patterns->functions.count; i++)
		if (pp_symbol_matches(defs, pp_symbol(defs, frame.symbol),
				      patterns->functions.items[i]))
			return true;
	return false;
}

/* The location without its hidden frames, be they inlined; 0 if none is left. */
static pp_id strip(struct pp_reshaper *reshaper, pp_id id)
{
	const struct pp_stack_shape *shape = reshaper->shape;
	struct pp_defs *defs = reshaper->defs;
	struct pp_location location = pp_location(defs, id);
	const struct pp_module module = pp_location_module(defs, location);
	struct pp_frame frame = { .outer = location.frame };
	size_t count = 0;

	if (location.role == PP_ROLE_TRUNCATED)
		return id;
	reshaper->lacked_names |= reshaper->needs_names && !location.frame;
	reshaper->frames.count = 0;
	do {
		frame = pp_frame(defs, frame.outer);
		count++;
		if ((is_empty(&shape->only) || matches(defs, &shape->only, module, frame)) &&
		    !matches(defs, &shape->hidden, module, frame))
			PP_VEC_PUSH(&reshaper->frames, frame);
	} while (frame.outer);
	if (reshaper->frames.count == count || !reshaper->frames.count)
		return reshaper->frames.count ? id : 0;
	for (location.frame = 0; reshaper->frames.count;
	     location.frame = pp_add_frame(defs, frame)) {
		frame = reshaper->frames.items[--reshaper->frames.count];
		frame.outer = location.frame;
	}
	return pp_add_location(defs, location);
}

static pp_id shown_of(struct pp_reshaper *reshaper, pp_id location)
{
	pp_id *shown = &PP_VEC_EXTEND(&reshaper->shown, (size_t)location + 1)[location];

	if (!*shown)
		*shown = 1 + strip(reshaper, location);
	return *shown - 1;
}

/* Code that has no name, nor even bounds, is the same function only at the same address. */
static uint64_t function_of(const struct pp_defs *defs, struct pp_location location)
{
	const struct pp_symbol symbol = pp_symbol(defs, pp_real_frame(defs, location.frame).symbol);
	const bool is_known = symbol.size || (symbol.name && !(symbol.flags & PP_SYMBOL_UNKNOWN));

	return pp_hash_mix(
		pp_hash_mix(pp_hash_bytes(pp_blob(defs, pp_location_module(defs, location).path)),
			    pp_hash_bytes(pp_blob(defs, symbol.name))),
		is_known ? symbol.offset : location.address);
}

/* If a call of `function` would complete a second turn of a cycle: the end of the first's caller.
 */
static uint32_t fold(const struct node *nodes, uint32_t caller, uint64_t function)
{
	uint32_t turn = caller;

	for (unsigned int length = 1; turn && length <= CYCLE_MAX;
	     length++, turn = nodes[turn].parent) {
		uint32_t first = nodes[turn].parent, second = caller;
		unsigned int same = nodes[turn].function == function;

		for (; same && same < length && first &&
		       nodes[first].function == nodes[second].function;
		     same++) {
			first = nodes[first].parent;
			second = nodes[second].parent;
		}
		if (same == length)
			return nodes[turn].parent;
	}
	return caller;
}

/* `location` is one that is shown. */
static uint32_t child_of(struct pp_reshaper *reshaper, uint32_t caller, pp_id location)
{
	const uint32_t known = (uint32_t)pp_map_get(&reshaper->children, caller, location);

	if (known)
		return known;

	const struct pp_stack_shape *shape = reshaper->shape;
	const uint64_t function =
		function_of(reshaper->defs, pp_location(reshaper->defs, location));
	const uint32_t parent =
		shape->fold_recursion ? fold(reshaper->nodes.items, caller, function) : caller;
	uint32_t child = (uint32_t)pp_map_get(&reshaper->children, parent, location);

	if (!child) {
		const struct node above = reshaper->nodes.items[parent];
		const bool too_deep = shape->outermost && above.depth >= shape->outermost;

		child = (uint32_t)reshaper->nodes.count;
		PP_VEC_PUSH(&reshaper->nodes,
			    (struct node){ parent, above.depth + 1,
					   too_deep ? above.clipped : child, location, function });
		*pp_map_at(&reshaper->children, parent, location) = child;
	}
	*pp_map_at(&reshaper->children, caller, location) = child;
	return child;
}

static uint32_t call(struct pp_reshaper *reshaper, uint32_t caller, pp_id location)
{
	const pp_id shown = location ? shown_of(reshaper, location) : 0;

	return shown ? child_of(reshaper, caller, shown) : caller;
}

static uint32_t node_of(struct pp_reshaper *reshaper, pp_id stack)
{
	uint32_t *known = PP_VEC_EXTEND(&reshaper->of_stacks, (size_t)stack + 1);

	known[0] = 1;
	for (; !known[stack]; stack = pp_stack(reshaper->defs, stack).caller)
		PP_VEC_PUSH(&reshaper->work, stack);

	uint32_t node = known[stack] - 1;

	while (reshaper->work.count) {
		stack = reshaper->work.items[--reshaper->work.count];
		node = call(reshaper, node, pp_stack(reshaper->defs, stack).location);
		known[stack] = node + 1;
	}
	return node;
}

/* A node's innermost frames, under [truncated] if there are more than `limit`. */
static pp_id define(struct pp_reshaper *reshaper, uint32_t node, uint64_t limit)
{
	struct node *nodes = reshaper->nodes.items;
	struct pp_defs *defs = reshaper->defs;
	const bool is_cut = nodes[node].depth > limit;

	for (; node && (is_cut ? reshaper->work.count < limit : !nodes[node].stack);
	     node = nodes[node].parent)
		PP_VEC_PUSH(&reshaper->work, node);

	pp_id stack = node ? nodes[node].stack - 1 : 0;

	if (is_cut)
		stack = pp_add_stack(
			defs,
			(struct pp_stack){
				0, pp_add_location(defs, (struct pp_location){
								 .role = PP_ROLE_TRUNCATED }) });
	while (reshaper->work.count) {
		node = reshaper->work.items[--reshaper->work.count];
		stack = pp_add_stack(defs, (struct pp_stack){ stack, nodes[node].location });
		if (!is_cut)
			nodes[node].stack = stack + 1;
	}
	return stack;
}

static uint64_t limit_of(const struct pp_reshaper *reshaper)
{
	return reshaper->shape->innermost ? reshaper->shape->innermost : UINT64_MAX;
}

static pp_id reshape_stack(struct pp_reshaper *reshaper, pp_id stack)
{
	const uint32_t node = node_of(reshaper, stack);

	return define(reshaper, reshaper->nodes.items[node].clipped, limit_of(reshaper));
}

static void reshape_record(struct pp_reshaper *reshaper, struct pp_batch *batch, size_t row)
{
	const pp_id stack = pp_get_id(batch->col[PP_COL_STACK], row);
	uint32_t whole =
		call(reshaper, node_of(reshaper, stack), pp_get_id(batch->col[PP_COL_IP], row));

	if (!whole)
		whole = child_of(reshaper, 0, pp_span_label(reshaper->defs, "[hidden]"));

	struct node *own = &reshaper->nodes.items[reshaper->nodes.items[whole].clipped];

	if (!own->callers)
		own->callers = 1 + define(reshaper, own->parent, limit_of(reshaper) - 1);
	pp_set(pp_batch_col(batch, PP_COL_IP), row, own->location);
	if (pp_has(batch->col[PP_COL_STACK], row))
		pp_set(pp_batch_col(batch, PP_COL_STACK), row, own->callers - 1);
}

void pp_reshape(struct pp_reshaper *reshaper, struct pp_batch *batch)
{
	const struct pp_column *edges = pp_batch_find(batch, "edge.inclusive");

	pp_batch_expand(batch);
	reshaper->met_trace |= edges || batch->col[PP_COL_PATH];
	for (size_t row = 0; row < batch->rows; row++) {
		const pp_id stack = pp_get_id(batch->col[PP_COL_STACK], row);

		if (pp_get(batch->col[PP_COL_IP], row) && !pp_has(edges, row))
			reshape_record(reshaper, batch, row);
		else if (stack)
			pp_set(pp_batch_col(batch, PP_COL_STACK), row,
			       reshape_stack(reshaper, stack));
	}

	struct pp_column *wakers = pp_batch_find(batch, pp_span_specs[PP_SPAN_WAKER_STACK].name);

	wakers = wakers ? pp_batch_column(batch, &pp_span_specs[PP_SPAN_WAKER_STACK]) : NULL;
	for (size_t row = 0; wakers && row < batch->rows; row++)
		if (pp_get(wakers, row))
			pp_set(wakers, row, reshape_stack(reshaper, pp_get_id(wakers, row)));
}

int pp_reshaper_verify(struct pp_reshaper *reshaper, struct pp_notes *notes, struct pp_error *error)
{
	if (reshaper->met_trace)
		pp_notes_addf(
			notes, PP_LEVEL_WARNING, "unshaped-trace", 0,
			"of an exact trace, only the callers in stacks are hidden, folded or cut; instructions and call graphs stay as they were");
	return reshaper->lacked_names
		       ? pp_fail(error,
				 "some frames have no names to hide or fold them by; put symbolize before rec-filter")
		       : 0;
}
