/* rec-filter: keep, skip and thin records, and reshape their stacks. */
#include "conditions.h"

#include "analyze/select/reshaper.h"
#include "analyze/select/selector.h"
#include "cli/filter.h"

#include <unistd.h>

struct output {
	struct pp_filter *filter;
	bool any_kept;
	struct pp_reshaper *reshaper; /* or NULL */
};

static void send_rows(void *context, struct pp_batch *batch)
{
	struct output *output = context;

	output->any_kept |= batch->rows > 0;
	if (output->reshaper)
		pp_reshape(output->reshaper, batch);
	pp_filter_put_rows(output->filter, batch);
}

/* The first operand is an expression if it has an operator and is no file. */
static void take_expression(struct pp_operands *operands, struct condition *condition)
{
	struct pp_error error;

	if (!operands->count || !strpbrk(operands->names[0], "=<>~!&|") ||
	    access(operands->names[0], F_OK) == 0)
		return;
	if (add_expression(condition, operands->names[0], &error) < 0)
		pp_usage_error("%s", error.text);
	operands->names++;
	operands->count--;
}

/* Tells histo which fields the filter may have left with one value. */
static void note_fixed(struct pp_meta *meta, const struct pp_conditions *conditions)
{
	const struct pp_expr *expr = conditions->expr;
	struct pp_buf names = { 0 };

	pp_buf_text(&names, pp_meta_get(meta, PP_META_FIXED));
	if (conditions->events.count)
		pp_buf_text(&names, names.size ? ",event" : "event");
	for (size_t i = 0; expr && i < pp_expr_test_count(expr); i++)
		pp_buf_printf(&names, "%s%s", names.size ? "," : "",
			      pp_field_named(pp_expr_test_name(expr, i)).name);
	if (names.size)
		pp_meta_set(meta, PP_META_FIXED, pp_buf_c_string(&names));
	pp_buf_free(&names);
}

static void verify_shape(const struct output *output)
{
	struct pp_notes notes = { 0 };
	struct pp_error error;

	if (output->reshaper && pp_reshaper_verify(output->reshaper, &notes, &error) < 0)
		pp_filter_fail(output->filter, error.text);
	pp_filter_put_notes(output->filter, &notes);
}

static void note_omissions(struct pp_filter *filter)
{
	struct pp_notes notes = { 0 };

	if (filter->input.undecoded[0] && filter->output.format != PP_OUTPUT_TEXT)
		pp_notes_addf(
			&notes, PP_LEVEL_WARNING, "unfiltered-trace", 0,
			"the %s trace passed through unfiltered; put pt-decode before rec-filter",
			filter->input.undecoded);
	pp_filter_put_notes(filter, &notes);
}

static void run(struct pp_filter *filter, struct pp_selector *selector,
		const struct pp_conditions *conditions)
{
	struct pp_error error;
	struct pp_item item;

	while (pp_filter_next(filter, &item)) {
		if (!pp_item_has_rows(&item, PP_TABLE_RECORDS)) {
			if (item.type == PP_ITEM_HEADER)
				note_fixed(item.meta, conditions);
			if (item.type == PP_ITEM_END && !item.failure &&
			    pp_matcher_verify(selector->matcher, &error) < 0)
				pp_filter_fail(filter, error.text);
			if (item.type == PP_ITEM_END && !item.failure) {
				verify_shape(selector->context);
				note_omissions(filter);
			}
			pp_filter_put(filter, &item);
		} else if (pp_selector_add(selector, item.batch, &error) < 0) {
			pp_die(PP_EXIT_USAGE, "%s", error.text);
		} else if (pp_selector_is_done(selector)) {
			verify_shape(selector->context);
			pp_filter_put(filter, &(struct pp_item){ .type = PP_ITEM_END });
			return;
		}
	}
}

int main(int argc, char **argv)
{
	struct pp_output_options output = { .format = PP_OUTPUT_AUTOMATIC };
	struct pp_thinning thinning = { .every = 1, .limit = UINT64_MAX };
	struct pp_conditions conditions = { 0 };
	struct pp_stack_shape shape = { 0 };
	struct pp_buf text = { 0 };
	struct pp_time_range relative = { 0 };
	struct condition any = { &text };
#define ON(field, parser)                                                                          \
	PP_OPTION_CALL, &(struct condition){ &text, field, &relative }, .parse = (parser)
	const struct pp_option options[] = {
		{ "expr", 'e', "EXPR", "keep records for which EXPR is true",
		  ON(NULL, add_expression) },
		{ "event", 0, "NAMES", "keep these events", PP_OPTION_CALL, &conditions,
		  .parse = add_events },
		{ "comm", 0, "NAMES", "keep threads with these names", ON("comm", add_names) },
		{ "pid", 0, "LIST", "keep these processes", ON("pid", add_numbers) },
		{ "tid", 0, "LIST", "keep these threads", ON("tid", add_numbers) },
		{ "cpu", 'C', "LIST", "keep these CPUs, such as 0,4-7", ON("cpu", add_numbers) },
		{ "dso", 0, "NAMES", "keep these modules", ON("dso", add_names) },
		{ "sym", 0, "NAMES", "keep these functions", ON("sym", add_names) },
		{ "time", 0, "START,END", "keep this stretch, such as +1s,+2.5s or 50%,100%",
		  ON(NULL, add_window) },
		{ "stack-contains", 0, "FUNCTION", "keep what ran in or under FUNCTION",
		  PP_OPTION_TEXT, &conditions.in_stack },
		{ "start-at", 0, "FUNCTION", "keep nothing until FUNCTION runs", PP_OPTION_TEXT,
		  &conditions.start_at },
		{ "stop-at", 0, "FUNCTION", "keep nothing once FUNCTION runs", PP_OPTION_TEXT,
		  &conditions.stop_at },
		{ "skip", 0, "N", "then drop the first N records", PP_OPTION_NUMBER,
		  &thinning.skip },
		{ "every", 0, "N", "then keep the first of every N", PP_OPTION_NUMBER,
		  &thinning.every },
		{ "limit", 'n', "N", "then stop after N", PP_OPTION_NUMBER, &thinning.limit },
		{ "hide-dso", 0, "NAMES", "hide the frames in these modules", PP_OPTION_CALL,
		  &shape.hidden, .parse = add_module_patterns },
		{ "hide-sym", 0, "FUNCTIONS", "hide the frames of these functions", PP_OPTION_CALL,
		  &shape.hidden, .parse = add_function_patterns },
		{ "only-dso", 0, "NAMES", "hide the frames in other modules, as with '[python]'",
		  PP_OPTION_CALL, &shape.only, .parse = add_module_patterns },
		{ "only-sym", 0, "FUNCTIONS", "hide the frames of other functions", PP_OPTION_CALL,
		  &shape.only, .parse = add_function_patterns },
		{ "fold-recursion", 0, NULL, "keep one turn of each recursion", PP_OPTION_FLAG,
		  &shape.fold_recursion },
		{ "max-depth", 0, "N", "keep the N outermost frames", PP_OPTION_CALL,
		  &shape.outermost, .parse = parse_depth },
		{ "max-stack", 0, "N", "keep the N innermost frames", PP_OPTION_CALL,
		  &shape.innermost, .parse = parse_depth },
		PP_OUTPUT_OPTIONS(&output),
		{ 0 },
	};
	const struct pp_command command = {
		"[EXPR] [FILE...]",
		"Keep the records that meet every condition, such as 'comm == \"nginx\" && weight > 100'.",
		{ options }
	};
	struct pp_operands files = pp_parse_options(&command, argc, argv);
	struct pp_expr *expr = NULL;
	struct pp_selector selector;
	struct pp_filter filter;
	struct output kept = { &filter };
	struct pp_error error;

	take_expression(&files, &any);
	if (!thinning.every)
		pp_usage_error("--every takes a number above 0");
	if (text.size && !(conditions.expr = expr = pp_expr_parse(pp_buf_c_string(&text), &error)))
		pp_usage_error("%s", error.text);
	pp_filter_open(&filter, files, &(struct pp_read_options){ 0 }, &output);
	pp_input_limit_time(&filter.input, &relative);
	pp_selector_init(&selector, &filter.input.defs, &conditions, thinning);
	filter.input.holders[0] = pp_matcher_holder(selector.matcher);
	kept.reshaper = pp_reshaper_create(&filter.input.defs, &shape);
	filter.input.holders[1] = pp_reshaper_holder(kept.reshaper);
	selector.send = send_rows;
	selector.context = &kept;
	run(&filter, &selector, &conditions);
	/* Scripts expect silence, as from grep. A person has probably mistyped a name. */
	if ((expr || conditions.events.count) && !kept.any_kept && filter.input.batches &&
	    !filter.input.status && isatty(STDERR_FILENO))
		pp_say("note: no record was kept; histo --sort FIELD lists a field's values");
	pp_selector_deinit(&selector);
	pp_reshaper_destroy(kept.reshaper);
	pp_stack_shape_free(&shape);
	pp_expr_free(expr);
	PP_VEC_FREE(&conditions.events);
	pp_buf_free(&text);
	return pp_filter_close(&filter);
}
