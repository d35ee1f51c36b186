#include "cli/options.h"

#include "base/parse.h"
#include "cli/advice.h"
#include "cli/bus_error.h"
#include "cli/config.h"
#include "cli/message.h"

#include <fcntl.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
	FIRST_LONG_CODE = 256,
	HELP_COLUMN = 30,
};

static const struct pp_option standard_options[] = {
	{ "help", 'h', NULL, "show this help" },
	{ "version", 0, NULL, "show the version" },
	{ 0 },
};

struct option_list {
	PP_VEC(const struct pp_option *) all;
};

/* An option on the command line. Its opposite, --no-NAME, cancels it. */
struct use {
	const struct pp_option *option;
	const char *argument;
	bool opposite;
};

struct uses {
	PP_VEC(struct use) all;
};

void pp_usage_error(const char *format, ...)
{
	struct pp_error problem;
	va_list args;

	va_start(args, format);
	vsnprintf(problem.text, sizeof(problem.text), format, args);
	va_end(args);
	pp_die(PP_EXIT_USAGE, "%s (see %s --help)", problem.text, pp_tool_name());
}

static _Noreturn void finish_printing(void)
{
	if (fclose(stdout) != 0)
		pp_die(PP_EXIT_FAILED, "cannot write to stdout");
	exit(PP_EXIT_OK);
}

static bool is_optional(const struct pp_option *option)
{
	return option->argument && option->argument[0] == '[';
}

static _Noreturn void show_help(const struct pp_command *command, const struct option_list *options)
{
	printf("usage: %s [OPTION...] %s\n\n%s\n\n", pp_tool_name(), command->operands,
	       command->summary);
	for (size_t i = 0; i < options->all.count; i++) {
		const struct pp_option *option = options->all.items[i];
		int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

		width += printf("--%s%s%s", option->name,
				option->argument && !is_optional(option) ? " " : "",
				option->argument ? option->argument : "");
		if (width >= HELP_COLUMN - 1)
			width = 1 - printf("\n");
		printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
	}
	printf("\nSee %s(1) and perfpipe(7).\n", pp_tool_name());
	finish_printing();
}

static int choose(const struct pp_option *option, const char *text, struct pp_error *error)
{
	const char *choice = option->argument;

	for (int index = 0; *choice; index++) {
		const size_t length = strcspn(choice, "|");

		if (length == strlen(text) && !strncmp(choice, text, length)) {
			*(int *)option->target = index;
			return 0;
		}
		choice += length + (choice[length] == '|');
	}
	return pp_fail(error, "--%s takes %s, not '%s'", option->name, option->argument, text);
}

static int apply(const struct pp_option *option, const char *argument, struct pp_error *error)
{
	const char *text = argument ? argument : "";

	switch (option->type) {
	case PP_OPTION_FLAG:
		*(bool *)option->target = true;
		break;
	case PP_OPTION_SET:
		*(int *)option->target = option->value;
		break;
	case PP_OPTION_TEXT:
		*(const char **)option->target = text;
		break;
	case PP_OPTION_LIST:
		PP_VEC_PUSH(&((struct pp_strings *)option->target)->list, argument);
		break;
	case PP_OPTION_NUMBER:
		if (!pp_parse_count(text, option->target))
			return pp_fail(error, "--%s takes a whole number, not '%s'", option->name,
				       text);
		break;
	case PP_OPTION_DURATION:
		if (!pp_parse_duration(text, option->target))
			return pp_fail(error, "--%s takes a time such as 5, 0.5s or 20ms, not '%s'",
				       option->name, text);
		break;
	case PP_OPTION_CHOICE:
		return choose(option, text, error);
	case PP_OPTION_CALL:
		if (option->parse(option->target, argument, error) < 0)
			return pp_fail(error, "--%s: %s", option->name, error->text);
		break;
	}
	return 0;
}

static const struct pp_option *named(const struct option_list *options, const char *name)
{
	for (size_t i = 0; i < options->all.count; i++)
		if (!strcmp(options->all.items[i]->name, name))
			return options->all.items[i];
	return NULL;
}

static bool are_opposites(const char *a, const char *b)
{
	return (pp_starts_with(a, "no-") && !strcmp(a + 3, b)) ||
	       (pp_starts_with(b, "no-") && !strcmp(b + 3, a));
}

static const struct pp_option *opposite_of(const struct option_list *options, const char *name)
{
	for (size_t i = 0; i < options->all.count; i++)
		if (options->all.items[i]->target &&
		    are_opposites(options->all.items[i]->name, name))
			return options->all.items[i];
	return NULL;
}

static const char *nearest(const struct option_list *options, const char *name)
{
	struct pp_suggestion suggestion = { .typed = name };

	for (size_t i = 0; i < options->all.count; i++)
		pp_suggestion_offer(&suggestion, options->all.items[i]->name);
	return suggestion.best;
}

/* Whether the command line has this option, its opposite, or another spelling of it. */
static bool is_overridden(const struct pp_option *option, const struct uses *uses)
{
	for (size_t i = 0; i < uses->all.count; i++) {
		const struct pp_option *used = uses->all.items[i].option;

		if (used == option || are_opposites(used->name, option->name) ||
		    (used->target == option->target && used->parse == option->parse))
			return true;
	}
	return false;
}

static int apply_setting(const struct pp_option *option, const struct pp_setting *setting,
			 struct pp_error *error)
{
	const bool opposite = strcmp(option->name, setting->option) != 0;
	const int truth = pp_setting_truth(setting);

	if (setting->value && !*setting->value)
		return 0;
	if (option->argument && !is_optional(option))
		return setting->value ? apply(option, setting->value, error)
				      : pp_fail(error, "--%s needs a value", option->name);
	/* To an option that may have a value, 0 and 1 are numbers. */
	if (option->argument && setting->value && (truth < 0 || strspn(setting->value, "01")))
		return apply(option, setting->value, error);
	if (truth < 0)
		return pp_fail(error, "%s is true or false, not '%s'", setting->option,
			       setting->value);
	if (truth != opposite)
		return apply(option, NULL, error);
	if (option->type == PP_OPTION_FLAG)
		*(bool *)option->target = false;
	return 0;
}

static const struct pp_option *option_for(const struct option_list *options,
					  const struct pp_setting *setting)
{
	const struct pp_option *option = named(options, setting->option);

	/* "demangle = false" is --no-demangle, and "children = false" is --no-children. */
	if (!option || (!option->argument && pp_setting_truth(setting) == 0)) {
		const struct pp_option *opposite = opposite_of(options, setting->option);

		if (opposite && !opposite->argument)
			return opposite;
	}
	return option && option->target ? option : NULL;
}

static void warn_of_unknown(const struct option_list *options, const struct pp_setting *setting)
{
	const char *best = nearest(options, setting->option);

	pp_say("warning: %s: %s has no option '%s'%s%s%s", setting->place, setting->tool,
	       setting->option, best ? "; did you mean '" : "", best ? best : "", best ? "'?" : "");
}

/* A key for a misspelled tool is reported by the tool that was meant. */
static bool is_for_this_tool(const struct pp_setting *setting)
{
	struct pp_suggestion suggestion = { .typed = setting->tool };

	if (!strcmp(setting->tool, pp_tool_name()))
		return true;
	pp_suggestion_offer(&suggestion, pp_tool_name());
	if (suggestion.best && (suggestion.distance <= 2 || !strcmp(setting->tool, "annotate")))
		pp_say("warning: %s: there is no tool '%s'; did you mean '%s'?", setting->place,
		       setting->tool, suggestion.best);
	return false;
}

static void apply_defaults(const struct option_list *options, const struct uses *uses)
{
	/* Options point into it for the life of the process, as they do into argv. */
	static struct pp_config config;
	struct pp_error error;

	config.settings.count = 0;
	pp_config_load(&config);
	for (size_t i = 0; i < config.settings.count; i++) {
		const struct pp_setting *setting = &config.settings.items[i];

		if (!is_for_this_tool(setting))
			continue;

		const struct pp_option *option = option_for(options, setting);

		if (!option && !setting->from_perf)
			warn_of_unknown(options, setting);
		if (!option || is_overridden(option, uses) ||
		    apply_setting(option, setting, &error) == 0)
			continue;
		if (!setting->from_perf)
			pp_die(PP_EXIT_USAGE, "%s: %s", setting->place, error.text);
		pp_say("warning: %s is ignored: %s", setting->place, error.text);
	}
}

static void apply_uses(const struct uses *uses)
{
	struct pp_error error;

	for (size_t i = 0; i < uses->all.count; i++) {
		const struct use *use = &uses->all.items[i];
		bool cancelled = false;

		for (size_t later = i; later < uses->all.count; later++)
			cancelled |= uses->all.items[later].opposite &&
				     uses->all.items[later].option == use->option;
		if (!cancelled && apply(use->option, use->argument, &error) < 0)
			pp_usage_error("%s", error.text);
	}
}

static int code_of(const struct option_list *options, size_t index)
{
	const char letter = options->all.items[index]->letter;

	return letter ? letter : FIRST_LONG_CODE + (int)index;
}

static const struct pp_option *find(const struct option_list *options, int code)
{
	for (size_t i = 0; i < options->all.count; i++)
		if (code_of(options, i) == code)
			return options->all.items[i];
	return NULL;
}

static _Noreturn void reject(const struct option_list *options, const char *word)
{
	const struct pp_option *option = find(options, optopt);

	if (option)
		pp_usage_error("--%s %s", option->name,
			       option->argument ? "needs a value" : "takes no value");

	const char *typed =
		optopt ? pp_format("-%c", optopt) : pp_strndup(word, strcspn(word, "="));
	const char *advice = pp_advice_for(typed);
	const char *best = optopt ? NULL : nearest(options, typed + 2);

	if (advice)
		pp_usage_error("unknown option %s; %s", typed, advice);
	if (best)
		pp_usage_error("unknown option %s; did you mean --%s?", typed, best);
	pp_usage_error("unknown option %s", typed);
}

static void add_table(struct option_list *options, const struct pp_option *table)
{
	for (; table && table->name; table++)
		PP_VEC_PUSH(&options->all, table);
}

void pp_reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 &&
		    open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
			return;
}

struct pp_operands pp_parse_options(const struct pp_command *command, int argc, char **argv)
{
	struct option_list options = { 0 };
	struct pp_buf letters = { 0 };
	struct uses uses = { 0 };

	pp_reserve_standard_descriptors();
	pp_catch_bus_error();
	for (size_t i = 0; i < PP_COUNT(command->tables); i++)
		add_table(&options, command->tables[i]);
	add_table(&options, standard_options);

	struct option *longs = pp_alloc(options.all.count + 1, sizeof(*longs));

	pp_buf_text(&letters, command->runs_command ? "+:" : ":");
	for (size_t i = 0; i < options.all.count; i++) {
		const struct pp_option *option = options.all.items[i];
		const int has_argument = is_optional(option) ? optional_argument
					 : option->argument  ? required_argument
							     : no_argument;

		longs[i] =
			(struct option){ option->name, has_argument, NULL, code_of(&options, i) };
		if (option->letter)
			pp_buf_printf(&letters, "%c%s", option->letter,
				      has_argument == required_argument ? ":" : "");
	}
	for (int code;
	     (code = getopt_long(argc, argv, pp_buf_c_string(&letters), longs, NULL)) != -1;) {
		const struct pp_option *option = find(&options, code);

		if (!option) {
			const char *word = argv[optind - 1];

			if (optopt || !(option = opposite_of(&options, word + 2)))
				reject(&options, word);
			PP_VEC_PUSH(&uses.all, (struct use){ option, .opposite = true });
			continue;
		}
		if (option == &standard_options[0])
			show_help(command, &options);
		if (option == &standard_options[1]) {
			printf("%s (perfpipe) %s\n", pp_tool_name(), PP_VERSION);
			finish_printing();
		}
		PP_VEC_PUSH(&uses.all, (struct use){ option, optarg });
	}
	apply_defaults(&options, &uses);
	apply_uses(&uses);
	PP_VEC_FREE(&uses.all);
	free(longs);
	pp_buf_free(&letters);
	PP_VEC_FREE(&options.all);
	return (struct pp_operands){ argv + optind, (size_t)(argc - optind) };
}

int pp_parse_prefix_map(void *strings, const char *text, struct pp_error *error)
{
	if (!strchr(text, '='))
		return pp_fail(error, "'%s' is not OLD=NEW", text);
	PP_VEC_PUSH(&((struct pp_strings *)strings)->list, text);
	return 0;
}
