/* pt-decode: turn hardware trace bytes into records. */
#include "session.h"

int main(int argc, char **argv)
{
	static const char *const raw_types[] = { PP_TRACE_INTEL_PT };
	struct pp_output_options output = { .format = PP_OUTPUT_AUTOMATIC };
	struct settings settings = { 0 };
	uint64_t threads = 0;
	int raw = -1;
	const struct pp_option options[] = {
		{ "skip", 0, "N", "drop the first N instructions", PP_OPTION_NUMBER,
		  &settings.skip },
		{ "counts", 0, NULL, "give the flow summed and unordered", PP_OPTION_FLAG,
		  &settings.trace.counts },
		{ "raw", 0, "pt", "the input is bare trace bytes", PP_OPTION_CHOICE, &raw },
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
					      .raw = raw < 0 ? NULL : raw_types[raw] };
	struct pp_filter filter;

	pp_filter_open(&filter, files, &read, &output);
	decode_all(&filter, &settings);
	PP_VEC_FREE(&settings.elves.list);
	return pp_filter_close(&filter);
}
