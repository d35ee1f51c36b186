#include "spe/rows.h"

#include "base/bits.h"
#include "spe/describe.h"

#define PART(part) (1u << (part))

enum column {
	OPERATION,
	EVENTS,
	SOURCE,
	CONTEXT,
	EXCEPTION_LEVEL,
	ISSUE_LATENCY,
	TRANSLATION_LATENCY,
	PREVIOUS_TARGET
};

const struct pp_column_spec pp_spe_columns[] = {
	[OPERATION] = { "spe_op", PP_TYPE_ID, PP_STRING },
	[EVENTS] = { "spe_event_bits", PP_TYPE_HEX },
	[SOURCE] = { "spe_source", PP_TYPE_UINT },
	[CONTEXT] = { "spe_context", PP_TYPE_UINT },
	[EXCEPTION_LEVEL] = { "spe_el", PP_TYPE_UINT },
	[ISSUE_LATENCY] = { "issue_lat", PP_TYPE_UINT, .merge = PP_MERGE_SUM },
	[TRANSLATION_LATENCY] = { "xlat_lat", PP_TYPE_UINT, .merge = PP_MERGE_SUM },
	[PREVIOUS_TARGET] = { "prev_target", PP_TYPE_ID, PP_LOCATION },
};

/* A column's value for an operation that has the part. */
typedef uint64_t value_maker(struct pp_spe_rows *rows, const struct pp_spe_operation *operation,
			     enum pp_spe_part part);

/* Inlined, so that each loop has its maker within it. */
static inline __attribute__((always_inline)) void
fill(struct pp_spe_rows *rows, struct pp_column *column, enum pp_spe_part part, value_maker *make)
{
	uint64_t *values = column->values + rows->first;
	uint8_t *present = column->present + rows->first;
	const size_t count = rows->count;

	for (size_t i = 0; i < count; i++) {
		if (pp_spe_has(&rows->block[i].record, part)) {
			values[i] = make(rows, &rows->block[i], part);
			present[i] = 1;
		}
	}
}

static inline __attribute__((always_inline)) void
fill_listed(struct pp_spe_rows *rows, enum pp_col col, enum pp_spe_part part, value_maker *make)
{
	if (rows->parts & PART(part))
		fill(rows, pp_batch_col(&rows->entries->batch, col), part, make);
}

static inline __attribute__((always_inline)) void
fill_own(struct pp_spe_rows *rows, enum column column, enum pp_spe_part part, value_maker *make)
{
	if (rows->parts & PART(part))
		fill(rows, pp_entry_column(rows->entries, column), part, make);
}

static uint64_t payload(struct pp_spe_rows *rows, const struct pp_spe_operation *operation,
			enum pp_spe_part part)
{
	(void)rows;
	return operation->record.values[part];
}

static uint64_t event(struct pp_spe_rows *rows, const struct pp_spe_operation *operation,
		      enum pp_spe_part part)
{
	(void)rows, (void)part;
	return operation->event;
}

static uint64_t cpu(struct pp_spe_rows *rows, const struct pp_spe_operation *operation,
		    enum pp_spe_part part)
{
	(void)operation, (void)part;
	return rows->source->cpu;
}

static uint64_t timestamp(struct pp_spe_rows *rows, const struct pp_spe_operation *operation,
			  enum pp_spe_part part)
{
	(void)rows, (void)part;
	return operation->time;
}

static uint64_t exception_level(struct pp_spe_rows *rows, const struct pp_spe_operation *operation,
				enum pp_spe_part part)
{
	return pp_spe_exception_level(payload(rows, operation, part));
}

static uint64_t physical_address(struct pp_spe_rows *rows, const struct pp_spe_operation *operation,
				 enum pp_spe_part part)
{
	return pp_spe_low_bytes(payload(rows, operation, part));
}

static inline uint64_t code_location(struct pp_spe_rows *rows,
				     const struct pp_spe_operation *operation,
				     enum pp_spe_part part)
{
	static const enum pp_cpumode low_modes[] = { PP_CPUMODE_USER, PP_CPUMODE_KERNEL,
						     PP_CPUMODE_HYPERVISOR, PP_CPUMODE_HYPERVISOR };
	const uint64_t address = pp_spe_address(payload(rows, operation, part));

	return pp_locate(&rows->entries->locator, &operation->place, address,
			 address >> 63 ? PP_CPUMODE_KERNEL
				       : low_modes[exception_level(rows, operation, part)],
			 PP_ROLE_CODE);
}

static uint64_t data_location(struct pp_spe_rows *rows, const struct pp_spe_operation *operation,
			      enum pp_spe_part part)
{
	const uint64_t address = pp_spe_address(payload(rows, operation, part));

	return pp_locate(&rows->entries->locator, &operation->place, address,
			 pp_cpumode_of_address(address), PP_ROLE_DATA);
}

static uint64_t data_source(struct pp_spe_rows *rows, const struct pp_spe_operation *operation,
			    enum pp_spe_part part)
{
	(void)part;
	return pp_spe_data_source(&operation->record, rows->design);
}

static uint64_t branch_flags(struct pp_spe_rows *rows, const struct pp_spe_operation *operation,
			     enum pp_spe_part part)
{
	static const uint32_t roles[4] = { [1] = PP_BRANCH_CALL, [2] = PP_BRANCH_RETURN };
	const uint64_t type = payload(rows, operation, part),
		       events = pp_spe_get(&operation->record, PP_SPE_EVENT_BITS);
	const bool missed =
		rows->entries->host->options->mispred_all || pp_bit(events, PP_SPE_MISPREDICTED);

	return PP_BRANCH | roles[pp_bits(type, 4, 3)] |
	       (pp_bit(type, 0) ? PP_BRANCH_CONDITIONAL : 0) | (missed ? PP_BRANCH_MISS : 0) |
	       (pp_bit(events, PP_SPE_NOT_TAKEN) ? PP_BRANCH_NOT_TAKEN : 0) |
	       (pp_bit(events, PP_SPE_IN_TRANSACTION) ? PP_BRANCH_IN_TX : 0);
}

PP_COLD static pp_id define_operation(struct pp_defs *defs, uint32_t class, uint64_t type)
{
	struct pp_buf text = { 0 };

	pp_spe_describe_operation(&text, class, type);

	const pp_id name = pp_add_blob(defs, pp_buf_view(&text));

	pp_buf_free(&text);
	return name;
}

static inline uint64_t operation_name(struct pp_spe_rows *rows,
				      const struct pp_spe_operation *operation,
				      enum pp_spe_part part)
{
	const uint32_t class = part - PP_SPE_OTHER_OPERATION;
	const uint64_t type = payload(rows, operation, part);
	pp_id *name = &rows->operation_names[class][type];

	return *name ? *name : (*name = define_operation(rows->entries->host->defs, class, type));
}

/* When it happened, in the terms of the history. */
static uint64_t moment_of(const struct pp_spe_rows *rows, const struct pp_spe_operation *operation)
{
	return rows->knows_clock && pp_spe_has(&operation->record, PP_SPE_TIME) ? operation->time
										: PP_NOW;
}

/* The thread id, or -1. A kernel that runs at EL2 keeps it in that level's register. */
static int32_t tid_of(const struct pp_spe_rows *rows, const struct pp_spe_record *record)
{
	const enum pp_spe_part context =
		pp_spe_has(record, PP_SPE_CONTEXT_EL2) ? PP_SPE_CONTEXT_EL2 : PP_SPE_CONTEXT_EL1;

	return pp_spe_has(record, context) ? (int32_t)record->values[context] : rows->source->tid;
}

struct attribution {
	int32_t tid;
	pp_id thread;
	struct pp_place place;
};

static struct attribution attribute(struct pp_spe_rows *rows, int32_t tid, uint64_t moment)
{
	const pp_id thread = tid == -1 ? pp_entry_thread(rows->entries, rows->source, moment)
				       : pp_history_thread(rows->entries->host->history,
							   tid ? -1 : 0, tid, moment);

	rows->unattributed +=
		tid == -1 && rows->source->cpu != PP_NO_CPU && (!thread || moment == PP_NOW);
	return (struct attribution){ tid, thread, pp_entry_place(rows->entries, thread, moment) };
}

/* Whether one thread, with one name and one set of mappings, made the whole block. */
static bool is_steady(struct pp_spe_rows *rows, struct attribution *found)
{
	const int32_t tid = tid_of(rows, &rows->block[0].record);
	uint64_t earliest = PP_NOW, latest = 0;

	for (size_t i = 0; i < rows->count; i++) {
		if (tid == -1 || tid_of(rows, &rows->block[i].record) != tid)
			return false;
		earliest = PP_MIN(earliest, moment_of(rows, &rows->block[i]));
		latest = PP_MAX(latest, moment_of(rows, &rows->block[i]));
	}

	const struct attribution last = attribute(rows, tid, latest);

	*found = attribute(rows, tid, earliest);
	return found->thread == last.thread && found->place.layout == last.place.layout;
}

static void fill_threads(struct pp_spe_rows *rows)
{
	struct pp_batch *batch = &rows->entries->batch;
	struct attribution found = { 0 };
	const bool steady = is_steady(rows, &found);

	for (size_t i = 0; i < rows->count; i++) {
		struct pp_spe_operation *operation = &rows->block[i];

		if (!steady)
			found = attribute(rows, tid_of(rows, &operation->record),
					  moment_of(rows, operation));
		operation->place = found.place;
		operation->place.time = moment_of(rows, operation);
		if (found.thread)
			pp_set(pp_batch_col(batch, PP_COL_THREAD), rows->first + i, found.thread);
		if (operation->period > 1)
			pp_set(pp_batch_col(batch, PP_COL_PERIOD), rows->first + i,
			       operation->period);
	}
}

void pp_spe_rows_flush(struct pp_spe_rows *rows)
{
	if (!rows->count)
		return;
	rows->first = pp_entry_add_rows(rows->entries, rows->count);
	rows->parts = 0;
	for (size_t i = 0; i < rows->count; i++)
		rows->parts |= rows->block[i].record.parts;
	rows->any_ticks |= !rows->knows_clock && rows->parts & PART(PP_SPE_TIME);

	/* Every record has a PC. Where two parts share a column, the later one wins. */
	fill_listed(rows, PP_COL_EVENT, PP_SPE_PC, event);
	fill_threads(rows);
	if (rows->source->cpu != PP_NO_CPU)
		fill_listed(rows, PP_COL_CPU, PP_SPE_PC, cpu);
	fill_listed(rows, PP_COL_TIME, PP_SPE_TIME, timestamp);
	fill_listed(rows, PP_COL_IP, PP_SPE_PC, code_location);
	fill_listed(rows, PP_COL_ADDR, PP_SPE_TARGET, code_location);
	fill_listed(rows, PP_COL_ADDR, PP_SPE_VIRTUAL, data_location);
	fill_listed(rows, PP_COL_WEIGHT, PP_SPE_TOTAL_LATENCY, payload);
	fill_listed(rows, PP_COL_DATA_SRC, PP_SPE_MEMORY_OPERATION, data_source);
	fill_listed(rows, PP_COL_FLAGS, PP_SPE_BRANCH_OPERATION, branch_flags);
	fill_listed(rows, PP_COL_PHYS_ADDR, PP_SPE_PHYSICAL, physical_address);
	for (enum pp_spe_part part = PP_SPE_OTHER_OPERATION; part <= PP_SPE_BRANCH_OPERATION;
	     part++)
		fill_own(rows, OPERATION, part, operation_name);
	fill_own(rows, EXCEPTION_LEVEL, PP_SPE_PC, exception_level);
	fill_own(rows, EVENTS, PP_SPE_EVENT_BITS, payload);
	fill_own(rows, SOURCE, PP_SPE_DATA_SOURCE, payload);
	fill_own(rows, CONTEXT, PP_SPE_CONTEXT_EL1, payload);
	fill_own(rows, CONTEXT, PP_SPE_CONTEXT_EL2, payload);
	fill_own(rows, ISSUE_LATENCY, PP_SPE_ISSUE_LATENCY, payload);
	fill_own(rows, TRANSLATION_LATENCY, PP_SPE_TRANSLATION_LATENCY, payload);
	fill_own(rows, PREVIOUS_TARGET, PP_SPE_PREVIOUS_TARGET, code_location);
	rows->count = 0;
}

void pp_spe_rows_finish(struct pp_spe_rows *rows)
{
	struct pp_notes *notes = rows->entries->host->notes;

	pp_spe_rows_flush(rows);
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
