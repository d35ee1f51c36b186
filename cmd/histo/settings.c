#include "settings.h"

#include "cli/message.h"
#include "request.h"

#define MILLISECONDS UINT64_C(1000000)

static void refuse(bool conflict, const char *why)
{
	if (conflict)
		pp_usage_error("%s", why);
}

/* A figure that is named brings along what it needs. */
static void provide_for(struct request *request, struct pp_measure measure)
{
	request->settings->report.max_time |= measure.kind == PP_MEASURE_MAX_TIME;
	request->settings->needs_calls |=
		pp_measure_needs_calls(measure) && measure.kind != PP_MEASURE_CALLS;
	if (pp_measure_is_of_children(measure))
		request->children = true;
	if (measure.kind == PP_MEASURE_PERCENTILE && !request->stat)
		request->stat = "duration";
}

static void resolve_conditions(struct request *request)
{
	struct settings *settings = request->settings;
	struct pp_error error;

	for (size_t i = 0; i < settings->condition_texts.list.count; i++) {
		struct pp_expr *condition =
			pp_expr_parse(settings->condition_texts.list.items[i], &error);

		if (!condition)
			pp_usage_error("--fail-if: %s", error.text);
		PP_VEC_PUSH(&settings->conditions, condition);
		for (size_t test = 0; test < pp_expr_test_count(condition); test++) {
			const char *name = pp_expr_test_name(condition, test);

			provide_for(request, pp_measure_named(name));
			if (may_be_field(name) && !pp_is_quality_figure(name))
				pp_selection_add(&settings->required, name);
		}
	}
}

static void resolve_columns(struct request *request)
{
	struct settings *settings = request->settings;
	struct pp_report_options *report = &settings->report;

	refuse(request->stat && request->distribution &&
		       strcmp(request->stat, request->distribution) != 0,
	       "--stat and --distribution must name the same field");
	if (request->distribution)
		request->stat = request->distribution;
	for (size_t i = 0; i < report->columns.count; i++) {
		provide_for(request, pp_measure_named(report->columns.items[i]));
		if (may_be_field(report->columns.items[i]))
			pp_selection_add(&settings->keys, report->columns.items[i]);
	}
	for (size_t i = 0; i < report->order.list.count; i++) {
		provide_for(request, report->order.list.items[i]);
		settings->needs_calls |= pp_measure_needs_calls(report->order.list.items[i]);
	}
	if (report->percentiles.list.count)
		provide_for(request, report->percentiles.list.items[0]);
	resolve_conditions(request);
	for (size_t i = 0; i < settings->keys.fields.count; i++)
		pp_selection_add(&settings->required, settings->keys.fields.items[i].field.name);
	if (settings->keys.fields.count || request->distribution)
		settings->profile.keys = &settings->keys;
	if (!request->stat)
		return;
	request_default_percentiles(request);
	settings->stat = pp_field_named(request->stat);
	settings->profile.histogram.stat = &settings->stat;
	report->stat = settings->stat.name;
	report->distribution = request->distribution;
	pp_selection_add(&settings->required, request->stat);
}

static void resolve_calls(struct request *request)
{
	struct pp_report_options *report = &request->settings->report;
	enum pp_label *label = &request->settings->profile.histogram.label;
	const char *const names[] = { report->function, request->callers, request->callees };

	report->callers = report->function || request->callers;
	report->callees = report->function || request->callees;
	for (size_t i = 0; i < PP_COUNT(names); i++) {
		refuse(names[i] && report->function && strcmp(names[i], report->function) != 0,
		       "--callers, --callees and --function must name the same function");
		report->function = names[i] ? names[i] : report->function;
	}
	if (report->function)
		pp_selection_add(&request->settings->required, "sym");
	report->trees |= request->history;
	report->children = report->tree.inclusive = request->children == true;
	report->tree.top_down = request->top_down == UNSET ? report->children : request->top_down;
	if (!report->trees)
		*label = report->children || report->function ? PP_LABEL_FUNCTION : PP_LABEL_NONE;
	else if (!*label)
		*label = request->history ? PP_LABEL_ADDRESS : PP_LABEL_FUNCTION;
}

static bool names_branch_field(const struct pp_selection *selection)
{
	return pp_selection_columns(selection) &
	       (PP_COL_BIT(PP_COL_BRANCH_FROM) | PP_COL_BIT(PP_COL_BRANCH_TO) |
		PP_COL_BIT(PP_COL_BRANCH_INFO));
}

static void resolve_view(struct request *request)
{
	struct settings *settings = request->settings;
	struct pp_profile_options *profile = &settings->profile;
	const bool branches = request->branches == UNSET ? names_branch_field(&settings->required)
							 : request->branches;

	refuse(request->memory && (branches || request->history),
	       "--mem-mode and the branch view (-b) cannot be combined; choose one");
	refuse(profile->wall && (branches || request->history || request->memory),
	       "--wall cannot be combined with -b or --mem-mode");
	refuse(branches && !request->history && profile->histogram.label,
	       "branches have no call chains; use --branch-history, or leave out -b and its fields");
	profile->histogram.view = request->memory    ? PP_VIEW_MEMORY
				  : request->history ? PP_VIEW_HISTORY
				  : branches         ? PP_VIEW_BRANCHES
						     : PP_VIEW_SAMPLES;
	profile->find_branches = request->branches == UNSET &&
				 profile->histogram.view == PP_VIEW_SAMPLES && !profile->keys &&
				 !profile->histogram.label && !profile->wall &&
				 !settings->required.fields.count;
}

static void resolve_output(const struct request *request)
{
	struct settings *settings = request->settings;
	struct pp_report_options *report = &settings->report;

	settings->stream = request->format == FORMAT_STREAM;
	report->format =
		settings->stream ? PP_FORMAT_NDJSON : (enum pp_table_format)request->format;
	report->grouping = (enum pp_grouping)request->grouping;
	refuse(settings->compress && !settings->stream, "-z is for --format stream");
	refuse(settings->stream && (report->top || report->percent_limit > 0),
	       "a stream holds every row; give --top and --percent-limit to the histo that reads it");
	refuse(settings->live && request->format != PP_FORMAT_TABLE,
	       "--live shows only the table format");
	refuse(settings->delay < MILLISECONDS, "--delay must be at least 1ms");
	refuse(report->hierarchy && settings->profile.histogram.label,
	       "--hierarchy cannot be combined with --children or call trees");
	refuse(report->function && (report->trees || report->stat || report->columns.count),
	       "the callers and callees of a function cannot be combined with -g, --stat or --fields");
	refuse(report->trees && report->format != PP_FORMAT_TABLE &&
		       report->format != PP_FORMAT_NDJSON,
	       "call trees need --format table or ndjson; --sort sym,stack gives a row for each stack");
}

static void check_contention(const struct settings *settings)
{
	const struct pp_report_options *report = &settings->report;

	refuse(settings->required.fields.count || settings->profile.histogram.view ||
		       settings->profile.histogram.label || settings->profile.wall ||
		       settings->live || settings->stream || settings->conditions.count ||
		       report->hierarchy || report->columns.count || report->order.list.count ||
		       report->percent_limit > 0 || report->format == PP_FORMAT_MARKDOWN,
	       "--c2c is a report of its own: it takes only --top, --strict, -o and --format table, csv, tsv or ndjson");
}

void settings_parse(struct settings *settings, int argc, char **argv)
{
	*settings = (struct settings){
		.profile.histogram.time_quantum = 100 * MILLISECONDS,
		.report.tree.threshold = 0.5,
		.delay = 500 * MILLISECONDS,
		.window = 20000 * MILLISECONDS,
	};

	struct request request = request_read(settings, argc, argv);

	resolve_columns(&request);
	resolve_calls(&request);
	resolve_view(&request);
	resolve_output(&request);
	if (settings->contention)
		check_contention(settings);
}

bool may_be_field(const char *name)
{
	return !pp_measure_named(name).kind || pp_measure_named(name).kind == PP_MEASURE_CALLS;
}

void settings_take_call_graph(struct settings *settings)
{
	const size_t keys = settings->keys.fields.count;

	pp_selection_remove(&settings->keys, "calls");
	pp_selection_remove(&settings->required, "calls");
	if (keys && !settings->keys.fields.count)
		settings->profile.keys = NULL;
	if (settings->sorts_by_calls)
		PP_VEC_PUSH(&settings->report.order.list, pp_measure_of(PP_MEASURE_CALLS));
	settings->sorts_by_calls = false;
}

struct pp_style settings_style(const struct settings *settings, int fd)
{
	struct pp_style style = pp_style_of(fd);

	if (settings->color != COLOR_AUTO)
		style.colour = settings->color == COLOR_ALWAYS;
	return style;
}

void settings_free(struct settings *settings)
{
	for (size_t i = 0; i < settings->conditions.count; i++)
		pp_expr_free(settings->conditions.items[i]);
	PP_VEC_FREE(&settings->conditions);
	PP_VEC_FREE(&settings->condition_texts.list);
	PP_VEC_FREE(&settings->report.columns);
	PP_VEC_FREE(&settings->report.order.list);
	PP_VEC_FREE(&settings->report.percentiles.list);
	pp_selection_free(&settings->keys);
	pp_selection_free(&settings->required);
	pp_pool_free(&settings->words);
}
