/* pcap-stat: count events. */
#include "run.h"

/* They wait, blocked, until we ask for them. With nohup, SIGHUP stays ignored. */
static void block_signals(struct counting *counting)
{
	static const int ending[] = { SIGINT, SIGTERM, SIGHUP };
	sigset_t blocked;

	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&counting->awaited);
	sigaddset(&counting->awaited, SIGCHLD);
	for (size_t i = 0; i < PP_COUNT(ending); i++) {
		struct sigaction action;

		if (ending[i] != SIGHUP ||
		    (sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler != SIG_IGN))
			sigaddset(&counting->awaited, ending[i]);
	}
	blocked = counting->awaited;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &counting->original_mask);
}

/* A run that fails or is stopped is the last. Returns whether the report is whole. */
static bool make_report(struct counting *counting, uint64_t number, uint64_t runs)
{
	const struct stat_options *options = counting->options;
	int result = 0;

	report_open(&counting->report, options, number);
	pp_target_note_descendants(&options->target, &counting->notes);
	for (uint64_t run = 0;
	     run < runs && result == 0 && !counting->status && !counting->stopped_by; run++)
		result = counting->events.soft ? count_with_emulator(counting)
					       : count_with_kernel(counting);
	if (result < 0) {
		pp_say("%s", counting->error.text);
		pp_notes_free(&counting->notes);
	} else if (!options->interval) {
		report_tally(&counting->report, &counting->tally, 0);
	}

	const enum pp_exit status = report_close(&counting->report, &counting->notes,
						 result < 0 ? counting->error.text : NULL);

	tally_free(&counting->tally);
	pp_notes_free(&counting->notes);
	return result == 0 && status == PP_EXIT_OK;
}

int main(int argc, char **argv)
{
	struct stat_options options;
	struct counting counting = { &options };
	bool whole = true;

	parse_options(&options, argc, argv);
	events_choose(&counting.events, &options);
	block_signals(&counting);

	const uint64_t reports = has_file_per_run(&options) ? options.runs : 1;

	for (uint64_t i = 1; i <= reports && whole && !counting.status && !counting.stopped_by; i++)
		whole = make_report(&counting, i, options.runs / reports);
	events_free(&counting.events);
	free_options(&options);
	return counting.status ? counting.status : whole ? PP_EXIT_OK : PP_EXIT_FAILED;
}
