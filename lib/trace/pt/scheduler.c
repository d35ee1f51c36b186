#include "trace/pt/scheduler.h"

enum {
	POSITIONS_KEPT = 1 << (PP_PT_POSITION_BITS - 2), /* the rest is room for one round */
	THREADS_MAX = 160,
	SEGMENTS_PER_THREAD =
		12,              /* in a round: few enough for their results to stay in the cache */
	SUMMED_PER_THREAD = 128, /* the same where no rows are kept */
};

void pp_pt_scheduler_init(struct pp_pt_scheduler *scheduler, const struct pp_trace_host *host,
			  const struct pp_pt_params *params)
{
	const size_t threads = PP_MIN(host->options->threads, THREADS_MAX);

	scheduler->code.host = host;
	scheduler->code.params = params;
	scheduler->code.image = pp_image_create(host);
	pp_pt_code_clear(&scheduler->code);
	scheduler->store = (struct pp_pt_store){ params, host->sideband, .fd = -1 };
	scheduler->end_tsc = UINT64_MAX;
	scheduler->pool = pp_thread_pool_create(threads);
	scheduler->workers = pp_alloc(threads, sizeof(struct pp_pt_worker *));
	scheduler->worker_count = threads;
	for (size_t i = 0; i < threads; i++)
		scheduler->workers[i] =
			pp_alloc(1, sizeof(struct pp_pt_worker) + 64); /* a cache line apart */
}

static void forget_code(struct pp_pt_scheduler *scheduler)
{
	for (size_t i = 0; i < scheduler->worker_count; i++) {
		free(scheduler->workers[i]->cache);
		scheduler->workers[i]->cache = NULL;
	}
	pp_pt_steps_free(&scheduler->steps);
}

static void free_result(struct pp_pt_result *result)
{
	PP_VEC_FREE(&result->rows);
	PP_VEC_FREE(&result->ticks);
	PP_VEC_FREE(&result->events);
}

void pp_pt_scheduler_deinit(struct pp_pt_scheduler *scheduler)
{
	pp_thread_pool_destroy(scheduler->pool);
	forget_code(scheduler);
	for (size_t i = 0; i < scheduler->worker_count; i++) {
		pp_path_sums_free(&scheduler->workers[i]->sums);
		free_result(&scheduler->workers[i]->result);
		free(scheduler->workers[i]);
	}
	for (size_t i = 0; i < scheduler->results.count; i++) {
		free_result(scheduler->results.items[i]);
		free(scheduler->results.items[i]);
	}
	free(scheduler->workers);
	PP_VEC_FREE(&scheduler->results);
	PP_VEC_FREE(&scheduler->spare_results);
	PP_VEC_FREE(&scheduler->round);
	PP_VEC_FREE(&scheduler->waiting.entries);
	pp_pt_store_free(&scheduler->store);
	pp_pt_code_free(&scheduler->code);
	pp_pt_joins_free(&scheduler->code.joins);
	pp_image_destroy(scheduler->code.image);
}

void pp_pt_scheduler_collect(struct pp_pt_scheduler *scheduler)
{
	for (size_t i = 0; i < scheduler->store.fresh.count; i++) {
		struct pp_pt_segment *segment = scheduler->store.fresh.items[i];

		pp_heap_push(
			&scheduler->waiting,
			(struct pp_heap_entry){ segment->start_tsc, segment->number, segment });
	}
	scheduler->store.fresh.count = 0;
}

/* Adds up the worker's rows, and gives the segment only the errors, which must still be reported.
 */
static void sum_up(struct pp_pt_worker *worker, struct pp_pt_segment *segment)
{
	const struct pp_pt_result *result = &worker->result;
	size_t done = 0;
	pp_id thread = 0;

	for (size_t i = 0; i < result->events.count; i++) {
		struct pp_pt_event event = result->events.items[i];

		if (event.row > done)
			pp_path_sums_add_ids(&worker->sums,
					     pp_pt_sums_context(thread, segment->input.cpu),
					     result->rows.items + done, event.row - done);
		done = event.row;
		thread = event.thread;
		event.row = 0;
		if (event.type == PP_PT_ON_ERROR)
			PP_VEC_PUSH(&segment->result->events, event);
	}
}

static void work(void *context, size_t index, size_t job)
{
	struct pp_pt_scheduler *scheduler = context;
	struct pp_pt_worker *worker = scheduler->workers[index];
	struct pp_pt_segment *segment = scheduler->round.items[job];

	if (segment->end_tsc < scheduler->first_tsc || segment->start_tsc >= scheduler->end_tsc)
		return;
	if (!worker->cache) {
		worker->cache = pp_alloc(1, sizeof(*worker->cache));
		worker->cache->code = &scheduler->code;
		worker->cache->steps = &scheduler->steps;
	}
	pp_pt_segment_load(segment, &scheduler->store);
	pp_pt_follow(worker->cache, &segment->input, scheduler->detail,
		     scheduler->summing ? &worker->result : segment->result);
	if (scheduler->summing)
		sum_up(worker, segment);
}

static struct pp_pt_result *empty_result(struct pp_pt_scheduler *scheduler)
{
	if (scheduler->spare_results.count)
		return scheduler->spare_results.items[--scheduler->spare_results.count];
	PP_VEC_PUSH(&scheduler->results, pp_alloc(1, sizeof(struct pp_pt_result) + 64));
	return scheduler->results.items[scheduler->results.count - 1];
}

void pp_pt_scheduler_recycle(struct pp_pt_scheduler *scheduler, struct pp_pt_result *result)
{
	result->rows.count = result->ticks.count = result->events.count = 0;
	PP_VEC_PUSH(&scheduler->spare_results, result);
}

static void drop_stale_code(struct pp_pt_scheduler *scheduler)
{
	if (scheduler->code.position_count > POSITIONS_KEPT) {
		forget_code(scheduler);
		pp_pt_code_clear(&scheduler->code);
	}
	/* A step that is known may run on into what another mapping has since replaced. */
	if (scheduler->edge_count != scheduler->store.sideband->edges.count) {
		struct pp_buf cut = { 0 };

		scheduler->edge_count = scheduler->store.sideband->edges.count;
		if (pp_pt_code_forget_cut(&scheduler->code, &cut))
			pp_pt_steps_drop(&scheduler->steps, &scheduler->code, pp_buf_view(&cut));
		pp_buf_free(&cut);
	}
	pp_pt_steps_make_room(&scheduler->steps);
}

void pp_pt_scheduler_decode(struct pp_pt_scheduler *scheduler, const struct pp_pt_segment *segment)
{
	const size_t size = scheduler->worker_count *
			    (scheduler->summing ? SUMMED_PER_THREAD : SEGMENTS_PER_THREAD);

	while (!segment->result) {
		drop_stale_code(scheduler);
		for (scheduler->round.count = 0;
		     scheduler->round.count < size && scheduler->waiting.entries.count;) {
			struct pp_pt_segment *next = pp_heap_pop(&scheduler->waiting);

			next->result = empty_result(scheduler);
			PP_VEC_PUSH(&scheduler->round, next);
		}
		pp_thread_pool_run(scheduler->pool, scheduler->round.count, work, scheduler);
	}
}

void pp_pt_scheduler_take_sums(struct pp_pt_scheduler *scheduler, struct pp_path_sums *sums)
{
	for (size_t i = 0; i < scheduler->worker_count; i++)
		pp_path_sums_merge(sums, &scheduler->workers[i]->sums);
}

static void carry_result(struct pp_pt_result *result, struct pp_importer *carry)
{
	for (size_t i = 0; i < result->rows.count; i++)
		result->rows.items[i] = pp_import(carry, PP_PATH, result->rows.items[i]);
	for (size_t i = 0; i < result->events.count; i++) {
		struct pp_pt_event *event = &result->events.items[i];

		event->at = pp_import(carry, PP_LOCATION, event->at);
		event->ip = pp_import(carry, PP_LOCATION, event->ip);
		event->data = pp_import(carry, PP_LOCATION, event->data);
		event->thread = pp_import(carry, PP_THREAD, event->thread);
	}
}

void pp_pt_scheduler_carry(struct pp_pt_scheduler *scheduler, struct pp_importer *carry)
{
	for (size_t i = 0; i < scheduler->results.count; i++)
		carry_result(scheduler->results.items[i], carry);
	forget_code(scheduler);
	pp_pt_code_clear(&scheduler->code);
	pp_pt_joins_free(&scheduler->code.joins);
	pp_image_forget(scheduler->code.image);
}
