#include "analyze/export/edges.h"

#include "base/file.h"
#include "stream/branch.h"

int pp_edges_init(struct pp_edges *edges, const struct pp_export_context *context,
		  struct pp_error *error)
{
	*edges = (struct pp_edges){ .context = context,
				    .file = pp_elf_open(context->options.elf, error) };
	return edges->file ? 0 : pp_fail(error, "%s: %s", context->options.elf, error->text);
}

void pp_edges_deinit(struct pp_edges *edges)
{
	pp_map_free(&edges->ranges);
	pp_map_free(&edges->branches);
	pp_map_free(&edges->mispredicted);
	pp_map_free(&edges->samples);
	pp_map_free(&edges->walk_index);
	PP_VEC_FREE(&edges->walks);
	PP_VEC_FREE(&edges->places);
	pp_elf_close(edges->file);
	free(edges->event);
}

/* By build-id where both have one, else by name. */
static bool is_the_binary(struct pp_edges *edges, struct pp_module module)
{
	const struct pp_defs *defs = edges->context->defs;
	const char *path = pp_string(defs, module.path ? module.path : module.name);
	const bool same_name = !strcmp(pp_basename(path), pp_basename(edges->context->options.elf));

	if (!module.build_id)
		return same_name ||
		       (module.inode == edges->file->inode && module.mtime == edges->file->mtime);
	if (pp_build_id_matches(pp_blob(defs, module.build_id), edges->file->build_id))
		return true;
	edges->other_build |= same_name;
	return false;
}

static uint64_t find_place(struct pp_edges *edges, struct pp_location location)
{
	const struct pp_defs *defs = edges->context->defs;
	uint64_t offset = pp_location_offset(defs, location), address;

	if (!location.mapping || !is_the_binary(edges, pp_location_module(defs, location)))
		return PP_EDGE_OUTSIDE;
	if (pp_mapping(defs, location.mapping).flags & PP_MAPPING_VADDR &&
	    !pp_elf_offset(edges->file, offset, &offset))
		return PP_EDGE_OUTSIDE;
	return pp_elf_vaddr(edges->file, offset, &address) ? offset : PP_EDGE_OUTSIDE;
}

const uint64_t *pp_edges_places(struct pp_edges *edges)
{
	const struct pp_defs *defs = edges->context->defs;

	while (edges->places.count < pp_defs_end(defs, PP_LOCATION))
		PP_VEC_PUSH(&edges->places,
			    find_place(edges, pp_location(defs, (pp_id)edges->places.count)));
	return edges->places.items;
}

static void add_range(struct pp_edges *edges, uint64_t start, uint64_t last, uint64_t count)
{
	if (start <= last && last != PP_EDGE_OUTSIDE)
		*pp_map_at(&edges->ranges, start, last) += count;
}

static void add_branch(struct pp_map *branches, uint64_t from, uint64_t to, uint64_t count)
{
	if (from != PP_EDGE_OUTSIDE || to != PP_EDGE_OUTSIDE)
		*pp_map_at(branches, from, to) += count;
}

static void close_walk(struct pp_edges *edges, struct pp_edge_walk *walk)
{
	if (walk->open)
		add_range(edges, walk->start, walk->last, 1);
	walk->open = walk->branched = false;
}

static void close_walks(struct pp_edges *edges)
{
	for (size_t i = 0; i < edges->walks.count; i++)
		close_walk(edges, &edges->walks.items[i]);
}

static struct pp_edge_walk *walk_of(struct pp_edges *edges, const struct pp_batch *batch,
				    size_t row)
{
	const struct pp_thread thread =
		pp_thread(edges->context->defs, pp_get_id(batch->col[PP_COL_THREAD], row));
	uint64_t *index = pp_map_at(&edges->walk_index, (uint32_t)thread.tid,
				    pp_get(batch->col[PP_COL_CPU], row));

	if (!*index) {
		PP_VEC_PUSH(&edges->walks, (struct pp_edge_walk){ 0 });
		*index = edges->walks.count;
	}
	return &edges->walks.items[*index - 1];
}

/* System calls and interrupts are not edges of the program's own graph. */
static bool is_near_branch(struct pp_insn insn)
{
	if (insn.kind == PP_INSN_CONDITIONAL)
		return insn.flags & PP_INSN_TAKEN;
	return insn.kind >= PP_INSN_JUMP && insn.kind <= PP_INSN_RETURN;
}

static void add_path(struct pp_edges *edges, const struct pp_batch *batch, size_t row)
{
	const struct pp_defs *defs = edges->context->defs;
	const struct pp_path path = pp_row_path(defs, batch, row);
	const pp_id to = pp_get_id(batch->col[PP_COL_TO], row);
	struct pp_edge_walk *walk = walk_of(edges, batch, row);

	for (size_t i = 0; i < path.length; i++) {
		const struct pp_insn insn = path.insns[i];
		const uint64_t place = edges->places.items[insn.location];
		const uint64_t address = pp_location(defs, insn.location).address;

		if (walk->branched)
			add_branch(&edges->branches, walk->last, place, 1);
		if (walk->branched || !walk->open || address != walk->next) {
			close_walk(edges, walk);
			walk->start = place;
		}
		*walk = (struct pp_edge_walk){ walk->start, place, address + insn.size, true,
					       is_near_branch(insn) };
	}
	if (to && walk->branched) {
		add_branch(&edges->branches, walk->last, edges->places.items[to], 1);
		close_walk(edges, walk);
	}
}

/* Only a range's start is known between two records, so the walk is never left open. */
static void add_branch_record(struct pp_edges *edges, const struct pp_batch *batch, size_t row)
{
	const uint64_t flags = pp_get(batch->col[PP_COL_FLAGS], row);
	const uint64_t from = edges->places.items[pp_get(batch->col[PP_COL_IP], row)];
	const uint64_t to = edges->places.items[pp_get_id(batch->col[PP_COL_ADDR], row)];
	struct pp_edge_walk *walk = walk_of(edges, batch, row);

	/* An interrupt's source is the instruction that has not yet run. */
	if (walk->branched && from != PP_EDGE_OUTSIDE && !(flags & PP_BRANCH_TRACE_BEGIN))
		add_range(edges, walk->start, from - !!(flags & PP_BRANCH_ASYNC), 1);
	if (!(flags & (PP_BRANCH_SYSCALL | PP_BRANCH_ASYNC | PP_BRANCH_INTERRUPT |
		       PP_BRANCH_TRACE_BEGIN | PP_BRANCH_TRACE_END)))
		add_branch(&edges->branches, from, to, 1);
	*walk = (struct pp_edge_walk){ .start = to, .branched = true };
}

static void add_branch_stack(struct pp_edges *edges, const struct pp_batch *batch, size_t row)
{
	const struct pp_list from = pp_get_list(batch->col[PP_COL_BRANCH_FROM], row);
	const struct pp_list to = pp_get_list(batch->col[PP_COL_BRANCH_TO], row);
	const struct pp_list info = pp_get_list(batch->col[PP_COL_BRANCH_INFO], row);
	const size_t length = PP_MIN(from.count, to.count);
	const uint64_t count = pp_row_count(batch, row), *places = edges->places.items;
	const uint64_t ip = places[pp_get(batch->col[PP_COL_IP], row)];

	if (ip != PP_EDGE_OUTSIDE)
		*pp_map_at(&edges->samples, ip, 0) += count;
	for (size_t i = 0; i < length; i++) {
		const uint64_t source = places[from.values[i]], target = places[to.values[i]];

		add_branch(&edges->branches, source, target, count);
		if (i < info.count && info.values[i] & PP_BRANCH_INFO_MISPREDICTED)
			add_branch(&edges->mispredicted, source, target, count);
		if (i > 0)
			add_range(edges, target, places[from.values[i - 1]], count);
	}
}

/* Two events of one run would count the same branches twice, so the first that has any is used. */
static bool claim_event(struct pp_edges *edges, pp_id event)
{
	struct pp_event_stem stem;
	const char *name = pp_export_profile(edges->context, event, &stem);

	if (!edges->event)
		edges->event = pp_strdup(name);
	if (!strcmp(edges->event, name))
		return true;
	edges->other_events = true;
	return false;
}

static int add_row(struct pp_edges *edges, const struct pp_batch *batch, size_t row,
		   struct pp_error *error)
{
	const pp_id event = pp_get_id(batch->col[PP_COL_EVENT], row);
	const bool has_path = pp_get(batch->col[PP_COL_PATH], row);
	const bool has_stack = !has_path && pp_get_list(batch->col[PP_COL_BRANCH_FROM], row).count;
	const bool is_branch = pp_get(batch->col[PP_COL_FLAGS], row) & PP_BRANCH &&
			       pp_has(batch->col[PP_COL_ADDR], row) &&
			       pp_event(edges->context->defs, event).flags & PP_EVENT_EXACT;

	if (!has_path && pp_event_is(edges->context->defs, event, PP_EVENT_GAP)) {
		close_walk(edges, walk_of(edges, batch, row));
		return 0;
	}
	if (!pp_export_wants(edges->context, event))
		return 0;
	edges->has_records = true;
	if (!(has_path || has_stack || is_branch) || !claim_event(edges, event))
		return 0;
	edges->has_flow = true;
	if (has_stack)
		add_branch_stack(edges, batch, row);
	else if (edges->unordered || pp_row_count(batch, row) != 1)
		return pp_fail(
			error,
			"a summed trace no longer says where its branches led; run pt-decode without --counts");
	else if (has_path)
		add_path(edges, batch, row);
	else
		add_branch_record(edges, batch, row);
	return 0;
}

int pp_edges_put(struct pp_edges *edges, const struct pp_item *item, struct pp_error *error)
{
	if (item->type == PP_ITEM_HEADER)
		edges->unordered = !strcmp(pp_meta_get(item->meta, PP_META_ORDER), PP_ORDER_NONE);
	if (item->type == PP_ITEM_END)
		close_walks(edges);
	if (pp_item_ends_ids(item))
		edges->places.count = 0;
	if (!pp_item_has_rows(item, PP_TABLE_RECORDS))
		return 0;
	pp_edges_places(edges);
	for (size_t row = 0; row < item->batch->rows; row++)
		if (add_row(edges, item->batch, row, error) < 0)
			return -1;
	return 0;
}

static int compare_entries(const void *left, const void *right)
{
	const struct pp_map_entry *a = left, *b = right;

	return a->key != b->key ? PP_COMPARE(a->key, b->key) : PP_COMPARE(a->subkey, b->subkey);
}

int pp_edges_finish(struct pp_edges *edges, struct pp_error *error)
{
	const char *path = edges->context->options.elf;
	const bool found = edges->ranges.entries.count || edges->branches.entries.count;

	if (!edges->has_records)
		return pp_export_fail_empty(edges->context, error);
	if (!edges->has_flow)
		return pp_fail(
			error,
			"the input has no branches; record branch stacks with pcap-record -b, "
			"or a trace (-e intel_pt//u or soft_pt) and put pt-decode before rec-export");
	if (!found && edges->other_build)
		return pp_fail(error, "%s is not the build that was recorded: the build-ids differ",
			       path);
	if (!found)
		return pp_fail(error,
			       "no branch of the input is in %s; histo --sort dso lists what ran",
			       path);
	if (edges->other_build)
		pp_notes_addf(edges->context->notes, PP_LEVEL_WARNING, "build-id-mismatch", 0,
			      "the records of another build of %s are left out", path);
	if (edges->other_events)
		pp_notes_addf(edges->context->notes, PP_LEVEL_INFO, "other-events", 0,
			      "only the branches of %s are used; --event chooses another",
			      edges->event);
	PP_VEC_SORT(&edges->ranges.entries, compare_entries);
	PP_VEC_SORT(&edges->branches.entries, compare_entries);
	PP_VEC_SORT(&edges->samples.entries, compare_entries);
	return 0;
}
