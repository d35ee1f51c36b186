/* Groups counted locations into functions, whatever process and address they ran at. */
#include "analyze/annot/profiler.h"

struct grouping {
	struct pp_code_profile *profile;
	struct pp_map files;     /* build-id, name -> the first module with them */
	struct pp_map functions; /* module and kind of offset, symbol -> 1 + index */
};

/* Copies of one binary are one file. */
static uint64_t file_of(struct grouping *grouping, struct pp_mapping mapping)
{
	const struct pp_module module = pp_module(&grouping->profile->defs, mapping.module);

	/* The memory of two processes has nothing in common, though its module does. */
	if (module.kind == PP_MODULE_ANON)
		return (uint64_t)(uint32_t)mapping.pid << 31 | mapping.module;
	if (!module.build_id)
		return mapping.module;

	uint64_t *first = pp_map_at(&grouping->files, module.build_id, module.name);

	return *first ? *first : (*first = mapping.module);
}

/* Code that the stream holds and nobody names is one function, called as its module is. */
static pp_id symbol_at(struct pp_defs *defs, struct pp_location location)
{
	const pp_id id = pp_real_frame(defs, location.frame).symbol;
	const struct pp_module module = pp_location_module(defs, location);

	if (pp_symbol(defs, id).size || module.kind != PP_MODULE_CODE)
		return id;
	return pp_add_symbol(defs,
			     (struct pp_symbol){ pp_mapping(defs, location.mapping).pgoff,
						 pp_blob(defs, module.image).size, module.name });
}

/* The function, which moves at the next call, or NULL; and the location's offset in it. */
static struct pp_hot_function *function_at(struct grouping *grouping, uint64_t id, uint64_t *offset)
{
	struct pp_code_profile *profile = grouping->profile;
	struct pp_location location = pp_location(&profile->defs, (pp_id)id);
	const struct pp_mapping mapping = pp_mapping(&profile->defs, location.mapping);
	const pp_id symbol_id = symbol_at(&profile->defs, location);
	const struct pp_symbol symbol = pp_symbol(&profile->defs, symbol_id);

	*offset = pp_location_offset(&profile->defs, location) - symbol.offset;
	if (*offset >= symbol.size)
		return NULL;

	const uint64_t file = file_of(grouping, mapping) << 1 | (mapping.flags & PP_MAPPING_VADDR);
	uint64_t *place = pp_map_at(&grouping->functions, file, symbol_id);

	if (!*place) {
		location.address -= *offset;
		PP_VEC_PUSH(&profile->functions,
			    (struct pp_hot_function){
				    symbol, location,
				    pp_alloc(profile->events.count, sizeof(struct pp_cost)) });
		*place = profile->functions.count;
	}
	return &profile->functions.items[*place - 1];
}

static void add_steps(struct grouping *grouping, const struct pp_profiler *profiler)
{
	for (size_t id = 1; id < profiler->steps.count; id++) {
		struct pp_run run = profiler->steps.items[id];
		struct pp_hot_function *function =
			run.count ? function_at(grouping, id, &run.first) : NULL;

		run.last = run.first;
		if (function)
			PP_VEC_PUSH(&function->runs, run);
	}
}

/* A block that goes backwards or leaves its function has a gap in it, such as an interrupt. */
static void add_blocks(struct grouping *grouping, const struct pp_profiler *profiler)
{
	const struct pp_defs *defs = &grouping->profile->defs;

	for (size_t i = 0; i < profiler->blocks.entries.count; i++) {
		const struct pp_map_entry block = profiler->blocks.entries.items[i];
		const struct pp_location first = pp_location(defs, (pp_id)block.key);
		const struct pp_location last = pp_location(defs, (pp_id)block.subkey);
		struct pp_run run = { .count = block.value, .taken = block.value };
		struct pp_hot_function *function = function_at(grouping, block.key, &run.first);

		if (!function || first.mapping != last.mapping ||
		    last.address - first.address >= function->symbol.size - run.first)
			continue;
		run.last = run.first + (last.address - first.address);
		PP_VEC_PUSH(&function->runs, run);
		grouping->profile->flow = PP_FLOW_SAMPLED;
	}
}

static int compare_heat(const void *a, const void *b, void *context)
{
	const struct pp_hot_function *first = a, *second = b;
	const struct pp_code_profile *profile = context;

	for (size_t event = 0; event < profile->events.count; event++)
		if (first->costs[event].period != second->costs[event].period)
			return PP_COMPARE(second->costs[event].period, first->costs[event].period);

	const int order = strcmp(pp_string(&profile->defs, first->symbol.name),
				 pp_string(&profile->defs, second->symbol.name));

	return order ? order : PP_COMPARE(first->start.address, second->start.address);
}

/* Puts the events in the recording's order, and returns each one's new index. */
static size_t *order_events(struct pp_code_profile *profile)
{
	const size_t count = profile->events.count;
	struct pp_code_profile_event *old = profile->events.items;
	size_t *rank = pp_alloc(count, sizeof(*rank));

	profile->events.items = pp_alloc(profile->events.capacity, sizeof(*old));
	for (size_t i = 0; i < count; i++) {
		for (size_t k = 0; k < count; k++)
			rank[i] += old[k].order < old[i].order ||
				   (old[k].order == old[i].order && k < i);
		profile->events.items[rank[i]] = old[i];
	}
	free(old);
	return rank;
}

static void name_functions(struct pp_code_profile *profile, struct pp_symbolize_options options,
			   struct pp_notes *notes)
{
	options.no_lines = true;

	struct pp_symbolizer *symbolizer = pp_symbolizer_create(&profile->defs, &options);

	pp_symbolizer_begin(symbolizer, &profile->meta, 0);
	pp_symbolize_new(symbolizer, notes);
	pp_binaries_note_changes(pp_symbolizer_binaries(symbolizer), notes);
	pp_symbolizer_destroy(symbolizer);
}

void pp_profiler_group(struct pp_profiler *profiler, struct pp_notes *notes)
{
	struct pp_code_profile *profile = profiler->profile;
	struct grouping grouping = { profile };
	size_t *rank = order_events(profile);

	name_functions(profile, *profiler->options.symbolize, notes);
	for (size_t i = 0; i < profiler->sites.entries.count; i++) {
		const struct pp_map_entry entry = profiler->sites.entries.items[i];
		struct pp_cost_site site = { 0, rank[entry.subkey],
					     profiler->costs.items[entry.value - 1] };
		struct pp_hot_function *function = function_at(&grouping, entry.key, &site.offset);

		if (function) {
			PP_VEC_PUSH(&function->sites, site);
			pp_cost_add(&function->costs[site.event], &site.cost);
		}
	}
	if (profile->flow == PP_FLOW_EXACT)
		add_steps(&grouping, profiler);
	else
		add_blocks(&grouping, profiler);
	if (profile->functions.count)
		qsort_r(profile->functions.items, profile->functions.count,
			sizeof(struct pp_hot_function), compare_heat, profile);
	pp_map_free(&grouping.files);
	pp_map_free(&grouping.functions);
	free(rank);
}

void pp_code_profile_free(struct pp_code_profile *profile)
{
	for (size_t i = 0; i < profile->functions.count; i++) {
		free(profile->functions.items[i].costs);
		PP_VEC_FREE(&profile->functions.items[i].sites);
		PP_VEC_FREE(&profile->functions.items[i].runs);
	}
	PP_VEC_FREE(&profile->functions);
	PP_VEC_FREE(&profile->events);
	pp_meta_free(&profile->meta);
	pp_defs_deinit(&profile->defs);
}
