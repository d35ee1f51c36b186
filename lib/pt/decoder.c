#include "pt/decoder.h"

#include "pt/emitter.h"
#include "pt/flow.h"

#include <sys/mman.h>

enum {
	BUFFERS_MAX = 1 << 16
};

struct pt_decoder {
	struct pp_trace_decoder base;
	const struct pp_trace_host *host;
	struct pp_pt_context context;
	struct pp_pt_emitter emitter;
	PP_VEC(struct pp_pt_flow *) flows; /* by buffer */
	bool started, suspended;
};

/* With no code at all, the addresses that packets give are all that can be told. */
static void look_for_code(struct pt_decoder *decoder)
{
	const struct pp_defs *defs = decoder->host->defs;
	const struct pp_binary *first_missing = NULL;

	for (pp_id id = 1; id < pp_defs_end(defs, PP_MAPPING); id++) {
		const struct pp_mapping mapping = pp_mapping(defs, id);
		const uint32_t kind = pp_module(defs, mapping.module).kind;

		if (!(mapping.prot & PROT_EXEC) ||
		    (kind != PP_MODULE_FILE && kind != PP_MODULE_CODE))
			continue;

		const struct pp_binary *missing = pp_pt_missing_binary(&decoder->context.code, id);

		if (!missing)
			return;
		first_missing = first_missing ? first_missing : missing;
	}
	decoder->context.trail.addresses_only = true;
	pp_notes_addf(
		decoder->host->notes, PP_LEVEL_LOSS, "no-code", 0,
		"there is no code to walk, so the records are only the addresses that packets name, not every instruction: %s",
		first_missing ? first_missing->problem
			      : "give the traced binary with --elf FILE[:BASE]");
}

static void feed(struct pp_trace_decoder *base, const struct pp_trace_chunk *chunk)
{
	struct pt_decoder *decoder = (struct pt_decoder *)base;

	if (chunk->buffer >= BUFFERS_MAX) {
		pp_notes_addf(decoder->host->notes, PP_LEVEL_LOSS, "decode-errors", 1,
			      "chunks of trace have an impossible buffer number");
		return;
	}
	if (!decoder->started)
		look_for_code(decoder);
	for (size_t i = 0; decoder->suspended && i < decoder->flows.count; i++)
		if (decoder->flows.items[i])
			pp_pt_flow_resume(decoder->flows.items[i]);
	decoder->started = true;
	decoder->suspended = false;

	struct pp_pt_flow **flow =
		&PP_VEC_EXTEND(&decoder->flows, (size_t)chunk->buffer + 1)[chunk->buffer];

	if (!*flow)
		*flow = pp_pt_flow_create(&decoder->context, chunk);
	pp_pt_flow_feed(*flow, chunk);
}

static void settle(struct pp_trace_decoder *base, bool last)
{
	struct pt_decoder *decoder = (struct pt_decoder *)base;

	pp_pt_emitter_flush(&decoder->emitter);
	if (last || decoder->suspended)
		return;
	for (size_t i = 0; i < decoder->flows.count; i++)
		if (decoder->flows.items[i])
			pp_pt_flow_suspend(decoder->flows.items[i]);
	decoder->suspended = true;
	pp_pt_code_deinit(&decoder->context.code);
	pp_pt_code_init(&decoder->context.code, decoder->host->defs, decoder->host->binaries);
}

static void destroy(struct pp_trace_decoder *base)
{
	struct pt_decoder *decoder = (struct pt_decoder *)base;

	for (size_t i = 0; i < decoder->flows.count; i++)
		pp_pt_flow_destroy(decoder->flows.items[i]);
	PP_VEC_FREE(&decoder->flows);
	PP_VEC_FREE(&decoder->context.trail.marks);
	pp_pt_code_deinit(&decoder->context.code);
	pp_pt_emitter_deinit(&decoder->emitter);
	free(decoder);
}

struct pp_trace_decoder *pp_pt_decoder_create(const struct pp_trace_host *host)
{
	struct pt_decoder *decoder = pp_alloc(1, sizeof(*decoder));

	decoder->base = (struct pp_trace_decoder){ feed, settle, destroy };
	decoder->host = host;
	decoder->context.history = host->history;
	decoder->context.notes = host->notes;
	decoder->context.trail.deliver = pp_pt_emit;
	decoder->context.trail.context = &decoder->emitter;
	PP_VEC_EXTEND(&decoder->context.trail.marks, 1);
	pp_pt_code_init(&decoder->context.code, host->defs, host->binaries);
	pp_pt_emitter_init(&decoder->emitter, host);
	return &decoder->base;
}
