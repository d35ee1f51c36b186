#include "settings.h"

#include "cli/arguments.h"
#include "cli/output.h"

enum {
	DEFAULT_TOP = 20,
	DEFAULT_CONTEXT = 5,
};

static int parse_percent(void *target, const char *text, struct pp_error *error)
{
	char *end;
	const double value = strtod(text, &end);

	if (end == text || (*end && strcmp(end, "%") != 0) || !(value >= 0 && value <= 100))
		return pp_fail(error, "'%s' is not a percentage from 0 to 100", text);
	*(double *)target = value;
	return 0;
}

static void split_at_commas(struct pp_strings *strings, struct pp_pool *words)
{
	struct pp_strings split = { 0 };

	for (size_t i = 0; i < strings->list.count; i++) {
		for (const char *at = strings->list.items[i]; *at; at += *at == ',') {
			const struct pp_bytes word = { (const uint8_t *)at, strcspn(at, ",") };

			PP_VEC_PUSH(&split.list, pp_pool_keep(words, word));
			at += word.size;
		}
	}
	PP_VEC_FREE(&strings->list);
	*strings = split;
}

static void sort_operands(struct settings *settings, struct pp_operands operands,
			  const struct pp_strings *inputs)
{
	struct pp_operands *files = &settings->files;

	files->names = pp_alloc(inputs->list.count + operands.count + 1, sizeof(*files->names));
	for (size_t i = 0; i < inputs->list.count; i++)
		files->names[files->count++] = pp_strdup(inputs->list.items[i]);
	for (size_t i = 0; i < operands.count; i++)
		if (pp_looks_like_recording(operands.names[i]))
			files->names[files->count++] = pp_strdup(operands.names[i]);
		else
			PP_VEC_PUSH(&settings->choice.names.list, operands.names[i]);
}

void settings_parse(struct settings *settings, int argc, char **argv)
{
	*settings =
		(struct settings){ .choice.top = DEFAULT_TOP, .report.context = DEFAULT_CONTEXT };

	struct report *report = &settings->report;
	struct pp_symbolize_options *symbolize = &settings->lister.symbolize;
	struct pp_strings inputs = { 0 };
	int intel = 0;
	/* clang-format off */
	const struct pp_option options[] = {
		{ "symbol", 's', "FUNCTION", "list this function", PP_OPTION_LIST, &settings->choice.names },
		{ "input", 'i', "FILE", "read this file", PP_OPTION_LIST, &inputs },
		{ "diff", 0, "BASE", "show how each cost differs from that in the stream BASE", PP_OPTION_TEXT, &settings->base },
		{ "top", 0, "N", "list the N hottest functions (20; 0 for all)", PP_OPTION_NUMBER, &settings->choice.top },
		{ "percent-limit", 0, "PERCENT", "leave out functions below this share", PP_OPTION_CALL,
		  &settings->choice.percent_limit, .parse = parse_percent },
		{ "dsos", 'd', "NAMES", "only functions in these files", PP_OPTION_LIST, &settings->choice.dsos },
		{ "event", 'e', "NAMES", "only these events", PP_OPTION_LIST, &settings->events },
		PP_TIME_OPTION(&settings->time),
		{ "percent-type", 0, "local-period|global-period|local-hits|global-hits", "what percentages are of",
		  PP_OPTION_CHOICE, &report->percent_type },
		{ "show-nr-samples", 'n', NULL, "show counts in place of percentages", PP_OPTION_SET, &report->measure, MEASURE_SAMPLES },
		{ "show-total-period", 0, NULL, "show periods in place of percentages", PP_OPTION_SET, &report->measure, MEASURE_PERIOD },
		{ "source", 0, NULL, "show the source alone, with the cost of each line", PP_OPTION_SET, &report->view, VIEW_SOURCE },
		{ "no-source", 0, NULL, "show the instructions alone", PP_OPTION_SET, &report->view, VIEW_CODE },
		{ "mixed", 0, NULL, "show both (the default)", PP_OPTION_SET, &report->view, VIEW_MIXED },
		{ "source-dir", 0, "DIR", "look for sources under DIR", PP_OPTION_LIST, &settings->source_dirs },
		{ "prefix-map", 0, "OLD=NEW", "sources that were under OLD are under NEW", PP_OPTION_CALL,
		  &settings->prefix_maps, .parse = pp_parse_prefix_map },
		{ "context", 0, "N", "keep N cold lines beside warm ones (5)", PP_OPTION_NUMBER, &report->context },
		{ "no-fold", 0, NULL, "show cold stretches in full", PP_OPTION_FLAG, &report->no_fold },
		{ "asm-raw", 0, NULL, "show each instruction's bytes", PP_OPTION_FLAG, &report->show_bytes },
		{ "disassembler-style", 'M', "att|intel", "the syntax for x86", PP_OPTION_CHOICE, &intel },
		{ "objdump", 0, "PATH", "disassemble with this program", PP_OPTION_TEXT, &settings->lister.disasm.objdump },
		PP_SEARCH_OPTIONS(&symbolize->search),
		{ "kallsyms", 0, "FILE", "take the kernel's symbols from FILE", PP_OPTION_TEXT, &symbolize->kallsyms },
		{ "vmlinux", 'k', "FILE", "take the kernel's code and lines from FILE", PP_OPTION_TEXT, &symbolize->vmlinux },
		{ "kcore", 0, "DIR", "take the kernel's code from kcore, or a copy", PP_OPTION_TEXT, &settings->kcore },
		{ "no-demangle", 0, NULL, "keep C++ and Rust names as they are linked", PP_OPTION_FLAG, &symbolize->no_demangle },
		{ "format", 0, "text|ndjson|html", "the form of the output", PP_OPTION_CHOICE, &settings->format },
		{ "ndjson", 0, NULL, "the same as --format ndjson", PP_OPTION_SET, &settings->format, FORMAT_NDJSON },
		{ "html", 0, NULL, "the same as --format html", PP_OPTION_SET, &settings->format, FORMAT_HTML },
		{ "color", 0, "auto|always|never", "when to colour text", PP_OPTION_CHOICE, &settings->color },
		{ "strict", 0, NULL, "exit 3 if anything was lost or left out", PP_OPTION_FLAG, &settings->strict },
		PP_OUTPUT_FILE_OPTION(&settings->output),
		{ 0 },
	};
	/* clang-format on */
	const struct pp_command command = { "[FUNCTION...] [FILE...]",
					    "List instructions and source lines with their cost.",
					    { options } };

	sort_operands(settings, pp_parse_options(&command, argc, argv), &inputs);
	if (settings->base && settings->format == FORMAT_HTML)
		pp_usage_error("--diff writes text or ndjson, not html");
	split_at_commas(&settings->choice.dsos, &settings->words);
	settings->lister.disasm.intel = intel;
	PP_VEC_FREE(&inputs.list);
}

void settings_free(struct settings *settings)
{
	for (size_t i = 0; i < settings->files.count; i++)
		free(settings->files.names[i]);
	free(settings->files.names);
	PP_VEC_FREE(&settings->choice.names.list);
	PP_VEC_FREE(&settings->choice.dsos.list);
	PP_VEC_FREE(&settings->events.list);
	PP_VEC_FREE(&settings->source_dirs.list);
	PP_VEC_FREE(&settings->prefix_maps.list);
	pp_pool_free(&settings->words);
}
