/* pcap-record: capture events, and write the stream. */
#include "listing.h"
#include "recorder.h"
#include "soft.h"

static int record_with_kernel(const struct recording_options *options)
{
	struct plan plan;

	plan_make(&plan, options);

	const int status =
		options->dry_run ? list_attributes(&plan.requests) : record(&plan, options);

	plan_free(&plan);
	return status;
}

static int record_with_emulator(const struct recording_options *options, const char *event)
{
	if (options->events.list.count > 1 || has_kernel_options(options))
		pp_usage_error(
			"soft_pt traces one command under an emulator; it takes no other event, filter, target or sampling option (for stacks, use pt-decode --stacks)");
	return soft_record(event, options->command, options->argv, &options->output,
			   (enum pp_embed_level)options->embed);
}

static int run(const struct recording_options *options)
{
	if (options->list)
		return list_events(!*options->list && options->command ? options->command[0]
								       : options->list);
	for (size_t i = 0; i < options->events.list.count; i++)
		if (soft_is_event(options->events.list.items[i].text))
			return record_with_emulator(options, options->events.list.items[i].text);
	return record_with_kernel(options);
}

int main(int argc, char **argv)
{
	struct recording_options options;

	parse_options(&options, argc, argv);

	const int status = run(&options);

	free_options(&options);
	return status;
}
