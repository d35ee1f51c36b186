/* Intel's Branch Trace Store: one record for each taken branch. */
#include "base/cursor.h"
#include "trace/branch_flags.h"
#include "trace/bts/stacks.h"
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
	struct pp_trace_decoder frame; /* what the entries' frame does, which this adds to */
	struct pp_image *image;
	struct pp_bts_stacks stacks;
	struct known {
		pp_id location;
		struct pp_x86_insn insn;
	} known[KNOWN_SLOTS];
};

/* The words of AUXTRACE_INFO: PMU type, shift, mult, zero, whether those hold, snapshot mode. */
static void take_params(struct bts_decoder *decoder, struct pp_bytes params)
{
	struct pp_cursor in = pp_cursor_over(params, false);

	pp_cursor_u64(&in);
	decoder->clock.shift = pp_cursor_u64(&in);
	decoder->clock.mult = pp_cursor_u64(&in);
	decoder->clock.zero = pp_cursor_u64(&in);
	if (!pp_cursor_u64(&in))
		decoder->clock.mult = 0;
	decoder->entries.snapshot_step = pp_cursor_u64(&in) ? ENTRY_SIZE : 0;
}

static void begin(struct pp_entry_decoder *entries, pp_id trace_event)
{
	struct bts_decoder *decoder = (struct bts_decoder *)entries;
	const struct pp_itrace *itrace = &entries->host->options->itrace;
	struct pp_defs *defs = entries->host->defs;

	if (trace_event)
		take_params(decoder, pp_blob(defs, pp_event(defs, trace_event).params));
	pp_image_forget(decoder->image);
	memset(decoder->known, 0, sizeof(decoder->known));
	decoder->event =
		pp_add_event(defs, (struct pp_event){ .name = pp_add_string(defs, "branches"),
						      .flags = PP_EVENT_EXACT });
	pp_entry_check_itrace(entries,
			      !itrace->selects || itrace->branches || entries->host->options->calls,
			      "its letters are b, c and r");
}

/* Its size is 0, with a note, if it cannot be read. */
static struct pp_x86_insn insn_at(struct bts_decoder *decoder, pp_id source)
{
	const struct pp_trace_host *host = decoder->entries.host;
	struct known *known = &decoder->known[source % KNOWN_SLOTS];

	if (known->location == source)
		return known->insn;

	struct pp_location location = pp_location(host->defs, source);

	if (!location.mapping)
		location.mapping = pp_image_mapping(decoder->image, PP_KERNEL_PID, PP_NOW,
						    location.address, false);

	const char *problem =
		location.mapping
			? pp_image_problem(decoder->image, location.mapping)
			: "nothing is mapped there; give the binary with --elf FILE[:BASE]";

	if (problem)
		pp_notes_addf(
			host->notes, PP_LEVEL_WARNING, "no-code", 0,
			"without their code, some branches cannot be told from calls and returns: %s",
			problem);
	*known = (struct known){ source, pp_bts_read_insn(decoder->image, location) };
	return known->insn;
}

static uint32_t classify(struct pp_x86_insn insn, uint64_t from, uint64_t to)
{
	if (!from || !to)
		return PP_BRANCH | (from ? PP_BRANCH_TRACE_END : PP_BRANCH_TRACE_BEGIN);
	if (insn.size && !(from >> 63) && to >> 63 && insn.kind != PP_INSN_SYSCALL)
		return PP_BRANCH | PP_BRANCH_CALL | PP_BRANCH_ASYNC | PP_BRANCH_INTERRUPT;
	return pp_branch_flags_of(insn.kind);
}

/* Returns whether it was wanted. */
static bool add_branch(struct bts_decoder *decoder, const struct pp_bts_branch *branch)
{
	struct pp_entry_decoder *entries = &decoder->entries;
	const struct pp_trace_options *options = entries->host->options;

	if (((options->itrace.selects || options->calls) &&
	     !pp_itrace_wants_branch(&options->itrace, branch->flags)) ||
	    !pp_entry_add_row(entries, decoder->event))
		return false;
	if (branch->thread)
		pp_batch_set(&entries->batch, PP_COL_THREAD, branch->thread);
	if (branch->cpu != PP_NO_CPU)
		pp_batch_set(&entries->batch, PP_COL_CPU, branch->cpu);
	pp_batch_set(&entries->batch, PP_COL_IP, branch->from);
	pp_batch_set(&entries->batch, PP_COL_ADDR, branch->to);
	pp_batch_set(&entries->batch, PP_COL_FLAGS,
		     branch->flags | (options->mispred_all ? PP_BRANCH_MISS : 0));
	return true;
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

		struct pp_bts_branch branch = { thread, .cpu = source->cpu };

		branch.from = locate(decoder, &place, from);
		branch.to = locate(decoder, &place, to);
		if (from)
			branch.insn = insn_at(decoder, branch.from);
		branch.flags = classify(branch.insn, from, to);

		const bool has_row = add_branch(decoder, &branch);

		if (options->stacks || options->calls || options->itrace.callchain)
			pp_bts_stacks_follow(&decoder->stacks, &branch, has_row);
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

static void flush(struct pp_trace_decoder *base, bool last)
{
	struct bts_decoder *decoder = (struct bts_decoder *)base;

	decoder->frame.flush(base, last);
	if (last) {
		pp_thread_contexts_finish(&decoder->stacks.contexts, decoder->entries.host->notes);
		pp_entry_send(&decoder->entries);
	}
}

static void carry(struct pp_trace_decoder *base, struct pp_importer *importer)
{
	pp_bts_stacks_carry(&((struct bts_decoder *)base)->stacks, importer);
}

static void destroy(struct pp_trace_decoder *base)
{
	struct bts_decoder *decoder = (struct bts_decoder *)base;

	pp_bts_stacks_deinit(&decoder->stacks);
	pp_image_destroy(decoder->image);
	decoder->frame.destroy(base);
}

struct pp_trace_decoder *pp_bts_decoder_create(const struct pp_trace_host *host)
{
	static const struct pp_entry_format format = { "Intel BTS",
						       sizeof(struct bts_decoder),
						       decode,
						       dump,
						       begin,
						       &pp_instructions_column,
						       .makes_stacks = true };
	struct pp_trace_decoder *base = pp_entry_decoder_create(host, &format);
	struct bts_decoder *decoder = (struct bts_decoder *)base;

	decoder->frame = *base;
	base->flush = flush;
	base->carry = carry;
	base->destroy = destroy;
	decoder->image = pp_image_create(host);
	pp_bts_stacks_init(&decoder->stacks, &decoder->entries, decoder->image);
	return base;
}
