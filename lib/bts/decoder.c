#include "bts/decoder.h"

#include "base/bits.h"
#include "base/cursor.h"
#include "pt/insn.h"
#include "trace/branch_flags.h"
#include "trace/counter.h"
#include "trace/entries.h"

#include <inttypes.h>

enum {
	ENTRY_SIZE = 24, /* from, to, and a word with one flag */
	PREDICTED_BIT = 4,
	KNOWN_SLOTS = 1 << 15,
};

struct bts_decoder {
	struct pp_entry_decoder entries;
	pp_id event;
	struct pp_counter_clock clock;
	struct known {
		pp_id location;
		uint32_t flags; /* of the instruction there; 0 if it cannot be read */
	} known[KNOWN_SLOTS];
};

/* The words of AUXTRACE_INFO: PMU type, shift, mult, zero, whether those hold, snapshot mode. */
static void take_params(struct bts_decoder *decoder, struct pp_bytes params)
{
	struct pp_cursor in = pp_cursor_over(params, false);

	pp_take_u64(&in);
	decoder->clock.shift = pp_take_u64(&in);
	decoder->clock.mult = pp_take_u64(&in);
	decoder->clock.zero = pp_take_u64(&in);
	if (!pp_take_u64(&in))
		decoder->clock.mult = 0;
	decoder->entries.snapshot_step = pp_take_u64(&in) ? ENTRY_SIZE : 0;
}

static void begin(struct pp_entry_decoder *entries, pp_id trace_event)
{
	struct bts_decoder *decoder = (struct bts_decoder *)entries;
	const struct pp_itrace *itrace = &entries->host->options->itrace;
	struct pp_defs *defs = entries->host->defs;

	if (trace_event)
		take_params(decoder, pp_blob(defs, pp_event(defs, trace_event).params));
	memset(decoder->known, 0, sizeof(decoder->known));
	decoder->event =
		pp_add_event(defs, (struct pp_event){ .name = pp_add_string(defs, "branches"),
						      .flags = PP_EVENT_EXACT });
	pp_entry_check_itrace(entries, !itrace->selects || itrace->branches,
			      "its letters are b, c and r");
}

/* The flags of the instruction at a location, or 0 with a note. */
static uint32_t read_flags(const struct pp_trace_host *host, struct pp_location location)
{
	const struct pp_mapping mapping = pp_mapping(host->defs, location.mapping);
	const struct pp_binary *binary =
		location.mapping ? pp_binaries_find(host->binaries, host->defs, mapping.module)
				 : NULL;
	uint64_t offset = pp_location_offset(host->defs, location);

	if (!binary || !binary->file) {
		pp_notes_addf(
			host->notes, PP_LEVEL_WARNING, "no-code", 0,
			"without their code, some branches cannot be told from calls and returns: %s",
			binary ? binary->problem
			       : "nothing is mapped there; give the binary with --elf FILE[:BASE]");
		return 0;
	}
	if ((mapping.flags & PP_MAPPING_VADDR || location.cpumode == PP_CPUMODE_KERNEL) &&
	    !pp_elf_offset(binary->file,
			   mapping.flags & PP_MAPPING_VADDR ? offset : location.address, &offset))
		return 0;

	struct pp_cursor in = pp_cursor_over(binary->file->bytes, false);

	pp_take(&in, offset);

	const struct pp_x86_insn insn =
		pp_x86_decode(pp_take(&in, pp_cursor_left(&in)), location.address,
			      binary->file->header.e_machine == EM_386 ? 32 : 64);

	return insn.size ? pp_branch_flags_of(insn.kind) : 0;
}

static uint32_t classify(struct bts_decoder *decoder, pp_id source, uint64_t from, uint64_t to)
{
	const struct pp_trace_host *host = decoder->entries.host;
	struct known *known = &decoder->known[source % KNOWN_SLOTS];

	if (!from || !to)
		return PP_BRANCH | (from ? PP_BRANCH_TRACE_END : PP_BRANCH_TRACE_BEGIN);
	if (known->location != source)
		*known =
			(struct known){ source, read_flags(host, pp_location(host->defs, source)) };
	if (known->flags && !(from >> 63) && to >> 63 &&
	    known->flags != pp_branch_flags_of(PP_INSN_SYSCALL))
		return PP_BRANCH | PP_BRANCH_CALL | PP_BRANCH_ASYNC | PP_BRANCH_INTERRUPT;
	return known->flags | PP_BRANCH;
}

static pp_id locate(struct bts_decoder *decoder, const struct pp_place *place, uint64_t address)
{
	return pp_locate(&decoder->entries.locator, place, address, pp_cpumode_of_address(address),
			 PP_ROLE_CODE);
}

static size_t decode(struct pp_entry_decoder *entries, struct pp_entry_source *source,
		     struct pp_bytes bytes, bool last)
{
	struct bts_decoder *decoder = (struct bts_decoder *)entries;
	const struct pp_trace_options *options = entries->host->options;
	/* Entries have no time. When they were collected is the nearest that is known. */
	const uint64_t time = decoder->clock.mult && source->reference
				      ? pp_counter_time(&decoder->clock, source->reference)
				      : PP_NOW;
	const pp_id thread = pp_entry_thread(entries, source, time);
	const struct pp_place place = pp_entry_place(entries, thread, time);
	size_t at = 0;

	(void)last;
	for (; bytes.size - at >= ENTRY_SIZE; at += ENTRY_SIZE) {
		const uint64_t from = pp_load_le64(bytes.data + at),
			       to = pp_load_le64(bytes.data + at + 8);

		if (!from && !to)
			continue;

		const pp_id ip = locate(decoder, &place, from);
		const uint32_t flags = classify(decoder, ip, from, to);

		if ((options->itrace.selects && !pp_itrace_wants_branch(&options->itrace, flags)) ||
		    !pp_entry_add_row(entries, decoder->event))
			continue;
		if (thread)
			pp_batch_set(&entries->batch, PP_COL_THREAD, thread);
		if (source->cpu != PP_NO_CPU)
			pp_batch_set(&entries->batch, PP_COL_CPU, source->cpu);
		pp_batch_set(&entries->batch, PP_COL_IP, ip);
		pp_batch_set(&entries->batch, PP_COL_ADDR, locate(decoder, &place, to));
		pp_batch_set(&entries->batch, PP_COL_FLAGS,
			     flags | (options->mispred_all ? PP_BRANCH_MISS : 0));
	}
	return at;
}

static size_t dump(struct pp_entry_decoder *entries, struct pp_entry_source *source,
		   struct pp_bytes bytes, bool last)
{
	size_t at = 0;

	(void)last;
	for (; bytes.size - at >= ENTRY_SIZE; at += ENTRY_SIZE) {
		const uint8_t *entry = bytes.data + at;

		pp_entry_dump_bytes(entries, source->offset - source->start + at,
				    (struct pp_bytes){ entry, ENTRY_SIZE }, ENTRY_SIZE);
		pp_buf_printf(&entries->text, "%" PRIx64 " -> %" PRIx64 " %s\n",
			      pp_load_le64(entry), pp_load_le64(entry + 8),
			      pp_bit(entry[16], PREDICTED_BIT) ? "pred" : "miss");
	}
	return at;
}

struct pp_trace_decoder *pp_bts_decoder_create(const struct pp_trace_host *host)
{
	static const struct pp_entry_format format = { "Intel BTS", sizeof(struct bts_decoder),
						       decode, dump, begin };

	return pp_entry_decoder_create(host, &format);
}
