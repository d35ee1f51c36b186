#include "request.h"

#include "base/file.h"
#include "base/parse.h"
#include "cli/arguments.h"
#include "cli/options.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

/* Options by their long names. */
#define FOR_EVERY_STAGE "@(symfs|debug-dir|vmlinux|kallsyms|kcore|no-demangle|verbose)"
#define FOR_THE_RECORDER "@(event|pid|tid|cpu|kcore)"
#define ONLY_AT_THE_END "@(output|binary|ndjson|text|compress|dump|dry-run|list)"
#define NEEDLESS "@(stdio|force)" /* perf's */

#define STARTS_A_RECORDING "@(-[aptG]*|--@(all-cpus|cgroup|duration)?(=*))"
#define SUMMARY "@(-s|--summary)"
#define STACK_METHOD "@(fp|dwarf|lbr|bpf)?(,*)"
#define TREE_LAYOUT "@(graph|fractal|none|caller|callee|function|srcline|address|[0-9]*)?(,*)"

/* The option at hand, as it was typed. */
struct typed {
	const char *name; /* NULL for a letter */
	char letter;
	const char *rest; /* after the = or the letter, or NULL */
	char ***next;     /* the following word */
};

static bool matches(const char *pattern, const char *text)
{
	return text && !fnmatch(pattern, text, FNM_EXTMATCH);
}

static const char *value_ahead(const struct typed *typed)
{
	return typed->rest ? typed->rest : **typed->next;
}

/* Where the recorder and a later stage use one name or letter for different things. */
static bool is_for_recorder(const struct request *request, const struct typed *typed)
{
	if (matches("call-graph", typed->name))
		return matches(STACK_METHOD, value_ahead(typed));
	if (typed->name)
		return matches(FOR_THE_RECORDER, typed->name) ||
		       (!strcmp(typed->name, "delay") && request->verb != VERB_TOP);
	if (typed->letter == 'F')
		return matches("@(+([0-9])?([kK])|max)", value_ahead(typed));
	return typed->letter == 'e' || typed->letter == 'i' ||
	       (typed->letter == 'd' && request->verb != VERB_TOP &&
		request->verb != VERB_ANNOTATE);
}

bool request_passes_on(enum role role, const char *name)
{
	return !matches("@(help|version)", name) &&
	       (role == LAST || !matches(ONLY_AT_THE_END, name));
}

static const struct tool_option *option_of(struct request *request, enum role role,
					   const struct typed *typed)
{
	const struct tool_option *option =
		tool_option(&request->tools[role], typed->name, typed->letter);

	return option && request_passes_on(role, option->name) ? option : NULL;
}

/* The last stage comes first, since the question is its. */
static const struct tool_option *route(struct request *request, const struct typed *typed,
				       enum role *role)
{
	static const enum role order[] = { LAST, RECORD, FILTER, SYMBOLIZE, DECODE, SPANS };
	const struct tool_option *option = NULL;

	if (request->records && is_for_recorder(request, typed))
		option = option_of(request, *role = RECORD, typed);
	for (size_t i = 0; !option && i < PP_COUNT(order); i++)
		if (order[i] != RECORD || request->records)
			option = option_of(request, *role = order[i], typed);
	return option;
}

static _Noreturn void reject(struct request *request, const struct typed *typed)
{
	const char *spelling =
		typed->name ? pp_format("--%s", typed->name) : pp_format("-%c", typed->letter);
	struct pp_suggestion suggestion = { .typed = typed->name };

	if (!request->records && option_of(request, RECORD, typed))
		pp_usage_error("%s is for recording; put the command to record after --", spelling);
	for (const struct tool *tool = request->tools;
	     typed->name && tool < request->tools + ROLE_END; tool++)
		for (size_t i = 0; i < tool->options.count; i++)
			if (strcmp(tool->options.items[i].name, typed->name) != 0)
				pp_suggestion_offer(&suggestion, tool->options.items[i].name);
	if (suggestion.best)
		pp_usage_error("%s takes no option %s; did you mean --%s?",
			       verbs[request->verb].name, spelling, suggestion.best);
	pp_usage_error("%s takes no option %s", verbs[request->verb].name, spelling);
}

static const char *take_value(struct typed *typed, const char *name)
{
	const char *value = typed->rest ? typed->rest : **typed->next;

	if (!value)
		pp_usage_error("--%s needs a value", name);
	*typed->next += !typed->rest;
	typed->rest = NULL;
	return value;
}

static void add_operand(struct request *request, const char *word)
{
	PP_VEC_PUSH(&request->arguments, (struct argument){ OPERAND, "", word });
}

/* perf trace -e read,write */
static void add_syscalls(struct request *request, const char *names)
{
	struct pp_buf text = { 0 };

	for (size_t length; *names; names += length + (names[length] == ',')) {
		length = strcspn(names, ",");
		pp_buf_printf(&text, "%ssyscall == \"%.*s\"", text.size ? " || " : "", (int)length,
			      names);
	}
	PP_VEC_PUSH(&request->arguments,
		    (struct argument){ FILTER, "expr",
				       pp_pool_keep(&request->words, pp_buf_view(&text)) });
	pp_buf_free(&text);
}

/* perf's spellings. Returns whether that has dealt with the option. */
static bool translate(struct request *request, struct typed *typed)
{
	static const char *const plurals[][2] = { { "comms", "comm" },
						  { "dsos", "dso" },
						  { "symbols", "sym" } };

	if (!request->records && (typed->letter == 'i' || matches("input", typed->name))) {
		add_operand(request, take_value(typed, "input"));
		return true;
	}
	if (request->verb == VERB_TRACE && typed->letter == 'e' &&
	    matches("+([a-z0-9_,])", value_ahead(typed))) {
		add_syscalls(request, take_value(typed, "event"));
		return true;
	}
	if (!request->records && typed->letter == 'e')
		*typed = (struct typed){ "event", 0, typed->rest, typed->next };
	for (size_t i = 0; i < PP_COUNT(plurals); i++)
		if (matches(plurals[i][0], typed->name))
			typed->name = plurals[i][1];
	return matches(NEEDLESS, typed->name);
}

/* --no-NAME cancels NAME in any tool. */
static bool take_opposite(struct request *request, const struct typed *typed)
{
	struct argument argument = { .name = typed->name };

	if (!matches("no-*", typed->name) || typed->rest ||
	    !route(request, &(struct typed){ typed->name + strlen("no-"), .next = typed->next },
		   &argument.role))
		return false;
	PP_VEC_PUSH(&request->arguments, argument);
	return true;
}

/* Leaves in `rest` any further letters. */
static void take_option(struct request *request, struct typed *typed)
{
	struct argument argument = { 0 };

	if (translate(request, typed))
		return;

	const struct tool_option *option = route(request, typed, &argument.role);

	if (!option && take_opposite(request, typed))
		return;
	if (!option)
		reject(request, typed);
	argument.name = option->name;
	argument.letter = typed->letter;
	argument.attached = option->takes == TAKES_OPTIONAL;
	if (option->takes == TAKES_VALUE || (typed->name && typed->rest) ||
	    (argument.role == LAST && !strcmp(option->name, "call-graph") && !typed->rest &&
	     matches(TREE_LAYOUT, **typed->next) && access(**typed->next, F_OK) < 0))
		argument.value = take_value(typed, option->name);
	if (argument.value && option->takes == TAKES_NOTHING)
		pp_usage_error("--%s takes no value", option->name);
	if (argument.role != RECORD && matches(FOR_EVERY_STAGE, option->name))
		argument.role = EVERY_STAGE;
	if (!strcmp(option->name, "time"))
		argument.role = EARLIEST_STAGE;

	const char *file = option->takes == TAKES_FILES ? argument.value : NULL;

	argument.value = file ? NULL : argument.value;
	PP_VEC_PUSH(&request->arguments, argument);
	if (file)
		add_operand(request, file);
}

static void take_word(struct request *request, char ***next)
{
	const char *word = *(*next)++, *equals = strchr(word, '=');
	struct typed typed = { .next = next };

	if (word[0] != '-' || !word[1]) {
		add_operand(request, word);
	} else if (!strcmp(word, "--show")) {
		request->show = true;
	} else if (matches("@(-h|--help)", word)) {
		request->help = true;
	} else if (request->verb == VERB_TRACE && matches(SUMMARY, word)) {
		request->summary = true;
	} else if (word[1] == '-') {
		typed.name =
			pp_pool_keep(&request->words, (struct pp_bytes){ (const uint8_t *)word + 2,
									 strcspn(word + 2, "=") });
		typed.rest = equals ? equals + 1 : NULL;
		take_option(request, &typed);
	} else {
		for (const char *letters = word + 1; letters; letters = typed.rest) {
			typed = (struct typed){ NULL, *letters, letters[1] ? letters + 1 : NULL,
						next };
			take_option(request, &typed);
		}
	}
}

bool request_is_program(const char *word)
{
	char *path = pp_find_program(word);
	struct stat status;
	struct pp_buf head = { 0 };
	const int fd = path && stat(path, &status) == 0 && status.st_mode & S_IXUSR
			       ? pp_open_regular(path)
			       : -1;
	const bool found = fd >= 0 && pp_read_at(fd, &head, 2, 0) == 0 &&
			   matches("@(\177E|#!)", pp_buf_c_string(&head));

	if (fd >= 0)
		close(fd);
	pp_buf_free(&head);
	free(path);
	return found;
}

/* As in perf, trace needs no -- before its command. */
static bool begins_command(enum verb_kind verb, const char *word)
{
	return !strcmp(word, "--") ||
	       (verb == VERB_TRACE && *word != '-' && request_is_program(word));
}

static void take_words(struct request *request, char **words)
{
	request->arguments.count = 0;
	while (*words && !request->command) {
		if (begins_command(request->verb, *words))
			request->command = words + !strcmp(*words, "--");
		else
			take_word(request, &words);
	}
	if (request->command && !*request->command)
		pp_usage_error("no command follows --");
}

bool request_is_file(const struct request *request, const struct argument *argument)
{
	return argument->role == OPERAND &&
	       (request->verb != VERB_ANNOTATE || pp_looks_like_recording(argument->value));
}

static const char *first_file(const struct request *request)
{
	for (size_t i = 0; i < request->arguments.count; i++)
		if (request_is_file(request, &request->arguments.items[i]))
			return request->arguments.items[i].value;
	return NULL;
}

static bool has_piped_input(void)
{
	struct stat status;

	return fstat(STDIN_FILENO, &status) == 0 && !S_ISCHR(status.st_mode);
}

/* Commands that have a -- of their own have as many each, so the middle one parts them. */
static void split_commands(struct request *request)
{
	size_t count = 0, seen = 0;

	for (char **word = request->command; *word; word++)
		count += !strcmp(*word, "--");
	for (char **word = request->command; count % 2 && *word; word++) {
		if (!strcmp(*word, "--") && seen++ == count / 2 && word > request->command &&
		    word[1]) {
			*word = NULL;
			request->other_command = word + 1;
			return;
		}
	}
	pp_usage_error(
		"diff runs two commands: perfpipe diff -- old/bench ARG... -- new/bench ARG...");
}

static void check_input(const struct request *request)
{
	const char *file = first_file(request), *verb = verbs[request->verb].name;

	if (request->verb == VERB_DIFF && request_find(request, LAST, "*-from"))
		return;
	if (request->verb == VERB_DIFF && !request->command && (request->records || !file))
		pp_usage_error(
			"diff compares recordings, or two commands: perfpipe diff -- old/bench -- new/bench");
	if (file && request_is_program(file) && (strchr(file, '/') || access(file, F_OK) < 0))
		pp_usage_error("%s is a program; to record it, say perfpipe %s -- %s", file, verb,
			       file);
	if (file && request->records)
		pp_usage_error("%s: give either recordings to read, or something to record", file);
	if (!file && !request->records && !has_piped_input())
		pp_usage_error(
			"%s needs a recording, as in perfpipe %s perf.data, or a command after --",
			verb, verb);
}

/* Which tools are asked about an option depends on whether there is a recorder. */
static bool seems_to_record(enum verb_kind verb, char **words)
{
	bool any_file = false;

	for (; *words; words++) {
		if (matches(STARTS_A_RECORDING, *words) || begins_command(verb, *words))
			return true;
		any_file |= !strcmp(*words, "-") || access(*words, F_OK) == 0;
	}
	return verb == VERB_TOP && !any_file;
}

void request_read(struct request *request, enum verb_kind verb, char **words)
{
	*request = (struct request){
		verb,
		.records = seems_to_record(verb, words),
		.tools = { { "pcap-record" },
			   { "pt-decode" },
			   { "rec-spans" },
			   { "symbolize" },
			   { "rec-filter" },
			   { verbs[verb].tool } },
	};
	for (char **word = words; verb == VERB_TRACE && *word && !begins_command(verb, *word);
	     word++)
		if (matches(SUMMARY, *word))
			request->tools[LAST].name = "histo";
	take_words(request, words);
	if (!request->records && !first_file(request) && !has_piped_input() &&
	    (verb == VERB_TOP || request_find(request, FILTER, "@(pid|tid|cpu)"))) {
		request->records = true;
		take_words(request, words);
	}
	if (verb == VERB_DIFF && request->command)
		split_commands(request);
	if (!request->help)
		check_input(request);
}

void request_free(struct request *request)
{
	for (size_t i = 0; i < ROLE_END; i++)
		tool_free(&request->tools[i]);
	PP_VEC_FREE(&request->arguments);
	pp_pool_free(&request->words);
}

const struct argument *request_find(const struct request *request, enum role role,
				    const char *names)
{
	for (size_t i = request->arguments.count; i-- > 0;)
		if (request->arguments.items[i].role == role &&
		    matches(names, request->arguments.items[i].name))
			return &request->arguments.items[i];
	return NULL;
}
