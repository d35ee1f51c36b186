/* pcap-record: sample a command, and write the stream. */
#include "recorder.h"

#include "base/parse.h"

static int parse_positive(void *target, const char *text, struct pp_error *error)
{
	if (!pp_parse_u64(text, target) || !*(uint64_t *)target)
		return pp_fail(error, "'%s' is not a whole number above 0", text);
	return 0;
}

int main(int argc, char **argv)
{
	struct recording_options settings = { .output.format = PP_OUTPUT_AUTOMATIC, .argv = argv };
	struct pp_sampler_options *sampler = &settings.sampler;
	const struct pp_option options[] = {
		{ "event", 'e', "EVENT", "what to sample (cycles, or else cpu-clock)",
		  PP_OPTION_TEXT, &sampler->event },
		{ "freq", 'F', "HZ", "samples a second (4000)", PP_OPTION_CALL, &sampler->frequency,
		  .parse = parse_positive },
		{ "count", 'c', "N", "one sample every N events", PP_OPTION_CALL, &sampler->period,
		  .parse = parse_positive },
		{ "callers", 'g', NULL, "record call stacks by frame pointer", PP_OPTION_FLAG,
		  &sampler->call_graph },
		PP_OUTPUT_OPTIONS(&settings.output),
		{ 0 },
	};
	const struct pp_command command = {
		"[--] COMMAND [ARG...]",
		"Sample a command and all that it starts, and write the stream.",
		{ options },
		true
	};
	const struct pp_operands operands = pp_parse_options(&command, argc, argv);

	if (!operands.count)
		pp_usage_error("no command to run");
	if (sampler->frequency && sampler->period)
		pp_usage_error("give -F or -c, not both");
	if (sampler->event && !pp_sampler_knows(sampler->event))
		pp_usage_error("unknown event '%s'", sampler->event);
	settings.command = operands.names;
	return record(&settings);
}
