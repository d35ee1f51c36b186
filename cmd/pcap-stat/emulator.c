/* A run under soft_pt: pcap-record | pt-decode --counts, summed by event. */
#include "command.h"

#include "base/clock.h"
#include "base/file.h"
#include "cli/shell.h"
#include "format/reader.h"
#include "stream/event.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

struct pipeline {
	int pipe[2], counts;
	struct pp_workload recorder, decoder;
	PP_VEC(char *) words;
};

static void add_word(struct pipeline *pipeline, char *word)
{
	PP_VEC_PUSH(&pipeline->words, word);
}

static void add_words(struct pipeline *pipeline, const char *const *words)
{
	for (; *words; words++)
		add_word(pipeline, pp_strdup(*words));
}

static void clear_words(struct pipeline *pipeline)
{
	while (pipeline->words.count)
		free(pipeline->words.items[--pipeline->words.count]);
}

/* The command must inherit nothing of ours, so the pipe goes by its path. */
static int start_recorder(struct counting *counting, struct pipeline *pipeline)
{
	const char *event = counting->events.soft;

	add_word(pipeline, pp_tool_path("pcap-record"));
	add_words(pipeline,
		  (const char *[]){ "--quiet", "--binary", "-e",
				    strchr(event, '/') ? event : "soft_pt//u", "-o", NULL });
	add_word(pipeline, pp_format("/proc/%d/fd/%d", getpid(), pipeline->pipe[1]));
	add_word(pipeline, pp_strdup("--"));
	add_words(pipeline, (const char *const *)counting->options->command);
	add_word(pipeline, NULL);

	const int result = command_prepare(counting, &pipeline->recorder, pipeline->words.items) < 0
				   ? -1
				   : command_start(counting, &pipeline->recorder, "pcap-record");

	clear_words(pipeline);
	return result;
}

/* What it has to say travels in its stream, and a Ctrl-C is for the recorder to act on. */
static int start_decoder(struct counting *counting, struct pipeline *pipeline)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;

	add_word(pipeline, pp_tool_path("pt-decode"));
	add_words(pipeline, (const char *[]){ "--counts", "--binary", NULL });
	add_word(pipeline, NULL);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, pipeline->pipe[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&files, pipeline->counts, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	errno = posix_spawnp(&pipeline->decoder.pid, pipeline->words.items[0], &files, &attributes,
			     pipeline->words.items, environ);

	const int result = errno ? pp_fail_errno(&counting->error, "cannot run pt-decode") : 0;

	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	clear_words(pipeline);
	return result;
}

static int run_pipeline(struct counting *counting, struct pipeline *pipeline)
{
	int result = start_decoder(counting, pipeline);
	const bool decodes = result == 0;

	close(pipeline->pipe[0]);
	if (decodes && (result = start_recorder(counting, pipeline)) == 0) {
		command_await(counting, &pipeline->recorder);
		counting->status = pp_workload_exit_status(&pipeline->recorder);
	}
	close(pipeline->pipe[1]);
	if (decodes)
		pp_workload_poll(&pipeline->decoder, true);
	return result;
}

static void add_rows(struct counting *counting, const struct pp_defs *defs,
		     const struct pp_batch *batch)
{
	for (size_t row = 0; row < batch->rows; row++) {
		const struct pp_thread thread =
			pp_thread(defs, pp_get_id(batch->col[PP_COL_THREAD], row));
		const struct owner owner = { -1, thread.tid, pp_string(defs, thread.comm) };
		const uint64_t each = pp_has(batch->col[PP_COL_PATH], row)
					      ? pp_row_path(defs, batch, row).length
					      : 1;

		line_add_exact(
			tally_line(&counting->tally, 0,
				   pp_event_name(defs, pp_get_id(batch->col[PP_COL_EVENT], row)),
				   NULL, counting->options->per_thread ? owner : EVERYONE),
			each * pp_row_period(batch, row));
	}
}

static int read_counts(struct counting *counting, int fd)
{
	char *path = pp_format("/proc/self/fd/%d", fd);
	struct pp_defs defs;
	struct pp_item item;

	pp_defs_init(&defs);

	struct pp_reader *reader = pp_reader_open(path, &defs, &(struct pp_read_options){ 0 });

	while (pp_reader_next(reader, &item)) {
		if (pp_item_has_rows(&item, PP_TABLE_RECORDS))
			add_rows(counting, &defs, item.batch);
		else if (item.type == PP_ITEM_NOTE)
			pp_notes_add(&counting->notes, &item.note);
		else if (item.type == PP_ITEM_END && item.failure)
			pp_error_set(&counting->error, "soft_pt gave no whole trace of %s",
				     counting->options->command[0]);
	}
	pp_reader_close(reader);
	pp_defs_deinit(&defs);
	free(path);
	return pp_failed(&counting->error) ? -1 : 0;
}

int count_with_emulator(struct counting *counting)
{
	struct pipeline pipeline = { .counts = pp_open_temporary(&counting->error) };
	const uint64_t began = pp_clock_now(CLOCK_MONOTONIC);
	int result = pipeline.counts < 0 ? -1 : 0;

	counting->tally.emulated = true;
	if (result == 0 && pipe2(pipeline.pipe, O_CLOEXEC) < 0)
		result = pp_fail_errno(&counting->error, "cannot make a pipe");
	if (result == 0)
		result = run_pipeline(counting, &pipeline);
	if (result == 0)
		result = read_counts(counting, pipeline.counts);
	if (result == 0)
		tally_end_run(&counting->tally, pp_clock_now(CLOCK_MONOTONIC) - began);
	if (pipeline.counts >= 0)
		close(pipeline.counts);
	PP_VEC_FREE(&pipeline.words);
	return result;
}
