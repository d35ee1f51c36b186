#include "cli/time_limit.h"

#define NO_TIME ((struct pp_time_window){ UINT64_MAX, 0 })

static bool is_empty(struct pp_time_window window)
{
	return window.start > window.end;
}

/* In the history, a time of 0 means "before the recording". */
static void widen(struct pp_time_window *extent, const struct pp_batch *batch)
{
	const struct pp_column *times = batch->col[PP_COL_TIME];
	const bool records = pp_batch_is(batch, PP_TABLE_RECORDS);

	for (size_t row = 0; times && row < batch->rows; row++) {
		const uint64_t time = pp_get(times, row);

		if (pp_has(times, row) && (time || records)) {
			extent->start = PP_MIN(extent->start, time);
			extent->end = PP_MAX(extent->end, time);
		}
	}
}

static void survey_one(struct pp_time_limit *limit, struct pp_reader *reader,
		       struct pp_time_window *of_history)
{
	struct pp_item item;

	while (pp_reader_next(reader, &item)) {
		if (pp_item_has_rows(&item, PP_TABLE_RECORDS))
			widen(&limit->extent, item.batch);
		else if (pp_item_has_rows(&item, PP_TABLE_HISTORY))
			widen(of_history, item.batch);
		else if (item.type == PP_ITEM_WATERMARK)
			of_history->end = PP_MAX(of_history->end, item.time);
	}
}

static void resolve(struct pp_time_limit *limit)
{
	limit->window = pp_time_range_resolve(&limit->range, limit->extent);
	limit->resolved = true;
}

void pp_time_limit_survey(struct pp_time_limit *limit, struct pp_pipe_copies *copies,
			  struct pp_operands files, const struct pp_read_options *options)
{
	const struct pp_read_options times_only = { .unwanted = ~PP_COL_BIT(PP_COL_TIME),
						    .no_callers = true,
						    .bare_pt = options->bare_pt,
						    .raw = options->raw,
						    .interrupt = options->interrupt };
	struct pp_time_window of_history = NO_TIME;

	limit->extent = NO_TIME;
	pp_pipe_copies_make(copies, files, "--time");
	for (size_t i = 0; i < PP_MAX(files.count, 1); i++) {
		struct pp_defs defs;

		pp_defs_init(&defs);

		struct pp_reader *reader = pp_pipe_copies_open(
			copies, i, files.count ? files.names[i] : "-", &defs, &times_only);

		survey_one(limit, reader, &of_history);
		pp_reader_close(reader);
		pp_defs_deinit(&defs);
	}
	if (is_empty(limit->extent))
		limit->extent = of_history;
	if (!is_empty(limit->extent))
		resolve(limit);
}

void pp_time_limit_observe(struct pp_time_limit *limit, const struct pp_batch *records)
{
	if (limit->resolved || pp_time_range_is_all(&limit->range))
		return;
	limit->extent = NO_TIME;
	widen(&limit->extent, records);
	if (!is_empty(limit->extent))
		resolve(limit);
}

void pp_time_limit_apply(struct pp_time_limit *limit, struct pp_batch *records)
{
	const struct pp_column *times = records->col[PP_COL_TIME];
	const bool relative = pp_time_range_is_relative(&limit->range) && !limit->at_output;
	uint32_t kept[PP_BATCH_ROWS];
	size_t count = 0;

	if (pp_time_range_is_all(&limit->range))
		return;
	pp_time_limit_observe(limit, records);
	for (uint32_t row = 0; row < records->rows; row++) {
		const uint64_t time = pp_get(times, row);

		if (!pp_has(times, row)) {
			limit->untimed++;
			continue;
		}
		limit->timed++;
		limit->before_the_start += relative && time < limit->extent.start;
		kept[count] = row;
		count += pp_time_window_holds(limit->window, time);
	}
	if (count < records->rows)
		pp_batch_keep(records, kept, count);
}
