#include "analyze/embed/embedder.h"

#include "base/map.h"
#include "base/parse.h"
#include "base/ranges.h"
#include "code/kernel/identity.h"
#include "code/symbols/jitdump.h"
#include "stream/trace.h"
#include "trace/pt/targets.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

struct pp_embedder {
	const struct pp_defs *defs;
	struct pp_packer *packer;
	struct pp_notes *notes; /* during a call */
	PP_VEC(struct pp_pt_targets) buffers;
	struct pp_map buffer_places; /* a trace buffer's number -> 1 + index in `buffers` */
	bool jit_ran, kernel_traced;

	/* What is valid only for the current definitions. */
	pp_id locations_seen, mappings_seen;
	PP_VEC(bool) hit;         /* by module */
	struct pp_ranges not_hit; /* code; the values are mappings */
};

struct pp_embedder *pp_embedder_create(const struct pp_defs *defs,
				       const struct pp_embed_options *options)
{
	struct pp_embedder *embedder = pp_alloc(1, sizeof(*embedder));

	*embedder = (struct pp_embedder){ defs, pp_packer_create(defs, options) };
	return embedder;
}

static void forget_ids(struct pp_embedder *embedder)
{
	embedder->locations_seen = embedder->mappings_seen = 0;
	PP_VEC_FREE(&embedder->hit);
	PP_VEC_FREE(&embedder->not_hit.list);
}

static void forget_stream(struct pp_embedder *embedder)
{
	for (size_t i = 0; i < embedder->buffers.count; i++)
		pp_buf_free(&embedder->buffers.items[i].rest);
	PP_VEC_FREE(&embedder->buffers);
	pp_map_free(&embedder->buffer_places);
	embedder->jit_ran = embedder->kernel_traced = false;
}

void pp_embedder_destroy(struct pp_embedder *embedder)
{
	if (!embedder)
		return;
	forget_ids(embedder);
	forget_stream(embedder);
	pp_packer_destroy(embedder->packer);
	free(embedder);
}

static bool is_kernel(struct pp_module module)
{
	return module.kind == PP_MODULE_KERNEL || module.kind == PP_MODULE_KMOD;
}

static bool may_be_code(struct pp_mapping mapping)
{
	return !mapping.prot || mapping.prot & PROT_EXEC;
}

static bool is_hit(const struct pp_embedder *embedder, pp_id mapping)
{
	const pp_id module = pp_mapping(embedder->defs, mapping).module;

	return !module || (module < embedder->hit.count && embedder->hit.items[module]);
}

static void hit(struct pp_embedder *embedder, pp_id mapping_id, bool code)
{
	const struct pp_defs *defs = embedder->defs;

	if (is_hit(embedder, mapping_id))
		return;

	const pp_id id = pp_mapping(defs, mapping_id).module;
	const struct pp_module module = pp_module(defs, id);

	if (module.kind == PP_MODULE_ANON && !code)
		return;
	PP_VEC_EXTEND(&embedder->hit, (size_t)id + 1)[id] = true;
	embedder->jit_ran |= module.kind == PP_MODULE_ANON;
	if (is_kernel(module) && pp_kernel_identity(defs).module)
		pp_pack_module(embedder->packer, pp_kernel_identity(defs).module, embedder->notes);
	else if (module.kind == PP_MODULE_VDSO ||
		 (module.kind == PP_MODULE_FILE &&
		  !pp_is_jitdump_path(pp_string(defs, module.path))))
		pp_pack_module(embedder->packer, id, code ? embedder->notes : NULL);
}

/* Once an address has its name, the kernel's list and a JIT's map are of no more use. */
static bool needs_no_file(const struct pp_defs *defs, struct pp_location location)
{
	const struct pp_module module = pp_location_module(defs, location);

	return location.frame && (is_kernel(module) || module.kind == PP_MODULE_ANON) &&
	       !(pp_symbol(defs, pp_frame(defs, location.frame).symbol).flags & PP_SYMBOL_UNKNOWN);
}

static void see_locations(struct pp_embedder *embedder)
{
	const struct pp_defs *defs = embedder->defs;

	while (embedder->locations_seen + 1 < pp_defs_end(defs, PP_LOCATION)) {
		const struct pp_location location = pp_location(defs, ++embedder->locations_seen);
		const bool data = location.role == PP_ROLE_DATA || location.role == PP_ROLE_REGION;

		if (!needs_no_file(defs, location))
			hit(embedder, location.mapping,
			    !data && may_be_code(pp_mapping(defs, location.mapping)));
	}
}

static void see_mappings(struct pp_embedder *embedder)
{
	struct pp_ranges *ranges = &embedder->not_hit;
	const size_t before = ranges->list.count;
	size_t kept = 0;

	while (embedder->mappings_seen + 1 < pp_defs_end(embedder->defs, PP_MAPPING)) {
		const struct pp_mapping mapping =
			pp_mapping(embedder->defs, ++embedder->mappings_seen);

		if (may_be_code(mapping))
			pp_ranges_add(ranges, mapping.start, mapping.end, embedder->mappings_seen);
	}
	if (ranges->list.count == before)
		return;
	for (size_t i = 0; i < ranges->list.count; i++)
		if (!is_hit(embedder, (pp_id)ranges->list.items[i].value))
			ranges->list.items[kept++] = ranges->list.items[i];
	ranges->list.count = kept;
	pp_ranges_sort(ranges);
}

/* Processes are not told apart, which can only add a module. */
static void see_address(struct pp_embedder *embedder, uint64_t address)
{
	for (const struct pp_range_entry *range = NULL;
	     (range = pp_ranges_next(&embedder->not_hit, address, range));)
		hit(embedder, (pp_id)range->value, true);
}

static bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

static void see_word(struct pp_embedder *embedder, uint64_t word)
{
	if (!is_kernel_address(word))
		see_address(embedder, word);
}

/* Unwinding can lead only to code that a register or a word of the stack points to. */
static void see_dumps(struct pp_embedder *embedder, const struct pp_batch *records)
{
	see_mappings(embedder);
	for (size_t row = 0; row < records->rows; row++) {
		const struct pp_list registers = pp_get_list(records->col[PP_COL_USER_REGS], row);
		const struct pp_bytes dump = pp_get_bytes(records->col[PP_COL_USER_STACK], row);
		const bool narrow =
			pp_get(records->col[PP_COL_USER_ABI], row) == PERF_SAMPLE_REGS_ABI_32;
		const size_t size = narrow ? 4 : 8;

		for (size_t i = 0; dump.size && i < registers.count; i++)
			see_word(embedder, registers.values[i]);
		for (size_t at = 0; at + size <= dump.size; at += size)
			see_word(embedder, narrow ? pp_load_le32(dump.data + at)
						  : pp_load_le64(dump.data + at));
	}
}

static void see_all_of_user_space(struct pp_embedder *embedder)
{
	for (size_t i = 0; i < embedder->not_hit.list.count; i++)
		if (!is_kernel_address(embedder->not_hit.list.items[i].start))
			hit(embedder, (pp_id)embedder->not_hit.list.items[i].value, true);
}

static void see_target(void *context, uint64_t address)
{
	struct pp_embedder *embedder = context;

	embedder->kernel_traced |= is_kernel_address(address);
	see_address(embedder, address);
}

static struct pp_pt_targets *targets_of(struct pp_embedder *embedder, uint32_t buffer)
{
	uint64_t *place = pp_map_at(&embedder->buffer_places, buffer, 0);

	if (!*place) {
		PP_VEC_PUSH(&embedder->buffers, (struct pp_pt_targets){ 0 });
		*place = embedder->buffers.count;
	}
	return &embedder->buffers.items[*place - 1];
}

/* soft_pt announces only the mappings that run. A JIT may call a library by a direct branch. */
static void see_trace(struct pp_embedder *embedder, const struct pp_batch *trace)
{
	const struct pp_defs *defs = embedder->defs;
	bool all = false;

	see_mappings(embedder);
	for (size_t row = 0; row < trace->rows; row++) {
		const struct pp_trace_chunk chunk = pp_trace_chunk_at(trace, row);
		const struct pp_event event = pp_event(defs, chunk.event);
		const char *type = pp_string(defs, event.trace);

		if (!strcmp(type, PP_TRACE_INTEL_PT) &&
		    !pp_starts_with(pp_string(defs, event.name), "soft_pt"))
			pp_pt_find_targets(targets_of(embedder, chunk.buffer), chunk.bytes,
					   see_target, embedder);
		else
			all |= strcmp(type, PP_TRACE_HISI_PTT) != 0;
	}
	if (all || embedder->jit_ran)
		see_all_of_user_space(embedder);
}

static void see_rows(struct pp_embedder *embedder, const struct pp_batch *batch)
{
	see_locations(embedder);
	if (batch->col[PP_COL_USER_STACK])
		see_dumps(embedder, batch);
	if (pp_batch_is(batch, PP_TABLE_TRACE))
		see_trace(embedder, batch);
	if (batch->col[PP_COL_AUX]) {
		see_mappings(embedder);
		see_all_of_user_space(embedder);
	}
}

static void end_stream(struct pp_embedder *embedder)
{
	if (embedder->jit_ran)
		pp_notes_addf(
			embedder->notes, PP_LEVEL_WARNING, PP_NOTE_NOT_EMBEDDED, 0,
			"the names of JIT code are not embedded; put symbolize before rec-cat --embed, or keep the runtime's map or jitdump");
	if (embedder->kernel_traced)
		pp_notes_addf(
			embedder->notes, PP_LEVEL_WARNING, PP_NOTE_NOT_EMBEDDED, 0,
			"the kernel's code is not embedded; keep the copy that pcap-record --kcore makes");
	pp_packer_end(embedder->packer, embedder->notes);
	forget_stream(embedder);
}

void pp_embedder_feed(struct pp_embedder *embedder, const struct pp_item *item, uint64_t written,
		      struct pp_notes *notes)
{
	embedder->notes = notes;
	if (item->type == PP_ITEM_HEADER)
		pp_packer_begin(embedder->packer, item->meta, written);
	if (item->type == PP_ITEM_ROWS && !pp_batch_is(item->batch, PP_TABLE_FILES))
		see_rows(embedder, item->batch);
	if (pp_item_ends_ids(item))
		forget_ids(embedder);
	if (item->type == PP_ITEM_END)
		end_stream(embedder);
}
