#include "pt/mill.h"

enum {
	POSITIONS_KEPT = 1 << (PP_PT_POSITION_BITS - 2), /* the rest is room for one round */
	ROUND_SIZE = 160, /* segments: a whole piece of trace, so that few wait for the last */
};

void pp_pt_mill_init(struct pp_pt_mill *mill, const struct pp_trace_host *host,
		     const struct pp_pt_params *params)
{
	const size_t threads = PP_MIN(host->options->threads, ROUND_SIZE);

	mill->code.host = host;
	mill->code.params = params;
	mill->code.image = pp_image_create(host);
	pp_pt_code_clear(&mill->code);
	mill->store = (struct pp_pt_store){ params, host->sideband, .fd = -1 };
	mill->end_tsc = UINT64_MAX;
	mill->crew = pp_crew_create(threads);
	mill->workers = pp_alloc(threads, sizeof(struct pp_pt_worker *));
	mill->worker_count = threads;
	mill->round_size = threads == 1 ? 1 : ROUND_SIZE;
	for (size_t i = 0; i < threads; i++)
		mill->workers[i] =
			pp_alloc(1, sizeof(struct pp_pt_worker) + 64); /* a cache line apart */
}

static void forget_code(struct pp_pt_mill *mill)
{
	for (size_t i = 0; i < mill->worker_count; i++) {
		pp_pt_cache_destroy(mill->workers[i]->cache);
		mill->workers[i]->cache = NULL;
	}
}

static void free_trail(struct pp_pt_trail *trail)
{
	PP_VEC_FREE(&trail->rows);
	PP_VEC_FREE(&trail->ticks);
	PP_VEC_FREE(&trail->events);
}

void pp_pt_mill_deinit(struct pp_pt_mill *mill)
{
	pp_crew_destroy(mill->crew);
	forget_code(mill);
	for (size_t i = 0; i < mill->worker_count; i++) {
		free_trail(&mill->workers[i]->trail);
		pp_pt_sums_free(&mill->workers[i]->sums);
		free(mill->workers[i]);
	}
	for (size_t i = 0; i < mill->trails.count; i++) {
		free_trail(mill->trails.items[i]);
		free(mill->trails.items[i]);
	}
	free(mill->workers);
	PP_VEC_FREE(&mill->trails);
	PP_VEC_FREE(&mill->spare_trails);
	PP_VEC_FREE(&mill->round);
	PP_VEC_FREE(&mill->waiting.entries);
	pp_pt_store_free(&mill->store);
	pp_pt_code_free(&mill->code);
	pp_image_destroy(mill->code.image);
}

void pp_pt_mill_collect(struct pp_pt_mill *mill)
{
	for (size_t i = 0; i < mill->store.fresh.count; i++) {
		struct pp_pt_segment *segment = mill->store.fresh.items[i];

		pp_pt_heap_push(&mill->waiting, (struct pp_pt_entry){ segment->start_tsc,
								      segment->number, segment });
	}
	mill->store.fresh.count = 0;
}

/* Adds up the rows of the worker's trail, and leaves in `errors` what must still be reported. */
static void sum_up(struct pp_pt_worker *worker, uint32_t cpu, struct pp_pt_trail *errors)
{
	const struct pp_pt_trail *trail = &worker->trail;
	pp_id thread = 0;
	size_t done = 0;

	for (size_t i = 0; i < trail->events.count; i++) {
		struct pp_pt_event event = trail->events.items[i];

		if (event.row > done)
			pp_pt_sums_add(&worker->sums, thread, cpu, 0, trail->rows.items + done,
				       event.row - done);
		done = event.row;
		thread = event.thread;
		event.row = 0;
		if (event.type == PP_PT_ON_ERROR)
			PP_VEC_PUSH(&errors->events, event);
	}
}

static void decode_one(void *context, size_t member, size_t job)
{
	struct pp_pt_mill *mill = context;
	struct pp_pt_worker *worker = mill->workers[member];
	struct pp_pt_segment *segment = mill->round.items[job];

	if (segment->end_tsc < mill->first_tsc || segment->start_tsc >= mill->end_tsc)
		return;
	if (!worker->cache)
		worker->cache = pp_pt_cache_create(&mill->code);
	pp_pt_segment_load(segment, &mill->store);
	pp_pt_follow(worker->cache, &segment->stretch, mill->detail,
		     mill->summing ? &worker->trail : segment->trail);
	if (mill->summing)
		sum_up(worker, segment->stretch.cpu, segment->trail);
}

static struct pp_pt_trail *empty_trail(struct pp_pt_mill *mill)
{
	if (mill->spare_trails.count)
		return mill->spare_trails.items[--mill->spare_trails.count];
	PP_VEC_PUSH(&mill->trails, pp_alloc(1, sizeof(struct pp_pt_trail) + 64));
	return mill->trails.items[mill->trails.count - 1];
}

void pp_pt_mill_recycle(struct pp_pt_mill *mill, struct pp_pt_trail *trail)
{
	trail->rows.count = trail->ticks.count = trail->events.count = 0;
	PP_VEC_PUSH(&mill->spare_trails, trail);
}

static void drop_stale_code(struct pp_pt_mill *mill)
{
	if (mill->code.position_count > POSITIONS_KEPT) {
		forget_code(mill);
		pp_pt_code_clear(&mill->code);
	}
	/* A step that is known may run on into what another mapping has since replaced. */
	if (mill->edge_count != mill->store.sideband->edges.count) {
		mill->edge_count = mill->store.sideband->edges.count;
		forget_code(mill);
		pp_pt_code_unlink(&mill->code);
	}
}

void pp_pt_mill_decode(struct pp_pt_mill *mill, const struct pp_pt_segment *segment)
{
	while (!segment->trail) {
		drop_stale_code(mill);
		for (mill->round.count = 0;
		     mill->round.count < mill->round_size && mill->waiting.entries.count;) {
			struct pp_pt_segment *next = pp_pt_heap_pop(&mill->waiting);

			next->trail = empty_trail(mill);
			PP_VEC_PUSH(&mill->round, next);
		}
		pp_crew_run(mill->crew, mill->round.count, decode_one, mill);
	}
}

void pp_pt_mill_take_sums(struct pp_pt_mill *mill, struct pp_pt_sums *sums)
{
	for (size_t i = 0; i < mill->worker_count; i++)
		pp_pt_sums_merge(sums, &mill->workers[i]->sums);
}

static void carry_trail(struct pp_pt_trail *trail, struct pp_importer *carry)
{
	for (size_t i = 0; i < trail->rows.count; i++)
		trail->rows.items[i] = pp_import(carry, PP_PATH, trail->rows.items[i]);
	for (size_t i = 0; i < trail->events.count; i++) {
		struct pp_pt_event *event = &trail->events.items[i];

		event->at = pp_import(carry, PP_LOCATION, event->at);
		event->ip = pp_import(carry, PP_LOCATION, event->ip);
		event->data = pp_import(carry, PP_LOCATION, event->data);
		event->thread = pp_import(carry, PP_THREAD, event->thread);
	}
}

void pp_pt_mill_carry(struct pp_pt_mill *mill, struct pp_importer *carry)
{
	for (size_t i = 0; i < mill->trails.count; i++)
		carry_trail(mill->trails.items[i], carry);
	forget_code(mill);
	pp_pt_code_clear(&mill->code);
	pp_image_forget(mill->code.image);
}
