#include "trace/pt/records.h"

void pp_pt_records_init(struct pp_pt_records *records, const struct pp_trace_host *host)
{
	*records = (struct pp_pt_records){ host };
	pp_batch_init(&records->batch, PP_TABLE_RECORDS);
}

void pp_pt_records_deinit(struct pp_pt_records *records)
{
	pp_batch_deinit(&records->batch);
	PP_VEC_FREE(&records->runs);
	PP_VEC_FREE(&records->paths);
	PP_VEC_FREE(&records->path_times);
}

static uint64_t member(const struct pp_pt_run *run, enum pp_col col)
{
	return col == PP_COL_EVENT    ? run->origin.event
	       : col == PP_COL_THREAD ? run->origin.thread
				      : run->origin.cpu;
}

static void fill_from_runs(struct pp_pt_records *records, enum pp_col col, uint64_t none)
{
	const struct pp_pt_run *first = records->runs.items, *end = first + records->runs.count;
	struct pp_batch *batch = &records->batch;
	bool constant = true;

	for (const struct pp_pt_run *run = first; run < end; run++)
		constant &= member(run, col) == member(first, col);
	if (constant) {
		if (member(first, col) != none)
			pp_batch_fill_constant(batch, col, member(first, col));
		return;
	}

	struct pp_column *column = pp_batch_col(batch, col);

	for (const struct pp_pt_run *run = first; run < end; run++) {
		const uint64_t value = member(run, col);

		for (size_t row = run->row;
		     value != none && row < (run + 1 < end ? run[1].row : batch->rows); row++)
			pp_set(column, row, value);
	}
}

/* Returns whether the rows have times. */
static bool lend_paths(struct pp_pt_records *records)
{
	const struct pp_value_run *times = records->path_times.items;
	const size_t count = records->path_times.count;

	records->batch.col[PP_COL_PATH]->compact.narrow = records->paths.items;
	records->batch.col[PP_COL_TIME]->compact =
		(struct pp_compact){ .runs = times, .run_count = count };
	return times[0].value || times[count - 1].value;
}

void pp_pt_records_flush(struct pp_pt_records *records)
{
	struct pp_batch *batch = &records->batch;

	if (!batch->rows)
		return;

	const bool timed = records->column == PP_COL_PATH
				   ? lend_paths(records)
				   : records->times[0] || records->times[batch->rows - 1];

	if (!timed)
		pp_batch_drop_column(batch, batch->col[PP_COL_TIME]);
	fill_from_runs(records, PP_COL_EVENT, 0);
	fill_from_runs(records, PP_COL_THREAD, 0);
	fill_from_runs(records, PP_COL_CPU, PP_NO_CPU);
	records->runs.count = 0;
	records->host->send(records->host->context, batch);
}

void pp_pt_records_prepare(struct pp_pt_records *records, struct pp_pt_origin origin,
			   enum pp_col column)
{
	struct pp_batch *batch = &records->batch;

	if (pp_batch_is_full(batch) || column != records->column)
		pp_pt_records_flush(records);
	if (!batch->rows) {
		pp_batch_clear(batch);
		records->runs.count = records->path_times.count = 0;
		records->column = column;
		records->times = pp_batch_fill(batch, PP_COL_TIME);
		records->places = pp_batch_fill(batch, column);
	}
	PP_VEC_PUSH(&records->runs, (struct pp_pt_run){ batch->rows, origin });
}

static void copy_rows(struct pp_pt_records *records, struct pp_pt_rows *span, size_t count,
		      const struct pp_pt_params *clock)
{
	const size_t first = records->batch.rows, end = span->first + count;
	struct pp_value_run *runs = PP_VEC_RESERVE(&records->path_times, PP_BATCH_ROWS);
	struct pp_value_run *run = runs + records->path_times.count;
	const struct pp_pt_tick *tick = span->tick;

	memcpy(PP_VEC_RESERVE(&records->paths, PP_BATCH_ROWS) + first, span->paths + span->first,
	       count * sizeof(pp_id));
	for (; tick[1].row < end; tick++) {
		*run = (struct pp_value_run){ pp_pt_time(clock, tick->tsc),
					      first + tick[1].row - span->first };
		run += tick[1].row > tick->row;
	}
	*run++ = (struct pp_value_run){ pp_pt_time(clock, tick->tsc), first + count };
	records->path_times.count = (size_t)(run - runs);
	span->tick = tick;
	pp_pt_rows_advance(span, count);
}

void pp_pt_record_paths(struct pp_pt_records *records, struct pp_pt_origin origin,
			const struct pp_pt_params *clock, struct pp_pt_rows *span, size_t count,
			const uint64_t *stacks)
{
	struct pp_batch *batch = &records->batch;

	while (count) {
		pp_pt_records_prepare(records, origin, PP_COL_PATH);

		const size_t size = PP_MIN(count, PP_BATCH_ROWS - batch->rows);

		copy_rows(records, span, size, clock);
		batch->rows += size;
		if (stacks) {
			struct pp_column *column = pp_batch_col(batch, PP_COL_STACK);

			memcpy(column->values + batch->rows - size, stacks, size * sizeof(*stacks));
			pp_pt_records_mark(records, column, batch->rows - size);
			stacks += size;
		}
		count -= size;
	}
}

void pp_pt_record_set(struct pp_pt_records *records, const struct pp_column_spec *spec,
		      uint64_t value)
{
	struct pp_column *column = pp_batch_column(&records->batch, spec);

	if (column)
		pp_set(column, records->batch.rows - 1, value);
}
