#include "export/tree.h"

#include "fields/field.h"

void pp_tree_init(struct pp_tree *tree, const struct pp_export_context *context, bool by_kind)
{
	*tree = (struct pp_tree){ .context = context, .by_kind = by_kind };
	PP_VEC_EXTEND(&tree->nodes, 1);
}

static void forget_ids(struct pp_tree *tree)
{
	pp_map_free(&tree->roots);
	pp_map_free(&tree->stacks);
	PP_VEC_FREE(&tree->string_names);
}

void pp_tree_deinit(struct pp_tree *tree)
{
	forget_ids(tree);
	PP_VEC_FREE(&tree->nodes);
	PP_VEC_FREE(&tree->events);
	PP_VEC_FREE(&tree->callers);
	PP_VEC_FREE(&tree->frames);
	pp_pool_free(&tree->names);
	pp_tally_free(&tree->tally);
	pp_map_free(&tree->children);
	pp_buf_free(&tree->text);
}

static uint32_t child_of(struct pp_tree *tree, uint32_t parent, uint32_t name,
			 enum pp_tree_kind kind)
{
	uint64_t *child =
		pp_map_at(&tree->children, (uint64_t)parent << 32 | name, tree->by_kind ? kind : 0);

	if (!*child) {
		*child = tree->nodes.count;
		PP_VEC_PUSH(&tree->nodes, (struct pp_tree_node){ parent, name, .kind = kind });
	}
	return (uint32_t)*child;
}

static uint32_t name_of(struct pp_tree *tree, pp_id string)
{
	uint32_t *name = PP_VEC_EXTEND(&tree->string_names, (size_t)string + 1) + string;

	if (!*name)
		*name = pp_pool_intern(&tree->names, pp_blob(tree->context->defs, string));
	return *name;
}

/* In a picture, code without a name goes by its module's. */
static uint32_t name_of_unknown(struct pp_tree *tree, struct pp_location location)
{
	const struct pp_defs *defs = tree->context->defs;
	const char *module = (const char *)pp_dso_name(defs, location).data;

	if (!tree->by_kind || location.role == PP_ROLE_TRUNCATED)
		return pp_pool_intern(&tree->names, pp_sym_name(defs, location));
	tree->text.size = 0;
	pp_buf_printf(&tree->text, module[0] == '[' ? "%s" : "[%s]", module);
	return pp_pool_intern(&tree->names, pp_buf_view(&tree->text));
}

static enum pp_tree_kind kind_of(const struct pp_defs *defs, struct pp_location location,
				 bool named)
{
	if (location.cpumode == PP_CPUMODE_KERNEL || location.cpumode == PP_CPUMODE_GUEST_KERNEL)
		return PP_TREE_KERNEL;
	if (pp_location_module(defs, location).kind == PP_MODULE_ANON)
		return PP_TREE_JIT;
	return named ? PP_TREE_USER : PP_TREE_UNKNOWN;
}

/* Goes down through a location's function and those inlined into it. */
static uint32_t descend(struct pp_tree *tree, uint32_t node, pp_id id)
{
	const struct pp_defs *defs = tree->context->defs;
	const struct pp_location location = pp_location(defs, id);

	if (id && location.role != PP_ROLE_TRUNCATED)
		(location.frame ? tree->named : tree->unnamed)[tree->context->in_baseline] = true;
	tree->frames.count = 0;
	for (pp_id frame = location.frame; frame; frame = pp_frame(defs, frame).outer)
		PP_VEC_PUSH(&tree->frames, pp_symbol(defs, pp_frame(defs, frame).symbol).name);

	const pp_id real = tree->frames.count ? tree->frames.items[--tree->frames.count] : 0;

	node = child_of(tree, node, real ? name_of(tree, real) : name_of_unknown(tree, location),
			kind_of(defs, location, real));
	for (size_t i = tree->context->options.no_inline ? 0 : tree->frames.count; i-- > 0;)
		if (tree->frames.items[i])
			node = child_of(tree, node, name_of(tree, tree->frames.items[i]),
					PP_TREE_INLINED);
	return node;
}

static uint32_t node_of_stack(struct pp_tree *tree, uint32_t root, pp_id stack)
{
	const struct pp_defs *defs = tree->context->defs;
	uint32_t node = 0;

	for (; stack && !(node = (uint32_t)pp_map_get(&tree->stacks, root, stack));
	     stack = pp_stack(defs, stack).caller)
		PP_VEC_PUSH(&tree->callers, stack);
	if (!node)
		node = root;
	while (tree->callers.count) {
		stack = tree->callers.items[--tree->callers.count];
		node = descend(tree, node, pp_stack(defs, stack).location);
		*pp_map_at(&tree->stacks, root, stack) = node;
	}
	return node;
}

static size_t event_index(struct pp_tree *tree, pp_id event)
{
	const struct pp_export_context *context = tree->context;
	const char *name = pp_export_event_name(context->defs, event);
	const uint32_t root =
		child_of(tree, 0, pp_pool_intern(&tree->names, pp_bytes_of(name)), PP_TREE_EVENT);
	const uint32_t order = pp_event(context->defs, event).order;

	for (size_t i = 0; i < tree->events.count; i++)
		if (tree->events.items[i].root == root)
			return i;
	PP_VEC_PUSH(&tree->events,
		    (struct pp_tree_event){ root, order, pp_tally_is_time(context, event) });
	return tree->events.count - 1;
}

/* The event's index << 32 | the node under which the thread's stacks hang. */
static uint64_t find_root(struct pp_tree *tree, pp_id event, pp_id thread)
{
	const uint64_t index = event_index(tree, event);
	const uint32_t root = tree->events.items[index].root;

	if (!thread || tree->context->options.no_comm)
		return index << 32 | root;
	tree->text.size = 0;
	pp_export_add_comm(&tree->text, tree->context->defs, thread);
	for (size_t i = 0; i < tree->text.size && !tree->by_kind; i++)
		if (tree->text.data[i] == ' ')
			tree->text.data[i] = '_'; /* as in perf's folded stacks */
	return index << 32 |
	       child_of(tree, root, pp_pool_intern(&tree->names, pp_buf_view(&tree->text)),
			PP_TREE_THREAD);
}

static void add_sum(void *visitor, const struct pp_tally_sum *sum)
{
	struct pp_tree *tree = visitor;
	uint64_t *root = pp_map_at(&tree->roots, sum->key.event, sum->key.thread);

	if (!*root)
		*root = find_root(tree, sum->key.event, sum->key.thread);
	tree->events.items[*root >> 32].has_stacks |= sum->key.stack != 0;

	uint32_t node = node_of_stack(tree, (uint32_t)*root, sum->key.stack);

	if (sum->key.ip || !sum->key.stack)
		node = descend(tree, node, sum->key.ip);
	if (tree->context->in_baseline) {
		tree->nodes.items[node].baseline += sum->weight;
	} else {
		tree->nodes.items[node].self += sum->weight;
		tree->nodes.items[node].samples += sum->samples;
	}
}

void pp_tree_put(struct pp_tree *tree, const struct pp_item *item)
{
	if (pp_item_has_rows(item, PP_TABLE_RECORDS))
		pp_tally_add(&tree->tally, tree->context, item->batch);
	if (pp_item_ends_ids(item)) {
		pp_tally_drain(&tree->tally, tree->context, add_sum, tree);
		forget_ids(tree);
	}
}

static const char *node_name(const struct pp_tree *tree, uint32_t node)
{
	return (const char *)pp_pool_get(&tree->names, tree->nodes.items[node].name).data;
}

static void sum_nodes(struct pp_tree *tree)
{
	for (size_t i = tree->nodes.count; i-- > 1;) {
		struct pp_tree_node *node = &tree->nodes.items[i];
		struct pp_tree_node *parent = &tree->nodes.items[node->parent];

		node->total += node->self;
		parent->total += node->total;
		parent->samples += node->samples;
		parent->baseline += node->baseline;
	}
}

struct ranked_name {
	const char *text;
	uint32_t name;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct ranked_name *)a)->text, ((const struct ranked_name *)b)->text);
}

/* Sorts the names, which are few, and then links the nodes of each to their parents. */
static void link_nodes(struct pp_tree *tree)
{
	const uint32_t count = pp_pool_end(&tree->names);
	struct ranked_name *ranked = pp_alloc(count, sizeof(*ranked));
	uint32_t *first_with_name = pp_alloc(count, sizeof(*first_with_name));
	struct pp_tree_node *nodes = tree->nodes.items;

	for (uint32_t name = 0; name < count; name++)
		ranked[name] =
			(struct ranked_name){ (const char *)pp_pool_get(&tree->names, name).data,
					      name };
	pp_sort(ranked, count, sizeof(*ranked), compare_names);
	for (uint32_t node = 1; node < tree->nodes.count; node++) {
		nodes[node].sibling = first_with_name[nodes[node].name];
		first_with_name[nodes[node].name] = node;
	}
	for (uint32_t rank = count; rank-- > 0;) {
		for (uint32_t node = first_with_name[ranked[rank].name], next; node; node = next) {
			next = nodes[node].sibling;
			nodes[node].sibling = nodes[nodes[node].parent].child;
			nodes[nodes[node].parent].child = node;
		}
	}
	free(ranked);
	free(first_with_name);
}

/* The recording's first event is the one shown. */
static void choose_event(struct pp_tree *tree)
{
	struct pp_buf names = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < tree->events.count; i++) {
		const struct pp_tree_event event = tree->events.items[i];

		if (!tree->nodes.items[event.root].samples)
			continue;
		if (!count || event.order < tree->shown.order)
			tree->shown = event;
		pp_buf_printf(&names, "%s%s", count++ ? ", " : "", node_name(tree, event.root));
	}
	if (count > 1)
		pp_notes_addf(tree->context->notes, PP_LEVEL_INFO, "other-events", 0,
			      "only %s is shown; --event chooses among %s",
			      node_name(tree, tree->shown.root), pp_buf_c_string(&names));
	pp_buf_free(&names);
}

int pp_tree_finish(struct pp_tree *tree, struct pp_error *error)
{
	const struct pp_export_context *context = tree->context;

	sum_nodes(tree);
	choose_event(tree);
	if (!tree->shown.root)
		return pp_export_fail_empty(context, error);
	if (pp_tally_check(&tree->tally, context, error) < 0)
		return -1;
	if (tree->unnamed[0] && !tree->named[0])
		return pp_fail(error, PP_EXPORT_NEEDS_NAMES);
	if (tree->unnamed[1] && !tree->named[1])
		return pp_fail(error,
			       "the baseline has no function names; pass it through symbolize");
	if (context->options.has_baseline && !tree->nodes.items[tree->shown.root].baseline)
		return pp_fail(error,
			       "the baseline has no records of %s; record both with one event",
			       node_name(tree, tree->shown.root));
	if (!tree->shown.has_stacks)
		pp_notes_addf(
			context->notes, PP_LEVEL_INFO, "no-stacks", 0,
			"the input has no callers; record with -g, or decode with pt-decode --stacks");
	link_nodes(tree);
	return 0;
}

uint32_t pp_tree_next(const struct pp_tree *tree, uint32_t node, size_t *depth)
{
	const struct pp_tree_node *nodes = tree->nodes.items;

	if (nodes[node].child) {
		++*depth;
		return nodes[node].child;
	}
	for (; node != tree->shown.root; node = nodes[node].parent, --*depth)
		if (nodes[node].sibling)
			return nodes[node].sibling;
	return 0;
}
