/*
 * A buffer's bytes are cut into segments (queue.h), which threads decode into results (scheduler.h,
 * flow.h); these are merged in time order (merge.h) and made into records (output.h).
 */
#include "stream/attr.h"
#include "trace/pt/dump.h"
#include "trace/pt/merge.h"
#include "trace/pt/samples.h"

#include <sys/mman.h>

/*
 * Bytes wait until there are enough for threads to share, but not for long, as the input may be
 * live. The number of threads has no say, so that it cannot change the output.
 */
enum {
	BACKLOG_SIZE = 512 << 10,
	SUMMED_BACKLOG_SIZE = 2 << 20,
	BACKLOG_WATERMARKS = 8,
};

struct pt_decoder {
	struct pp_trace_decoder base;
	const struct pp_trace_host *host;
	struct pp_pt_params params;
	bool prepared; /* for the recording's parameters; what follows is then in use */
	bool started;  /* on the first segment */
	bool has_aux_samples;
	size_t backlog_size, backlog_watermarks;
	uint64_t reference; /* of the last chunk */

	struct pp_map places; /* buffer number or tid, and which it is -> 1 + index in `buffers` */
	PP_VEC(struct pp_pt_buffer *) buffers;
	struct pp_pt_dump dump;
	struct pp_pt_samples samples;
	struct pp_pt_merge merge;
	struct pp_pt_output output;
	struct pp_pt_scheduler scheduler;
};

static void prepare(struct pt_decoder *decoder, pp_id event)
{
	const struct pp_trace_options *options = decoder->host->options;
	struct pp_pt_scheduler *scheduler = &decoder->scheduler;

	if (decoder->prepared)
		return;
	decoder->prepared = true;
	decoder->params = pp_pt_params_of(decoder->host, event);
	pp_pt_scheduler_init(scheduler, decoder->host, &decoder->params);
	pp_pt_output_init(&decoder->output, decoder->host, &decoder->params, &scheduler->code);
	if (decoder->output.stacks)
		scheduler->code.functions = decoder->output.contexts.shadows.functions;

	const struct pp_pt_params *clock =
		options->itrace.trace_time ? &decoder->output.clock : &decoder->params;
	const bool windowed = options->time.start || options->time.end != UINT64_MAX,
		   untimed = windowed && !clock->time_mult;

	if (untimed)
		pp_notes_addf(
			decoder->host->notes, PP_LEVEL_LOSS, "no-time", 0,
			"the trace does not tell the time, so nothing of it is within --time");
	scheduler->summing =
		options->counts && !windowed && !decoder->output.stacks && !*decoder->host->skip;
	decoder->merge = (struct pp_pt_merge){
		scheduler,
		&decoder->output,
		!scheduler->summing && !options->itrace.timeless && decoder->params.time_mult,
		.first_tsc = untimed ? UINT64_MAX : pp_pt_tsc_at(clock, options->time.start),
		.end_tsc = options->time.end == UINT64_MAX
				   ? UINT64_MAX
				   : pp_pt_tsc_at(clock, options->time.end + 1),
	};
	/* Stacks need all that came before the window, and the lengths of calls all that follows.
	 */
	scheduler->first_tsc = decoder->output.stacks && !untimed ? 0 : decoder->merge.first_tsc;
	scheduler->end_tsc = options->calls ? UINT64_MAX : decoder->merge.end_tsc;
}

/* NULL if some code can be read; otherwise the first reason why none can. */
static const char *why_no_code(struct pt_decoder *decoder)
{
	const struct pp_defs *defs = decoder->host->defs;
	const char *first = NULL;

	if (!decoder->params.user_only && pp_image_has_kernel(decoder->scheduler.code.image))
		return NULL;
	for (pp_id id = 1; id < pp_defs_end(defs, PP_MAPPING); id++) {
		const struct pp_mapping mapping = pp_mapping(defs, id);
		const uint32_t kind = pp_module(defs, mapping.module).kind;

		if (!(mapping.prot & PROT_EXEC) ||
		    (kind != PP_MODULE_FILE && kind != PP_MODULE_CODE))
			continue;

		const char *problem = pp_image_problem(decoder->scheduler.code.image, id);

		if (!problem)
			return NULL;
		first = first ? first : problem;
	}
	return first ? first : "give the traced binary with --elf FILE[:BASE]";
}

static bool logs_switches(const struct pp_trace_host *host)
{
	for (pp_id id = 1; id < pp_defs_end(host->defs, PP_EVENT); id++)
		if (pp_attr_parse(pp_blob(host->defs, pp_event(host->defs, id).attr)).flags &
		    PP_ATTR_CONTEXT_SWITCH)
			return true;
	return host->sideband->any_switch;
}

/* Only times and switches can tell which of a CPU's threads a stretch of its trace belongs to. */
static void check_threads(const struct pt_decoder *decoder)
{
	const struct pp_map *sources = &decoder->host->sideband->sources;
	size_t threads = 0;

	for (size_t i = 0; i < sources->entries.count; i++)
		threads += sources->entries.items[i].key > UINT32_MAX;
	if (threads < 2 || !decoder->buffers.count ||
	    decoder->buffers.items[0]->queue.cpu == PP_NO_CPU)
		return;
	if (decoder->params.timeless)
		pp_notes_addf(
			decoder->host->notes, PP_LEVEL_LOSS, "no-time", 0,
			"the trace has no time, so records may have the wrong one of a CPU's threads; record with --per-thread");
	else if (!logs_switches(decoder->host))
		pp_notes_addf(
			decoder->host->notes, PP_LEVEL_LOSS, "no-switches", 0,
			"the recording has no context switches, so records may have the wrong one of a CPU's threads; record with --switch-events or --per-thread");
}

/* With no code at all, the addresses that packets give are all that can be told of the flow. */
static void choose_detail(struct pt_decoder *decoder)
{
	const unsigned int quick = decoder->host->options->itrace.quick;
	const bool unwalkable = decoder->params.no_branches;
	const char *problem = unwalkable ? "branches were not traced" : NULL;

	if (!quick && !unwalkable && decoder->output.flow)
		problem = why_no_code(decoder);
	if (problem && !quick &&
	    (decoder->output.flow || decoder->output.stacks || decoder->output.period ||
	     decoder->output.itrace->branches))
		pp_notes_addf(
			decoder->host->notes, PP_LEVEL_LOSS, "no-code", 0,
			"there is no code to walk, so the records are only the addresses that packets name, not every instruction: %s",
			problem);
	if (problem || quick) {
		decoder->scheduler.detail = decoder->output.detail =
			quick > 1 ? PP_PT_PSB_ADDRESSES : PP_PT_PACKET_ADDRESSES;
		decoder->scheduler.summing = false;
	} else if (!decoder->params.user_only) {
		decoder->scheduler.code.switch_address =
			pp_image_switch_address(decoder->scheduler.code.image);
	}
	decoder->started = true;
}

/*
 * The TSC that every buffer's bytes have reached. The history tells which CPUs and threads were
 * traced, and so which buffers are still to be waited for.
 */
static uint64_t common_tsc(const struct pt_decoder *decoder)
{
	const struct pp_map *sources = &decoder->host->sideband->sources;
	struct pp_map present = { 0 };
	uint64_t tsc = decoder->buffers.count && !decoder->has_aux_samples ? UINT64_MAX : 0;
	bool per_cpu = false, announced = false;

	for (size_t i = 0; tsc && i < decoder->buffers.count; i++) {
		const struct pp_pt_queue *queue = &decoder->buffers.items[i]->queue;

		tsc = PP_MIN(tsc, queue->idle ? decoder->reference : queue->reached_tsc);
		per_cpu = queue->cpu != PP_NO_CPU;
		pp_map_at(&present, pp_trace_source(queue->cpu, queue->owner.tid), 0);
	}
	for (size_t i = 0; tsc && i < sources->entries.count; i++) {
		const uint64_t source = sources->entries.items[i].key;

		if (per_cpu != (source <= UINT32_MAX))
			continue;
		announced = true;
		if (!pp_map_find(&present, source, 0))
			tsc = 0;
	}
	pp_map_free(&present);
	return announced ? tsc : 0;
}

/* Outputs the trace before `tsc`, with the samples that are held at their places in it. */
static void drain(struct pt_decoder *decoder, uint64_t tsc)
{
	pp_pt_scheduler_collect(&decoder->scheduler);
	if (!decoder->started && tsc && decoder->merge.ready.entries.count)
		choose_detail(decoder);
	for (uint64_t time; (time = pp_pt_samples_next_time(&decoder->samples)) != UINT64_MAX;) {
		const uint64_t due = pp_pt_tsc_at(&decoder->params, time);

		if (due >= tsc && tsc != UINT64_MAX)
			break;
		pp_pt_merge_until(&decoder->merge, due);
		pp_pt_samples_release(&decoder->samples, &decoder->output, time);
	}
	pp_pt_merge_until(&decoder->merge, tsc);
}

static void drain_what_is_safe(struct pt_decoder *decoder)
{
	decoder->backlog_size = decoder->backlog_watermarks = 0;
	if (decoder->merge.by_time)
		drain(decoder, common_tsc(decoder));
	else if (decoder->buffers.count)
		drain(decoder, UINT64_MAX);
	if (pp_pt_code_is_mostly_dead(&decoder->scheduler.code))
		decoder->host->ask_for_reset(decoder->host->context);
}

static void add_chunk(struct pt_decoder *decoder, const struct pp_trace_chunk *chunk, bool sampled)
{
	const struct pp_trace_options *options = decoder->host->options;
	const struct pp_thread owner = chunk->thread ? pp_thread(decoder->host->defs, chunk->thread)
						     : (struct pp_thread){ -1, -1 };

	if (options->dump || (options->itrace.log && !options->itrace.log_at_errors))
		pp_pt_dump_chunk(&decoder->dump, decoder->host, chunk);
	if (options->dump)
		return;

	uint64_t *place = pp_map_at(
		&decoder->places, sampled ? pp_trace_source(chunk->cpu, owner.tid) : chunk->buffer,
		sampled);

	if (!*place) {
		struct pp_pt_buffer *buffer = pp_alloc(1, sizeof(*buffer));

		buffer->queue =
			(struct pp_pt_queue){ &decoder->scheduler.store, owner, chunk->cpu };
		buffer->state.cpu = chunk->cpu;
		PP_VEC_PUSH(&decoder->buffers, buffer);
		*place = decoder->buffers.count;
	}

	struct pp_pt_buffer *buffer = decoder->buffers.items[*place - 1];

	decoder->reference = chunk->reference;
	pp_pt_queue_add(&buffer->queue, chunk, sampled || decoder->params.snapshots);
	pp_pt_merge_offer(&decoder->merge, buffer);
	decoder->backlog_size += chunk->bytes.size;
	if (decoder->backlog_size >=
	    (decoder->scheduler.summing ? SUMMED_BACKLOG_SIZE : BACKLOG_SIZE))
		drain_what_is_safe(decoder);
	pp_pt_queue_keep(&buffer->queue);
}

static void feed(struct pp_trace_decoder *base, const struct pp_trace_chunk *chunk)
{
	prepare((struct pt_decoder *)base, chunk->event);
	add_chunk((struct pt_decoder *)base, chunk, false);
}

/* An AUX sample is a snapshot of the trace, inside another event's sample. */
static void take_aux_samples(struct pt_decoder *decoder, struct pp_batch *batch)
{
	for (size_t row = 0; row < batch->rows; row++) {
		const uint64_t time = pp_get(batch->col[PP_COL_TIME], row);
		const uint32_t cpu = (uint32_t)pp_get_or(batch->col[PP_COL_CPU], row, PP_NO_CPU);
		const bool per_cpu = cpu != PP_NO_CPU && decoder->host->sideband->switches.count;
		const struct pp_trace_chunk chunk = {
			.thread = per_cpu ? 0 : pp_get_id(batch->col[PP_COL_THREAD], row),
			.cpu = per_cpu ? cpu : PP_NO_CPU,
			.reference = decoder->params.time_mult
					     ? pp_pt_tsc_at(&decoder->params, time)
					     : 0,
			.bytes = pp_get_bytes(batch->col[PP_COL_AUX], row),
		};

		decoder->has_aux_samples |= chunk.bytes.size > 0;
		if (chunk.bytes.size)
			add_chunk(decoder, &chunk, true);
	}
	pp_batch_drop_column(batch, batch->col[PP_COL_AUX]);
}

static void take_samples(struct pp_trace_decoder *base, struct pp_batch *batch)
{
	struct pt_decoder *decoder = (struct pt_decoder *)base;
	const struct pp_defs *defs = decoder->host->defs;
	const struct pp_itrace *itrace = &decoder->host->options->itrace;

	for (pp_id id = 1; !decoder->prepared && id < pp_defs_end(defs, PP_EVENT); id++)
		if (!strcmp(pp_string(defs, pp_event(defs, id).trace), PP_TRACE_INTEL_PT))
			prepare(decoder, id);
	if (decoder->prepared && batch->col[PP_COL_AUX])
		take_aux_samples(decoder, batch);
	if (decoder->merge.by_time && !decoder->host->options->dump &&
	    (itrace->selects || itrace->add_callchain || itrace->add_branch_stack))
		pp_pt_samples_hold(&decoder->samples, batch);
}

static uint64_t catch_up(struct pp_trace_decoder *base)
{
	struct pt_decoder *decoder = (struct pt_decoder *)base;
	const struct pp_trace_options *options = decoder->host->options;

	if (!decoder->buffers.count)
		return 0;
	/* Without times, the mappings of the present are all there is to go by. */
	if (++decoder->backlog_watermarks >= BACKLOG_WATERMARKS || !decoder->params.time_mult)
		drain_what_is_safe(decoder);
	pp_pt_records_flush(&decoder->output.records);
	if (options->calls || options->itrace.trace_time)
		return 0;

	uint64_t tsc = common_tsc(decoder);

	/* What is decoded later may still need to know how things stood when its segment began. */
	for (size_t i = 0; tsc && i < decoder->buffers.count; i++)
		if (decoder->buffers.items[i]->queue.first)
			tsc = PP_MIN(tsc, decoder->buffers.items[i]->queue.first->start_tsc);
	return pp_pt_time(&decoder->params, tsc);
}

static void flush(struct pp_trace_decoder *base, bool last)
{
	struct pt_decoder *decoder = (struct pt_decoder *)base;

	if (!decoder->prepared)
		return;
	for (size_t i = 0; last && i < decoder->buffers.count; i++) {
		pp_pt_queue_close(&decoder->buffers.items[i]->queue);
		pp_pt_merge_offer(&decoder->merge, decoder->buffers.items[i]);
	}
	if (last) {
		check_threads(decoder);
		pp_pt_dump_finish(&decoder->dump, decoder->host);
		drain(decoder, UINT64_MAX);
	}
	pp_pt_scheduler_take_sums(&decoder->scheduler, &decoder->output.sums);
	pp_pt_output_flush(&decoder->output, last);
}

static void carry(struct pp_trace_decoder *base, struct pp_importer *importer)
{
	struct pt_decoder *decoder = (struct pt_decoder *)base;

	if (!decoder->prepared)
		return;
	for (size_t i = 0; i < decoder->buffers.count; i++) {
		struct pp_pt_state *state = &decoder->buffers.items[i]->state;

		state->thread = pp_import(importer, PP_THREAD, state->thread);
	}
	pp_pt_scheduler_carry(&decoder->scheduler, importer);
	pp_pt_output_carry(&decoder->output, importer);
	pp_pt_samples_carry(&decoder->samples, importer);
}

static void destroy(struct pp_trace_decoder *base)
{
	struct pt_decoder *decoder = (struct pt_decoder *)base;

	for (size_t i = 0; i < decoder->buffers.count; i++) {
		pp_pt_queue_free(&decoder->buffers.items[i]->queue);
		free(decoder->buffers.items[i]);
	}
	if (decoder->prepared) {
		pp_pt_output_deinit(&decoder->output);
		pp_pt_scheduler_deinit(&decoder->scheduler);
	}
	pp_pt_dump_finish(&decoder->dump, decoder->host);
	pp_pt_samples_free(&decoder->samples);
	PP_VEC_FREE(&decoder->merge.ready.entries);
	PP_VEC_FREE(&decoder->buffers);
	pp_map_free(&decoder->places);
	free(decoder);
}

struct pp_trace_decoder *pp_pt_decoder_create(const struct pp_trace_host *host)
{
	struct pt_decoder *decoder = pp_alloc(1, sizeof(*decoder));

	decoder->base =
		(struct pp_trace_decoder){ feed, flush, destroy, take_samples, catch_up, carry };
	decoder->host = host;
	return &decoder->base;
}
