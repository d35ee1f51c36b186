#include "analyze/browse/sums.h"

enum {
	FETCH_AHEAD = 32
};

#define ZEROED(vec, wanted) ((vec)->count = 0, PP_VEC_EXTEND(vec, wanted))

static void free_activity(struct pp_sums *sums)
{
	for (size_t i = 0; i < sums->threads.count; i++)
		free(sums->threads.items[i].activity);
}

void pp_sums_free(struct pp_sums *sums)
{
	free_activity(sums);
	PP_VEC_FREE(&sums->self);
	PP_VEC_FREE(&sums->total);
	PP_VEC_FREE(&sums->beneath);
	PP_VEC_FREE(&sums->functions);
	PP_VEC_FREE(&sums->threads);
}

static void find_beneath(struct pp_sums *sums, const struct pp_store *store)
{
	const struct pp_stored_node *nodes = store->nodes.items;
	bool *beneath = ZEROED(&sums->beneath, store->nodes.count);

	for (size_t i = 1; i < store->nodes.count; i++)
		beneath[i] = beneath[nodes[i].parent] |
			     (store->functions.items[nodes[i].function].plain_name ==
			      sums->scope.function);
}

static inline bool is_of_interest(const struct pp_sums *sums, const struct pp_store *store,
				  const struct pp_stored_sample *sample)
{
	const struct pp_zoom *scope = &sums->scope;

	return sample->event == scope->event &&
	       store->threads.items[sample->thread].baseline == scope->baseline &&
	       (!scope->dso || store->functions.items[sample->function].dso == scope->dso) &&
	       (!scope->function || sums->beneath.items[sample->node]);
}

static inline bool is_of_thread(const struct pp_zoom *scope, const struct pp_store *store,
				uint32_t thread)
{
	return (!scope->thread || thread == scope->thread) &&
	       (!scope->comm || store->threads.items[thread].comm == scope->comm);
}

static inline bool is_in_time(const struct pp_zoom *scope, uint64_t time)
{
	return !scope->windowed ||
	       (time != PP_NO_TIME && pp_time_window_holds(scope->window, time));
}

bool pp_sums_include(const struct pp_sums *sums, const struct pp_store *store,
		     const struct pp_stored_sample *sample)
{
	return sample->node < sums->self.count && is_of_interest(sums, store, sample) &&
	       is_of_thread(&sums->scope, store, sample->thread) &&
	       is_in_time(&sums->scope, sample->time);
}

static uint64_t bin_length(const struct pp_sums *sums)
{
	return (sums->extent.end - sums->extent.start) / sums->bins + 1;
}

struct pp_time_window pp_sums_bin_times(const struct pp_sums *sums, size_t first, size_t last)
{
	const uint64_t length = bin_length(sums), start = sums->extent.start;

	return (struct pp_time_window){ start + first * length, start + (last + 1) * length - 1 };
}

static inline uint64_t *activity_of(struct pp_sums *sums, uint32_t thread)
{
	uint64_t **activity = &sums->threads.items[thread].activity;

	if (PP_UNLIKELY(!*activity))
		*activity = pp_alloc(sums->bins, sizeof(**activity));
	return *activity;
}

static void add_samples(struct pp_sums *sums, const struct pp_store *store)
{
	const uint64_t length = bin_length(sums);
	uint64_t bin = 0, bin_start = sums->extent.start;

	for (size_t i = 0; i < store->samples.count; i++) {
		const struct pp_stored_sample *sample = &store->samples.items[i];

		if (i + FETCH_AHEAD < store->samples.count)
			__builtin_prefetch(&sums->self.items[sample[FETCH_AHEAD].node]);
		if (!is_of_interest(sums, store, sample))
			continue;

		const bool of_thread = is_of_thread(&sums->scope, store, sample->thread);

		if (sample->time != PP_NO_TIME) {
			if (sample->time - bin_start >= length) {
				bin = (sample->time - sums->extent.start) / length;
				bin_start = sums->extent.start + bin * length;
			}
			activity_of(sums, sample->thread)[bin] += sample->period;
			activity_of(sums, 0)[bin] += of_thread ? sample->period : 0;
		}
		if (!is_in_time(&sums->scope, sample->time))
			continue;
		sums->threads.items[sample->thread].samples += sample->count;
		sums->threads.items[sample->thread].period += sample->period;
		if (!of_thread)
			continue;
		sums->samples += sample->count;
		sums->period += sample->period;
		sums->self.items[sample->node] += sample->period;
		sums->functions.items[sample->function].samples += sample->count;
		sums->functions.items[sample->function].self += sample->period;
	}
}

static void add_up_callers(struct pp_sums *sums, const struct pp_store *store)
{
	const struct pp_stored_node *nodes = store->nodes.items;
	uint64_t *total = ZEROED(&sums->total, store->nodes.count);

	for (size_t i = store->nodes.count; i-- > 1;) {
		const uint64_t sum = total[i] += sums->self.items[i];

		if (!sum)
			continue;
		total[nodes[i].parent] += sum;
		sums->functions.items[nodes[i].function].total +=
			store->outermost.items[i] ? sum : 0;
	}
}

void pp_sums_compute(struct pp_sums *sums, const struct pp_store *store, struct pp_zoom scope,
		     size_t bins)
{
	free_activity(sums);
	sums->scope = scope;
	sums->samples = sums->period = 0;
	sums->extent = store->extent.start <= store->extent.end ? store->extent
								: (struct pp_time_window){ 0, 0 };
	sums->bins = bins;
	ZEROED(&sums->self, store->nodes.count);
	ZEROED(&sums->functions, store->functions.count);
	ZEROED(&sums->threads, store->threads.count);
	if (scope.function)
		find_beneath(sums, store);
	add_samples(sums, store);
	add_up_callers(sums, store);
}
