/* pcap-record: capture events, and write the stream. */
#include "check.h"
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

static int run(const struct recording_options *options)
{
	if (options->check)
		return check_machine(!*options->check && options->command ? options->command[0]
									  : options->check);
	if (options->list)
		return list_events(!*options->list && options->command ? options->command[0]
								       : options->list);
	for (size_t i = 0; i < options->events.list.count; i++)
		if (soft_is_event(options->events.list.items[i].text))
			return soft_record(options);
	if (options->inside)
		pp_usage_error(
			"--inside needs -e soft_pt//u; of a hardware trace, pt-decode --inside takes the same part");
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
