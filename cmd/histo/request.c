#include "request.h"

#include "base/parse.h"
#include "cli/arguments.h"
#include "cli/output.h"

#include <unistd.h>

typedef int word_parser(struct request *request, const char *word, struct pp_error *error);

static int parse_words(struct request *request, const char *list, word_parser *parse,
		       struct pp_error *error)
{
	if (!list[strspn(list, ", ")])
		return pp_fail(error, "nothing is named in '%s'", list);
	for (list += strspn(list, ", "); *list; list += strspn(list, ", ")) {
		const struct pp_bytes word = { (const uint8_t *)list, strcspn(list, ", ") };

		if (parse(request, pp_pool_keep(&request->settings->words, word), error) < 0)
			return -1;
		list += word.size;
	}
	return 0;
}

static int add_order(struct request *request, const char *name, struct pp_error *error)
{
	const struct pp_measure measure = pp_measure_named(name);

	if (!measure.kind)
		return pp_fail(
			error,
			"cannot order by '%s'; try percent, samples, children, calls, count, total, max or avg",
			name);
	PP_VEC_PUSH(&request->settings->report.order.list, measure);
	return 0;
}

/* As in perf, a measure among the keys orders the rows, and `period` is a key. */
static int add_sort_key(struct request *request, const char *name, struct pp_error *error)
{
	request->settings->sorts_by_calls |= !strcmp(name, "calls");
	if (!may_be_field(name) && strcmp(name, "period") != 0)
		return add_order(request, name, error);
	return pp_selection_parse(&request->settings->keys, name, error);
}

static int add_column(struct request *request, const char *name, struct pp_error *error)
{
	PP_VEC_PUSH(&request->settings->report.columns, name);
	return pp_name_is_valid(pp_bytes_of(name))
		       ? 0
		       : pp_fail(error, "'%s' is not the name of a column", name);
}

static int add_percentile(struct request *request, const char *number, struct pp_error *error)
{
	char *name = pp_format("p%s", number + (number[0] == 'p'));
	const struct pp_measure measure = pp_measure_named(name);

	free(name);
	if (measure.kind != PP_MEASURE_PERCENTILE)
		return pp_fail(error, "'%s' is not a number from 0 to 100", number);
	PP_VEC_PUSH(&request->settings->report.percentiles.list, measure);
	return 0;
}

static int add_tree_word(struct request *request, const char *word, struct pp_error *error)
{
	static const char *const types[] = { "none", "graph", "fractal" };
	static const char *const orders[] = { "callee", "caller" };
	static const char *const labels[] = { NULL, "function", "srcline", "address" };
	struct pp_report_options *report = &request->settings->report;
	int choice;

	if ((choice = pp_parse_choice(word, types, PP_COUNT(types))) >= 0) {
		report->trees = choice > 0;
		report->tree.relative = choice == 2;
	} else if ((choice = pp_parse_choice(word, orders, PP_COUNT(orders))) >= 0) {
		request->top_down = choice;
	} else if ((choice = pp_parse_choice(word, labels, PP_COUNT(labels))) >= 0) {
		request->settings->profile.histogram.label = (enum pp_label)choice;
	} else if (pp_parse_percent(&report->tree.threshold, word, error) < 0) {
		return pp_fail(
			error,
			"'%s' is none of graph, fractal, none, caller, callee, function, srcline, address or a percentage",
			word);
	}
	return 0;
}

static int parse_sort(void *request, const char *list, struct pp_error *error)
{
	return parse_words(request, list, add_sort_key, error);
}

static int parse_order(void *request, const char *list, struct pp_error *error)
{
	return parse_words(request, list, add_order, error);
}

static int parse_columns(void *request, const char *list, struct pp_error *error)
{
	return parse_words(request, list, add_column, error);
}

static int parse_percentiles(void *request, const char *list, struct pp_error *error)
{
	return parse_words(request, list, add_percentile, error);
}

static int parse_call_graph(void *target, const char *list, struct pp_error *error)
{
	struct request *request = target;

	request->settings->report.trees = true;
	request->bare_call_graph = !list;
	return list ? parse_words(request, list, add_tree_word, error) : 0;
}

static void parse_with(struct request *request, const struct pp_option *rows,
		       const struct pp_option *views, int argc, char **argv)
{
	struct settings *settings = request->settings;
	const struct pp_option results[] = {
		{ "live", 0, NULL, "show the top rows while the input arrives", PP_OPTION_FLAG,
		  &settings->live },
		{ "delay", 'd', "TIME", "between the refreshes of --live (500ms)",
		  PP_OPTION_DURATION, &settings->delay },
		{ "window", 0, "TIME", "how far back --live looks; 0 for all (20s)",
		  PP_OPTION_DURATION, &settings->window },
		{ "strict", 0, NULL, "exit 3 if data was lost or the profile is empty",
		  PP_OPTION_FLAG, &settings->strict },
		{ "fail-if", 0, "EXPR", "exit 3 if a row or the data's quality meets EXPR",
		  PP_OPTION_LIST, &settings->condition_texts },
		{ "format", 0, "table|csv|tsv|ndjson|markdown|stream", "the form of the output",
		  PP_OPTION_CHOICE, &request->format },
		{ "compress", 'z', NULL, "compress --format stream with zstd", PP_OPTION_FLAG,
		  &settings->compress },
		{ "color", 0, "auto|always|never", "when to colour a table", PP_OPTION_CHOICE,
		  &settings->color },
		{ "no-pager", 0, NULL, "write a long table straight to the terminal",
		  PP_OPTION_FLAG, &settings->no_pager },
		{ "verbose", 'v', NULL, "list every warning, on a terminal too", PP_OPTION_FLAG,
		  &settings->verbose },
		PP_OUTPUT_FILE_OPTION(&settings->output),
		{ 0 },
	};
	const struct pp_command command = {
		"[FILE...]",
		"Sum the records of a stream into a table for each event.",
		{ rows, views, results }
	};

	settings->files = pp_parse_options(&command, argc, argv);
}

static void read_options(struct request *request, int argc, char **argv)
{
	struct settings *settings = request->settings;
	struct pp_report_options *report = &settings->report;
	struct pp_histogram_options *histogram = &settings->profile.histogram;
	const struct pp_option rows[] = {
		{ "sort", 's', "FIELDS", "one row for each value of these (" PP_DEFAULT_SORT ")",
		  PP_OPTION_CALL, request, .parse = parse_sort },
		{ "fields", 'F', "COLUMNS", "show these figures and fields", PP_OPTION_CALL,
		  request, .parse = parse_columns },
		{ "order", 0, "FIGURES", "order the rows by these, the greatest first",
		  PP_OPTION_CALL, request, .parse = parse_order },
		{ "top", 0, "N", "show only the first N rows", PP_OPTION_NUMBER, &report->top },
		{ "percent-limit", 0, "PERCENT", "leave out lighter rows", PP_OPTION_CALL,
		  &report->percent_limit, .parse = pp_parse_percent },
		{ "hierarchy", 'H', NULL, "nest the rows, a level for each field", PP_OPTION_FLAG,
		  &report->hierarchy },
		PP_TIME_OPTION(&settings->time),
		{ "time-quantum", 0, "TIME", "the length of a row of --sort time (100ms)",
		  PP_OPTION_DURATION, &histogram->time_quantum },
		{ "group", 0, NULL, "show all events side by side", PP_OPTION_SET,
		  &request->grouping, PP_GROUP_ALL },
		{ "no-group", 0, NULL, "give the events of a group a table each", PP_OPTION_SET,
		  &request->grouping, PP_GROUP_NONE },
		{ "stat", 0, "FIELD", "give the total, average, extremes and percentiles",
		  PP_OPTION_TEXT, &request->stat },
		{ "percentiles", 0, "LIST", "which percentiles (50,90,99)", PP_OPTION_CALL, request,
		  .parse = parse_percentiles },
		{ "distribution", 0, "FIELD", "as --stat, and draw the distribution",
		  PP_OPTION_TEXT, &request->distribution },
		{ "max-time", 0, NULL, "show when the longest duration was", PP_OPTION_FLAG,
		  &report->max_time },
		{ 0 },
	};
	const struct pp_option views[] = {
		{ "children", 0, NULL, "also count each record for its callers", PP_OPTION_SET,
		  &request->children, true },
		{ "no-children", 0, NULL, "do not", PP_OPTION_SET, &request->children, false },
		{ "call-graph", 'g', "[=HOW]", "draw a call tree under each row (graph,0.5)",
		  PP_OPTION_CALL, request, .parse = parse_call_graph },
		{ "no-inline", 0, NULL, "leave inlined functions out of call chains",
		  PP_OPTION_FLAG, &histogram->no_inline },
		{ "callers", 0, "FUNCTION", "list what calls a function", PP_OPTION_TEXT,
		  &request->callers },
		{ "callees", 0, "FUNCTION", "list what a function calls", PP_OPTION_TEXT,
		  &request->callees },
		{ "function", 0, "FUNCTION", "list both", PP_OPTION_TEXT, &report->function },
		{ "branch-stack", 'b', NULL, "count the branches in branch stacks", PP_OPTION_SET,
		  &request->branches, true },
		{ "no-branch-stack", 0, NULL, "count samples, even if they have branch stacks",
		  PP_OPTION_SET, &request->branches, false },
		{ "branch-history", 0, NULL, "draw the branches that led to each row",
		  PP_OPTION_FLAG, &request->history },
		{ "mem-mode", 0, NULL, "report memory accesses by their cost", PP_OPTION_FLAG,
		  &request->memory },
		{ "c2c", 0, NULL, "list contended cache lines", PP_OPTION_FLAG,
		  &settings->contention },
		{ "wall", 0, NULL, "add time on and off the CPU into one profile", PP_OPTION_FLAG,
		  &settings->profile.wall },
		{ 0 },
	};

	parse_with(request, rows, views, argc, argv);
}

/* perf users write `-g caller`, which getopt takes for an option and a file. */
static void take_call_graph_operand(struct request *request)
{
	struct pp_operands *files = &request->settings->files;
	struct pp_error error;

	for (size_t i = 0; request->bare_call_graph && i < files->count; i++) {
		if (access(files->names[i], F_OK) == 0 ||
		    parse_words(request, files->names[i], add_tree_word, &error) < 0)
			continue;
		memmove(files->names + i, files->names + i + 1,
			(files->count-- - i) * sizeof(*files->names));
		return;
	}
}

struct request request_read(struct settings *settings, int argc, char **argv)
{
	struct request request = { settings, .children = UNSET, .branches = UNSET,
				   .top_down = UNSET };

	read_options(&request, argc, argv);
	take_call_graph_operand(&request);
	return request;
}

void request_default_percentiles(struct request *request)
{
	struct pp_error error;

	if (!request->settings->report.percentiles.list.count &&
	    parse_percentiles(request, "50,90,99", &error) < 0)
		pp_usage_error("%s", error.text);
}
