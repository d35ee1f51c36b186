#include "analyze/export/tree.h"

#include "stream/fields/field.h"

enum {
	FANOUT_SEARCHED = 6, /* a list of this many children is searched faster than a hash table */
};

static void forget_ids(struct pp_tree *tree)
{
	pp_map_free(&tree->roots);
	pp_map_free(&tree->other_stacks);
	PP_VEC_FREE(&tree->stacks);
	PP_VEC_FREE(&tree->labels);
	PP_VEC_FREE(&tree->string_names);
}

void pp_tree_deinit(struct pp_tree *tree)
{
	forget_ids(tree);
	PP_VEC_FREE(&tree->nodes);
	PP_VEC_FREE(&tree->events);
	PP_VEC_FREE(&tree->callers);
	PP_VEC_FREE(&tree->inlined);
	PP_VEC_FREE(&tree->sums);
	pp_pool_free(&tree->names);
	pp_tally_free(&tree->tally);
	pp_map_free(&tree->children);
	pp_buf_free(&tree->text);
}

static uint64_t *indexed_child(struct pp_tree *tree, uint32_t parent, uint32_t name,
			       unsigned int kind)
{
	return pp_map_at(&tree->children, (uint64_t)parent << 32 | name, kind);
}

static uint32_t add_child(struct pp_tree *tree, uint32_t parent, uint32_t name, uint8_t kind)
{
	const uint32_t id = (uint32_t)tree->nodes.count;

	PP_VEC_PUSH(&tree->nodes, (struct pp_tree_node){ parent, name, 0,
							 tree->nodes.items[parent].child, kind });

	struct pp_tree_node *nodes = tree->nodes.items;

	nodes[parent].child = id;
	if (nodes[parent].fanout <= FANOUT_SEARCHED && ++nodes[parent].fanout > FANOUT_SEARCHED)
		for (uint32_t child = id; child; child = nodes[child].sibling)
			*indexed_child(tree, parent, nodes[child].name, nodes[child].kind) = child;
	return id;
}

static uint32_t child_of(struct pp_tree *tree, uint32_t parent, uint32_t name,
			 enum pp_tree_kind real_kind)
{
	const struct pp_tree_node *nodes = tree->nodes.items;
	const uint8_t kind = tree->for_picture ? (uint8_t)real_kind : 0;

	if (nodes[parent].fanout > FANOUT_SEARCHED) {
		uint64_t *child = indexed_child(tree, parent, name, kind);

		if (!*child)
			*child = add_child(tree, parent, name, kind);
		return (uint32_t)*child;
	}
	for (uint32_t child = nodes[parent].child; child; child = nodes[child].sibling)
		if (nodes[child].name == name && nodes[child].kind == kind)
			return child;
	return add_child(tree, parent, name, kind);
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

	if (!tree->for_picture || location.role == PP_ROLE_TRUNCATED)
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

static struct pp_tree_label find_label(struct pp_tree *tree, pp_id id)
{
	const struct pp_defs *defs = tree->context->defs;
	const struct pp_location location = pp_location(defs, id);
	const struct pp_symbol symbol = pp_symbol(defs, pp_real_frame(defs, location.frame).symbol);
	const pp_id name = strcmp(pp_string(defs, symbol.name), PP_UNKNOWN) ? symbol.name : 0;

	if (id && location.role != PP_ROLE_TRUNCATED)
		(location.frame ? tree->named : tree->unnamed)[tree->context->in_baseline] = true;
	return (struct pp_tree_label){
		name ? name_of(tree, name) : name_of_unknown(tree, location),
		(uint8_t)kind_of(defs, location, name && !(symbol.flags & PP_SYMBOL_UNKNOWN)),
		pp_frame(defs, location.frame).outer && !tree->context->options.no_inline,
	};
}

static uint32_t descend_inlines(struct pp_tree *tree, uint32_t node, pp_id innermost)
{
	const struct pp_defs *defs = tree->context->defs;

	for (struct pp_frame frame = pp_frame(defs, innermost); frame.outer;
	     frame = pp_frame(defs, frame.outer))
		if (pp_symbol(defs, frame.symbol).name)
			PP_VEC_PUSH(&tree->inlined, pp_symbol(defs, frame.symbol).name);
	while (tree->inlined.count)
		node = child_of(tree, node,
				name_of(tree, tree->inlined.items[--tree->inlined.count]),
				PP_TREE_INLINED);
	return node;
}

/* Goes down through a location's function and those inlined into it. */
static uint32_t descend(struct pp_tree *tree, uint32_t node, pp_id location)
{
	struct pp_tree_label *label = &tree->labels.items[location];

	if (!label->name)
		*label = find_label(tree, location);
	node = child_of(tree, node, label->name, label->kind);
	return label->has_inlines
		       ? descend_inlines(tree, node,
					 pp_location(tree->context->defs, location).frame)
		       : node;
}

static uint32_t recall_stack(const struct pp_tree *tree, uint32_t root, pp_id stack)
{
	const struct pp_tree_memo memo = tree->stacks.items[stack];

	if (!stack)
		return root;
	return memo.root == root || !memo.root
		       ? memo.node
		       : (uint32_t)pp_map_get(&tree->other_stacks, root, stack);
}

static uint32_t node_of_stack(struct pp_tree *tree, uint32_t root, pp_id stack)
{
	const struct pp_defs *defs = tree->context->defs;
	uint32_t node;

	for (; !(node = recall_stack(tree, root, stack)); stack = pp_stack(defs, stack).caller)
		PP_VEC_PUSH(&tree->callers, stack);
	while (tree->callers.count) {
		stack = tree->callers.items[--tree->callers.count];
		node = descend(tree, node, pp_stack(defs, stack).location);
		if (tree->stacks.items[stack].root)
			*pp_map_at(&tree->other_stacks, root, stack) = node;
		else
			tree->stacks.items[stack] = (struct pp_tree_memo){ root, node };
	}
	return node;
}

static size_t event_index(struct pp_tree *tree, pp_id event)
{
	const struct pp_export_context *context = tree->context;
	struct pp_event_stem stem;
	const char *name = pp_export_profile(context, event, &stem);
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
	pp_add_comm(&tree->text, tree->context->defs, thread);
	for (size_t i = 0; i < tree->text.size && !tree->for_picture; i++)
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

	struct pp_tree_event *event = &tree->events.items[*root >> 32];
	uint32_t node = node_of_stack(tree, (uint32_t)*root, sum->key.stack);

	if (sum->key.ip || !sum->key.stack)
		node = descend(tree, node, sum->key.ip);
	if (tree->for_picture)
		PP_VEC_EXTEND(&tree->sums, tree->nodes.count);
	if (tree->context->in_baseline) {
		tree->sums.items[node].baseline += sum->weight;
		return;
	}
	event->has_records = true;
	event->has_stacks |= sum->key.stack != 0;
	tree->nodes.items[node].self += sum->weight;
	if (tree->for_picture)
		tree->sums.items[node].samples += sum->samples;
}

void pp_tree_init(struct pp_tree *tree, const struct pp_export_context *context, bool for_picture)
{
	*tree = (struct pp_tree){ .context = context,
				  .for_picture = for_picture,
				  .tally = { context, add_sum, tree, .eager = true,
					     .by_function = true } };
	PP_VEC_EXTEND(&tree->nodes, 1);
}

void pp_tree_put(struct pp_tree *tree, const struct pp_item *item)
{
	if (pp_item_has_rows(item, PP_TABLE_RECORDS)) {
		PP_VEC_EXTEND(&tree->stacks, pp_defs_end(tree->context->defs, PP_STACK));
		PP_VEC_EXTEND(&tree->labels, pp_defs_end(tree->context->defs, PP_LOCATION));
	}
	pp_tally_put(&tree->tally, item);
	if (pp_item_ends_ids(item))
		forget_ids(tree);
}

static const char *node_name(const struct pp_tree *tree, uint32_t node)
{
	return (const char *)pp_pool_get(&tree->names, tree->nodes.items[node].name).data;
}

static void sum_nodes(struct pp_tree *tree)
{
	struct pp_tree_sums *sums = PP_VEC_EXTEND(&tree->sums, tree->nodes.count);

	for (size_t i = tree->nodes.count; i-- > 1;) {
		struct pp_tree_sums *parent = &sums[tree->nodes.items[i].parent];

		sums[i].total += tree->nodes.items[i].self;
		parent->total += sums[i].total;
		parent->samples += sums[i].samples;
		parent->baseline += sums[i].baseline;
	}
}

struct sibling {
	const char *name;
	uint32_t node, kind;
};

static int compare_siblings(const void *left, const void *right)
{
	const struct sibling *a = left, *b = right;

	return a->name == b->name ? PP_COMPARE(a->kind, b->kind) : strcmp(a->name, b->name);
}

static void sort_children(struct pp_tree *tree)
{
	PP_VEC(struct sibling) siblings = { 0 };
	struct pp_tree_node *nodes = tree->nodes.items;

	for (struct pp_tree_node *parent = nodes; parent < nodes + tree->nodes.count; parent++) {
		if (parent->fanout < 2)
			continue;
		for (; parent->child; parent->child = nodes[parent->child].sibling)
			PP_VEC_PUSH(&siblings,
				    (struct sibling){ node_name(tree, parent->child), parent->child,
						      nodes[parent->child].kind });
		PP_VEC_SORT(&siblings, compare_siblings);
		while (siblings.count) {
			const uint32_t child = siblings.items[--siblings.count].node;

			nodes[child].sibling = parent->child;
			parent->child = child;
		}
	}
	PP_VEC_FREE(&siblings);
}

/* The recording's first event is the one shown. */
static void choose_event(struct pp_tree *tree)
{
	struct pp_buf names = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < tree->events.count; i++) {
		const struct pp_tree_event event = tree->events.items[i];

		if (!event.has_records)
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

	if (pp_tally_check(&tree->tally, error) < 0)
		return -1;
	if (tree->for_picture)
		sum_nodes(tree);
	choose_event(tree);
	if (!tree->shown.root)
		return pp_export_fail_empty(context, error);

	if (tree->unnamed[0] && !tree->named[0])
		return pp_fail(error, PP_EXPORT_NEEDS_NAMES);
	if (tree->unnamed[1] && !tree->named[1])
		return pp_fail(error,
			       "the baseline has no function names; pass it through symbolize");
	if (context->options.has_baseline && !tree->sums.items[tree->shown.root].baseline)
		return pp_fail(error,
			       "the baseline has no records of %s; record both with one event",
			       node_name(tree, tree->shown.root));
	if (!tree->shown.has_stacks)
		pp_notes_addf(
			context->notes, PP_LEVEL_INFO, "no-stacks", 0,
			"the input has no callers; record with -g, or decode with pt-decode --stacks");
	sort_children(tree);
	return 0;
}

uint32_t pp_tree_next(const struct pp_tree *tree, uint32_t node, bool enter, size_t *depth)
{
	const struct pp_tree_node *nodes = tree->nodes.items;

	if (enter && nodes[node].child) {
		++*depth;
		return nodes[node].child;
	}
	for (; node != tree->shown.root; node = nodes[node].parent, --*depth)
		if (nodes[node].sibling)
			return nodes[node].sibling;
	return 0;
}
