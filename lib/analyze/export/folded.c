/* Folded stacks: "comm;main;work 250000", a line for each stack, in the order of the names. */
#include "analyze/export/tree.h"

#include "base/escape.h"

struct folded {
	struct pp_exporter exporter;
	struct pp_tree tree;
	struct pp_pool names; /* the tree's, escaped */
};

static int put(struct pp_exporter *exporter, const struct pp_item *item, struct pp_error *error)
{
	(void)error;
	pp_tree_put(&((struct folded *)exporter)->tree, item);
	return 0;
}

/* The format has no quoting, so a semicolon becomes a colon, as in perf. */
static void escape_names(struct pp_pool *escaped, const struct pp_pool *names)
{
	struct pp_buf text = { 0 };

	for (uint32_t name = 1; name < pp_pool_end(names); name++) {
		text.size = 0;
		pp_escape_text(&text, pp_pool_get(names, name));
		for (size_t i = 0; i < text.size; i++)
			if (text.data[i] == ';')
				text.data[i] = ':';
		pp_pool_append(escaped, pp_buf_view(&text));
	}
	pp_buf_free(&text);
}

static int finish(struct pp_exporter *exporter, struct pp_error *error)
{
	struct folded *folded = (struct folded *)exporter;
	struct pp_tree *tree = &folded->tree;
	struct pp_sink *out = tree->context->out;
	PP_VEC(size_t) ends = { 0 }; /* of the line, at each depth */

	struct pp_buf line = { 0 };
	size_t depth = 0;

	if (pp_tree_finish(tree, error) < 0)
		return -1;
	escape_names(&folded->names, &tree->names);
	for (uint32_t id = tree->shown.root;
	     !out->failure && (id = pp_tree_next(tree, id, true, &depth));) {
		const struct pp_tree_node *node = &tree->nodes.items[id];

		__builtin_prefetch(&tree->nodes.items[node->sibling]);
		line.size = PP_VEC_EXTEND(&ends, depth + 1)[depth - 1];
		if (depth > 1)
			pp_buf_byte(&line, ';');
		pp_buf_bytes(&line, pp_pool_get(&folded->names, node->name));
		ends.items[depth] = line.size;
		if (!node->self)
			continue;
		pp_buf_bytes(&out->buf, pp_buf_view(&line));
		pp_buf_byte(&out->buf, ' ');
		pp_buf_decimal(&out->buf, node->self);
		pp_buf_byte(&out->buf, '\n');
		pp_sink_commit(out);
	}
	PP_VEC_FREE(&ends);

	pp_buf_free(&line);
	return 0;
}

static void destroy(struct pp_exporter *exporter)
{
	struct folded *folded = (struct folded *)exporter;

	pp_tree_deinit(&folded->tree);
	pp_pool_free(&folded->names);
	free(folded);
}

struct pp_exporter *pp_export_folded(const struct pp_export_context *context,
				     struct pp_error *error)
{
	struct folded *folded = pp_alloc(1, sizeof(*folded));

	(void)error;
	folded->exporter = (struct pp_exporter){ put, finish, destroy };
	pp_tree_init(&folded->tree, context, false);
	return &folded->exporter;
}
