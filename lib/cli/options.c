#include "cli/options.h"

#include "base/parse.h"
#include "cli/message.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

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

static int choose(const struct pp_option *option, const char *text)
{
	const char *choice = option->argument;

	for (int index = 0; *choice; index++) {
		const size_t length = strcspn(choice, "|");

		if (length == strlen(text) && !strncmp(choice, text, length))
			return index;
		choice += length + (choice[length] == '|');
	}
	pp_usage_error("--%s takes %s, not '%s'", option->name, option->argument, text);
}

static void apply(const struct pp_option *option, const char *text)
{
	struct pp_error error;

	switch (option->type) {
	case PP_OPTION_FLAG:
		*(bool *)option->target = true;
		break;
	case PP_OPTION_SET:
		*(int *)option->target = option->value;
		break;
	case PP_OPTION_TEXT:
		*(const char **)option->target = text ? text : "";
		break;
	case PP_OPTION_LIST:
		PP_VEC_PUSH(&((struct pp_strings *)option->target)->list, text);
		break;
	case PP_OPTION_NUMBER:
		if (!pp_parse_u64(text, option->target))
			pp_usage_error("--%s takes a whole number, not '%s'", option->name, text);
		break;
	case PP_OPTION_DURATION:
		if (!pp_parse_duration(text, option->target))
			pp_usage_error("--%s takes a time such as 5, 0.5s or 20ms, not '%s'",
				       option->name, text);
		break;
	case PP_OPTION_CHOICE:
		*(int *)option->target = choose(option, text);
		break;
	case PP_OPTION_CALL:
		if (option->parse(option->target, text, &error) < 0)
			pp_usage_error("--%s: %s", option->name, error.text);
		break;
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
	if (optopt)
		pp_usage_error("unknown option -%c", optopt);

	struct pp_suggestion suggestion = { .typed = pp_strndup(word + 2, strcspn(word + 2, "=")) };

	for (size_t i = 0; i < options->all.count; i++)
		pp_suggestion_offer(&suggestion, options->all.items[i]->name);
	if (suggestion.best)
		pp_usage_error("unknown option --%s; did you mean --%s?", suggestion.typed,
			       suggestion.best);
	pp_usage_error("unknown option --%s", suggestion.typed);
}

static void add_table(struct option_list *options, const struct pp_option *table)
{
	for (; table && table->name; table++)
		PP_VEC_PUSH(&options->all, table);
}

struct pp_operands pp_parse_options(const struct pp_command *command, int argc, char **argv)
{
	struct option_list options = { 0 };
	struct pp_buf letters = { 0 };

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

		if (!option)
			reject(&options, argv[optind - 1]);
		if (option == &standard_options[0])
			show_help(command, &options);
		if (option == &standard_options[1]) {
			printf("%s (perfpipe) %s\n", pp_tool_name(), PP_VERSION);
			finish_printing();
		}
		apply(option, optarg);
	}
	free(longs);
	pp_buf_free(&letters);
	PP_VEC_FREE(&options.all);
	return (struct pp_operands){ argv + optind, (size_t)(argc - optind) };
}
