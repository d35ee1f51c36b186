#include "pt/records.h"

void pp_pt_records_init(struct pp_pt_records *records, const struct pp_trace_host *host)
{
	*records = (struct pp_pt_records){ host };
	pp_batch_init(&records->batch, PP_TABLE_RECORDS);
}

void pp_pt_records_deinit(struct pp_pt_records *records)
{
	pp_batch_deinit(&records->batch);
	PP_VEC_FREE(&records->runs);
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

void pp_pt_records_flush(struct pp_pt_records *records)
{
	struct pp_batch *batch = &records->batch;

	if (!batch->rows)
		return;
	fill_from_runs(records, PP_COL_EVENT, 0);
	fill_from_runs(records, PP_COL_THREAD, 0);
	fill_from_runs(records, PP_COL_CPU, PP_NO_CPU);
	if (!records->times[0] && !records->times[batch->rows - 1])
		pp_batch_drop_column(batch, batch->col[PP_COL_TIME]);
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
		records->runs.count = 0;
		records->column = column;
		records->times = pp_batch_fill(batch, PP_COL_TIME);
		records->places = pp_batch_fill(batch, column);
	}
	PP_VEC_PUSH(&records->runs, (struct pp_pt_run){ batch->rows, origin });
}

PP_VECTORIZED static void copy_rows(uint64_t *restrict paths, uint64_t *restrict times,
				    struct pp_pt_span *restrict span, size_t count,
				    const struct pp_pt_params *restrict clock)
{
	const struct pp_pt_tick *tick = span->tick;
	const size_t first = span->first;

	for (size_t i = 0; i < count; i++)
		paths[i] = span->paths[first + i];
	for (size_t i = 0; i < count; tick++) {
		const uint64_t time = pp_pt_time(clock, tick->tsc);
		const size_t end = PP_MIN(tick[1].row - first, count);

		/* Where cycles are counted, most ticks have a row or two. */
		if (end - i <= 4 && i + 4 <= count)
			times[i] = times[i + 1] = times[i + 2] = times[i + 3] = time;
		else
			for (; i < end; i++)
				times[i] = time;
		i = end;
		span->tick = tick;
	}
	pp_pt_span_advance(span, count);
}

void pp_pt_record_paths(struct pp_pt_records *records, struct pp_pt_origin origin,
			const struct pp_pt_params *clock, struct pp_pt_span *span, size_t count,
			const uint64_t *stacks)
{
	struct pp_batch *batch = &records->batch;

	while (count) {
		pp_pt_records_prepare(records, origin, PP_COL_PATH);

		const size_t size = PP_MIN(count, PP_BATCH_ROWS - batch->rows);

		copy_rows(records->places + batch->rows, records->times + batch->rows, span, size,
			  clock);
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
