/* rec-export: hand a stream to other tools. */
#include "analyze/export/export.h"
#include "base/file.h"
#include "cli/input.h"
#include "cli/output.h"

#include <unistd.h>

#define FORMAT_NAMES "folded|flamegraph|pprof|chrome|firefox|perf|autofdo|llvm|bolt|callgrind|lcov"

/* Groups of options that only some formats take. */
enum {
	TAKES_STACKS = 1 << 0,
	TAKES_COMM = 1 << 1,
	TAKES_PICTURE = 1 << 2,
	TAKES_DURATION = 1 << 3,
	TAKES_FORM = 1 << 4,
	TAKES_ELF = 1 << 5,
};

enum {
	UNSET = -1,
	FORM_FILE,
	FORM_PIPE
};

#define STACK_COLUMNS                                                                              \
	(PP_COL_BIT(PP_COL_EVENT) | PP_COL_BIT(PP_COL_THREAD) | PP_COL_BIT(PP_COL_IP) |            \
	 PP_COL_BIT(PP_COL_STACK) | PP_COL_BIT(PP_COL_COUNT) | PP_COL_BIT(PP_COL_PERIOD) |         \
	 PP_COL_BIT(PP_COL_PATH) | PP_COL_BIT(PP_COL_FIRST) | PP_COL_BIT(PP_COL_LENGTH) |          \
	 PP_COL_BIT(PP_COL_DURATION))

#define EDGE_COLUMNS                                                                               \
	(PP_COL_BIT(PP_COL_EDGE_SITE) | PP_COL_BIT(PP_COL_EDGE_CALLS) |                            \
	 PP_COL_BIT(PP_COL_EDGE_PAIR))

/* In the order of FORMAT_NAMES. */
static const struct format {
	const char *name;
	pp_exporter_create *create;
	unsigned int takes;
	bool binary;
	pp_col_set unwanted;
} formats[] = {
	{ "folded", pp_export_folded, TAKES_STACKS | TAKES_COMM, false, ~STACK_COLUMNS },
	{ "flamegraph", pp_export_flamegraph, TAKES_STACKS | TAKES_COMM | TAKES_PICTURE, false,
	  ~STACK_COLUMNS },
	{ "pprof", pp_export_pprof, TAKES_STACKS, true,
	  ~(STACK_COLUMNS | PP_COL_BIT(PP_COL_TIME)) },
	{ "chrome", pp_export_chrome, TAKES_DURATION },
	{ "firefox", pp_export_firefox, TAKES_DURATION },
	{ "perf", pp_export_perf, TAKES_FORM, true },
	{ "autofdo", pp_export_autofdo, TAKES_ELF, false, PP_COL_BIT(PP_COL_TIME) },
	{ "llvm", pp_export_llvm, TAKES_ELF, false, PP_COL_BIT(PP_COL_TIME) },
	{ "bolt", pp_export_bolt, TAKES_ELF, false, PP_COL_BIT(PP_COL_TIME) },
	{ "callgrind", pp_export_callgrind, 0, false, ~(STACK_COLUMNS | EDGE_COLUMNS) },
	{ "lcov", pp_export_lcov, TAKES_ELF, false, ~STACK_COLUMNS },
};

struct request {
	const struct format *format;
	struct pp_export_options options;
	struct pp_operands files;
	struct pp_time_range time;
	const char *path, *baseline;
	int weight, form, change;
};

static void check_options(const struct request *request)
{
	const struct pp_export_options *options = &request->options;
	const struct {
		const char *name;
		bool given;
		unsigned int group;
	} uses[] = {
		{ "weight", request->weight != UNSET, TAKES_STACKS },
		{ "no-inline", options->no_inline, TAKES_STACKS | TAKES_DURATION },
		{ "no-comm", options->no_comm, TAKES_COMM },
		{ "title", options->title, TAKES_PICTURE },
		{ "diff", request->baseline, TAKES_PICTURE },
		{ "diff-by", request->change, TAKES_PICTURE },
		{ "min-duration", options->min_duration, TAKES_DURATION },
		{ "form", request->form != UNSET, TAKES_FORM },
		{ "elf", options->elf, TAKES_ELF },
	};

	for (size_t i = 0; i < PP_COUNT(uses); i++)
		if (uses[i].given && !(request->format->takes & uses[i].group))
			pp_usage_error("--%s does not apply to --format %s", uses[i].name,
				       request->format->name);
	if (request->format->takes & TAKES_ELF && !options->elf)
		pp_usage_error("--format %s describes one binary; name it with --elf FILE",
			       request->format->name);
}

static struct request parse_request(int argc, char **argv)
{
	struct request request = { .weight = UNSET, .form = UNSET };
	struct pp_export_options *settings = &request.options;
	int format = UNSET;
	const struct pp_option options[] = {
		{ "format", 0, FORMAT_NAMES, "what to write", PP_OPTION_CHOICE, &format },
		{ "event", 'e', "NAMES", "export only these events", PP_OPTION_TEXT,
		  &settings->event },
		PP_TIME_OPTION(&request.time),
		{ "weight", 0, "period|samples|duration", "what a stack weighs (period)",
		  PP_OPTION_CHOICE, &request.weight },
		{ "no-comm", 0, NULL, "do not begin stacks with the thread's name", PP_OPTION_FLAG,
		  &settings->no_comm },
		{ "no-inline", 0, NULL, "leave inlined functions out of stacks", PP_OPTION_FLAG,
		  &settings->no_inline },
		{ "title", 0, "TEXT", "flamegraph: the heading", PP_OPTION_TEXT, &settings->title },
		{ "diff", 0, "BASE", "flamegraph: colour the change from the stream BASE",
		  PP_OPTION_TEXT, &request.baseline },
		{ "diff-by", 0, "auto|cost|share",
		  "flamegraph: the change of what (cost, for like runs)", PP_OPTION_CHOICE,
		  &request.change },
		{ "min-duration", 0, "TIME", "chrome, firefox: leave out shorter calls and spans",
		  PP_OPTION_DURATION, &settings->min_duration },
		{ "form", 0, "file|pipe", "perf: the form of perf.data (pipe, if written to one)",
		  PP_OPTION_CHOICE, &request.form },
		{ "elf", 0, "FILE", "autofdo, llvm, bolt, lcov: the binary to describe",
		  PP_OPTION_TEXT, &settings->elf },
		PP_OUTPUT_FILE_OPTION(&request.path),
		{ 0 },
	};
	const struct pp_command command = {
		"--format NAME [FILE...]",
		"Write a stream in the format of a viewer, of perf or of a compiler.",
		{ options }
	};

	request.files = pp_parse_options(&command, argc, argv);
	if (format == UNSET)
		pp_usage_error("choose what to write with --format " FORMAT_NAMES);
	request.format = &formats[format];
	check_options(&request);
	if (request.weight != UNSET)
		settings->weight = (enum pp_export_weight)request.weight;
	settings->has_baseline = request.baseline;
	settings->change = (enum pp_export_change)request.change;
	return request;
}

static struct pp_output open_output(const struct request *request)
{
	pp_protect_input(request->path, request->baseline);
	pp_protect_input(request->path, request->options.elf);

	const struct pp_output output = pp_open_output(request->path, request->files);

	if (request->format->binary && isatty(output.fd))
		pp_usage_error(
			"binary data does not belong on a terminal; redirect it, or give -o FILE");
	return output;
}

static int feed(struct pp_exporter *exporter, struct pp_export_context *context,
		struct pp_input *input, struct pp_error *error)
{
	struct pp_item item;

	context->defs = &input->defs;
	context->notes = &input->notes;
	while (pp_input_next(input, &item))
		if (exporter->put(exporter, &item, error) < 0)
			return -1;
	return 0;
}

static enum pp_exit feed_baseline(struct pp_exporter *exporter, struct pp_export_context *context,
				  const struct request *request, const struct pp_read_options *read)
{
	const char *path = request->baseline;
	char *names[] = { pp_strdup(path), NULL };
	struct pp_input input;
	struct pp_error error;

	pp_input_open(&input, (struct pp_operands){ names, 1 }, read);
	pp_input_limit_time(&input, &request->time);
	context->in_baseline = true;
	if (feed(exporter, context, &input, &error) < 0)
		pp_die(PP_EXIT_FAILED, "%s: %s", path, error.text);
	context->in_baseline = false;
	context->defs = NULL;
	context->notes = NULL;
	pp_input_check_decoded(&input);
	pp_say_notes(&input.notes);

	const enum pp_exit status = input.status;

	pp_input_close(&input);
	free(names[0]);
	return status;
}

static void export(struct pp_exporter *exporter, struct pp_export_context *context,
		   struct pp_input *input, bool takes_trace)
{
	struct pp_error error;
	int result = feed(exporter, context, input, &error);

	if (result == 0 && !takes_trace)
		pp_input_check_decoded(input);
	if (input->status && !input->batches && !(takes_trace && input->undecoded[0]))
		return; /* the cause has been reported */
	if (input->status)
		pp_notes_addf(&input->notes, PP_LEVEL_LOSS, "incomplete", 0,
			      "the input is incomplete");
	if (result == 0)
		result = exporter->finish(exporter, &error);
	if (result < 0) {
		pp_say("%s: %s", input->name, error.text);
		input->status = PP_EXIT_FAILED;
	}
}

int main(int argc, char **argv)
{
	const struct request request = parse_request(argc, argv);
	const struct pp_read_options read = { .unwanted = request.format->unwanted,
					      .summed = request.format->create != pp_export_perf };
	struct pp_sink out;
	struct pp_export_context context = { .options = request.options, .out = &out };
	struct pp_input input;
	struct pp_error error;

	pp_input_open(&input, request.files, &read);
	pp_input_limit_time(&input, &request.time);

	struct pp_exporter *exporter = request.format->create(&context, &error);

	if (!exporter)
		pp_die(PP_EXIT_FAILED, "%s", error.text);
	const struct pp_output output = open_output(&request);

	pp_sink_init(&out, output.fd, false);
	input.output_fd = out.fd;
	context.options.pipe_form =
		request.form == UNSET ? pp_is_pipe(out.fd) : request.form == FORM_PIPE;

	const enum pp_exit baseline =
		request.baseline ? feed_baseline(exporter, &context, &request, &read) : PP_EXIT_OK;

	export(exporter, &context, &input, request.format->create == pp_export_perf);
	pp_sink_finish(&out);
	pp_say_notes(&input.notes);

	const bool failed =
		pp_close_output(output, out.failure,
				out.written && !baseline && pp_input_gave_result(&input)) ||
		baseline || input.status;

	exporter->destroy(exporter);
	pp_input_close(&input);
	return failed ? PP_EXIT_FAILED : PP_EXIT_OK;
}
