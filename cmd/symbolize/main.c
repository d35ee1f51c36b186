/* symbolize: unwind the stacks in a stream, and name its functions, lines and data. */
#include "backlog.h"

#include "base/clock.h"
#include "base/file.h"
#include "cli/filter.h"
#include "code/symbolize/symbolizer.h"
#include "code/unwind/unwinder.h"

#include <errno.h>
#include <unistd.h>

#define MOSTLY_TRUNCATED "most stacks are cut short, so the costs of callers are too low"

struct session {
	struct pp_filter filter;
	struct pp_symbolizer *symbolizer;
	struct pp_unwinder *unwinder; /* NULL if stacks are not to be unwound */
	struct pp_notes stack_notes, name_notes;
	uint64_t stacks, cut_stacks;
	uint64_t next_check; /* of the binaries, by the monotonic clock */
	bool no_stacks, parse_rows;
};

static void check_readable(const char *option, const char *path)
{
	if (path && access(path, R_OK) < 0)
		pp_die(PP_EXIT_FAILED, "--%s %s: %s", option, path, strerror(errno));
}

/* Decoded traces have too many rows to parse for nothing. In samples, JIT code may turn up at any
 * time. */
static bool needs_rows(const struct session *session)
{
	const struct pp_defs *defs = &session->filter.input.defs;
	bool traced = false;

	for (pp_id event = 1; event < pp_defs_end(defs, PP_EVENT); event++)
		traced |=
			pp_event(defs, event).trace || pp_event(defs, event).flags & PP_EVENT_EXACT;
	return !traced || session->no_stacks || pp_symbolizer_needs_rows(session->symbolizer) ||
	       (session->unwinder && pp_unwinder_needs_rows(session->unwinder));
}

/* On a machine that builds and runs programs, there is no end of them. */
static void close_idle_binaries(struct session *session)
{
	if (!pp_binaries_are_many(pp_symbolizer_binaries(session->symbolizer)))
		return;
	if (session->unwinder)
		pp_unwinder_release_binaries(session->unwinder);
	pp_symbolizer_close_idle(session->symbolizer);
}

static void count_cut_stacks(struct session *session, const struct pp_note *note)
{
	if (!strcmp(note->kind, PP_NOTE_TRUNCATED))
		session->cut_stacks += note->count;
}

static void count_stacks(struct session *session, const struct pp_batch *records)
{
	const struct pp_column *stacks = records->col[PP_COL_STACK];

	if (stacks && stacks->complete && !records->col[PP_COL_COUNT]) {
		session->stacks += records->rows;
		return;
	}
	for (size_t row = 0; stacks && row < records->rows; row++)
		session->stacks += pp_has(stacks, row) ? pp_row_count(records, row) : 0;
}

/* A file may have thousands of watermarks a second, and a pipeline no end. */
static void check_binaries(struct session *session, bool last)
{
	const uint64_t now = pp_clock_now(CLOCK_MONOTONIC);

	if (!last && now < session->next_check)
		return;
	session->next_check = now + PP_SECOND;
	pp_binaries_note_changes(pp_symbolizer_binaries(session->symbolizer), &session->name_notes);
}

static void put_notes(struct session *session, bool last)
{
	for (size_t i = 0; i < session->stack_notes.list.count; i++)
		count_cut_stacks(session, &session->stack_notes.list.items[i]);
	if (last && session->stacks && session->cut_stacks > session->stacks / 2)
		pp_notes_addf(&session->stack_notes, PP_LEVEL_WARNING, PP_NOTE_MOSTLY_TRUNCATED, 0,
			      MOSTLY_TRUNCATED);
	if (last) {
		pp_symbolizer_end(session->symbolizer, &session->name_notes);
		session->stacks = session->cut_stacks = 0;
	}
	check_binaries(session, last);
	pp_filter_put_notes(&session->filter, &session->stack_notes);
	pp_filter_put_notes(&session->filter, &session->name_notes);
}

static bool is_made_anew(const struct pp_item *item)
{
	return item->type == PP_ITEM_NOTE && (pp_is_symbolizer_note(&item->note) ||
					      !strcmp(item->note.message, MOSTLY_TRUNCATED));
}

static void process(struct session *session, struct pp_item *item)
{
	const bool records = pp_item_has_rows(item, PP_TABLE_RECORDS);

	if (item->type == PP_ITEM_HEADER) {
		pp_symbolizer_begin(session->symbolizer, item->meta,
				    pp_input_time_written(&session->filter.input));
		session->parse_rows = true;
	}
	if (records && session->no_stacks) {
		pp_batch_drop_column(item->batch, item->batch->col[PP_COL_STACK]);
		pp_batch_drop_column(item->batch, item->batch->col[PP_COL_USER_STACK]);
	}
	if (session->unwinder)
		pp_unwinder_feed(session->unwinder, item, &session->stack_notes);
	if (records)
		pp_symbolize_rows(session->symbolizer, item->batch, &session->name_notes);
	else
		pp_symbolize_new(session->symbolizer, &session->name_notes);
	if (records)
		count_stacks(session, item->batch);
	if (item->type == PP_ITEM_NOTE)
		count_cut_stacks(session, &item->note);
	if (records || !session->parse_rows)
		session->parse_rows = needs_rows(session);
	if (item->type == PP_ITEM_WATERMARK || item->type == PP_ITEM_END)
		put_notes(session, item->type == PP_ITEM_END);
	pp_filter_put(&session->filter, item);
	close_idle_binaries(session);
}

int main(int argc, char **argv)
{
	struct pp_output_options output = { .format = PP_OUTPUT_AUTOMATIC };
	static struct backlog backlog; /* a thread may use it until the process ends */
	struct pp_symbolize_options settings = { .jit_pause_context = &backlog,
						 .jit_wait = 10 * PP_SECOND };
	struct session session = { .parse_rows = true };
	bool no_unwind = false;
	struct pp_time_range time = { 0 };
	const struct pp_option options[] = {
		PP_SEARCH_OPTIONS(&settings.search),
		{ "kallsyms", 0, "FILE", "take the kernel's symbols from FILE", PP_OPTION_TEXT,
		  &settings.kallsyms },
		{ "vmlinux", 'k', "FILE", "take the kernel's symbols and lines from FILE",
		  PP_OPTION_TEXT, &settings.vmlinux },
		{ "no-demangle", 0, NULL, "keep names as they are linked", PP_OPTION_FLAG,
		  &settings.no_demangle },
		{ "no-inline", 0, NULL, "leave out inlined frames", PP_OPTION_FLAG,
		  &settings.no_inline },
		{ "no-lines", 0, NULL, "leave out source lines and inlined frames", PP_OPTION_FLAG,
		  &settings.no_lines },
		{ "no-stacks", 0, NULL, "drop stacks, which a flat report does not need",
		  PP_OPTION_FLAG, &session.no_stacks },
		{ "no-unwind", 0, NULL, "keep stack dumps and registers as they are",
		  PP_OPTION_FLAG, &no_unwind },
		{ "jit-wait", 0, "TIME", "in a pipeline, wait this long for a JIT's map; 0: never",
		  PP_OPTION_DURATION, &settings.jit_wait },
		{ "verbose", 'v', NULL, "list every file that lacks names", PP_OPTION_FLAG,
		  &settings.verbose },
		PP_TIME_OPTION(&time),
		PP_OUTPUT_OPTIONS(&output),
		{ 0 },
	};
	const struct pp_command command = {
		"[FILE...]",
		"Unwind stacks, and name the function and source line of each address.",
		{ options }
	};
	const struct pp_operands files = pp_parse_options(&command, argc, argv);
	struct pp_defs *defs = &session.filter.input.defs;
	const struct pp_read_options read = {
		.unwanted = session.no_stacks
				    ? PP_COL_BIT(PP_COL_STACK) | PP_COL_BIT(PP_COL_USER_STACK)
				    : 0,
		.opaque_rows = true,
		.parse_rows = &session.parse_rows,
	};
	struct pp_item item;

	check_readable("kallsyms", settings.kallsyms);
	check_readable("vmlinux", settings.vmlinux);
	if (settings.search.symfs && access(settings.search.symfs, X_OK) < 0)
		pp_say("warning: --symfs %s: %s", settings.search.symfs, strerror(errno));
	pp_protect_input(output.path, settings.kallsyms);
	pp_protect_input(output.path, settings.vmlinux);
	pp_filter_open(&session.filter, files, &read, &output);
	if (settings.jit_wait && pp_is_pipe(STDIN_FILENO) && !isatty(session.filter.file.fd) &&
	    (!files.count || (files.count == 1 && !strcmp(files.names[0], "-"))))
		settings.jit_pause = pause_for_jit;
	settings.search.embedded = pp_input_keep_files(&session.filter.input);
	pp_input_limit_time(&session.filter.input, &time);
	session.symbolizer = pp_symbolizer_create(defs, &settings);
	session.filter.input.holders[0] = pp_symbolizer_holder(session.symbolizer);
	if (!no_unwind && !session.no_stacks) {
		session.unwinder =
			pp_unwinder_create(defs, pp_symbolizer_binaries(session.symbolizer));
		pp_unwinder_use_jitdumps(session.unwinder, session.symbolizer);
		session.filter.input.holders[1] = pp_unwinder_holder(session.unwinder);
	}
	while (pp_filter_next(&session.filter, &item))
		if (!is_made_anew(&item))
			process(&session, &item);
	if (session.filter.input.undecoded[0] && session.filter.output.format != PP_OUTPUT_TEXT)
		pp_say("note: the %s trace passed through without names; put pt-decode before symbolize",
		       session.filter.input.undecoded);
	if (session.unwinder)
		pp_unwinder_destroy(session.unwinder);
	pp_symbolizer_destroy(session.symbolizer);
	pp_notes_free(&session.stack_notes);
	pp_notes_free(&session.name_notes);
	return pp_filter_close(&session.filter);
}
