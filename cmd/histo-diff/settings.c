#include "settings.h"

#include "base/clock.h"
#include "base/parse.h"
#include "cli/arguments.h"
#include "cli/output.h"

#define DEFAULT_SORT "dso,sym"

enum {
	UNSET = -1,
	DEFAULT_THRESHOLD = 10,
	DEFAULT_LEAST_JUDGED = 1,
	DEFAULT_BUDGET = 120, /* seconds */
};

static bool parse_weights(struct pp_difference_options *report, const char *text)
{
	char *first = pp_strdup(text), *second = first;

	strsep(&second, ",");

	const bool valid = second && pp_parse_u64(first, &report->base_weight) &&
			   pp_parse_u64(second, &report->new_weight);

	free(first);
	return valid && report->base_weight && report->new_weight;
}

static void resolve_computation(struct pp_difference_options *report, const char *text)
{
	static const char *const names[] = { "delta-abs", "delta", "ratio" };
	const int choice = pp_parse_choice(text, names, PP_COUNT(names));

	if (choice < 0 &&
	    !(pp_starts_with(text, "wdiff:") && parse_weights(report, text + strlen("wdiff:"))))
		pp_usage_error(
			"--compute takes delta, delta-abs, ratio or wdiff:W1,W2 with two whole numbers above 0, not '%s'",
			text);
	report->computation = choice < 0 ? PP_COMPUTE_WDIFF : (enum pp_computation)choice;
}

/* Repeats --base or --new before each file of its list, since an option takes one argument. */
static char **spread_lists(int *argc, char **argv)
{
	char **words = pp_alloc(2 * (size_t)*argc + 1, sizeof(*words)), *option = NULL;
	int count = 0;

	for (int i = 0; i < *argc; i++) {
		if (argv[i][0] == '-' && argv[i][1])
			option = !strcmp(argv[i], "--base") || !strcmp(argv[i], "--new") ? argv[i]
											 : NULL;
		else if (option && argv[i - 1] != option)
			words[count++] = option;
		words[count++] = argv[i];
	}
	*argc = count;
	return words;
}

static void add_files(struct settings *settings, struct pp_strings *names)
{
	for (size_t i = 0; i < names->list.count; i++)
		PP_VEC_PUSH(&settings->files, pp_strdup(names->list.items[i]));
	PP_VEC_FREE(&names->list);
}

static void resolve_gate(struct settings *settings, struct pp_strings *base,
			 struct pp_strings *next)
{
	struct pp_gate_options *gate = &settings->gate;

	if (gate->sequential && (!settings->commands[PP_BASE] || !settings->commands[PP_NEW] ||
				 base->list.count || next->list.count || settings->files.count))
		pp_usage_error(
			"--base-from and --new-from go together, and take the place of all files");
	if (!gate->sequential && (!base->list.count || !next->list.count || settings->files.count))
		pp_usage_error(
			"a gate needs its files after --base and after --new, and no others");
	settings->base_files = base->list.count;
	add_files(settings, base);
	add_files(settings, next);
	if (gate->threshold < 0)
		gate->threshold = DEFAULT_THRESHOLD;
	gate->least_share = settings->report.percent_limit < 0 ? DEFAULT_LEAST_JUDGED
							       : settings->report.percent_limit;
}

static void resolve_files(struct settings *settings, const char *computation)
{
	struct pp_difference_options *report = &settings->report;

	if (settings->files.count < 2)
		pp_usage_error("name a baseline and at least one profile to compare with it");
	settings->base_files = 1;
	if (report->order == UINT64_MAX)
		report->order = 1;
	if (report->order >= settings->files.count)
		pp_usage_error("--order takes 0 for the baseline, up to %zu for the last file",
			       settings->files.count - 1);
	resolve_computation(report, computation ? computation : "delta-abs");
}

void settings_parse(struct settings *settings, int argc, char **argv)
{
	struct pp_difference_options *report = &settings->report;
	struct pp_strings base = { 0 }, next = { 0 };
	const char *computation = NULL;
	int format = PP_FORMAT_TABLE;
	const struct pp_option options[] = {
		{ "sort", 's', "FIELDS", "one row for each value of these (" DEFAULT_SORT ")",
		  PP_OPTION_CALL, &settings->keys, .parse = pp_parse_fields },
		{ "children", 0, NULL, "compare costs with all that is called", PP_OPTION_FLAG,
		  &settings->comparison.children },
		{ "compute", 'c', "HOW", "delta, delta-abs (the default), ratio or wdiff:W1,W2",
		  PP_OPTION_TEXT, &computation },
		{ "order", 0, "N", "order by the column of file N; the baseline is 0 (1)",
		  PP_OPTION_NUMBER, &report->order },
		{ "base", 0, "FILE...", "the runs of the old build", PP_OPTION_LIST, &base },
		{ "new", 0, "FILE...", "the runs of the new build", PP_OPTION_LIST, &next },
		{ "base-from", 0, "PIPELINE", "make the old build's runs with this command",
		  PP_OPTION_TEXT, &settings->commands[PP_BASE] },
		{ "new-from", 0, "PIPELINE", "and the new build's with this one, in turn",
		  PP_OPTION_TEXT, &settings->commands[PP_NEW] },
		{ "budget", 0, "TIME", "until the verdict is clear, or for this long (2m)",
		  PP_OPTION_DURATION, &settings->budget },
		{ "fail-above", 0, "PERCENT", "exit 3 if a cost grew by more than this (10%)",
		  PP_OPTION_CALL, &settings->gate.threshold, .parse = pp_parse_percent },
		{ "total-only", 0, NULL, "judge the total alone; the rows explain it",
		  PP_OPTION_FLAG, &settings->gate.total_only },
		{ "allow-mismatch", 0, NULL, "judge although the engine or the CPU differs",
		  PP_OPTION_FLAG, &settings->gate.allow_mismatch },
		{ "no-match", 0, NULL, "do not follow functions and lines that moved",
		  PP_OPTION_FLAG, &settings->comparison.no_match },
		{ "percent-limit", 0, "PERCENT", "leave out lighter rows (0%; for a gate, 1%)",
		  PP_OPTION_CALL, &report->percent_limit, .parse = pp_parse_percent },
		{ "top", 0, "N", "show only the first N rows", PP_OPTION_NUMBER, &report->top },
		PP_TIME_OPTION(&settings->time),
		{ "label", 0, "NAME", "what to call the next file; may be repeated", PP_OPTION_LIST,
		  &settings->labels },
		{ "format", 0, "table|csv|tsv|ndjson|markdown", "the form of the output",
		  PP_OPTION_CHOICE, &format },
		PP_OUTPUT_FILE_OPTION(&settings->output),
		{ 0 },
	};
	const struct pp_command command = { "BASELINE FILE... | --base FILE... --new FILE...",
					    "Compare profiles, or fail on a regression.",
					    { options } };
	char **words = spread_lists(&argc, argv);
	struct pp_error error;

	*settings = (struct settings){
		.report = { .percent_limit = UNSET, .order = UINT64_MAX },
		.gate.threshold = UNSET,
		.budget = DEFAULT_BUDGET * PP_SECOND,
	};

	const struct pp_operands operands = pp_parse_options(&command, argc, words);

	report->format = (enum pp_table_format)format;
	settings->keys_chosen = settings->keys.fields.count > 0;
	if (!settings->keys_chosen && pp_parse_fields(&settings->keys, DEFAULT_SORT, &error) < 0)
		pp_usage_error("%s", error.text);
	for (size_t i = 0; i < operands.count; i++)
		PP_VEC_PUSH(&settings->files, pp_strdup(operands.names[i]));
	settings->gate.sequential = settings->commands[PP_BASE] || settings->commands[PP_NEW];
	settings->comparison.gate = base.list.count || next.list.count ||
				    settings->gate.threshold >= 0 || settings->gate.sequential ||
				    settings->gate.total_only;
	settings->comparison.two_sided = settings->comparison.gate || operands.count == 2;
	if (settings->comparison.gate && (computation || report->order != UINT64_MAX))
		pp_usage_error(
			"a gate compares absolute costs, and takes neither --compute nor --order");
	if (settings->comparison.gate)
		resolve_gate(settings, &base, &next);
	else
		resolve_files(settings, computation);
	free(words);
}

void settings_free(struct settings *settings)
{
	for (size_t i = 0; i < settings->files.count; i++)
		free(settings->files.items[i]);
	PP_VEC_FREE(&settings->files);
	PP_VEC_FREE(&settings->labels.list);
	pp_selection_free(&settings->keys);
}
