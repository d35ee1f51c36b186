/*
 * A flame graph as one SVG. Each frame is a nested <svg>, which clips its own label, so the picture
 * is whole without its script. The script is constant: names are only ever character data.
 */
#include "analyze/export/tree.h"

#include "analyze/compare/setup.h"
#include "base/escape.h"

#include <inttypes.h>
#include <math.h>

__asm__(".pushsection .rodata\n"
	"pp_flamegraph_script: .incbin \"lib/analyze/export/flamegraph.js\"\n"
	".byte 0\n"
	".popsection");
extern const char pp_flamegraph_script[] __attribute__((visibility("hidden")));

enum {
	ROW_HEIGHT = 16,
	TOP_MARGIN = 76,
	BOTTOM_MARGIN = 30,
	NAME_LIMIT = 1000,       /* bytes of a name that are shown */
	FRAME_OVERHEAD = 260,    /* a frame's bytes, apart from its name, at most */
	FRAMES_BUDGET = 4500000, /* the narrowest frames are left out to stay below this */
	LABELLED_FRACTION =
		100, /* a frame narrower than 1 in this many gets its label on zooming */
	NOTES_SHOWN = 8,
};

static const struct {
	const char *name;
	unsigned int hue, saturation;
} kinds[] = {
	[PP_TREE_USER] = { "user", 28, 90 },       [PP_TREE_INLINED] = { "inlined", 180, 50 },
	[PP_TREE_KERNEL] = { "kernel", 265, 65 },  [PP_TREE_JIT] = { "JIT", 105, 55 },
	[PP_TREE_UNKNOWN] = { "unknown", 40, 12 }, [PP_TREE_THREAD] = { "thread", 210, 25 },
	[PP_TREE_EVENT] = { "all", 210, 10 },
};

struct flamegraph {
	struct pp_exporter exporter;
	struct pp_tree tree;
	struct pp_pool names; /* the tree's, as XML */
	const struct pp_tree_sums *root;
	uint64_t narrowest; /* the least total that is drawn */
	size_t rows;
	bool pruned;
	double largest_change;
	struct pp_setups setups;
	bool any_sampled; /* among the events that have records */
	bool by_cost;     /* the colours tell the change of cost, not of share */
	struct pp_buf *out;
};

static void add_xml(struct pp_buf *out, struct pp_bytes raw)
{
	struct pp_buf text = { 0 };

	pp_escape_text(&text, (struct pp_bytes){ raw.data, PP_MIN(raw.size, NAME_LIMIT) });
	pp_escape_markup(out, pp_buf_view(&text));
	if (raw.size > NAME_LIMIT)
		pp_buf_text(out, "...");
	pp_buf_free(&text);
}

static void escape_names(struct flamegraph *graph)
{
	struct pp_buf text = { 0 };

	for (uint32_t name = 1; name < pp_pool_end(&graph->tree.names); name++) {
		text.size = 0;
		add_xml(&text, pp_pool_get(&graph->tree.names, name));
		pp_pool_append(&graph->names, pp_buf_view(&text));
	}
	pp_buf_free(&text);
}

static const struct pp_tree_sums *sums_of(const struct flamegraph *graph,
					  const struct pp_tree_node *node)
{
	return &graph->tree.sums.items[node - graph->tree.nodes.items];
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

/* In percent of the baseline's total; or else in points of share, which suit runs of any length. */
static double change_of(const struct flamegraph *graph, const struct pp_tree_node *node)
{
	return percent(sums_of(graph, node)->total,
		       graph->by_cost ? graph->root->baseline : graph->root->total) -
	       percent(sums_of(graph, node)->baseline, graph->root->baseline);
}

/* Whether both runs did the same job, and were measured alike. */
static bool are_comparable(const struct flamegraph *graph)
{
	const bool whole =
		!graph->setups.partial && graph->tree.context->options.weight != PP_EXPORT_SAMPLES;
	struct pp_error error;

	if (pp_setups_check(&graph->setups, &error) < 0) {
		pp_notes_addf(graph->tree.context->notes, PP_LEVEL_WARNING, "mismatch", 0, "%s",
			      error.text);
		return false;
	}
	return whole || !graph->any_sampled;
}

static bool is_labelled(const struct flamegraph *graph, const struct pp_tree_node *node)
{
	return sums_of(graph, node)->total >= graph->root->total / LABELLED_FRACTION;
}

static bool is_drawn(const struct flamegraph *graph, size_t node)
{
	return graph->tree.sums.items[node].total >= graph->narrowest;
}

/* Surveys the frames that `narrowest` lets through. False if they are too many. */
static bool survey(struct flamegraph *graph)
{
	const struct pp_tree *tree = &graph->tree;
	size_t depth = 0, size = 0;

	graph->rows = 1;
	graph->pruned = false;
	graph->largest_change = 0;
	for (uint32_t id = tree->shown.root; id;
	     id = pp_tree_next(tree, id, is_drawn(graph, id), &depth)) {
		const struct pp_tree_node *node = &tree->nodes.items[id];

		if (!is_drawn(graph, id)) {
			graph->pruned |= sums_of(graph, node)->total > 0;
			continue;
		}
		size += FRAME_OVERHEAD + pp_pool_get(&graph->names, node->name).size *
						 (is_labelled(graph, node) ? 2 : 1);
		graph->rows = PP_MAX(graph->rows, depth + 1);
		graph->largest_change = fmax(graph->largest_change, fabs(change_of(graph, node)));
		if (size > FRAMES_BUDGET &&
		    graph->narrowest < graph->root->total / LABELLED_FRACTION)
			return false;
	}
	return true;
}

static void add_colour(const struct flamegraph *graph, const struct pp_tree_node *node)
{
	if (graph->tree.context->options.has_baseline) {
		const double change = change_of(graph, node);
		/* A change of under a point is never drawn at full strength. */
		const double strength = fabs(change) / fmax(graph->largest_change, 1);

		pp_buf_printf(graph->out, "hsl(%d,%.0f%%,%.0f%%)", change > 0 ? 0 : 220,
			      90 * sqrt(strength), 90 - 26 * strength);
		return;
	}

	const uint64_t hash = pp_hash_bytes(pp_pool_get(&graph->names, node->name));

	pp_buf_printf(graph->out, "hsl(%u,%u%%,%u%%)",
		      kinds[node->kind].hue - 14 + (unsigned int)(hash % 29),
		      kinds[node->kind].saturation, 64 + (unsigned int)(hash >> 32) % 12);
}

/* The name, a newline, and the figures. */
static void add_tooltip(const struct flamegraph *graph, const struct pp_tree_node *node)
{
	struct pp_buf *out = graph->out;

	pp_buf_bytes(out, pp_pool_get(&graph->names, node->name));
	pp_buf_printf(out, "\n%s, %.2f%% (self %.2f%%), %" PRIu64 " sample%s",
		      kinds[node->kind].name,
		      percent(sums_of(graph, node)->total, graph->root->total),
		      percent(node->self, graph->root->total), sums_of(graph, node)->samples,
		      sums_of(graph, node)->samples == 1 ? "" : "s");
	if (graph->tree.shown.is_time)
		pp_buf_printf(out, ", %.3f ms", (double)sums_of(graph, node)->total / 1e6);
	else if (sums_of(graph, node)->total != sums_of(graph, node)->samples)
		pp_buf_printf(out, ", %" PRIu64 " events", sums_of(graph, node)->total);
	if (graph->by_cost && !sums_of(graph, node)->baseline)
		pp_buf_text(out, ", new");
	else if (graph->by_cost)
		pp_buf_printf(out, ", %+.2f%% from %" PRIu64,
			      percent(sums_of(graph, node)->total, sums_of(graph, node)->baseline) -
				      100,
			      sums_of(graph, node)->baseline);
	else if (graph->tree.context->options.has_baseline)
		pp_buf_printf(out, ", %+.2f points from %.2f%%", change_of(graph, node),
			      percent(sums_of(graph, node)->baseline, graph->root->baseline));
}

static void add_frame(const struct flamegraph *graph, const struct pp_tree_node *node,
		      uint64_t left, size_t depth)
{
	struct pp_buf *out = graph->out;

	pp_buf_printf(
		out,
		"<svg class=\"%s\" x=\"%.9g%%\" y=\"%zu\" width=\"%.7g%%\" height=\"%d\" fill=\"",
		kinds[node->kind].name, percent(left, graph->root->total),
		(graph->rows - 1 - depth) * ROW_HEIGHT,
		percent(sums_of(graph, node)->total, graph->root->total), ROW_HEIGHT - 1);
	add_colour(graph, node);
	pp_buf_text(out, "\"><title>");
	add_tooltip(graph, node);
	pp_buf_text(out, "</title><rect width=\"100%\" height=\"15\"/>");
	if (is_labelled(graph, node)) {
		pp_buf_text(out, "<text x=\"3\" y=\"11\">");
		pp_buf_bytes(out, pp_pool_get(&graph->names, node->name));
		pp_buf_text(out, "</text>");
	}
	pp_buf_text(out, "</svg>\n");
}

static void add_frames(const struct flamegraph *graph)
{
	const struct pp_tree *tree = &graph->tree;
	PP_VEC(uint64_t) lefts = { 0 }; /* where the next frame of each depth begins */
	size_t depth = 0;

	pp_buf_printf(graph->out, "<svg id=\"frames\" x=\"1%%\" y=\"%d\" width=\"98%%\">\n",
		      TOP_MARGIN);
	for (uint32_t id = tree->shown.root; id;
	     id = pp_tree_next(tree, id, is_drawn(graph, id), &depth)) {
		const struct pp_tree_node *node = &tree->nodes.items[id];
		const uint64_t left = PP_VEC_EXTEND(&lefts, depth + 2)[depth];

		lefts.items[depth] += sums_of(graph, node)->total;
		lefts.items[depth + 1] = left;
		if (is_drawn(graph, id))
			add_frame(graph, node, left, depth);
	}
	pp_buf_text(graph->out, "</svg>\n");
	PP_VEC_FREE(&lefts);
}

/* The baseline's weight in stacks that have no frame in the picture. */
static uint64_t vanished(const struct flamegraph *graph)
{
	const struct pp_tree *tree = &graph->tree;
	uint64_t weight = 0;
	size_t depth = 0;

	for (uint32_t id = tree->shown.root; (id = pp_tree_next(tree, id, true, &depth));) {
		const struct pp_tree_node *node = &tree->nodes.items[id];

		if (!sums_of(graph, node)->total && tree->sums.items[node->parent].total)
			weight += sums_of(graph, node)->baseline;
	}
	return weight;
}

static void add_legend(const struct flamegraph *graph)
{
	struct pp_buf *out = graph->out;

	pp_buf_text(out, "<text id=\"legend\" x=\"1%\" y=\"62\">");
	if (graph->tree.context->options.has_baseline)
		pp_buf_printf(
			out, "%s %.2f%% of the baseline is in stacks that are gone. ",
			graph->by_cost
				? "Red costs more than in the baseline, blue less."
				: "Red has a larger share than in the baseline, blue a smaller.",
			percent(vanished(graph), graph->root->baseline));
	else
		for (size_t kind = 0; kind <= PP_TREE_UNKNOWN; kind++)
			pp_buf_printf(out,
				      "<tspan fill=\"hsl(%u,%u%%,66%%)\">&#9632;</tspan> %s&#160; ",
				      kinds[kind].hue, kinds[kind].saturation, kinds[kind].name);
	if (graph->pruned)
		pp_buf_printf(out, "Frames under %.2g%% are not drawn or searched.",
			      percent(graph->narrowest, graph->root->total));
	pp_buf_text(out, "</text>\n");
}

static void add_head(const struct flamegraph *graph, size_t height)
{
	const char *title = graph->tree.context->options.title;
	struct pp_buf *out = graph->out;

	pp_buf_printf(out,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%zu\">\n",
		      height);
	pp_buf_text(out, "<style>\n"
			 "text, input { font: 12px sans-serif; fill: #111 }\n"
			 "#heading { font-size: 17px }\n"
			 "#frames, #reset { cursor: pointer }\n"
			 "#frames rect { stroke: #fff; stroke-width: 0.5 }\n"
			 "#frames svg:hover rect { stroke: #000; stroke-width: 2 }\n"
			 "#reset { text-decoration: underline }\n"
			 ".inlined text { font-style: italic }\n"
			 ".match rect { fill: #f4e }\n"
			 ".caller { opacity: 0.55 }\n"
			 ".hidden { display: none }\n"
			 ".note { fill: #a00 }\n"
			 "</style>\n"
			 "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n"
			 "<text id=\"heading\" x=\"50%\" y=\"24\" text-anchor=\"middle\">");
	if (title) {
		add_xml(out, pp_bytes_of(title));
	} else {
		pp_buf_bytes(out,
			     pp_pool_get(&graph->names,
					 graph->tree.nodes.items[graph->tree.shown.root].name));
		pp_buf_printf(out, ": %" PRIu64 " sample%s", graph->root->samples,
			      graph->root->samples == 1 ? "" : "s");
	}
	pp_buf_text(out,
		    "</text>\n"
		    "<text id=\"reset\" class=\"hidden\" x=\"1%\" y=\"24\">Reset zoom</text>\n"
		    "<text id=\"matched\" x=\"99%\" y=\"48\" text-anchor=\"end\"/>\n"
		    "<foreignObject x=\"79%\" y=\"8\" width=\"20%\" height=\"26\">"
		    "<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" type=\"search\" "
		    "placeholder=\"Search (regular expression)\" style=\"width: 100%\"/>"
		    "</foreignObject>\n");
}

/* A picture travels without its stderr, so it carries the warnings, and says if it is of a model.
 */
static bool is_carried(const struct pp_note *note)
{
	return note->level > PP_LEVEL_INFO || !strcmp(note->kind, PP_NOTE_MODELLED);
}

/* Returns their number. */
static size_t format_warnings(struct pp_buf *out, const struct pp_notes *notes, size_t top)
{
	struct pp_buf text = { 0 };
	size_t count = 0;

	for (unsigned int level = PP_LEVEL_LOSS + 1; level-- > 0;) {
		for (size_t i = 0; i < notes->list.count && count < NOTES_SHOWN; i++) {
			if (notes->list.items[i].level != level ||
			    !is_carried(&notes->list.items[i]))
				continue;
			text.size = 0;
			pp_note_format(&text, &notes->list.items[i]);
			pp_buf_printf(out, "<text class=\"note\" x=\"1%%\" y=\"%zu\">",
				      top + ++count * ROW_HEIGHT);
			add_xml(out, pp_buf_view(&text));
			pp_buf_text(out, "</text>\n");
		}
	}
	pp_buf_free(&text);
	return count;
}

static int finish(struct pp_exporter *exporter, struct pp_error *error)
{
	struct flamegraph *graph = (struct flamegraph *)exporter;
	const struct pp_export_options *options = &graph->tree.context->options;
	struct pp_buf warnings = { 0 };

	if (pp_tree_finish(&graph->tree, error) < 0)
		return -1;
	if (options->has_baseline)
		graph->by_cost =
			(are_comparable(graph) && options->change == PP_EXPORT_CHANGE_AUTO) ||
			options->change == PP_EXPORT_CHANGE_COST;
	escape_names(graph);
	graph->root = &graph->tree.sums.items[graph->tree.shown.root];
	graph->narrowest = PP_MAX(graph->root->total / 1000000, 1);
	while (!survey(graph))
		graph->narrowest += graph->narrowest / 2 + 1;

	const size_t details = TOP_MARGIN + (graph->rows + 1) * ROW_HEIGHT;
	const size_t lines = format_warnings(&warnings, graph->tree.context->notes, details);

	add_head(graph, details + lines * ROW_HEIGHT + BOTTOM_MARGIN);
	add_legend(graph);
	add_frames(graph);
	pp_buf_bytes(graph->out, pp_buf_view(&warnings));
	pp_buf_printf(
		graph->out,
		"<text id=\"details\" x=\"1%%\" y=\"%zu\"/>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
		details, pp_flamegraph_script);
	pp_buf_free(&warnings);
	return 0;
}

static int put(struct pp_exporter *exporter, const struct pp_item *item, struct pp_error *error)
{
	struct flamegraph *graph = (struct flamegraph *)exporter;
	const struct pp_export_context *context = graph->tree.context;

	(void)error;
	if (item->type == PP_ITEM_HEADER)
		pp_setups_add(&graph->setups, item->meta, context->in_baseline ? PP_BASE : PP_NEW);
	if (context->options.has_baseline && pp_item_has_rows(item, PP_TABLE_RECORDS))
		for (size_t row = 0; !graph->any_sampled && row < item->batch->rows; row++)
			graph->any_sampled =
				!(pp_event(context->defs,
					   pp_get_id(item->batch->col[PP_COL_EVENT], row))
					  .flags &
				  PP_EVENT_EXACT);
	pp_tree_put(&graph->tree, item);
	return 0;
}

static void destroy(struct pp_exporter *exporter)
{
	struct flamegraph *graph = (struct flamegraph *)exporter;

	pp_tree_deinit(&graph->tree);
	pp_pool_free(&graph->names);
	pp_setups_free(&graph->setups);
	free(graph);
}

struct pp_exporter *pp_export_flamegraph(const struct pp_export_context *context,
					 struct pp_error *error)
{
	struct flamegraph *graph = pp_alloc(1, sizeof(*graph));

	(void)error;
	graph->exporter = (struct pp_exporter){ put, finish, destroy };
	graph->out = &context->out->buf;
	pp_tree_init(&graph->tree, context, true);
	return &graph->exporter;
}
