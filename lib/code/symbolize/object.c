/* Names from ELF files. */
#include "code/symbolize/state.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
	PAGE_SIZE_MIN = 4096,
	PAGE_SIZE_MAX = 65536,
	BSS_DISTANCE_MAX = 4096, /* in mappings, from that of a file to that of its .bss */
};

const struct pp_binary *pp_module_binary(struct pp_symbolizer *symbolizer, pp_id module)
{
	const struct pp_binary **known =
		&PP_VEC_EXTEND(&symbolizer->module_binaries, (size_t)module + 1)[module];

	if (!*known)
		*known = pp_binaries_find(symbolizer->binaries, symbolizer->defs, module);
	return *known;
}

static struct pp_object *object_of(struct pp_symbolizer *symbolizer, const struct pp_binary *binary)
{
	struct pp_object **known =
		&PP_VEC_EXTEND(&symbolizer->objects, binary->index + 1)[binary->index];

	if (*known)
		return *known;

	struct pp_object *object = *known = pp_alloc(1, sizeof(*object));

	object->binary = binary;
	object->debug = pp_binaries_debug_file(symbolizer->binaries, binary);
	pp_file_symbols_read(&object->symbols, binary->file, object->debug);
	if (binary == symbolizer->kernel.vmlinux)
		pp_symbol_table_mark_locking(&object->symbols.table);
	pp_file_symbols_finish(&object->symbols, binary->file);
	return object;
}

void pp_object_destroy(struct pp_object *object)
{
	if (!object)
		return;
	pp_dwarf_close(object->dwarf);
	pp_file_symbols_free(&object->symbols);
	pp_symbol_table_free(&object->extents);
	pp_map_free(&object->overloads.names);
	free(object);
}

static const struct pp_table_symbol *find_extent(struct pp_object *object, uint64_t vaddr)
{
	if (!object->extents_read && object->binary->file) {
		pp_symbol_table_add_eh_frame(&object->extents, object->binary->file);
		pp_symbol_table_finish(&object->extents);
	}
	object->extents_read = true;
	return pp_symbol_table_find(&object->extents, vaddr);
}

static const struct pp_table_symbol *find_function(struct pp_object *object, uint64_t vaddr)
{
	const struct pp_table_symbol *found = pp_symbol_table_find(&object->symbols.table, vaddr);

	if (!found || found->data)
		return NULL;

	/* In a stripped file, the next symbol may be many functions away. */
	const struct pp_table_symbol *extent =
		found->unsized && object->symbols.stripped ? find_extent(object, vaddr) : NULL;

	return extent && extent->start > found->start ? NULL : found;
}

static const char *path_of(const struct pp_object *object)
{
	const struct pp_elf *file = object->binary->file ? object->binary->file : object->debug;

	return file ? file->path : "";
}

static const char *explain_missing(enum pp_missing_dwarf missing)
{
	if (missing == PP_MISSING_DWZ)
		return "its dwz file was not found; put it beside the debug file";
	if (missing == PP_MISSING_GO_DATA)
		return "its version of Go keeps them in an unknown way; link it without -s and -w";
	if (missing == PP_MISSING_IN_PACKAGE)
		return "its .dwp package is damaged or of another build; put the right one, or the .dwo files, beside the debug file";
	return "a .dwo file was not found; put it, or a .dwp package, beside the debug file";
}

static const struct pp_source_chain *find_source(struct pp_symbolizer *symbolizer,
						 struct pp_object *object, uint64_t vaddr)
{
	struct pp_source_chain *chain = &symbolizer->chain;

	if (!object->dwarf_read && object->debug && !symbolizer->options.no_lines)
		object->dwarf = pp_dwarf_open(
			object->debug, pp_binaries_dwz_file(symbolizer->binaries, object->binary),
			pp_binaries_package(symbolizer->binaries, object->binary));
	object->dwarf_read = true;
	chain->frames.count = 0;
	chain->missing = PP_MISSING_NOTHING;
	if (object->dwarf)
		pp_dwarf_find(object->dwarf, vaddr, chain);
	if (!chain->frames.count && object->symbols.is_go && !symbolizer->options.no_lines)
		pp_go_find(&object->symbols.go, vaddr, chain);
	if (chain->missing && !symbolizer->options.no_inline)
		pp_notes_addf(symbolizer->notes, PP_LEVEL_WARNING, "missing-debug-info", 1,
			      "addresses may lack inlined frames: %s: %s", path_of(object),
			      explain_missing(chain->missing));
	return chain;
}

/* Code without a symbol is still grouped by function, under the function's address in the file. */
static pp_id name_by_extent(struct pp_symbolizer *symbolizer, struct pp_object *object,
			    struct pp_location location, uint64_t vaddr, uint64_t offset)
{
	const struct pp_table_symbol *extent = find_extent(object, vaddr);
	char name[32];

	/* A trace defines where each call would return; after one that never does lies padding. */
	if (!extent && location.role == PP_ROLE_CODE && find_function(object, vaddr - 1))
		return 0;
	if (pp_location_module(symbolizer->defs, location).kind != PP_MODULE_VDSO || !extent)
		pp_unresolved(
			symbolizer, location, false,
			object->symbols.stripped
				? "%s is stripped; install its debug package, or give its debug file with --debug-dir DIR"
				: "%s has no symbol there",
			path_of(object));
	if (!extent)
		return 0;
	snprintf(name, sizeof(name), "[unknown 0x%" PRIx64 "]", extent->start);

	const struct pp_symbol symbol = { offset - (vaddr - extent->start), extent->size,
					  pp_add_string(symbolizer->defs, name),
					  .flags = PP_SYMBOL_UNKNOWN };

	return pp_add_frame(symbolizer->defs,
			    (struct pp_frame){ .symbol = pp_add_symbol(symbolizer->defs, symbol) });
}

/* How far on all code is named alike. Lines differ from one instruction to the next. */
static uint64_t size_of_run(struct pp_object *object, uint64_t vaddr)
{
	if (object->dwarf || object->symbols.is_go)
		return 0;
	return PP_MIN(pp_symbol_table_next_edge(&object->symbols.table, vaddr),
		      pp_symbol_table_next_edge(&object->extents, vaddr)) -
	       vaddr;
}

pp_id pp_name_in_binary(struct pp_symbolizer *symbolizer, const struct pp_binary *binary,
			struct pp_location location, uint64_t vaddr)
{
	struct pp_object *object = object_of(symbolizer, binary);
	const uint64_t offset =
		pp_location_offset(symbolizer->defs, location) - (location.role == PP_ROLE_RETURN);
	const bool data = location.role == PP_ROLE_DATA;
	const struct pp_table_symbol *found =
		data ? pp_symbol_table_find(&object->symbols.table, vaddr)
		     : find_function(object, vaddr);

	if (data)
		return found ? pp_define_plain_frame(symbolizer, found,
						     offset - (vaddr - found->start))
			     : 0;

	const struct pp_source_chain *chain = find_source(symbolizer, object, vaddr);
	const struct pp_source_function real =
		chain->frames.count ? chain->frames.items[chain->frames.count - 1].function
				    : (struct pp_source_function){ 0 };
	struct pp_table_symbol described;

	/* Local symbols can be discarded while the DWARF stays. */
	if (!found && real.name && (found = find_extent(object, vaddr))) {
		described =
			(struct pp_table_symbol){ found->start, found->size, .name = real.name };
		found = &described;
	}
	const pp_id frame =
		found ? pp_define_chain(symbolizer, object,
					pp_define_symbol(symbolizer, object, found,
							 offset - (vaddr - found->start),
							 real.file),
					chain)
		      : name_by_extent(symbolizer, object, location, vaddr, offset);

	if (frame && location.role == PP_ROLE_CODE)
		symbolizer->run.end = location.address + size_of_run(object, vaddr);
	return frame;
}

bool pp_file_vaddr(const struct pp_elf *file, struct pp_mapping mapping, uint64_t address,
		   uint64_t *vaddr)
{
	const uint64_t offset = *vaddr = address - mapping.start + mapping.pgoff;

	if (mapping.flags & PP_MAPPING_VADDR)
		return true;
	/* .bss has no bytes in the file, and lies where its segment's would go on. */
	for (size_t i = file->segments.count; !(mapping.prot & PROT_EXEC) && i-- > 0;) {
		const struct pp_segment *segment = &file->segments.items[i];

		*vaddr = offset - segment->offset + segment->vaddr;
		if (mapping.pgoff + PAGE_SIZE_MAX > segment->offset &&
		    offset - segment->offset < segment->memory_size)
			return true;
	}
	return pp_elf_vaddr(file, offset, vaddr);
}

/* A debug file's offsets are not the binary's, but a mapping of the size of its only code must be
 * that code. */
static bool debug_file_vaddr(const struct pp_elf *debug, struct pp_mapping mapping,
			     uint64_t address, uint64_t *vaddr)
{
	const struct pp_segment *code = NULL;

	*vaddr = address - mapping.start + mapping.pgoff;
	if (mapping.flags & PP_MAPPING_VADDR)
		return true;
	for (size_t i = 0; i < debug->segments.count; i++) {
		if (debug->segments.items[i].executable && code)
			return false;
		if (debug->segments.items[i].executable)
			code = &debug->segments.items[i];
	}
	if (!code || !(mapping.prot & PROT_EXEC))
		return false;

	const uint64_t slack = code->vaddr % PAGE_SIZE_MIN;

	*vaddr = address - mapping.start + code->vaddr - slack;
	return mapping.end - mapping.start - (slack + code->memory_size) < PAGE_SIZE_MIN;
}

pp_id pp_name_in_file(struct pp_symbolizer *symbolizer, struct pp_location location)
{
	const struct pp_mapping mapping = pp_mapping(symbolizer->defs, location.mapping);
	const struct pp_binary *binary = pp_module_binary(symbolizer, mapping.module);
	const struct pp_elf *debug =
		binary->file ? NULL : pp_binaries_debug_file(symbolizer->binaries, binary);
	const uint64_t address = pp_lookup_address(location);
	uint64_t vaddr;

	if (binary->file ? pp_file_vaddr(binary->file, mapping, address, &vaddr)
			 : debug && debug_file_vaddr(debug, mapping, address, &vaddr))
		return pp_name_in_binary(symbolizer, binary, location, vaddr);
	if (binary->file)
		return pp_unresolved(symbolizer, location, false, "%s has no symbol there",
				     binary->file->path);
	symbolizer->any_binary_missing = true;
	return pp_unresolved(symbolizer, location, binary->mismatched, "%s", binary->problem);
}

/* The file's mapping that an anonymous one continues, or 0. */
static pp_id mapping_before(struct pp_symbolizer *symbolizer, pp_id id)
{
	const struct pp_defs *defs = symbolizer->defs;
	const struct pp_mapping anonymous = pp_mapping(defs, id);
	const uint64_t *known = pp_map_find(&symbolizer->bss, id, 0);
	pp_id found = 0;

	if (known)
		return (pp_id)*known;
	for (pp_id other = id - 1; other && !found && id - other < BSS_DISTANCE_MAX; other--) {
		const struct pp_mapping mapping = pp_mapping(defs, other);

		if (mapping.pid == anonymous.pid && mapping.end == anonymous.start &&
		    pp_module(defs, mapping.module).kind == PP_MODULE_FILE)
			found = other;
	}
	*pp_map_at(&symbolizer->bss, id, 0) = found;
	return found;
}

pp_id pp_name_in_bss(struct pp_symbolizer *symbolizer, struct pp_location location)
{
	const struct pp_mapping before =
		pp_mapping(symbolizer->defs, mapping_before(symbolizer, location.mapping));
	const struct pp_binary *binary =
		before.module ? pp_module_binary(symbolizer, before.module) : NULL;
	uint64_t vaddr, offset;

	if (!binary || !binary->file) {
		symbolizer->nameless_data = location.mapping;
		return 0;
	}
	if (!pp_file_vaddr(binary->file, before, location.address, &vaddr) ||
	    pp_elf_offset(binary->file, vaddr, &offset))
		return 0;
	return pp_name_in_binary(symbolizer, binary, location, vaddr);
}
