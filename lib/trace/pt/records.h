/* Gathers records into batches, column by column, and keeps their order. */
#pragma once

#include "trace/decoder.h"
#include "trace/pt/params.h"
#include "trace/pt/result.h"

/* What many records in a row have in common. */
struct pp_pt_origin {
	pp_id event, thread;
	uint32_t cpu;
};

struct pp_pt_run {
	size_t row;
	struct pp_pt_origin origin;
};

struct pp_pt_records {
	const struct pp_trace_host *host;
	struct pp_batch batch;
	enum pp_col column;       /* that says where: ip or path */
	uint64_t *places, *times; /* of rows with an ip */
	PP_VEC(pp_id) paths;
	PP_VEC(struct pp_value_run) path_times;
	PP_VEC(struct pp_pt_run) runs;
};

void pp_pt_records_init(struct pp_pt_records *records, const struct pp_trace_host *host);
void pp_pt_records_deinit(struct pp_pt_records *records);
void pp_pt_records_flush(struct pp_pt_records *records);

/* Makes room for at least one more row, with this origin and with its place in `column`. */
void pp_pt_records_prepare(struct pp_pt_records *records, struct pp_pt_origin origin,
			   enum pp_col column);

/* Adds a row, whose other columns are then set with pp_batch_set(). A time of 0 is unknown. */
static inline void pp_pt_record(struct pp_pt_records *records, struct pp_pt_origin origin,
				pp_id place, uint64_t time)
{
	struct pp_batch *batch = &records->batch;

	if (PP_UNLIKELY(!batch->rows || pp_batch_is_full(batch) || records->column != PP_COL_IP ||
			memcmp(&origin, &records->runs.items[records->runs.count - 1].origin,
			       sizeof(origin)) != 0))
		pp_pt_records_prepare(records, origin, PP_COL_IP);
	records->places[batch->rows] = place;
	records->times[batch->rows++] = time;
}

/* Adds `count` rows from the span, and drops them from it. `stacks` has theirs, or is NULL. */
void pp_pt_record_paths(struct pp_pt_records *records, struct pp_pt_origin origin,
			const struct pp_pt_params *clock, struct pp_pt_rows *span, size_t count,
			const uint64_t *stacks);

/* Says that the rows from `first` on have a value, which was put in place without pp_set(). */
static inline void pp_pt_records_mark(const struct pp_pt_records *records, struct pp_column *column,
				      size_t first)
{
	memset(column->present + first, 1, records->batch.rows - first);
}

/* Sets a column of the last row that is not among enum pp_col. */
void pp_pt_record_set(struct pp_pt_records *records, const struct pp_column_spec *spec,
		      uint64_t value);
