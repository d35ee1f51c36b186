#include "symbolize/symbolizer.h"

#include "base/map.h"
#include "elf/host.h"
#include "fields/field.h"
#include "symbols/demangle.h"
#include "symbols/kallsyms.h"

#define NOTE_UNRESOLVED "unresolved"
#define NOTE_MISMATCH "mismatched-binary"
#define LIVE_KALLSYMS "/proc/kallsyms"

struct loaded {
	struct pp_symbol_table table;
	bool tried;
	struct pp_error *problem;
};

struct pp_symbolizer {
	struct pp_defs *defs;
	struct pp_symbolize_options options;
	struct pp_binaries *binaries;
	PP_VEC(struct loaded) tables; /* by binary */
	struct loaded kernel;

	/* What is valid only for the current definitions. */
	pp_id named;
	PP_VEC(const struct pp_binary *) module_binaries;
	struct pp_map frames; /* module, the symbol's offset -> frame */
	pp_id checked_kernel;
	const char *kernel_problem;
	uint64_t kernel_shift; /* from recorded addresses to those in kallsyms */
};

struct pp_symbolizer *pp_symbolizer_create(struct pp_defs *defs,
					   const struct pp_symbolize_options *options)
{
	struct pp_symbolizer *symbolizer = pp_alloc(1, sizeof(*symbolizer));

	symbolizer->defs = defs;
	symbolizer->options = *options;
	symbolizer->binaries = pp_binaries_create(&options->search);
	return symbolizer;
}

void pp_symbolizer_forget(struct pp_symbolizer *symbolizer)
{
	symbolizer->named = symbolizer->checked_kernel = 0;
	PP_VEC_FREE(&symbolizer->module_binaries);
	pp_map_free(&symbolizer->frames);
}

void pp_symbolizer_destroy(struct pp_symbolizer *symbolizer)
{
	pp_symbolizer_forget(symbolizer);
	for (size_t i = 0; i < symbolizer->tables.count; i++)
		pp_symbol_table_free(&symbolizer->tables.items[i].table);
	PP_VEC_FREE(&symbolizer->tables);
	pp_symbol_table_free(&symbolizer->kernel.table);
	free(symbolizer->kernel.problem);
	pp_binaries_destroy(symbolizer->binaries);
	free(symbolizer);
}

bool pp_is_symbolizer_note(const struct pp_note *note)
{
	return !strcmp(note->kind, NOTE_UNRESOLVED) || !strcmp(note->kind, NOTE_MISMATCH);
}

/* `offset` is that of the symbol's start, in the terms of pp_location_offset(). */
static pp_id frame_for(struct pp_symbolizer *symbolizer, pp_id module,
		       const struct pp_table_symbol *found, uint64_t offset)
{
	struct pp_defs *defs = symbolizer->defs;
	uint64_t *frame =
		pp_map_at(&symbolizer->frames, (uintptr_t)found ^ (uint64_t)module << 48, offset);

	if (!*frame) {
		char *plain = symbolizer->options.no_demangle ? NULL : pp_demangle(found->name);
		struct pp_symbol symbol = { offset, found->size,
					    .flags = found->data ? PP_SYMBOL_DATA : 0 };

		symbol.name = pp_add_string(defs, plain ? plain : found->name);
		symbol.linkage = plain ? pp_add_string(defs, found->name) : 0;
		*frame = pp_add_frame(defs,
				      (struct pp_frame){ .symbol = pp_add_symbol(defs, symbol) });
		free(plain);
	}
	return (pp_id)*frame;
}

static pp_id unresolved(struct pp_notes *notes, struct pp_location location, bool mismatched,
			const char *why)
{
	if (location.role == PP_ROLE_CODE || location.role == PP_ROLE_RETURN)
		pp_notes_addf(notes, mismatched ? PP_LEVEL_LOSS : PP_LEVEL_WARNING,
			      mismatched ? NOTE_MISMATCH : NOTE_UNRESOLVED, 1,
			      "addresses have no name: %s", why);
	return 0;
}

static pp_id name_in_file(struct pp_symbolizer *symbolizer, struct pp_location location,
			  struct pp_notes *notes)
{
	const struct pp_mapping mapping = pp_mapping(symbolizer->defs, location.mapping);
	const struct pp_binary **known = &PP_VEC_EXTEND(&symbolizer->module_binaries,
							(size_t)mapping.module + 1)[mapping.module];
	const struct pp_binary *binary =
		*known ? *known
		       : (*known = pp_binaries_find(symbolizer->binaries, symbolizer->defs,
						    mapping.module));

	if (!binary->file)
		return unresolved(notes, location, binary->mismatched, binary->problem);

	struct loaded *loaded =
		&PP_VEC_EXTEND(&symbolizer->tables, binary->index + 1)[binary->index];
	const uint64_t offset =
		pp_location_offset(symbolizer->defs, location) - (location.role == PP_ROLE_RETURN);
	const struct pp_table_symbol *found = NULL;
	uint64_t vaddr = offset;

	if (!loaded->tried) {
		pp_symbol_table_add_elf(&loaded->table, binary->file);
		pp_symbol_table_finish(&loaded->table);
		loaded->tried = true;
	}
	if (mapping.flags & PP_MAPPING_VADDR || pp_elf_vaddr(binary->file, offset, &vaddr))
		found = pp_symbol_table_find(&loaded->table, vaddr);
	if (found)
		return frame_for(symbolizer, mapping.module, found,
				 offset - (vaddr - found->start));

	struct pp_error why;

	pp_error_set(&why, "%s: no symbol covers them (stubs, or a stripped file)",
		     binary->file->path);
	return unresolved(notes, location, false, why.text);
}

/* The live list serves only the kernel that was recorded; its anchor shows how far KASLR has moved
 * it. */
static void check_kernel(struct pp_symbolizer *symbolizer, pp_id id)
{
	const struct pp_defs *defs = symbolizer->defs;
	const struct pp_mapping mapping = pp_mapping(defs, id);
	const struct pp_module module = pp_module(defs, mapping.module);
	const char *path =
		symbolizer->options.kallsyms ? symbolizer->options.kallsyms : LIVE_KALLSYMS;
	const uint64_t anchor = pp_kallsyms_address(path, pp_string(defs, module.anchor));
	struct pp_buf running = { 0 };

	pp_host_kernel_build_id(&running);

	const bool same = module.build_id ? pp_build_id_matches(pp_blob(defs, module.build_id),
								pp_buf_view(&running))
					  : anchor == mapping.pgoff;

	pp_buf_free(&running);
	symbolizer->checked_kernel = id;
	symbolizer->kernel_shift = anchor && mapping.pgoff ? anchor - mapping.pgoff : 0;
	symbolizer->kernel_problem = NULL;
	if (!same && !symbolizer->options.kallsyms) {
		symbolizer->kernel_problem =
			"[kernel.kallsyms]: not the running kernel; give its symbols with --kallsyms FILE";
		return;
	}
	if (!symbolizer->kernel.tried) {
		struct pp_error error;

		symbolizer->kernel.tried = true;
		if (pp_kallsyms_read(&symbolizer->kernel.table, path, &error) < 0)
			*(symbolizer->kernel.problem = pp_alloc(1, sizeof(error))) = error;
	}
	if (symbolizer->kernel.problem)
		symbolizer->kernel_problem = symbolizer->kernel.problem->text;
}

static pp_id name_in_kernel(struct pp_symbolizer *symbolizer, struct pp_location location,
			    struct pp_notes *notes)
{
	const struct pp_defs *defs = symbolizer->defs;
	const struct pp_mapping mapping = pp_mapping(defs, location.mapping);
	const bool core = pp_module(defs, mapping.module).kind == PP_MODULE_KERNEL;

	for (pp_id id = 1; !symbolizer->checked_kernel && id < pp_defs_end(defs, PP_MAPPING); id++)
		if (pp_module(defs, pp_mapping(defs, id).module).kind == PP_MODULE_KERNEL)
			check_kernel(symbolizer, id);
	if (!symbolizer->checked_kernel)
		return unresolved(notes, location, false,
				  "the recording does not say which kernel ran");
	if (symbolizer->kernel_problem)
		return unresolved(notes, location, false, symbolizer->kernel_problem);
	if (!core && symbolizer->kernel_shift)
		return unresolved(
			notes, location, false,
			"kernel modules have moved since the recording; give its symbols with --kallsyms FILE");

	const uint64_t address = location.address + symbolizer->kernel_shift;
	const struct pp_table_symbol *found = pp_symbol_table_find(
		&symbolizer->kernel.table, address - (location.role == PP_ROLE_RETURN));

	if (!found || (!core && found->start < mapping.start))
		return unresolved(notes, location, false, "kallsyms has no symbol for them");
	return frame_for(symbolizer, mapping.module, found,
			 pp_location_offset(defs, location) - (address - found->start));
}

static pp_id name(struct pp_symbolizer *symbolizer, struct pp_location location,
		  struct pp_notes *notes)
{
	const struct pp_module module = pp_location_module(symbolizer->defs, location);
	const struct pp_mapping mapping = pp_mapping(symbolizer->defs, location.mapping);

	if (!location.mapping)
		return unresolved(notes, location, false, "they lie in no recorded mapping");
	if (module.kind == PP_MODULE_BPF) {
		const struct pp_symbol symbol = { 0, mapping.end - mapping.start, module.path };

		return pp_add_frame(
			symbolizer->defs,
			(struct pp_frame){ .symbol = pp_add_symbol(symbolizer->defs, symbol) });
	}
	if (module.kind == PP_MODULE_KERNEL || module.kind == PP_MODULE_KMOD)
		return name_in_kernel(symbolizer, location, notes);
	return name_in_file(symbolizer, location, notes);
}

static pp_id unknown_frame(struct pp_defs *defs)
{
	const struct pp_symbol symbol = { .name = pp_add_string(defs, PP_UNKNOWN),
					  .flags = PP_SYMBOL_UNKNOWN };

	return pp_add_frame(defs, (struct pp_frame){ .symbol = pp_add_symbol(defs, symbol) });
}

void pp_symbolize_new(struct pp_symbolizer *symbolizer, struct pp_notes *notes)
{
	struct pp_defs *defs = symbolizer->defs;

	while (symbolizer->named + 1 < pp_defs_end(defs, PP_LOCATION)) {
		const struct pp_location location = pp_location(defs, ++symbolizer->named);

		if (location.frame &&
		    !(pp_symbol(defs, pp_real_frame(defs, location.frame).symbol).flags &
		      PP_SYMBOL_UNKNOWN))
			continue;

		const pp_id frame = name(symbolizer, location, notes);

		pp_name_location(defs, symbolizer->named, frame ? frame : unknown_frame(defs));
	}
}
