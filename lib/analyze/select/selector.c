#include "analyze/select/selector.h"

void pp_selector_init(struct pp_selector *selector, const struct pp_defs *defs,
		      const struct pp_conditions *conditions, struct pp_thinning thinning)
{
	*selector = (struct pp_selector){ defs, pp_matcher_create(defs, conditions), thinning,
					  .running = !conditions->start_at };
	pp_batch_init(&selector->out, PP_TABLE_RECORDS);
}

void pp_selector_deinit(struct pp_selector *selector)
{
	pp_matcher_destroy(selector->matcher);
	PP_VEC_FREE(&selector->slices);
	pp_batch_deinit(&selector->out);
}

void pp_selector_keep(struct pp_selector *selector, struct pp_slice slice)
{
	struct pp_slice *last =
		selector->slices.count ? &selector->slices.items[selector->slices.count - 1] : NULL;

	slice.end = slice.first + (uint32_t)PP_MIN(slice.end - slice.first, selector->left.limit);
	selector->left.limit -= slice.end - slice.first;
	if (last && last->row == slice.row && last->end == slice.first)
		last->end = slice.end;
	else if (slice.first < slice.end)
		PP_VEC_PUSH(&selector->slices, slice);
}

/* The records of a slice all have this verdict. */
static void offer(struct pp_selector *selector, struct pp_slice slice, unsigned int verdict)
{
	selector->running = (selector->running || verdict & PP_AT_START) && !(verdict & PP_AT_STOP);
	if (!selector->running || !(verdict & PP_MATCHES))
		return;

	const uint32_t skipped = (uint32_t)PP_MIN(slice.end - slice.first, selector->left.skip);

	selector->left.skip -= skipped;
	slice.first += skipped;
	if (selector->left.every == 1) {
		pp_selector_keep(selector, slice);
		return;
	}
	for (; selector->until_next < slice.end - slice.first;
	     selector->until_next = selector->left.every - 1) {
		slice.first += (uint32_t)selector->until_next + 1;
		pp_selector_keep(selector,
				 (struct pp_slice){ slice.row, slice.first - 1, slice.first });
	}
	selector->until_next -= slice.end - slice.first;
}

static uint32_t record_count(const struct pp_selector *selector, const struct pp_batch *batch,
			     size_t row)
{
	return pp_get(batch->col[PP_COL_PATH], row)
		       ? (uint32_t)pp_row_path(selector->defs, batch, row).length
		       : 1;
}

static void choose(struct pp_selector *selector, const struct pp_batch *batch)
{
	for (uint32_t row = 0; row < batch->rows && selector->left.limit; row++) {
		const unsigned int verdict = pp_matcher_row(selector->matcher, row);

		if (!verdict)
			continue;
		if (verdict != PP_MIXED) {
			offer(selector,
			      (struct pp_slice){ row, 0, record_count(selector, batch, row) },
			      verdict);
			continue;
		}

		const struct pp_path path = pp_row_path(selector->defs, batch, row);

		for (uint32_t i = 0; i < path.length; i++)
			offer(selector, (struct pp_slice){ row, i, i + 1 },
			      pp_matcher_instruction(selector->matcher, path.insns[i].location));
	}
}

/* Where the flow went after a slice, which the next row that is kept may no longer tell. */
static pp_id successor(const struct pp_selector *selector, const struct pp_batch *batch,
		       struct pp_slice slice)
{
	const struct pp_path path = pp_row_path(selector->defs, batch, slice.row);
	const struct pp_column *threads = batch->col[PP_COL_THREAD];

	if (slice.end < path.length)
		return path.insns[slice.end].location;
	if (pp_get(batch->col[PP_COL_TO], slice.row) || slice.row + 1 == batch->rows ||
	    batch->col[PP_COL_COUNT] ||
	    pp_get(threads, slice.row) != pp_get(threads, slice.row + 1))
		return pp_get_id(batch->col[PP_COL_TO], slice.row);

	const struct pp_path next = pp_row_path(selector->defs, batch, slice.row + 1);

	return next.length ? next.insns[0].location : 0;
}

static void send_slices(struct pp_selector *selector, const struct pp_batch *batch)
{
	const struct pp_slice *end = selector->slices.items + selector->slices.count;
	struct pp_batch *out = &selector->out;

	for (const struct pp_slice *slice = selector->slices.items; slice < end; slice++) {
		const uint32_t length = record_count(selector, batch, slice->row);
		const bool continued = slice + 1 < end && slice->end == length &&
				       slice[1].row == slice->row + 1 && !slice[1].first;

		while (!pp_batch_copy_row(out, batch, slice->row))
			selector->send(selector->context, out);
		if (slice->end - slice->first < length) {
			pp_batch_set(out, PP_COL_FIRST,
				     pp_get(batch->col[PP_COL_FIRST], slice->row) + slice->first);
			pp_batch_set(out, PP_COL_LENGTH, slice->end - slice->first);
		}
		if (!continued && pp_get(batch->col[PP_COL_PATH], slice->row) &&
		    successor(selector, batch, *slice))
			pp_batch_set(out, PP_COL_TO, successor(selector, batch, *slice));
	}
	selector->send(selector->context, out);
}

static bool keeps_all(const struct pp_selector *selector, const struct pp_batch *batch)
{
	const struct pp_slice *slices = selector->slices.items;

	if (selector->slices.count != batch->rows)
		return false;
	for (size_t i = 0; i < batch->rows; i++)
		if (slices[i].row != i ||
		    slices[i].end - slices[i].first != record_count(selector, batch, i))
			return false;
	return true;
}

void pp_selector_send(struct pp_selector *selector, struct pp_batch *batch)
{
	if (keeps_all(selector, batch))
		selector->send(selector->context, batch);
	else if (selector->slices.count)
		send_slices(selector, batch);
	selector->slices.count = 0;
}

static bool is_summed(const struct pp_batch *batch)
{
	for (size_t row = 0; batch->col[PP_COL_COUNT] && row < batch->rows; row++)
		if (pp_row_count(batch, row) != 1)
			return true;
	return false;
}

int pp_selector_add(struct pp_selector *selector, struct pp_batch *batch, struct pp_error *error)
{
	if (pp_matcher_begin(selector->matcher, batch, error) < 0)
		return -1;
	if ((selector->left.skip || selector->left.every > 1 ||
	     selector->left.limit < UINT64_MAX / 2 || !selector->running) &&
	    is_summed(batch))
		return pp_fail(
			error,
			"the input is summed, so its records have no order to count in; filter before summing");
	choose(selector, batch);
	pp_selector_send(selector, batch);
	return 0;
}
