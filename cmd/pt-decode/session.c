#include "session.h"

#include "base/file.h"
#include "decoders.h"
#include "trace/preload.h"

#include <errno.h>
#include <unistd.h>

struct session {
	struct pp_filter *filter;
	const struct settings *settings;
	struct pp_trace_host host;
	struct pp_trace_decoder *decoders[PP_COUNT(decoder_types)];
	struct pp_notes notes;
	uint64_t skip;
	bool has_trace;
};

static void send_rows(void *session, struct pp_batch *batch)
{
	pp_filter_put_rows(((struct session *)session)->filter, batch);
}

static void print_text(void *context, struct pp_buf *text)
{
	struct session *session = context;
	struct pp_filter *filter = session->filter;
	const bool dump = session->settings->trace.dump;

	if (!filter->write_failure &&
	    pp_write_all(dump ? filter->fd : STDERR_FILENO, pp_buf_view(text)) < 0 && dump)
		filter->write_failure = errno;
	text->size = 0;
}

static void begin_stream(struct session *session, struct pp_meta *meta)
{
	const struct pp_strings *elves = &session->settings->elves;
	struct pp_error error;

	session->host.meta = meta;
	session->host.history = pp_history_create(session->host.defs, true);
	session->has_trace = false;
	for (size_t i = 0; i < elves->list.count; i++)
		if (pp_preload_elf(session->host.history, session->host.defs, elves->list.items[i],
				   &error) < 0)
			pp_die(PP_EXIT_FAILED, "%s", error.text);
	pp_meta_set(meta, PP_META_ORDER,
		    session->settings->trace.counts ? PP_ORDER_NONE : PP_ORDER_BUFFER);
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
	pp_notes_addf(&session->notes, PP_LEVEL_LOSS, "unsupported-trace", 0, PP_TRACE_UNSUPPORTED,
		      type);
	return NULL;
}

/* Leaves in the batch only what no decoder takes. */
static void decode_rows(struct session *session, struct pp_batch *batch)
{
	uint32_t others[PP_BATCH_ROWS];
	size_t count = 0;

	for (uint32_t row = 0; row < batch->rows; row++) {
		const struct pp_trace_chunk chunk = pp_trace_chunk_at(batch, row);
		struct pp_trace_decoder *decoder = decoder_for(session, chunk.event);

		if (decoder)
			decoder->feed(decoder, &chunk);
		else
			others[count++] = row;
	}
	pp_batch_keep(batch, others, count);
}

static void settle(struct session *session, bool last)
{
	for (size_t i = 0; i < PP_COUNT(session->decoders); i++)
		if (session->decoders[i])
			session->decoders[i]->settle(session->decoders[i], last);
	if (session->settings->trace.dump) {
		pp_say_notes(&session->notes);
		pp_notes_free(&session->notes);
	}
	pp_filter_put_notes(session->filter, &session->notes);
}

static bool has_trace(struct session *session)
{
	for (pp_id id = 1; !session->has_trace && id < pp_defs_end(session->host.defs, PP_EVENT);
	     id++)
		session->has_trace = pp_event(session->host.defs, id).trace != 0;
	return session->has_trace;
}

static void handle(struct session *session, struct pp_item *item)
{
	switch (item->type) {
	case PP_ITEM_HEADER:
		begin_stream(session, item->meta);
		break;
	case PP_ITEM_ROWS:
		if (pp_batch_is(item->batch, PP_TABLE_HISTORY))
			pp_history_apply_batch(session->host.history, item->batch);
		else if (pp_batch_is(item->batch, PP_TABLE_TRACE))
			decode_rows(session, item->batch);
		break;
	case PP_ITEM_WATERMARK:
		if (has_trace(session))
			item->time = 0; /* trace still to come can reach back to the start */
		break;
	case PP_ITEM_RESET:
		settle(session, false);
		pp_history_carry(session->host.history, item->carry);
		break;
	case PP_ITEM_END:
		settle(session, true);
		drop_stream(session);
		break;
	default:
		break;
	}
}

void decode_all(struct pp_filter *filter, const struct settings *settings)
{
	struct session session = { .filter = filter, .settings = settings, .skip = settings->skip };
	struct pp_item item;

	session.host = (struct pp_trace_host){
		.options = &settings->trace,
		.defs = &filter->input.defs,
		.binaries = pp_binaries_create(&settings->search),
		.notes = &session.notes,
		.skip = &session.skip,
		.send = send_rows,
		.print = print_text,
		.context = &session,
	};
	filter->trace_used = true;
	while (pp_filter_next(filter, &item)) {
		handle(&session, &item);
		if (!settings->trace.dump)
			pp_filter_put(filter, &item);
	}
	if (session.skip && !filter->input.status && !filter->write_failure)
		pp_say("note: --skip %ju is more than the %ju events in the trace",
		       (uintmax_t)settings->skip, (uintmax_t)(settings->skip - session.skip));
	drop_stream(&session);
	pp_binaries_destroy(session.host.binaries);
	pp_notes_free(&session.notes);
}
