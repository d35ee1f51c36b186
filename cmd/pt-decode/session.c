#include "session.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/file.h"
#include "code/elf/host.h"
#include "decoders.h"
#include "progress.h"
#include "trace/inside.h"
#include "trace/preload.h"

#include <errno.h>
#include <unistd.h>

struct session {
	struct pp_input *input;
	struct pp_filter *filter; /* NULL in a pass that gives no output */
	const struct settings *settings;
	struct pp_trace_host host;
	struct pp_trace_decoder *decoders[PP_COUNT(decoder_types)];
	struct pp_notes notes;
	uint64_t skip;
	struct pp_sideband sideband;
	struct progress progress;
	bool interrupted; /* a decoder was told to leave the rest */
	pp_id events_seen;
	bool any_trace;
};

static void send_rows(void *context, struct pp_batch *batch)
{
	struct session *session = context;

	if (session->filter)
		pp_filter_put_rows(session->filter, batch);
	else
		pp_batch_clear(batch);
}

static void print_text(void *context, struct pp_buf *text)
{
	struct session *session = context;
	struct pp_filter *filter = session->filter;
	const bool dump = session->settings->trace.dump;
	const int log =
		session->settings->trace.itrace.log_to_stdout ? STDOUT_FILENO : STDERR_FILENO;

	if (filter && !filter->write_failure &&
	    pp_write_all(dump ? filter->file.fd : log, pp_buf_view(text)) < 0 && dump)
		filter->write_failure = errno;
	text->size = 0;
}

static bool report_progress(void *context, size_t size)
{
	struct session *session = context;

	progress_add(&session->progress, size);
	session->interrupted = pp_reader_is_interrupted(session->input->reader);
	return !session->interrupted && !(session->filter && session->filter->write_failure);
}

static void ask_for_reset(void *session)
{
	pp_reader_ask_for_reset(((struct session *)session)->input->reader);
}

static void begin_stream(struct session *session, struct pp_meta *meta)
{
	const struct pp_strings *elves = &session->settings->elves;
	struct pp_error error;

	session->host.meta = meta;
	session->host.history = pp_history_create(session->host.defs, true);
	session->events_seen = 0;
	pp_binaries_set_origin(
		session->host.binaries,
		(struct pp_origin){ pp_host_kernel_is(pp_meta_get(meta, PP_META_KERNEL)),
				    pp_input_time_written(session->input) });
	for (size_t i = 0; i < elves->list.count; i++)
		if (pp_preload_elf(session->host.history, session->host.defs, elves->list.items[i],
				   &error) < 0)
			pp_die(PP_EXIT_FAILED, "%s", error.text);
	pp_meta_set(meta, PP_META_ORDER,
		    session->settings->trace.counts || session->settings->trace.calls
			    ? PP_ORDER_NONE
			    : PP_ORDER_BUFFER);
	if (session->settings->trace.call_graph)
		pp_meta_set(meta, PP_META_FLOW, PP_FLOW_CALL_GRAPH);
}

static void drop_stream(struct session *session)
{
	for (size_t i = 0; i < PP_COUNT(session->decoders); i++) {
		if (session->decoders[i])
			session->decoders[i]->destroy(session->decoders[i]);
		session->decoders[i] = NULL;
	}
	pp_history_destroy(session->host.history);
	session->host.history = NULL;
	pp_sideband_free(&session->sideband);
}

static struct pp_trace_decoder *decoder_for(struct session *session, pp_id event)
{
	const char *type = pp_string(session->host.defs, pp_event(session->host.defs, event).trace);

	for (size_t i = 0; i < PP_COUNT(decoder_types); i++) {
		if (strcmp(type, decoder_types[i].type) != 0)
			continue;

		if (!session->decoders[i])
			session->decoders[i] = decoder_types[i].create(&session->host);
		return session->decoders[i];
	}

	return NULL;
}

/* Leaves in the batch only what no decoder takes. */
static void decode_rows(struct session *session, struct pp_batch *batch)
{
	uint32_t others[PP_BATCH_ROWS];
	size_t count = 0;

	session->any_trace = true;
	for (uint32_t row = 0; row < batch->rows; row++) {
		const struct pp_trace_chunk chunk = pp_trace_chunk_at(batch, row);
		struct pp_trace_decoder *decoder = decoder_for(session, chunk.event);

		if (decoder) {
			decoder->feed(decoder, &chunk);
			continue;
		}
		others[count++] = row;
		pp_notes_addf(&session->notes, PP_LEVEL_LOSS, "unsupported-trace", 0,
			      PP_TRACE_UNSUPPORTED,
			      pp_string(session->host.defs,
					pp_event(session->host.defs, chunk.event).trace));
	}
	pp_batch_keep(batch, others, count);
}

static void flush(void *state, bool last)
{
	struct session *session = state;

	for (size_t i = 0; i < PP_COUNT(session->decoders); i++)
		if (session->decoders[i])
			session->decoders[i]->flush(session->decoders[i], last);
	progress_erase(&session->progress);
	if (last)
		pp_binaries_note_changes(session->host.binaries, &session->notes);
	if (session->settings->trace.dump) {
		pp_say_notes(&session->notes);
		pp_notes_free(&session->notes);
	}
	if (session->filter)
		pp_filter_put_notes(session->filter, &session->notes);
}

/* Makes the decoders for the events that are new, since samples may come before any trace. */
static void scan_events(struct session *session)
{
	const struct pp_defs *defs = session->host.defs;

	while (session->events_seen + 1 < pp_defs_end(defs, PP_EVENT)) {
		if (pp_event(defs, ++session->events_seen).trace)
			decoder_for(session, session->events_seen);
	}
}

static void offer_samples(struct session *session, struct pp_batch *batch)
{
	session->any_trace |= batch->col[PP_COL_AUX] != NULL;
	scan_events(session);
	for (size_t i = 0; i < PP_COUNT(session->decoders); i++)
		if (session->decoders[i] && session->decoders[i]->take_samples)
			session->decoders[i]->take_samples(session->decoders[i], batch);
}

static void log_change(struct session *session, const struct pp_change *change)
{
	const struct pp_defs *defs = session->host.defs;
	const struct pp_mapping mapping = pp_mapping(defs, change->mapping);
	struct pp_buf text = { 0 };

	pp_buf_printf(&text, "# %s, time %ju", pp_change_name(change->type),
		      (uintmax_t)change->time);
	if (change->cpu != PP_NO_CPU)
		pp_buf_printf(&text, ", cpu %u", change->cpu);
	pp_buf_printf(&text, ", tid %d", pp_thread(defs, change->thread).tid);
	if (change->mapping) {
		pp_buf_printf(&text, ", %jx-%jx ", (uintmax_t)mapping.start,
			      (uintmax_t)mapping.end);
		pp_escape_text(&text, pp_blob(defs, pp_module(defs, mapping.module).path));
	}
	pp_buf_byte(&text, '\n');
	print_text(session, &text);
	pp_buf_free(&text);
}

static void apply_history(struct session *session, const struct pp_batch *batch)
{
	const struct pp_trace_host *host = &session->host;

	for (size_t row = 0; row < batch->rows; row++) {
		const struct pp_change change = pp_change_at(batch, host->defs, row);

		if (host->options->itrace.log_history)
			log_change(session, &change);
		pp_sideband_note(&session->sideband, host->history, host->defs, &change);
		pp_history_apply(host->history, &change);
	}
}

/* Returns how far the records have got, when the input has got to `time`. */
static uint64_t catch_up(struct session *session, uint64_t time)
{
	scan_events(session);
	for (size_t i = 0; i < PP_COUNT(session->decoders); i++) {
		struct pp_trace_decoder *decoder = session->decoders[i];

		if (decoder) {
			const uint64_t reached = decoder->catch_up ? decoder->catch_up(decoder) : 0;

			time = PP_MIN(time, reached);
		}
	}
	if (time && pp_history_has_grown(session->host.history)) {
		pp_history_forget(session->host.history, time);
		pp_sideband_forget(&session->sideband, time);
	}
	return time;
}

static void carry(void *state, struct pp_importer *importer)
{
	struct session *session = state;

	for (size_t i = 0; i < PP_COUNT(session->decoders); i++)
		if (session->decoders[i] && session->decoders[i]->carry)
			session->decoders[i]->carry(session->decoders[i], importer);
	pp_history_carry(session->host.history, importer);
	session->events_seen = 0;
}

static void list_slowest(const struct pp_inside *inside, struct pp_notes *notes)
{
	for (size_t i = 0; i < inside->ranked.count; i++) {
		const struct pp_outer_call *call = &inside->ranked.items[i];

		pp_notes_addf(
			notes, PP_LEVEL_INFO, "slowest-call", 0,
			"slowest call %zu of %ju: tid %d, time %ju.%09ju, %ju ns, %ju instructions",
			i + 1, (uintmax_t)inside->calls, call->tid,
			(uintmax_t)(call->time / PP_SECOND), (uintmax_t)(call->time % PP_SECOND),
			(uintmax_t)call->duration, (uintmax_t)call->instructions);
	}
}

/* A function may run in any of several inputs, so --inside is judged after the last. */
static void review_inside(struct session *session, const struct pp_inside *inside)
{
	struct pp_error error;

	if (pp_finder_check(&inside->finder, &session->notes, &error) == 0 && !inside->calls)
		pp_error_set(&error, "--inside: %s never ran in this trace",
			     inside->finder.pattern);
	if (!inside->calls)
		pp_filter_fail(session->filter, error.text);
	list_slowest(inside, &session->notes);
	pp_filter_put_notes(session->filter, &session->notes);
}

/* At the end of a stream that is whole. */
static void review(struct session *session)
{
	if (session->interrupted)
		pp_filter_fail(session->filter, "interrupted");
	else if (session->host.inside && session->any_trace &&
		 session->input->opened >= session->input->files.count)
		review_inside(session, session->host.inside);
}

static void handle(struct session *session, struct pp_item *item)
{
	switch (item->type) {
	case PP_ITEM_HEADER:
		begin_stream(session, item->meta);
		break;
	case PP_ITEM_ROWS:
		if (pp_batch_is(item->batch, PP_TABLE_HISTORY))
			apply_history(session, item->batch);
		else if (pp_batch_is(item->batch, PP_TABLE_TRACE))
			decode_rows(session, item->batch);
		else if (pp_batch_is(item->batch, PP_TABLE_RECORDS))
			offer_samples(session, item->batch);
		else if (pp_batch_is(item->batch, PP_TABLE_REPEATS) && session->settings->repeats)
			memcpy(item->batch->table, PP_TABLE_RECORDS, sizeof(PP_TABLE_RECORDS));
		break;
	case PP_ITEM_WATERMARK:
		item->time = catch_up(session, item->time);
		break;
	case PP_ITEM_END:
		if (session->filter && !item->failure)
			review(session);
		drop_stream(session);
		break;
	default:
		break;
	}
}

/* An option that is of use only with a trace, or NULL. */
static const char *trace_option(const struct settings *settings)
{
	const struct pp_trace_options *options = &settings->trace;

	return options->dump             ? "--dump"
	       : settings->inside        ? "--inside"
	       : options->call_graph     ? "--call-graph"
	       : options->calls          ? "--calls"
	       : options->stacks         ? "--stacks"
	       : options->counts         ? "--counts"
	       : options->itrace.selects ? "--itrace"
					 : NULL;
}

static void open_session(struct session *session, struct pp_inside *inside, int output_fd)
{
	struct pp_search_options search = session->settings->search;

	search.embedded = pp_input_keep_files(session->input);
	session->progress = progress_start(output_fd);
	session->host = (struct pp_trace_host){
		.options = &session->settings->trace,
		.defs = &session->input->defs,
		.binaries = pp_binaries_create(&search),
		.sideband = &session->sideband,
		.notes = &session->notes,
		.skip = &session->skip,
		.inside = session->settings->inside ? inside : NULL,
		.send = send_rows,
		.print = print_text,
		.progress = report_progress,
		.ask_for_reset = ask_for_reset,
		.context = session,
	};
	session->input->holders[0] = (struct pp_id_holder){ session, flush, carry };
}

static void close_session(struct session *session)
{
	drop_stream(session);
	pp_binaries_destroy(session->host.binaries);
	pp_notes_free(&session->notes);
}

/* The first of two passes times the calls, and makes no records. */
static void find_slowest(struct pp_filter *filter, struct settings settings,
			 struct pp_inside *inside)
{
	struct pp_input preview;
	struct session session = { &preview, .settings = &settings };
	struct pp_item item;

	settings.trace.calls = true;
	settings.trace.counts = settings.trace.call_graph = false;
	pp_input_open_preview(&preview, &filter->input, "--slowest");
	open_session(&session, inside, filter->file.fd);
	while (pp_input_next(&preview, &item))
		handle(&session, &item);
	close_session(&session);
	pp_input_close(&preview);
	pp_inside_choose(inside);
}

void decode_all(struct pp_filter *filter, const struct settings *settings)
{
	struct session session = { &filter->input, filter, settings, .skip = settings->skip };
	struct pp_inside inside = { { settings->inside },
				    settings->slowest,
				    settings->trace.time,
				    .ranking = settings->slowest };
	struct pp_item item;

	if (inside.ranking)
		find_slowest(filter, *settings, &inside);
	open_session(&session, &inside, filter->file.fd);
	filter->trace_used = true;
	while (pp_filter_next(filter, &item)) {
		handle(&session, &item);
		if (!settings->trace.dump)
			pp_filter_put(filter, &item);
	}
	if (!session.any_trace && trace_option(settings) && !filter->input.status &&
	    !filter->write_failure)
		pp_say("warning: the input holds no undecoded trace, so %s had no effect",
		       trace_option(settings));
	if (session.skip && !filter->input.status && !filter->write_failure)
		pp_say("note: --skip %ju is more than the %ju events in the trace",
		       (uintmax_t)settings->skip, (uintmax_t)(settings->skip - session.skip));
	close_session(&session);
	pp_inside_free(&inside);
}
