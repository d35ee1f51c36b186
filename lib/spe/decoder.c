#include "spe/decoder.h"

#include "base/bits.h"
#include "spe/describe.h"
#include "spe/source.h"
#include "trace/counter.h"
#include "trace/entries.h"

enum {
	PC_HEADER = 0xb0,
	DUMP_WIDTH = 16,
	CPUS_MAX = 4096, /* whose designs are told apart */
};

enum state {
	IN_STEP,
	SEEKING
};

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

static const struct pp_column_spec columns[] = {
	[OPERATION] = { "spe_op", PP_TYPE_ID, PP_STRING },
	[EVENTS] = { "spe_event_bits", PP_TYPE_HEX },
	[SOURCE] = { "spe_source", PP_TYPE_UINT },
	[CONTEXT] = { "spe_context", PP_TYPE_UINT },
	[EXCEPTION_LEVEL] = { "spe_el", PP_TYPE_UINT },
	[ISSUE_LATENCY] = { "issue_lat", PP_TYPE_UINT, .merge = PP_MERGE_SUM },
	[TRANSLATION_LATENCY] = { "xlat_lat", PP_TYPE_UINT, .merge = PP_MERGE_SUM },
	[PREVIOUS_TARGET] = { "prev_target", PP_TYPE_ID, PP_LOCATION },
};

/* An event, and the operations that are its records. */
struct view {
	pp_id event;
	uint32_t parts;  /* that they must have */
	uint64_t events; /* likewise */
	uint64_t period; /* one in so many is kept */
};

struct spe_decoder {
	struct pp_entry_decoder entries;
	struct pp_spe_parser parser;
	struct pp_counter_clock clock;
	struct view views[10];
	size_t view_count;
	uint64_t passed[CPUS_MAX + 1]; /* operations since the last of an --itrace=i period */
	uint8_t designs[CPUS_MAX + 1];
	bool knows_designs;
	pp_id operations[PP_SPE_BRANCH + 1][256]; /* their names */
	uint64_t unattributed;
	bool any_ticks;
};

static size_t cpu_slot(uint32_t cpu)
{
	return PP_MIN(cpu, CPUS_MAX);
}

static void add_view(struct spe_decoder *decoder, bool wanted, const char *name, struct view view)
{
	struct pp_defs *defs = decoder->entries.host->defs;

	if (!wanted)
		return;
	view.event = pp_add_event(defs, (struct pp_event){ .name = pp_add_string(defs, name) });
	decoder->views[decoder->view_count++] = view;
}

static void add_event_view(struct spe_decoder *decoder, bool wanted, const char *name,
			   enum pp_spe_event event)
{
	add_view(decoder, wanted, name, (struct view){ .events = UINT64_C(1) << event });
}

static void choose_views(struct spe_decoder *decoder)
{
	const struct pp_itrace *itrace = &decoder->entries.host->options->itrace;

	decoder->view_count = 0;
	add_view(decoder, !itrace->selects, PP_TRACE_ARM_SPE, (struct view){ 0 });
	add_event_view(decoder, itrace->l1_cache, "l1d-miss", PP_SPE_L1D_REFILL);
	add_event_view(decoder, itrace->l1_cache, "l1d-access", PP_SPE_L1D_ACCESS);
	add_event_view(decoder, itrace->last_cache, "llc-miss", PP_SPE_LLC_MISS);
	add_event_view(decoder, itrace->last_cache, "llc-access", PP_SPE_LLC_ACCESS);
	add_event_view(decoder, itrace->tlb, "tlb-miss", PP_SPE_TLB_WALK);
	add_event_view(decoder, itrace->tlb, "tlb-access", PP_SPE_TLB_ACCESS);
	add_event_view(decoder, itrace->branches, "branch-miss", PP_SPE_MISPREDICTED);
	add_event_view(decoder, itrace->remote, "remote-access", PP_SPE_REMOTE_ACCESS);
	add_view(decoder, itrace->memory, "memory",
		 (struct view){ .parts = 1 << PP_SPE_MEMORY_OPERATION });
	add_view(decoder, itrace->instructions, "instructions",
		 (struct view){ .period = itrace->unit == PP_PERIOD_INSTRUCTIONS ? itrace->period
										 : 1 });
	pp_entry_check_itrace(&decoder->entries, decoder->view_count,
			      "its letters are f, m, t, a, M, b and i");
	if (itrace->instructions && itrace->unit != PP_PERIOD_INSTRUCTIONS)
		pp_notes_addf(
			decoder->entries.host->notes, PP_LEVEL_INFO, "itrace", 0,
			"SPE takes a period only in operations, as in --itrace=i10i, so every operation is given");
}

static void begin(struct pp_entry_decoder *entries, pp_id trace_event)
{
	struct spe_decoder *decoder = (struct spe_decoder *)entries;
	const struct pp_trace_host *host = entries->host;
	const struct pp_bytes params =
		pp_blob(host->defs, pp_event(host->defs, trace_event).params);
	const uint64_t only_midr = strtoull(pp_meta_get(host->meta, PP_META_CPUID), NULL, 16);

	for (uint32_t cpu = 0; !decoder->knows_designs && cpu <= CPUS_MAX; cpu++) {
		const uint64_t midr = pp_spe_midr(params, cpu < CPUS_MAX ? cpu : PP_NO_CPU);

		decoder->designs[cpu] = (uint8_t)pp_spe_design_of(midr ? midr : only_midr);
	}
	decoder->knows_designs = true;
	decoder->clock = pp_counter_clock_of(host->meta);
	pp_spe_parser_init(&decoder->parser);
	memset(decoder->operations, 0, sizeof(decoder->operations));
	choose_views(decoder);
}

/* Rows */

static inline pp_id locate_code(struct spe_decoder *decoder, const struct pp_place *place,
				uint64_t payload)
{
	static const enum pp_cpumode low_modes[] = { PP_CPUMODE_USER, PP_CPUMODE_KERNEL,
						     PP_CPUMODE_HYPERVISOR, PP_CPUMODE_HYPERVISOR };
	const uint64_t address = pp_spe_address(payload);

	return pp_locate(&decoder->entries.locator, place, address,
			 address >> 63 ? PP_CPUMODE_KERNEL
				       : low_modes[pp_spe_exception_level(payload)],
			 PP_ROLE_CODE);
}

static pp_id locate_data(struct spe_decoder *decoder, const struct pp_place *place,
			 uint64_t payload)
{
	const uint64_t address = pp_spe_address(payload);

	return pp_locate(&decoder->entries.locator, place, address, pp_cpumode_of_address(address),
			 PP_ROLE_DATA);
}

static uint64_t branch_flags(const struct pp_spe_record *record, bool mispredicted)
{
	static const uint32_t roles[4] = { [1] = PP_BRANCH_CALL, [2] = PP_BRANCH_RETURN };
	const uint64_t operation = record->values[PP_SPE_BRANCH_OPERATION];
	const uint64_t events = pp_spe_get(record, PP_SPE_EVENT_BITS);

	return PP_BRANCH | roles[pp_bits(operation, 4, 3)] |
	       (pp_bit(operation, 0) ? PP_BRANCH_CONDITIONAL : 0) |
	       (mispredicted || pp_bit(events, PP_SPE_MISPREDICTED) ? PP_BRANCH_MISS : 0) |
	       (pp_bit(events, PP_SPE_NOT_TAKEN) ? PP_BRANCH_NOT_TAKEN : 0) |
	       (pp_bit(events, PP_SPE_IN_TRANSACTION) ? PP_BRANCH_IN_TX : 0);
}

static uint32_t operation_classes(const struct pp_spe_record *record)
{
	return pp_bits(record->parts, PP_SPE_BRANCH_OPERATION, PP_SPE_OTHER_OPERATION);
}

static pp_id operation_name(struct spe_decoder *decoder, const struct pp_spe_record *record)
{
	const uint32_t class = (uint32_t)__builtin_ctz(operation_classes(record));
	const uint64_t payload = record->values[PP_SPE_OTHER_OPERATION + class];
	pp_id *name = &decoder->operations[class][payload];

	if (PP_UNLIKELY(!*name)) {
		struct pp_buf text = { 0 };

		pp_spe_describe_operation(&text, class, payload);
		*name = pp_add_blob(decoder->entries.host->defs, pp_buf_view(&text));
		pp_buf_free(&text);
	}
	return *name;
}

static inline void copy_part(struct spe_decoder *decoder, const struct pp_spe_record *record,
			     enum pp_spe_part part, enum column column)
{
	if (pp_spe_has(record, part))
		pp_entry_set(&decoder->entries, column, record->values[part]);
}

static void set_details(struct spe_decoder *decoder, const struct pp_spe_record *record,
			uint32_t cpu)
{
	struct pp_entry_decoder *entries = &decoder->entries;
	struct pp_batch *batch = &entries->batch;

	pp_batch_set(batch, PP_COL_WEIGHT, pp_spe_get(record, PP_SPE_TOTAL_LATENCY));
	if (pp_spe_has(record, PP_SPE_MEMORY_OPERATION))
		pp_batch_set(batch, PP_COL_DATA_SRC,
			     pp_spe_data_source(record, decoder->designs[cpu_slot(cpu)]));
	else if (pp_spe_has(record, PP_SPE_BRANCH_OPERATION))
		pp_batch_set(batch, PP_COL_FLAGS,
			     branch_flags(record, entries->host->options->mispred_all));
	if (pp_spe_has(record, PP_SPE_PHYSICAL))
		pp_batch_set(batch, PP_COL_PHYS_ADDR,
			     pp_spe_low_bytes(record->values[PP_SPE_PHYSICAL]));
	if (operation_classes(record))
		pp_entry_set(entries, OPERATION, operation_name(decoder, record));
	pp_entry_set(entries, EXCEPTION_LEVEL, pp_spe_exception_level(record->values[PP_SPE_PC]));
	copy_part(decoder, record, PP_SPE_EVENT_BITS, EVENTS);
	copy_part(decoder, record, PP_SPE_DATA_SOURCE, SOURCE);
	copy_part(decoder, record, PP_SPE_CONTEXT_EL1, CONTEXT);
	copy_part(decoder, record, PP_SPE_CONTEXT_EL2, CONTEXT);
	copy_part(decoder, record, PP_SPE_ISSUE_LATENCY, ISSUE_LATENCY);
	copy_part(decoder, record, PP_SPE_TRANSLATION_LATENCY, TRANSLATION_LATENCY);
}

/* A kernel that runs at EL2 keeps the thread id in that level's register. */
static pp_id thread_of(struct spe_decoder *decoder, const struct pp_entry_source *source,
		       const struct pp_spe_record *record, uint64_t time)
{
	const enum pp_spe_part context =
		pp_spe_has(record, PP_SPE_CONTEXT_EL2) ? PP_SPE_CONTEXT_EL2 : PP_SPE_CONTEXT_EL1;

	if (pp_spe_has(record, context)) {
		const int32_t tid = (int32_t)record->values[context];

		return pp_history_thread(decoder->entries.host->history, tid ? -1 : 0, tid, time);
	}

	const pp_id thread = pp_entry_thread(&decoder->entries, source, time);

	decoder->unattributed += source->cpu != PP_NO_CPU && (!thread || time == PP_NOW);
	return thread;
}

static void fill_row(struct spe_decoder *decoder, const struct pp_entry_source *source,
		     const struct pp_spe_record *record, uint64_t time)
{
	struct pp_batch *batch = &decoder->entries.batch;
	const bool timed = pp_spe_has(record, PP_SPE_TIME);
	const uint64_t moment = timed && decoder->clock.mult ? time : PP_NOW;
	const pp_id thread = thread_of(decoder, source, record, moment);
	const struct pp_place place = pp_entry_place(&decoder->entries, thread, moment);

	if (thread)
		pp_batch_set(batch, PP_COL_THREAD, thread);
	if (source->cpu != PP_NO_CPU)
		pp_batch_set(batch, PP_COL_CPU, source->cpu);
	if (timed)
		pp_batch_set(batch, PP_COL_TIME, time);
	decoder->any_ticks |= timed && !decoder->clock.mult;
	pp_batch_set(batch, PP_COL_IP, locate_code(decoder, &place, record->values[PP_SPE_PC]));
	if (pp_spe_has(record, PP_SPE_VIRTUAL))
		pp_batch_set(batch, PP_COL_ADDR,
			     locate_data(decoder, &place, record->values[PP_SPE_VIRTUAL]));
	else if (pp_spe_has(record, PP_SPE_TARGET))
		pp_batch_set(batch, PP_COL_ADDR,
			     locate_code(decoder, &place, record->values[PP_SPE_TARGET]));
	if (pp_spe_has(record, PP_SPE_PREVIOUS_TARGET))
		pp_entry_set(&decoder->entries, PREVIOUS_TARGET,
			     locate_code(decoder, &place, record->values[PP_SPE_PREVIOUS_TARGET]));
	set_details(decoder, record, source->cpu);
}

static void add_rows(struct spe_decoder *decoder, const struct pp_entry_source *source,
		     const struct pp_spe_record *record)
{
	const uint64_t ticks = pp_spe_get(record, PP_SPE_TIME),
		       events = pp_spe_get(record, PP_SPE_EVENT_BITS);
	const uint64_t time = decoder->clock.mult ? pp_counter_time(&decoder->clock, ticks) : ticks;
	uint64_t *passed = &decoder->passed[cpu_slot(source->cpu)];

	if (pp_spe_has(record, PP_SPE_TIME) &&
	    !pp_time_window_holds(decoder->entries.host->options->time, time))
		return;
	for (size_t i = 0; i < decoder->view_count; i++) {
		const struct view *view = &decoder->views[i];

		if (view->parts & ~record->parts || view->events & ~events)
			continue;
		if (view->period > 1 && ++*passed % view->period)
			continue;
		if (!pp_entry_add_row(&decoder->entries, view->event))
			continue;
		fill_row(decoder, source, record, time);
		if (view->period > 1)
			pp_batch_set(&decoder->entries.batch, PP_COL_PERIOD, view->period);
	}
}

/* Finding the records */

/* Any byte may look like the header of a PC, so a record after damage must be beyond doubt. */
static bool is_convincing(const struct pp_spe_record *record)
{
	const uint32_t above_address = pp_bits(record->values[PP_SPE_PC], 60, 52);

	return (above_address == 0 || above_address == 0xf) && operation_classes(record);
}

/* A record at the very end, which lacks no more than its timestamp. */
static bool is_all_but_ended(const struct pp_spe_record *record)
{
	return pp_spe_has(record, PP_SPE_MEMORY_OPERATION) && pp_spe_has(record, PP_SPE_VIRTUAL) &&
	       pp_spe_has(record, PP_SPE_EVENT_BITS) && pp_spe_has(record, PP_SPE_TOTAL_LATENCY) &&
	       pp_spe_has(record, PP_SPE_DATA_SOURCE);
}

static size_t distance_to_record(const struct pp_entry_source *source, struct pp_bytes bytes)
{
	if (source->state == IN_STEP)
		return pp_spe_padding(bytes);

	const uint8_t *found = memchr(bytes.data, PC_HEADER, bytes.size);

	return found ? (size_t)(found - bytes.data) : bytes.size;
}

static void note_doubts(struct spe_decoder *decoder)
{
	struct pp_notes *notes = decoder->entries.host->notes;

	if (decoder->unattributed)
		pp_notes_addf(
			notes, PP_LEVEL_WARNING, "unknown-thread", decoder->unattributed,
			"SPE records cannot be tied to a thread for certain; record with ts_enable=1 and context switches, or per thread");
	if (decoder->any_ticks)
		pp_notes_addf(
			notes, PP_LEVEL_INFO, "time-in-ticks", 0,
			"the input does not give the rate of the SPE counter, so times count its ticks as nanoseconds");
	decoder->unattributed = 0;
	decoder->any_ticks = false;
}

static size_t decode(struct pp_entry_decoder *entries, struct pp_entry_source *source,
		     struct pp_bytes bytes, bool last)
{
	struct spe_decoder *decoder = (struct spe_decoder *)entries;
	struct pp_spe_record record = { 0 };
	size_t at = 0, size = 0;

	while ((at +=
		distance_to_record(source, (struct pp_bytes){ bytes.data + at, bytes.size - at })) <
	       bytes.size) {
		const enum pp_spe_outcome outcome = pp_spe_parse(
			&decoder->parser, (struct pp_bytes){ bytes.data + at, bytes.size - at },
			source->offset + at, &record, &size);
		const bool usable = outcome == PP_SPE_WHOLE ||
				    (outcome == PP_SPE_UNENDED && is_all_but_ended(&record));

		if (!last && (outcome == PP_SPE_UNENDED || outcome == PP_SPE_UNFINISHED))
			break;
		if (usable && pp_spe_has(&record, PP_SPE_PC) &&
		    (source->state == IN_STEP || is_convincing(&record))) {
			add_rows(decoder, source, &record);
			source->state = IN_STEP;
			at += size;
		} else if (source->state == IN_STEP && outcome <= PP_SPE_UNENDED &&
			   record.parts <= 1) {
			at += size; /* alignment or an end, and nothing else */
		} else {
			if (source->state == IN_STEP)
				pp_entry_damage(entries, source->offset + at);
			source->state = SEEKING;
			at++;
		}
	}
	note_doubts(decoder);
	return at;
}

static size_t dump(struct pp_entry_decoder *entries, struct pp_entry_source *source,
		   struct pp_bytes bytes, bool last)
{
	size_t at = 0;

	while (bytes.size - at > (last ? 0 : DUMP_WIDTH)) {
		const uint8_t *start = bytes.data + at;
		struct pp_spe_packet packet = pp_spe_packet_at(
			(struct pp_bytes){ start, bytes.size - at }, source->offset + at);

		while (packet.type == PP_SPE_PAD &&
		       packet.size < PP_MIN(DUMP_WIDTH, bytes.size - at) && !start[packet.size])
			packet.size++;
		pp_entry_dump_bytes(entries, source->offset - source->start + at,
				    (struct pp_bytes){ start, packet.size }, DUMP_WIDTH);
		pp_spe_describe(&entries->text, packet);
		pp_buf_byte(&entries->text, '\n');
		at += packet.size;
	}
	return at;
}

struct pp_trace_decoder *pp_spe_decoder_create(const struct pp_trace_host *host)
{
	static const struct pp_entry_format format = { "Arm SPE", sizeof(struct spe_decoder),
						       decode,    dump,
						       begin,     columns };

	return pp_entry_decoder_create(host, &format);
}
