#include "export/tally.h"

static struct pp_tally_sum *sum_of(struct pp_tally *tally, const struct pp_tally_key *key)
{
	const uint64_t hash =
		pp_hash_bytes((struct pp_bytes){ (const uint8_t *)key, sizeof(*key) });
	struct pp_probe probe = pp_index_probe(&tally->index, hash);

	for (uint32_t id; (id = pp_index_next(&tally->index, &probe));)
		if (!memcmp(&tally->sums.items[id - 1].key, key, sizeof(*key)))
			return &tally->sums.items[id - 1];
	PP_VEC_PUSH(&tally->sums, (struct pp_tally_sum){ .key = *key });
	pp_index_add(&tally->index, hash, (uint32_t)tally->sums.count);
	return &tally->sums.items[tally->sums.count - 1];
}

static uint64_t weight_of(enum pp_export_weight weight, const struct pp_batch *batch, size_t row)
{
	if (weight == PP_EXPORT_DURATION)
		return pp_get(batch->col[PP_COL_DURATION], row);
	return weight == PP_EXPORT_SAMPLES ? pp_row_count(batch, row) : pp_row_period(batch, row);
}

void pp_tally_add(struct pp_tally *tally, const struct pp_export_context *context,
		  const struct pp_batch *batch)
{
	tally->has_durations |= batch->col[PP_COL_DURATION] != NULL;
	for (size_t row = 0; row < batch->rows; row++) {
		struct pp_tally_key key = {
			.event = pp_get_id(batch->col[PP_COL_EVENT], row),
			.thread = pp_get_id(batch->col[PP_COL_THREAD], row),
			.stack = pp_get_id(batch->col[PP_COL_STACK], row),
			.path = pp_get_id(batch->col[PP_COL_PATH], row),
		};

		if (key.path) {
			const struct pp_path slice = pp_row_path(context->defs, batch, row);

			if (!slice.length)
				continue;
			key.first =
				(uint32_t)(slice.insns - pp_path(context->defs, key.path).insns);
			key.length = (uint32_t)slice.length;
		} else {
			key.ip = pp_get_id(batch->col[PP_COL_IP], row);
		}

		struct pp_tally_sum *sum = sum_of(tally, &key);

		sum->samples += pp_row_count(batch, row);
		sum->weight += weight_of(context->options.weight, batch, row);
	}
}

void pp_tally_drain(struct pp_tally *tally, const struct pp_export_context *context,
		    pp_tally_visit *visit, void *visitor)
{
	for (size_t i = 0; i < tally->sums.count; i++) {
		struct pp_tally_sum sum = tally->sums.items[i];

		if (context->options.event ? !pp_export_wants(context, sum.key.event)
					   : pp_export_is_gap(context->defs, sum.key.event))
			continue;
		if (!sum.key.path)
			visit(visitor, &sum);
		for (size_t at = sum.key.first; at < sum.key.first + sum.key.length; at++) {
			sum.key.ip = pp_path(context->defs, sum.key.path).insns[at].location;
			visit(visitor, &sum);
		}
	}
	pp_tally_free(tally);
}

int pp_tally_check(const struct pp_tally *tally, const struct pp_export_context *context,
		   struct pp_error *error)
{
	if (context->options.weight == PP_EXPORT_DURATION && !tally->has_durations)
		return pp_fail(
			error,
			"the input has no durations to weigh by; put rec-spans before rec-export");
	return 0;
}

bool pp_tally_is_time(const struct pp_export_context *context, pp_id event)
{
	return context->options.weight == PP_EXPORT_DURATION ||
	       (context->options.weight == PP_EXPORT_PERIOD &&
		pp_event(context->defs, event).flags & PP_EVENT_NANOSECONDS);
}

void pp_tally_free(struct pp_tally *tally)
{
	PP_VEC_FREE(&tally->sums);
	pp_index_free(&tally->index);
	tally->index = (struct pp_index){ 0 };
}
