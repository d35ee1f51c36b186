/* pt-decode: turn hardware trace bytes into records. */
#include "decoders.h"
#include "session.h"

static int parse_itrace(void *itrace, const char *letters, struct pp_error *error)
{
	return pp_itrace_parse(itrace, letters, error);
}

static int parse_time(void *window, const char *text, struct pp_error *error)
{
	return pp_time_window_parse(window, text, error);
}

int main(int argc, char **argv)
{
	struct pp_output_options output = { .format = PP_OUTPUT_AUTOMATIC };
	struct settings settings = { .trace.time = PP_ALL_TIME };
	uint64_t threads = 0;
	int raw = -1;
	const struct pp_option options[] = {
		{ "skip", 0, "N", "drop the first N instructions", PP_OPTION_NUMBER,
		  &settings.skip },
		{ "counts", 0, NULL, "give the flow summed and unordered", PP_OPTION_FLAG,
		  &settings.trace.counts },
		{ "itrace", 0, "[=LETTERS]", "make records as perf does", PP_OPTION_CALL,
		  &settings.trace.itrace, .parse = parse_itrace },
		{ "time", 0, "A,B", "decode only this stretch of time", PP_OPTION_CALL,
		  &settings.trace.time, .parse = parse_time },
		{ "mispred-all", 0, NULL, "mark every branch as mispredicted", PP_OPTION_FLAG,
		  &settings.trace.mispred_all },
		{ "dump", 0, NULL, "list the packets", PP_OPTION_FLAG, &settings.trace.dump },
		{ "raw", 0, RAW_NAMES, "the input is bare trace bytes", PP_OPTION_CHOICE, &raw },
		{ "elf", 0, "FILE[:BASE]", "code that was traced; may be repeated", PP_OPTION_LIST,
		  &settings.elves },
		{ "threads", 0, "N", "use at most N threads", PP_OPTION_NUMBER, &threads },
		PP_SEARCH_OPTIONS(&settings.search),
		PP_OUTPUT_OPTIONS(&output),
		{ 0 },
	};
	const struct pp_command command = {
		"[FILE...]",
		"Decode Intel PT into the exact flow of instructions. Other records pass through.",
		{ options }
	};
	const struct pp_operands files = pp_parse_options(&command, argc, argv);
	const struct pp_read_options read = { .opaque_rows = true,
					      .bare_pt = true,
					      .raw = raw < 0 ? NULL : decoder_types[raw].type };
	struct pp_filter filter;

	settings.skip += settings.trace.itrace.skip;
	if (settings.trace.dump)
		output.format = PP_OUTPUT_TEXT;
	pp_filter_open(&filter, files, &read, &output);
	decode_all(&filter, &settings);
	PP_VEC_FREE(&settings.elves.list);
	return pp_filter_close(&filter);
}
