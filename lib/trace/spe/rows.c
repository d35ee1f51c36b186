#include "trace/spe/rows.h"

#include "trace/spe/describe.h"

#define PART(part) (1u << (part))

/* The records that have some part, and the column that is made of it. */
struct job {
	enum pp_spe_part part;
	const uint16_t *rows;
	size_t count;
	const uint64_t *payloads;
	uint64_t *values;
};

#define FOR_EACH_ROW(row, job)                                                                     \
	for (size_t nth = 0, row; nth < (job).count && ((row) = (job).rows[nth], true); nth++)

static void copy_payloads(struct pp_spe_rows *rows, struct job job)
{
	if (job.count == rows->block->count)
		memcpy(job.values, job.payloads, job.count * sizeof(*job.values));
	else
		FOR_EACH_ROW (row, job)
			job.values[row] = job.payloads[row];
}

static void exception_levels(struct pp_spe_rows *rows, struct job job)
{
	(void)rows;
	FOR_EACH_ROW (row, job)
		job.values[row] = pp_spe_exception_level(job.payloads[row]);
}

static void physical_addresses(struct pp_spe_rows *rows, struct job job)
{
	(void)rows;
	FOR_EACH_ROW (row, job)
		job.values[row] = pp_spe_low_bytes(job.payloads[row]);
}

static void code_locations(struct pp_spe_rows *rows, struct job job)
{
	static const enum pp_cpumode low_modes[] = { PP_CPUMODE_USER, PP_CPUMODE_KERNEL,
						     PP_CPUMODE_HYPERVISOR, PP_CPUMODE_HYPERVISOR };
	struct pp_locator *locator = &rows->entries->locator;
	const size_t mask = rows->place_mask;

	FOR_EACH_ROW (row, job) {
		const uint64_t address = pp_spe_address(job.payloads[row]);
		const enum pp_cpumode low_mode =
			low_modes[pp_spe_exception_level(job.payloads[row])];

		job.values[row] =
			pp_locate(locator, &rows->places[row & mask], address,
				  address >> 63 ? PP_CPUMODE_KERNEL : low_mode, PP_ROLE_CODE);
	}
}

static void data_locations(struct pp_spe_rows *rows, struct job job)
{
	struct pp_locator *locator = &rows->entries->locator;
	const size_t mask = rows->place_mask;

	FOR_EACH_ROW (row, job) {
		const uint64_t address = pp_spe_address(job.payloads[row]);

		job.values[row] = pp_locate_data(locator, &rows->places[row & mask], address,
						 pp_cpumode_of_address(address));
	}
}

static inline struct pp_spe_access access_of(const struct pp_spe_block *block, size_t row,
					     enum pp_spe_design design)
{
	return (struct pp_spe_access){
		.design = design,
		.store = block->values[PP_SPE_MEMORY_OPERATION][row] & 1,
		.has_source = block->parts[row] >> PP_SPE_DATA_SOURCE & 1,
		.source = pp_spe_block_get(block, row, PP_SPE_DATA_SOURCE),
		.events = pp_spe_block_get(block, row, PP_SPE_EVENT_BITS),
	};
}

PP_VECTORIZED static void access_keys(uint32_t *restrict keys,
				      const struct pp_spe_block *restrict block,
				      enum pp_spe_design design)
{
	for (size_t row = 0; row < block->count; row++)
		keys[row] = pp_spe_access_key(access_of(block, row, design));
}

static void data_sources(struct pp_spe_rows *rows, struct job job)
{
	access_keys(rows->keys, rows->block, rows->design);
	FOR_EACH_ROW (row, job) {
		const uint32_t key = rows->keys[row];
		struct pp_spe_known_source *known =
			&rows->sources[(key * 0x9e3779b1 >> 22) % PP_COUNT(rows->sources)];

		if (PP_UNLIKELY(known->key != key))
			*known = (struct pp_spe_known_source){
				key, pp_spe_data_source(access_of(rows->block, row, rows->design))
			};
		job.values[row] = known->data_source;
	}
}

static void branch_flags(struct pp_spe_rows *rows, struct job job)
{
	static const uint32_t roles[4] = { [1] = PP_BRANCH_CALL, [2] = PP_BRANCH_RETURN };
	const uint32_t always =
		PP_BRANCH | (rows->entries->host->options->mispred_all ? PP_BRANCH_MISS : 0);

	FOR_EACH_ROW (row, job) {
		const uint64_t type = job.payloads[row];
		const uint64_t events = pp_spe_block_get(rows->block, row, PP_SPE_EVENT_BITS);

		job.values[row] = always | roles[pp_bits(type, 4, 3)] |
				  (pp_bit(type, 0) ? PP_BRANCH_CONDITIONAL : 0) |
				  (pp_bit(events, PP_SPE_MISPREDICTED) ? PP_BRANCH_MISS : 0) |
				  (pp_bit(events, PP_SPE_NOT_TAKEN) ? PP_BRANCH_NOT_TAKEN : 0) |
				  (pp_bit(events, PP_SPE_IN_TRANSACTION) ? PP_BRANCH_IN_TX : 0);
	}
}

PP_COLD static pp_id define_operation(struct pp_defs *defs, uint32_t class, uint64_t type)
{
	struct pp_buf text = { 0 };

	pp_spe_describe_operation(&text, class, type);

	const pp_id name = pp_add_blob(defs, pp_buf_view(&text));

	pp_buf_free(&text);
	return name;
}

static void operation_names(struct pp_spe_rows *rows, struct job job)
{
	const uint32_t class = job.part - PP_SPE_OTHER_OPERATION;
	pp_id *names = rows->operation_names[class];

	FOR_EACH_ROW (row, job) {
		const uint64_t type = job.payloads[row];

		if (!names[type])
			names[type] = define_operation(rows->entries->host->defs, class, type);
		job.values[row] = names[type];
	}
}

#define LISTED(col) &pp_col_specs[PP_COL_##col]
#define OWN(...)                                                                                   \
	&(const struct pp_column_spec)                                                             \
	{                                                                                          \
		__VA_ARGS__                                                                        \
	}

/* Where a record has several of a column's parts, the last wins. */
static const struct recipe {
	const struct pp_column_spec *spec;
	struct ingredient {
		enum pp_spe_part part;
		void (*make)(struct pp_spe_rows *rows, struct job job);
	} from[3];
} recipes[] = {
	/* clang-format off */
	{ LISTED(TIME),      { { PP_SPE_TIME, copy_payloads } } },
	{ LISTED(IP),        { { PP_SPE_PC, code_locations } } },
	{ LISTED(ADDR),      { { PP_SPE_TARGET, code_locations }, { PP_SPE_VIRTUAL, data_locations } } },
	{ LISTED(WEIGHT),    { { PP_SPE_TOTAL_LATENCY, copy_payloads } } },
	{ LISTED(DATA_SRC),  { { PP_SPE_MEMORY_OPERATION, data_sources } } },
	{ LISTED(FLAGS),     { { PP_SPE_BRANCH_OPERATION, branch_flags } } },
	{ LISTED(PHYS_ADDR), { { PP_SPE_PHYSICAL, physical_addresses } } },
	{ OWN("spe_op", PP_TYPE_ID, PP_STRING), { { PP_SPE_OTHER_OPERATION, operation_names },
						  { PP_SPE_MEMORY_OPERATION, operation_names },
						  { PP_SPE_BRANCH_OPERATION, operation_names } } },
	{ OWN("spe_el", PP_TYPE_UINT),          { { PP_SPE_PC, exception_levels } } },
	{ OWN("spe_event_bits", PP_TYPE_HEX),   { { PP_SPE_EVENT_BITS, copy_payloads } } },
	{ OWN("spe_source", PP_TYPE_UINT),      { { PP_SPE_DATA_SOURCE, copy_payloads } } },
	{ OWN("spe_context", PP_TYPE_UINT),     { { PP_SPE_CONTEXT_EL1, copy_payloads },
						  { PP_SPE_CONTEXT_EL2, copy_payloads } } },
	{ OWN("issue_lat", PP_TYPE_UINT, .merge = PP_MERGE_SUM), { { PP_SPE_ISSUE_LATENCY, copy_payloads } } },
	{ OWN("xlat_lat", PP_TYPE_UINT, .merge = PP_MERGE_SUM),  { { PP_SPE_TRANSLATION_LATENCY, copy_payloads } } },
	{ OWN("prev_target", PP_TYPE_ID, PP_LOCATION),           { { PP_SPE_PREVIOUS_TARGET, code_locations } } },
	/* clang-format on */
};

/* A column in which no row has a value yet. */
static struct pp_column *empty_column(struct pp_batch *batch, const struct pp_column_spec *spec)
{
	struct pp_column *column = pp_batch_bulk_column(batch, spec);

	column->complete = false;
	memset(column->values, 0, batch->rows * sizeof(*column->values));
	memset(column->present, 0, batch->rows);
	return column;
}

static void fill(struct pp_spe_rows *rows, struct pp_column *column, struct ingredient from)
{
	const struct pp_spe_block *block = rows->block;
	struct job job = { from.part, rows->every_row, block->count, block->values[from.part],
			   column->values };
	uint16_t chosen[PP_SPE_BLOCK];

	if (!(rows->in_all & PART(from.part))) {
		job.rows = chosen;
		job.count = 0;
		for (uint16_t row = 0; row < block->count; row++) {
			chosen[job.count] = row;
			job.count += pp_spe_block_has(block, row, from.part);
		}
	}
	from.make(rows, job);
	if (!column->complete)
		FOR_EACH_ROW (row, job)
			column->present[row] = 1;
}

static void follow(struct pp_spe_rows *rows, const struct recipe *recipe)
{
	struct pp_batch *batch = &rows->entries->batch;
	uint32_t parts = 0;

	for (size_t i = 0; i < PP_COUNT(recipe->from); i++)
		parts |= PART(recipe->from[i].part) & rows->in_any;
	if (!parts)
		return;

	struct pp_column *column = parts & rows->in_all ? pp_batch_bulk_column(batch, recipe->spec)
							: empty_column(batch, recipe->spec);

	for (size_t i = 0; i < PP_COUNT(recipe->from); i++)
		if (parts & PART(recipe->from[i].part))
			fill(rows, column, recipe->from[i]);
}

/* Threads */

/* What is known of the records of one thread id, or of none, for some time. */
struct attribution {
	int32_t tid;
	struct pp_range time;
	pp_id thread;
	struct pp_place place;
};

/* When it happened, in the terms of the history. */
static inline uint64_t moment_of(const struct pp_spe_rows *rows, size_t row)
{
	return rows->knows_clock && pp_spe_block_has(rows->block, row, PP_SPE_TIME)
		       ? rows->block->values[PP_SPE_TIME][row]
		       : PP_NOW;
}

/* The thread id, or -1. A kernel that runs at EL2 keeps it in that level's register. */
static inline int32_t tid_of(const struct pp_spe_rows *rows, size_t row)
{
	const struct pp_spe_block *block = rows->block;

	if (pp_spe_block_has(block, row, PP_SPE_CONTEXT_EL2))
		return (int32_t)block->values[PP_SPE_CONTEXT_EL2][row];
	return pp_spe_block_has(block, row, PP_SPE_CONTEXT_EL1)
		       ? (int32_t)block->values[PP_SPE_CONTEXT_EL1][row]
		       : rows->source->tid;
}

static struct attribution attribute(struct pp_spe_rows *rows, int32_t tid, uint64_t moment)
{
	struct pp_history *history = rows->entries->host->history;
	const pp_id thread = tid == -1 ? pp_entry_thread(rows->entries, rows->source, moment)
				       : pp_history_thread(history, tid ? -1 : 0, tid, moment);
	struct pp_range time = pp_history_stable_range(
		history, thread, tid == -1 ? rows->source->cpu : PP_NO_CPU, moment);

	pp_range_cut(&time, moment, PP_NOW); /* a record without a time is in more doubt */
	return (struct attribution){ tid, time, thread,
				     pp_entry_place(rows->entries, thread, moment) };
}

/* Attributes the records from `first` on that are like it. Returns where they end. */
static size_t attribute_run(struct pp_spe_rows *rows, size_t first, struct attribution *result)
{
	const struct attribution found =
		attribute(rows, tid_of(rows, first), moment_of(rows, first));
	size_t end = first + 1;

	while (end < rows->block->count && tid_of(rows, end) == found.tid &&
	       pp_range_holds(found.time, moment_of(rows, end)))
		end++;
	if (found.tid == -1 && rows->source->cpu != PP_NO_CPU &&
	    (!found.thread || found.place.time == PP_NOW))
		rows->unattributed += end - first;
	*result = found;
	return end;
}

static void fill_threads(struct pp_spe_rows *rows)
{
	struct pp_batch *batch = &rows->entries->batch;
	struct attribution found;
	size_t end = attribute_run(rows, 0, &found);

	if (end == batch->rows) {
		rows->places[0] = found.place;
		rows->place_mask = 0;
		if (found.thread)
			pp_batch_fill_constant(batch, PP_COL_THREAD, found.thread);
		return;
	}
	rows->place_mask = SIZE_MAX;
	for (size_t row = 0; row < batch->rows; row++) {
		if (row == end)
			end = attribute_run(rows, row, &found);
		rows->places[row] = found.place;
		if (found.thread)
			pp_set(pp_batch_col(batch, PP_COL_THREAD), row, found.thread);
	}
}

/* Blocks */

PP_VECTORIZED static void survey_parts(struct pp_spe_rows *rows, const struct pp_spe_block *block)
{
	uint32_t in_any = 0, in_all = UINT32_MAX;

	for (size_t row = 0; row < block->count; row++) {
		in_any |= block->parts[row];
		in_all &= block->parts[row];
	}
	rows->in_any = in_any & ~PART(PP_SPE_NO_PART);
	rows->in_all = in_all;
}

static void fill_events(struct pp_spe_rows *rows, const struct pp_spe_labels *labels)
{
	struct pp_batch *batch = &rows->entries->batch;

	if (!labels)
		pp_batch_fill_constant(batch, PP_COL_EVENT, rows->event);
	for (size_t row = 0; labels && row < batch->rows; row++)
		pp_set(pp_batch_col(batch, PP_COL_EVENT), row, labels->events[row]);
}

void pp_spe_rows_send(struct pp_spe_rows *rows, const struct pp_spe_block *block,
		      const struct pp_spe_labels *labels)
{
	struct pp_batch *batch = &rows->entries->batch;

	if (!block->count)
		return;
	if (!rows->block)
		for (size_t row = 0; row < PP_SPE_BLOCK; row++)
			rows->every_row[row] = (uint16_t)row;
	rows->block = block;
	survey_parts(rows, block);
	rows->any_ticks |= !rows->knows_clock && rows->in_any & PART(PP_SPE_TIME);

	batch->rows = block->count;
	fill_events(rows, labels);
	fill_threads(rows);
	for (size_t row = 0; labels && row < batch->rows; row++)
		if (labels->periods[row] > 1)
			pp_set(pp_batch_col(batch, PP_COL_PERIOD), row, labels->periods[row]);
	if (rows->source->cpu != PP_NO_CPU)
		pp_batch_fill_constant(batch, PP_COL_CPU, rows->source->cpu);
	for (size_t i = 0; i < PP_COUNT(recipes); i++)
		follow(rows, &recipes[i]);
	pp_entry_send(rows->entries);
}

void pp_spe_rows_finish(struct pp_spe_rows *rows)
{
	struct pp_notes *notes = rows->entries->host->notes;

	if (rows->unattributed)
		pp_notes_addf(
			notes, PP_LEVEL_WARNING, "unknown-thread", rows->unattributed,
			"SPE records cannot be tied to a thread for certain; record with ts_enable=1 and context switches, or per thread");
	if (rows->any_ticks)
		pp_notes_addf(
			notes, PP_LEVEL_INFO, "time-in-ticks", 0,
			"the input does not give the rate of the SPE counter, so times count its ticks as nanoseconds");
	rows->unattributed = 0;
	rows->any_ticks = false;
}
