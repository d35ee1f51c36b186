/* Arm SPE: one record for each sampled operation, or perf's views of them under --itrace. */
#include "trace/counter.h"
#include "trace/entries.h"
#include "trace/spe/describe.h"
#include "trace/spe/layout.h"
#include "trace/spe/rows.h"

enum {
	PC_HEADER = 0xb0,
	DUMP_WIDTH = 16,
	CPUS_MAX = 4096, /* whose designs are told apart */
};

enum state {
	IN_STEP,
	SEEKING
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
	struct pp_spe_layouts layouts;
	struct pp_spe_block found, chosen;
	struct pp_spe_labels labels; /* of `chosen` */
	struct pp_spe_rows rows;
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
	choose_views(decoder);
	decoder->rows =
		(struct pp_spe_rows){ entries, decoder->clock.mult, decoder->views[0].event };
}

/* From records to rows */

static void send_chosen(struct spe_decoder *decoder)
{
	pp_spe_rows_send(&decoder->rows, &decoder->chosen, &decoder->labels);
	decoder->chosen.count = 0;
}

/* Chooses a record that was found, once for each view of it. */
static void choose(struct spe_decoder *decoder, size_t index)
{
	const struct pp_spe_block *found = &decoder->found;
	const uint64_t events = pp_spe_block_get(found, index, PP_SPE_EVENT_BITS);
	uint64_t *passed = &decoder->passed[cpu_slot(decoder->rows.source->cpu)];

	if (pp_spe_block_has(found, index, PP_SPE_TIME) &&
	    !pp_time_window_holds(decoder->entries.host->options->time,
				  found->values[PP_SPE_TIME][index]))
		return;
	for (size_t i = 0; i < decoder->view_count; i++) {
		const struct view *view = &decoder->views[i];

		if (view->parts & ~found->parts[index] || view->events & ~events)
			continue;
		if ((view->period > 1 && ++*passed % view->period) ||
		    pp_entry_skips(&decoder->entries))
			continue;
		decoder->labels.events[decoder->chosen.count] = view->event;
		decoder->labels.periods[decoder->chosen.count] = view->period;
		pp_spe_block_copy(&decoder->chosen, found, index);
		if (decoder->chosen.count == PP_SPE_BLOCK)
			send_chosen(decoder);
	}
}

/* Whether each record is one row, as it is by default. */
static bool keeps_all(const struct pp_trace_host *host)
{
	return !host->options->itrace.selects && !*host->skip && !host->options->time.start &&
	       host->options->time.end == UINT64_MAX;
}

static void use_found(struct spe_decoder *decoder)
{
	struct pp_spe_block *found = &decoder->found;
	const struct pp_counter_clock clock = decoder->clock;
	uint64_t *times = found->values[PP_SPE_TIME];

	for (size_t i = 0, count = clock.mult ? found->count : 0; i < count; i++)
		times[i] = pp_counter_time(&clock, times[i]);
	if (keeps_all(decoder->entries.host)) {
		send_chosen(decoder);
		pp_spe_rows_send(&decoder->rows, found, NULL);
	} else {
		for (size_t i = 0; i < found->count; i++)
			choose(decoder, i);
	}
	found->count = 0;
}

/* Finding the records */

/* Any byte may look like the header of a PC, so a record after damage must be beyond doubt. */
static bool is_convincing(const struct pp_spe_record *record)
{
	const uint32_t above_address = pp_bits(record->values[PP_SPE_PC], 60, 52);

	return (above_address == 0 || above_address == 0xf) && pp_spe_classes(record);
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

/* Takes one record, or what stands in its place. Returns the size; 0 if it needs more bytes. */
static size_t parse_one(struct spe_decoder *decoder, struct pp_entry_source *source,
			struct pp_bytes bytes, uint64_t offset, bool last)
{
	const size_t lead = distance_to_record(source, bytes);
	struct pp_spe_record record = { 0 };
	size_t size = 0;

	if (lead == bytes.size)
		return lead;

	const enum pp_spe_outcome outcome = pp_spe_parse(
		&decoder->parser, (struct pp_bytes){ bytes.data + lead, bytes.size - lead },
		offset + lead, &record, &size);
	const bool usable =
		outcome == PP_SPE_WHOLE || (outcome == PP_SPE_UNENDED && is_all_but_ended(&record));

	if (!last && (outcome == PP_SPE_UNENDED || outcome == PP_SPE_UNFINISHED))
		return lead;
	if (usable && pp_spe_has(&record, PP_SPE_PC) &&
	    (source->state == IN_STEP || is_convincing(&record))) {
		if (source->state == IN_STEP && outcome == PP_SPE_WHOLE)
			pp_spe_learn(&decoder->layouts,
				     (struct pp_bytes){ bytes.data, lead + size });
		pp_spe_block_add(&decoder->found, &record);
		source->state = IN_STEP;
		return lead + size;
	}
	if (source->state == IN_STEP && outcome <= PP_SPE_UNENDED && record.parts <= 1)
		return lead + size; /* alignment or an end, and nothing else */
	if (source->state == IN_STEP)
		pp_entry_damage(&decoder->entries, offset + lead);
	source->state = SEEKING;
	return lead + 1;
}

static size_t decode(struct pp_entry_decoder *entries, struct pp_entry_source *source,
		     struct pp_bytes bytes, bool last)
{
	struct spe_decoder *decoder = (struct spe_decoder *)entries;
	size_t at = 0;

	decoder->rows.source = source;
	decoder->rows.design = decoder->designs[cpu_slot(source->cpu)];
	for (size_t size; at < bytes.size; at += size) {
		const struct pp_bytes rest = { bytes.data + at, bytes.size - at };

		size = source->state == IN_STEP
			       ? pp_spe_take_known(&decoder->layouts, rest, &decoder->found)
			       : 0;
		if (!size && !(size = parse_one(decoder, source, rest, source->offset + at, last)))
			break;
		if (decoder->found.count == PP_SPE_BLOCK)
			use_found(decoder);
	}
	use_found(decoder);
	send_chosen(decoder);
	pp_spe_rows_finish(&decoder->rows);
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
						       begin,     .timed = true };

	return pp_entry_decoder_create(host, &format);
}
