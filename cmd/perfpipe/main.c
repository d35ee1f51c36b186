/* perfpipe: choose the pipeline that answers a question, and run it. */
#include "base/clock.h"
#include "base/parse.h"
#include "cli/output.h"
#include "plan.h"
#include "run.h"

#include <sys/stat.h>
#include <unistd.h>

static int print(struct pp_buf *text)
{
	return (int)pp_print(text);
}

static int list_verbs(void)
{
	struct pp_buf text = { 0 };

	pp_buf_text(&text,
		    "usage: perfpipe VERB [OPTION...] " USUAL_OPERANDS "\n\n"
		    "Run the pipeline that answers a question about a recording or a command.\n\n");
	for (size_t i = 0; i < VERB_END; i++)
		pp_buf_printf(&text, "  %-10s%s\n", verbs[i].name, verbs[i].summary);
	pp_buf_text(&text, "\nEach option goes to the stage that takes it. perfpipe's own are:\n\n"
			   "      --show                  print the pipeline, and do not run it\n"
			   "  -h, --help                  show this help, or that of a verb\n"
			   "      --version               show the version\n\n"
			   "See perfpipe(1) and perfpipe(7).\n");
	return print(&text);
}

static int explain_verb(struct request *request)
{
	static const enum role order[] = { LAST, FILTER, SYMBOLIZE, DECODE, SPANS, RECORD };
	const struct verb *verb = &verbs[request->verb];
	struct pp_buf text = { 0 };

	pp_buf_printf(&text, "usage: perfpipe %s [--show] [OPTION...] %s\n\n%s: %s.\n", verb->name,
		      verb->operands ? verb->operands : USUAL_OPERANDS, verb->name, verb->summary);
	for (size_t i = 0; i < PP_COUNT(order); i++) {
		struct tool *tool = &request->tools[order[i]];
		size_t line_start = text.size;

		tool_option(tool, "help", 0);
		pp_buf_printf(&text, "\nFor %s:", tool->name);
		for (size_t k = 0; k < tool->options.count; k++) {
			const char *name = tool->options.items[k].name;

			if (!request_passes_on(order[i], name))
				continue;
			if (text.size - line_start + strlen(name) > 76) {
				line_start = text.size;
				pp_buf_text(&text, "\n ");
			}
			pp_buf_printf(&text, " --%s", name);
		}
		pp_buf_byte(&text, '\n');
	}
	pp_buf_printf(&text,
		      "\n%s --help explains the first of these, and so on. See perfpipe(1).\n",
		      verb->tool);
	return print(&text);
}

static enum verb_kind verb_named(const char *name)
{
	struct pp_suggestion suggestion = { .typed = name };

	for (enum verb_kind verb = 0; verb < VERB_END; verb++) {
		if (!strcmp(verbs[verb].name, name))
			return verb;
		pp_suggestion_offer(&suggestion, verbs[verb].name);
	}
	if (!strcmp(name, "record") || !strcmp(name, "list"))
		pp_usage_error("%s is no verb; use pcap-record %s", name,
			       name[0] == 'r' ? "-o FILE" : "--list");
	if (!strcmp(name, "script"))
		pp_usage_error("script is no verb; use symbolize FILE | rec-cat");
	if (suggestion.best)
		pp_usage_error("unknown verb '%s'; did you mean %s?", name, suggestion.best);
	pp_usage_error("unknown %s '%s'", name[0] == '-' ? "option" : "verb", name);
}

/* For stat, which has a tool of its own for all but recordings. */
static bool ends_with_recording(char **words)
{
	const char *last = NULL, *before = "";
	struct stat status;

	for (; *words; before = last ? last : "", last = *words++)
		if (!strcmp(*words, "--") || (**words != '-' && request_is_program(*words)))
			return false;
	return last && strcmp(before, "-o") != 0 && strcmp(before, "--output") != 0 &&
	       (!strcmp(last, "-") || stat(last, &status) == 0);
}

static void plan_counting(struct pipeline *pipeline, char **words, bool *show)
{
	bool in_command = false;

	pipeline_begin(pipeline, "pcap-stat");
	for (; *words; words++) {
		in_command |=
			!strcmp(*words, "--") || (**words != '-' && request_is_program(*words));
		if (!in_command && !strcmp(*words, "--show"))
			*show = true;
		else
			pipeline_add(pipeline, *words);
	}
}

static int show_or_run(const struct pipeline *pipeline, bool show)
{
	struct pp_buf text = { 0 };

	if (!show)
		return run_pipeline(pipeline);
	pipeline_show(&text, pipeline);
	pp_buf_byte(&text, '\n');
	return print(&text);
}

/* The last stage knows nothing of the first one's files. */
static void check_output(const struct request *request)
{
	const struct argument *output = request_find(request, LAST, "output");

	for (size_t i = 0; i < request->arguments.count; i++) {
		const struct argument *argument = &request->arguments.items[i];

		if (argument->role == OPERAND)
			pp_protect_input(output ? output->value : NULL, argument->value);
	}
}

/* When the flame graph's file was written; 0 if it is absent or empty. */
static uint64_t flame_time(void)
{
	struct stat status;

	return stat(FLAME_FILE, &status) == 0 && status.st_size ? pp_nanoseconds(status.st_mtim)
								: 0;
}

static int answer(enum verb_kind verb, char **words, bool show)
{
	struct pipeline pipeline = { 0 };
	struct request request = { 0 };
	const uint64_t earlier_flame = flame_time();

	if (verb == VERB_STAT && !ends_with_recording(words))
		plan_counting(&pipeline, words, &request.show);
	else
		request_read(&request, verb, words);
	request.show |= show;
	check_output(&request);
	if (!request.help && !pipeline.stages.count)
		plan_pipeline(&pipeline, &request);

	const int status =
		request.help ? explain_verb(&request) : show_or_run(&pipeline, request.show);

	if (!request.help && !request.show && plan_writes_flame_file(&request) && flame_time() &&
	    flame_time() != earlier_flame)
		pp_say("wrote " FLAME_FILE "; open it in a web browser");
	pipeline_free(&pipeline);
	request_free(&request);
	return status;
}

int main(int argc, char **argv)
{
	const bool show = argc > 1 && !strcmp(argv[1], "--show");
	char **words = argv + PP_MIN(argc, 1 + show);
	struct pp_buf text = { 0 };

	pp_reserve_standard_descriptors();
	if (!*words || !strcmp(*words, "--help") || !strcmp(*words, "-h") ||
	    !strcmp(*words, "help"))
		return list_verbs();
	if (!strcmp(*words, "--version")) {
		pp_buf_text(&text, "perfpipe (perfpipe) " PP_VERSION "\n");
		return print(&text);
	}
	return answer(verb_named(*words), words + 1, show);
}
