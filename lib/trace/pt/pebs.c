#include "trace/pt/pebs.h"

#include "stream/attr.h"
#include "trace/pt/pebs_items.h"
#include "trace/pt/pebs_source.h"
#include "trace/pt/synth.h"

enum {
	XMM_MASK_SHIFT = 32,
	BRANCH_CYCLES_SHIFT = 4,
	BRANCHES_MAX = (PP_PT_XMM - PP_PT_BRANCHES_0) * (PP_PT_BLOCK_ITEMS / PP_PT_BRANCH_ITEMS),
};

/* In its blocks of branches, locations stand for the addresses. */
struct record {
	struct pp_pt_pebs_items blocks;
	const struct pp_pt_event *event;
};

static struct pp_attr attr_of(const struct pp_defs *defs, pp_id event)
{
	return pp_attr_parse(pp_blob(defs, pp_event(defs, event).attr));
}

static void add_registers(struct pp_batch *batch, const struct pp_pt_pebs_items *blocks,
			  uint64_t wanted)
{
	/* 1 + the item for each bit of perf's mask: AX BX CX DX SI DI BP SP IP FLAGS, and R8 on. */
	static const uint8_t items[XMM_MASK_SHIFT] = { 3, 6,         4,  5,  9,  10, 8,  7,  2,
						       1, [16] = 11, 12, 13, 14, 15, 16, 17, 18 };
	uint64_t values[64], mask = 0;
	size_t count = 0;

	for (size_t bit = 0; bit < PP_COUNT(values); bit++) {
		const size_t block = bit < XMM_MASK_SHIFT ? PP_PT_REGISTERS : PP_PT_XMM;
		const size_t item = bit < XMM_MASK_SHIFT ? items[bit] : 1 + bit - XMM_MASK_SHIFT;

		if (item && wanted >> bit & 1 && pp_pt_has_item(blocks, block, item - 1)) {
			values[count++] = blocks->values[block][item - 1];
			mask |= UINT64_C(1) << bit;
		}
	}
	if (!count)
		return;
	pp_batch_set(batch, PP_COL_INTR_ABI,
		     blocks->narrow ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64);
	pp_batch_set(batch, PP_COL_INTR_MASK, mask);
	memcpy(pp_batch_set_list(batch, PP_COL_INTR_REGS, count), values, count * sizeof(*values));
}

/* From the format of MSR_LBR_INFO. */
static uint64_t branch_info(uint64_t info)
{
	return (pp_bit(info, 63) ? PP_BRANCH_INFO_MISPREDICTED : PP_BRANCH_INFO_PREDICTED) |
	       (pp_bit(info, 62) ? PP_BRANCH_INFO_IN_TX : 0u) |
	       (pp_bit(info, 61) ? PP_BRANCH_INFO_ABORT : 0u) |
	       (info & 0xffff) << BRANCH_CYCLES_SHIFT;
}

/* Returns whether there were any. */
static bool add_branches(struct pp_batch *batch, const struct pp_pt_pebs_items *blocks)
{
	const uint64_t *branches[BRANCHES_MAX];
	size_t count = 0;

	for (size_t block = PP_PT_BRANCHES_0; block < PP_PT_XMM; block++)
		for (size_t item = 0; item + PP_PT_BRANCH_ITEMS <= PP_PT_BLOCK_ITEMS;
		     item += PP_PT_BRANCH_ITEMS)
			if ((blocks->present[block] >> item & 7) == 7)
				branches[count++] = &blocks->values[block][item];
	if (!count)
		return false;

	uint64_t *from = pp_batch_set_list(batch, PP_COL_BRANCH_FROM, count);
	uint64_t *to = pp_batch_set_list(batch, PP_COL_BRANCH_TO, count);
	uint64_t *info = pp_batch_set_list(batch, PP_COL_BRANCH_INFO, count);

	for (size_t i = 0; i < count; i++) {
		from[i] = branches[i][0];
		to[i] = branches[i][1];
		info[i] = branch_info(branches[i][2]);
	}
	return true;
}

/* Newer cores give the cache's latency in the high word, and the instruction's in the low. */
static void add_weight(struct pp_batch *batch, const struct pp_pt_pebs_items *blocks)
{
	const uint64_t latency = pp_pt_item(blocks, PP_PT_MEMORY, PP_PT_MEMORY_LATENCY);
	const uint64_t weight = latency >> 32 ? latency >> 32 & 0xffff : latency;

	if (latency >> 32)
		pp_batch_set(batch, PP_COL_INS_LAT, latency & 0xffff);
	if (blocks->present[PP_PT_MEMORY])
		pp_batch_set(batch, PP_COL_WEIGHT,
			     weight ? weight
				    : (uint32_t)pp_pt_item(blocks, PP_PT_MEMORY, PP_PT_MEMORY_TSX));
}

/* After XABORT, AX has bit 0 set and the code in its fourth byte. */
static uint64_t transaction_of(const struct pp_pt_pebs_items *blocks)
{
	const uint64_t causes = pp_pt_item(blocks, PP_PT_MEMORY, PP_PT_MEMORY_TSX) >> 32 & 0xff;
	const uint64_t ax = pp_pt_item(blocks, PP_PT_REGISTERS, PP_PT_REGISTER_AX);

	return causes |
	       (causes & PERF_TXN_TRANSACTION && ax & 1 ? (ax >> 24 & 0xff) << PERF_TXN_ABORT_SHIFT
							: 0);
}

static void add_sample(struct pp_pt_output *output, struct pp_pt_state *state,
		       const struct record *record, pp_id event)
{
	const struct pp_pt_pebs_items *blocks = &record->blocks;
	const struct pp_attr attr = attr_of(output->host->defs, event);
	const uint64_t tsc = pp_pt_item(blocks, PP_PT_BASICS, PP_PT_BASIC_TSC);
	struct pp_batch *batch = &output->records.batch;

	if (pp_pt_skips(output))
		return;
	pp_pt_record(&output->records, (struct pp_pt_origin){ event, state->thread, state->cpu },
		     record->event->ip ? record->event->ip : pp_pt_nowhere(output),
		     pp_pt_time(&output->clock, tsc ? tsc : state->tsc));
	if (attr.period && !(attr.flags & PP_ATTR_FREQ))
		pp_batch_set(batch, PP_COL_PERIOD, attr.period);
	if (record->event->data)
		pp_batch_set(batch, PP_COL_ADDR, record->event->data);
	if (attr.sample_type & PERF_SAMPLE_TRANSACTION)
		pp_batch_set(batch, PP_COL_TRANSACTION, transaction_of(blocks));
	if (attr.sample_type & PERF_SAMPLE_DATA_SRC &&
	    pp_pt_has_item(blocks, PP_PT_MEMORY, PP_PT_MEMORY_SOURCE))
		pp_batch_set(batch, PP_COL_DATA_SRC,
			     pp_pebs_source(pp_meta_get(output->host->meta, PP_META_CPUID),
					    attr.config,
					    blocks->values[PP_PT_MEMORY][PP_PT_MEMORY_SOURCE]));
	add_weight(batch, blocks);
	/* With no event to go by, all that the record holds is given. */
	add_registers(batch, blocks, attr.sample_type ? attr.regs_intr : UINT64_MAX);
	pp_pt_synth_context(output, state, !add_branches(batch, blocks));
}

/* The recorded event that has a hardware counter now, or 0. */
static pp_id event_of_counter(const struct pp_pt_output *output, const struct pp_pt_state *state,
			      uint32_t counter)
{
	const struct pp_defs *defs = output->host->defs;
	const uint64_t time = pp_pt_time(output->params, state->tsc);
	const uint32_t order = pp_sideband_counter_event(
		output->host->sideband,
		pp_trace_source(state->cpu, pp_thread(defs, state->thread).tid), counter,
		time ? time : PP_NOW);

	for (pp_id id = 1; order && id < pp_defs_end(defs, PP_EVENT); id++)
		if (pp_event(defs, id).order == order)
			return id;
	return 0;
}

void pp_pt_add_pebs(struct pp_pt_output *output, struct pp_pt_state *state,
		    const struct pp_pt_event *event)
{
	struct record record = { .blocks.narrow = event->payload, .event = event };

	for (const struct pp_pt_event *item = event - event->item; item < event; item++)
		pp_pt_set_item(&record.blocks, item->item / PP_PT_BLOCK_ITEMS,
			       item->item % PP_PT_BLOCK_ITEMS, item->ip ? item->ip : item->payload);

	uint64_t counters = pp_pt_item(&record.blocks, PP_PT_BASICS, PP_PT_BASIC_COUNTERS);
	bool unclaimed = !counters;

	for (; counters; counters &= counters - 1) {
		const pp_id owner =
			event_of_counter(output, state, (uint32_t)__builtin_ctzll(counters));

		if (owner)
			add_sample(output, state, &record, owner);
		unclaimed |= !owner;
	}
	if (unclaimed)
		add_sample(output, state, &record,
			   pp_pt_origin_of(output, state, PP_PT_EVENTS + PP_PT_ON_PEBS).event);
}
