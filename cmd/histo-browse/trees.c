/* The table, whose rows open to show their callers, and the top-down and bottom-up trees. */
#include "analyze/aggregate/buckets.h"
#include "cells.h"
#include "navigation.h"

#define OPEN_AT_FIRST_PERCENT 10.0
#define OPEN_ALL_PERCENT 0.5 /* as histo -g has it */

/* What the user has done to a row, by its id. Under the id 0: whether all were closed. */
enum openness {
	UNTOUCHED,
	OPENED,
	CLOSED,
	OPENED_FULLY,
};

struct tree {
	struct browser *browser;
	enum pp_direction direction;
	bool opens_itself;
	bool *leads_to_match; /* by node, in a search from the top down */
};

static enum openness openness_of(const struct browser *browser, uint64_t id)
{
	return (enum openness)pp_map_get(&browser->openness, id, browser->view);
}

static bool leads_to_match(const struct tree *tree, const struct pp_branch *branch)
{
	for (size_t i = 0; i < branch->count; i++)
		if (tree->leads_to_match[branch->shares[i].node])
			return true;
	return false;
}

static bool opens_unasked(const struct tree *tree, const struct pp_branch *branch, bool fully)
{
	const double percent = pp_percent(branch->weight, tree->browser->sums.period);

	if (fully)
		return percent >= OPEN_ALL_PERCENT;
	if (tree->leads_to_match)
		return percent >= OPEN_ALL_PERCENT / 10 && leads_to_match(tree, branch);
	return tree->opens_itself && percent >= OPEN_AT_FIRST_PERCENT;
}

static void add_branches(const struct tree *tree, const struct pp_branch *parent,
			 uint64_t parent_id, uint32_t depth, bool fully)
{
	struct browser *browser = tree->browser;
	struct pp_branches branches =
		pp_branches_from(browser->store, &browser->sums, parent, tree->direction);

	for (size_t i = 0; i < branches.list.count; i++) {
		const struct pp_branch *branch = &branches.list.items[i];
		struct row row = { child_id(parent_id, branch->function), branch->function, depth,
				   branch->weight, branch->self };
		const enum openness openness = openness_of(browser, row.id);

		row.goes_on = depth < DEPTH_MAX &&
			      pp_branch_goes_on(browser->store, branch, tree->direction);
		row.open = row.goes_on &&
			   (openness ? openness != CLOSED : opens_unasked(tree, branch, fully));
		PP_VEC_PUSH(&browser->rows, row);
		if (row.open)
			add_branches(tree, branch, row.id, depth + 1,
				     fully || openness == OPENED_FULLY);
	}
	pp_branches_free(&branches);
}

/* Marks the nodes that have a function which is sought somewhere below them. */
static bool *find_matches(struct browser *browser)
{
	const struct pp_stored_node *nodes = browser->store->nodes.items;
	const struct pp_sums *sums = &browser->sums;
	bool *sought = pp_alloc(sums->functions.count, sizeof(*sought));
	bool *leads = pp_alloc(sums->total.count, sizeof(*leads));

	for (uint32_t function = 1; function < sums->functions.count; function++)
		sought[function] = function_is_sought(browser, function);
	for (size_t i = sums->total.count; i-- > 1;)
		leads[nodes[i].parent] |=
			sums->total.items[i] && (leads[i] || sought[nodes[i].function]);
	free(sought);
	return leads;
}

static void make_top_down(struct browser *browser)
{
	const struct tree tree = { browser, PP_TO_CALLEES, !openness_of(browser, 0),
				   browser->search.size ? find_matches(browser) : NULL };

	add_branches(&tree, NULL, 0, 0, false);
	free(tree.leads_to_match);
}

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct browser *browser = context;
	const struct row *a = left, *b = right;
	const int by_total = PP_COMPARE(b->weight, a->weight),
		  by_self = PP_COMPARE(b->self, a->self);
	const int order = browser->by_total && by_total ? by_total : by_self ? by_self : by_total;

	return order ? order
		     : strcmp(pp_store_function_name(browser->store, a->function),
			      pp_store_function_name(browser->store, b->function));
}

static void add_callers(struct browser *browser, const struct row *row, bool inclusive)
{
	const struct tree tree = { browser, PP_TO_CALLERS, !inclusive };
	struct pp_branches root =
		pp_branch_of(browser->store, &browser->sums, row->function, inclusive);

	if (root.list.count)
		add_branches(&tree, root.list.items, row->id, 1,
			     openness_of(browser, row->id) == OPENED_FULLY);
	pp_branches_free(&root);
}

static void make_functions(struct browser *browser)
{
	const bool inclusive = browser->view == VIEW_TABLE;
	const bool opens_itself = !inclusive && !openness_of(browser, 0);
	PP_VEC(struct row) roots = { 0 };

	for (uint32_t function = 1; function < browser->sums.functions.count; function++) {
		const struct pp_function_sums sums = browser->sums.functions.items[function];
		const uint64_t weight = inclusive ? sums.total : sums.self;

		if ((weight || sums.samples) &&
		    (!browser->search.size || function_is_sought(browser, function)))
			PP_VEC_PUSH(
				&roots,
				(struct row){ function, function, 0, weight, sums.self,
					      .goes_on = function_of(browser, function)->called });
	}
	if (roots.count)
		qsort_r(roots.items, roots.count, sizeof(struct row), compare_functions, browser);
	for (size_t i = 0; i < roots.count; i++) {
		struct row *row = &roots.items[i];
		const enum openness openness = openness_of(browser, row->id);

		row->open = row->goes_on && (openness ? openness != CLOSED : !i && opens_itself);
		PP_VEC_PUSH(&browser->rows, *row);
		if (row->open)
			add_callers(browser, row, inclusive);
	}
	PP_VEC_FREE(&roots);
}

static void draw_heading(struct browser *browser, struct pen *pen)
{
	const char *mark = glyph(pen->screen, "▾", "v");
	const bool table = browser->view == VIEW_TABLE, upward = browser->view == VIEW_BOTTOM_UP;

	pen_printf(pen, STYLE_STRONG, "  %s%s", table && browser->by_total ? mark : " ",
		   upward ? " self" : "total");
	if (!upward)
		pen_printf(pen, STYLE_STRONG, "   %sself",
			   table && !browser->by_total ? mark : " ");
	pen_printf(pen, STYLE_STRONG, "%*s", METER_WIDTH + 4, "");
	draw_function_heading(browser, pen, upward ? "function, and its callers" : "function");
}

/* The tree slides to the left as the cursor goes deeper. */
static int indentation(const struct browser *browser, const struct row *row, int room)
{
	const int most = PP_MAX(room / 4, 1);
	const int slid = PP_MAX((int)selected_row(browser)->depth - most / 2, 0) / 4 * 4;

	return PP_MIN(PP_MAX((int)row->depth - slid, 0), most + most / 2);
}

/* What fills a meter: the heaviest row of the first page, so that a flat profile has bars too. */
static uint64_t full_scale(const struct browser *browser)
{
	uint64_t most = 0;

	for (size_t i = 0; i < PP_MIN(browser->rows.count, (size_t)body_height(browser)); i++)
		most = PP_MAX(most, browser->rows.items[i].weight);
	return most;
}

static void draw_row(struct browser *browser, struct pen *pen, const struct row *row)
{
	const uint64_t whole = browser->sums.period;

	draw_percent(pen, row->weight, whole);
	if (browser->view != VIEW_BOTTOM_UP)
		draw_percent(pen, row->self, whole);
	draw_meter(pen, row->self, row->weight, full_scale(browser));
	pen_printf(pen, STYLE_ACCENT, "%*s%s ", indentation(browser, row, pen->end - pen->x), "",
		   row->open      ? glyph(pen->screen, "▾", "-")
		   : row->goes_on ? glyph(pen->screen, "▸", "+")
				  : " ");
	draw_function(browser, pen, row->function);
}

static bool is_of_other_view(const void *browser, const struct pp_map_entry *entry)
{
	return entry->subkey != ((const struct browser *)browser)->view;
}

static bool set_openness(struct browser *browser, uint64_t id, enum openness openness)
{
	*pp_map_at(&browser->openness, id, browser->view) = openness;
	browser->rows_stale = true;
	return true;
}

static void select_ancestor(struct browser *browser, uint32_t depth)
{
	size_t index = browser->cursor;

	while (index && browser->rows.items[index].depth > depth)
		index--;
	select_row(browser, index);
}

static bool take_view_key(struct browser *browser, int key)
{
	const struct row *row = selected_row(browser);

	if (!row)
		return false;
	if (key == '+' || key == 'e' || (key == '-' && row->open))
		return set_openness(browser, row->id, row->open ? CLOSED : OPENED);
	if (key == 'E')
		return set_openness(browser, row->id, OPENED_FULLY);
	if (key == PRESSED_RIGHT && !row->open)
		return set_openness(browser, row->id, OPENED);
	if (key == PRESSED_LEFT && row->open)
		return set_openness(browser, row->id, CLOSED);
	if (key == PRESSED_RIGHT) {
		select_row(browser, browser->cursor + 1);
	} else if (key == PRESSED_LEFT && row->depth) {
		select_ancestor(browser, row->depth - 1);
	} else if (key == 'C') {
		select_ancestor(browser, 0);
		pp_map_keep(&browser->openness, is_of_other_view, browser);
		set_openness(browser, 0, CLOSED);
	} else if (key == 'o' && browser->view == VIEW_TABLE) {
		browser->by_total = !browser->by_total;
		browser->cursors[VIEW_TABLE] = 0;
		browser->rows_stale = true;
	} else {
		return false;
	}
	return true;
}

#define TREE_HINTS "Enter calls|+ open|E all|a annotate|f zoom|/ search"

const struct view table_view = {
	"Table",        "Enter calls|+ callers|o order|a annotate|/ search",
	make_functions, draw_heading,
	draw_row,       .take_key = take_view_key
};
const struct view top_down_view = { "Top-down",   TREE_HINTS, make_top_down,
				    draw_heading, draw_row,   .take_key = take_view_key };
const struct view bottom_up_view = { "Bottom-up",  TREE_HINTS, make_functions,
				     draw_heading, draw_row,   .take_key = take_view_key };
