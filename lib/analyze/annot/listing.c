/* Lines and the names of targets come from the symbolizer, which is shown each address. */
#include "analyze/annot/listing.h"

#include "analyze/annot/relocations.h"
#include "base/search.h"
#include "stream/import.h"

#include <inttypes.h>

struct pp_lister {
	const struct pp_code_profile *profile;
	struct pp_defs defs;
	struct pp_importer importer;
	struct pp_code_finder finder;
	struct pp_disassembler *disassembler;
};

struct pp_lister *pp_lister_create(const struct pp_code_profile *profile,
				   const struct pp_lister_options *options)
{
	struct pp_lister *lister = pp_alloc(1, sizeof(*lister));

	lister->profile = profile;
	pp_defs_init(&lister->defs);
	lister->importer = (struct pp_importer){ &profile->defs, &lister->defs };
	for (pp_id id = 1; id < pp_defs_end(&profile->defs, PP_MAPPING); id++)
		pp_import(&lister->importer, PP_MAPPING, id);
	lister->finder =
		(struct pp_code_finder){ &lister->defs,
					 pp_symbolizer_create(&lister->defs, &options->symbolize),
					 options->kcore,
					 pp_meta_get(&profile->meta, PP_META_ARCH),
					 options->symbolize.search.symfs,
					 pp_meta_get(&profile->meta, PP_META_KERNEL) };
	pp_symbolizer_begin(lister->finder.symbolizer, &profile->meta, 0);
	lister->disassembler = pp_disassembler_create(&options->disasm);
	return lister;
}

void pp_lister_destroy(struct pp_lister *lister)
{
	pp_disassembler_destroy(lister->disassembler);
	pp_symbolizer_destroy(lister->finder.symbolizer);
	pp_importer_forget(&lister->importer);
	pp_defs_deinit(&lister->defs);
	free(lister);
}

void pp_lister_note_changes(struct pp_lister *lister, struct pp_notes *notes)
{
	pp_binaries_note_changes(pp_symbolizer_binaries(lister->finder.symbolizer), notes);
}

void pp_listing_free(struct pp_listing *listing)
{
	for (size_t i = 0; i < listing->lines.count; i++) {
		free(listing->lines.items[i].tally.costs);
		free(listing->lines.items[i].inlined);
	}
	PP_VEC_FREE(&listing->lines);
	PP_VEC_FREE(&listing->insns);
	pp_disassembly_free(&listing->disassembly);
	free(listing->insn_costs);
}

/* The last instruction that starts at or before an offset. */
static struct pp_listed_insn *insn_at(const struct pp_listing *listing, uint64_t offset)
{
	const size_t rank =
		PP_VEC_RANK(&listing->insns, insn.address, listing->code.address + offset);

	return &listing->insns.items[rank - (rank > 0)];
}

/* Returns the number of samples that lie inside an instruction, not at its start. */
static uint64_t add_costs(struct pp_listing *listing)
{
	const struct pp_hot_function *function = listing->function;
	uint64_t misplaced = 0;

	for (size_t i = 0; i < function->sites.count; i++) {
		const struct pp_cost_site *site = &function->sites.items[i];
		struct pp_listed_insn *listed = insn_at(listing, site->offset);

		pp_cost_add(&listed->tally.costs[site->event], &site->cost);
		if (listed->insn.address != listing->code.address + site->offset)
			misplaced += site->cost.samples;
	}
	return misplaced;
}

/* Each run changes the count at its two ends, and a running sum fills in the rest. */
static void add_runs(struct pp_listing *listing)
{
	struct pp_listed_insn *insns = listing->insns.items, *end = insns + listing->insns.count;

	for (size_t i = 0; i < listing->function->runs.count; i++) {
		const struct pp_run run = listing->function->runs.items[i];
		struct pp_listed_insn *last = insn_at(listing, run.last);

		insn_at(listing, run.first)->tally.executed += run.count;
		last->tally.taken += run.taken;
		if (last + 1 < end)
			last[1].tally.executed -= run.count;
	}
	for (size_t i = 1; i < listing->insns.count; i++)
		insns[i].tally.executed += insns[i - 1].tally.executed;
}

static void add_labels(struct pp_listing *listing)
{
	uint32_t labels = 0;

	for (size_t i = 0; i < listing->insns.count; i++) {
		struct pp_listed_insn *from = &listing->insns.items[i];

		if (!pp_disasm_is_direct(&from->insn) || from->insn.kind == PP_INSN_CALL ||
		    from->target_name)
			continue;

		struct pp_listed_insn *to =
			insn_at(listing, from->insn.target - listing->code.address);

		if (to->insn.address == from->insn.target) {
			from->destination = to;
			to->label = 1;
		}
	}
	for (size_t i = 0; i < listing->insns.count; i++)
		if (listing->insns.items[i].label)
			listing->insns.items[i].label = ++labels;
}

/*
 * The function's start, in a mapping through which the code's addresses can be named. For a
 * program that is one of the file's own addresses, which covers its data too.
 */
static struct pp_location naming_origin(struct pp_defs *defs, const struct pp_listing *listing,
					struct pp_location start)
{
	const enum pp_module_kind kind = listing->module.kind;

	if (!listing->code.file || kind == PP_MODULE_KERNEL || kind == PP_MODULE_KMOD ||
	    kind == PP_MODULE_BPF)
		return start;
	start.address = listing->code.address;
	start.mapping = pp_add_mapping(
		defs, (struct pp_mapping){ .end = UINT64_MAX,
					   .module = pp_mapping(defs, start.mapping).module,
					   .flags = PP_MAPPING_VADDR });
	return start;
}

static bool covers(struct pp_mapping mapping, uint64_t address)
{
	return address >= mapping.start && address < mapping.end;
}

/* Code in the kernel can refer to any other of its mappings. */
static pp_id locate(struct pp_defs *defs, struct pp_location origin, uint64_t offset,
		    enum pp_role role)
{
	const struct pp_mapping home = pp_mapping(defs, origin.mapping);
	struct pp_location location = { origin.address + offset, origin.mapping, origin.cpumode,
					role };

	if (covers(home, location.address))
		return pp_add_location(defs, location);
	for (pp_id id = 1; home.pid == -1 && id < pp_defs_end(defs, PP_MAPPING); id++) {
		if (pp_mapping(defs, id).pid == -1 &&
		    covers(pp_mapping(defs, id), location.address)) {
			location.mapping = id;
			return pp_add_location(defs, location);
		}
	}
	return pp_module(defs, home.module).kind == PP_MODULE_KERNEL
		       ? pp_add_location(defs, location)
		       : 0;
}

static pp_id name_of(struct pp_defs *defs, pp_id id)
{
	const struct pp_location location = pp_location(defs, id);
	const struct pp_symbol symbol = pp_symbol(defs, pp_real_frame(defs, location.frame).symbol);
	const uint64_t offset = pp_location_offset(defs, location) - symbol.offset;

	if (offset >= symbol.size)
		return 0;
	if (!offset)
		return symbol.name;

	char *text = pp_format("%s+0x%" PRIx64, pp_string(defs, symbol.name), offset);
	const pp_id name = pp_add_string(defs, text);

	free(text);
	return name;
}

static void add_names(struct pp_lister *lister, struct pp_listing *listing,
		      struct pp_location start)
{
	struct pp_defs *defs = &lister->defs;
	const struct pp_location origin = naming_origin(defs, listing, start);
	const uint64_t base = listing->code.address;
	struct pp_notes unnamed = { 0 };
	struct {
		pp_id place, target;
	} *locations = pp_alloc(listing->insns.count, sizeof(*locations));

	for (size_t i = 0; i < listing->insns.count; i++) {
		const struct pp_listed_insn *listed = &listing->insns.items[i];

		locations[i].place =
			locate(defs, origin, listed->insn.address - base, PP_ROLE_CODE);
		if (listed->insn.has_target && !listed->destination)
			locations[i].target = locate(
				defs, origin, listed->insn.target - base,
				pp_disasm_is_direct(&listed->insn) ? PP_ROLE_CODE : PP_ROLE_DATA);
	}
	pp_symbolize_new(lister->finder.symbolizer, &unnamed);
	for (size_t i = 0; i < listing->insns.count; i++) {
		listing->insns.items[i].frame = pp_location(defs, locations[i].place).frame;
		if (!listing->insns.items[i].target_name)
			listing->insns.items[i].target_name = name_of(defs, locations[i].target);
	}
	pp_notes_free(&unnamed);
	free(locations);
}

int pp_list_function(struct pp_lister *lister, const struct pp_hot_function *function,
		     struct pp_listing *listing, struct pp_notes *notes, struct pp_error *error)
{
	const size_t events = lister->profile->events.count;
	const char *linked = pp_string(&lister->profile->defs, function->symbol.linkage
								       ? function->symbol.linkage
								       : function->symbol.name);
	struct pp_location start = function->start;

	start.mapping = pp_import(&lister->importer, PP_MAPPING, start.mapping);
	start.frame = 0;
	*listing = (struct pp_listing){ function, &lister->defs,
					pp_location_module(&lister->defs, start) };
	if (pp_find_code(&lister->finder, start, function->symbol.size, linked, &listing->code,
			 error) < 0 ||
	    pp_disassemble(lister->disassembler, &listing->code, &listing->disassembly, error) <
		    0) {
		pp_listing_free(listing);
		return -1;
	}

	const size_t count = listing->disassembly.insns.count;

	listing->insn_costs = pp_alloc(count, events * sizeof(struct pp_cost));
	for (size_t i = 0; i < count; i++)
		PP_VEC_PUSH(&listing->insns,
			    (struct pp_listed_insn){ listing->disassembly.insns.items[i],
						     { listing->insn_costs + i * events } });

	const uint64_t misplaced = add_costs(listing);

	if (misplaced)
		pp_notes_addf(notes, PP_LEVEL_WARNING, "inside-instruction", misplaced,
			      "samples in %s lie inside an instruction, and are counted with it",
			      pp_string(&lister->profile->defs, function->symbol.name));
	add_runs(listing);
	pp_listing_relocate(listing, &lister->defs);
	add_labels(listing);
	add_names(lister, listing, start);
	pp_listing_sum_lines(listing, events);
	return 0;
}
