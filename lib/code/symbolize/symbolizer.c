#include "code/symbolize/state.h"

#include "base/parse.h"
#include "code/elf/host.h"

#include <sys/mman.h>

struct pp_symbolizer *pp_symbolizer_create(struct pp_defs *defs,
					   const struct pp_symbolize_options *options)
{
	struct pp_symbolizer *symbolizer = pp_alloc(1, sizeof(*symbolizer));

	symbolizer->defs = defs;
	symbolizer->options = *options;
	symbolizer->binaries = pp_binaries_create(&options->search);
	symbolizer->release = pp_strdup("");
	return symbolizer;
}

/* Empties the caches that point into binaries and their tables. */
static void forget_pointers(struct pp_symbolizer *symbolizer)
{
	PP_VEC_FREE(&symbolizer->module_binaries);
	pp_map_free(&symbolizer->strings);
	pp_map_free(&symbolizer->symbols);
}

static void forget(void *state)
{
	struct pp_symbolizer *symbolizer = state;

	symbolizer->named = symbolizer->mappings_seen = symbolizer->stacks_seen = 0;
	symbolizer->unknown_frame = symbolizer->nameless_data = 0;
	symbolizer->kernel = (struct pp_kernel){ 0 };
	forget_pointers(symbolizer);
	pp_forget_jit_processes(symbolizer, false);
	PP_VEC_FREE(&symbolizer->timed_stacks);
	pp_map_free(&symbolizer->bss);
	pp_map_free(&symbolizer->timed);
}

struct pp_id_holder pp_symbolizer_holder(struct pp_symbolizer *symbolizer)
{
	return (struct pp_id_holder){ symbolizer, .forget = forget };
}

void pp_symbolizer_close_idle(struct pp_symbolizer *symbolizer)
{
	forget_pointers(symbolizer);
	for (size_t i = 0; i < symbolizer->objects.count; i++) {
		struct pp_object **object = &symbolizer->objects.items[i];

		if (*object && pp_binary_is_idle((*object)->binary)) {
			pp_object_destroy(*object);
			*object = NULL;
		}
	}
	pp_binaries_close_idle(symbolizer->binaries);
}

void pp_symbolizer_destroy(struct pp_symbolizer *symbolizer)
{
	forget(symbolizer);
	pp_forget_jit_processes(symbolizer, true);
	for (size_t i = 0; i < symbolizer->objects.count; i++)
		pp_object_destroy(symbolizer->objects.items[i]);
	for (size_t i = 0; i < symbolizer->kallsyms.count; i++)
		pp_kallsyms_destroy(symbolizer->kallsyms.items[i]);
	PP_VEC_FREE(&symbolizer->jit);
	PP_VEC_FREE(&symbolizer->objects);
	PP_VEC_FREE(&symbolizer->kallsyms);
	PP_VEC_FREE(&symbolizer->chain.frames);
	pp_pool_free(&symbolizer->reasons);
	pp_binaries_destroy(symbolizer->binaries);
	free(symbolizer->release);
	free(symbolizer);
}

void pp_symbolizer_begin(struct pp_symbolizer *symbolizer, const struct pp_meta *meta,
			 uint64_t written)
{
	forget(symbolizer);
	pp_forget_jit_processes(symbolizer, true);
	free(symbolizer->release);
	symbolizer->release = pp_strdup(pp_meta_get(meta, PP_META_KERNEL));
	symbolizer->live = symbolizer->options.jit_pause && !symbolizer->options.search.symfs &&
			   pp_host_kernel_is(symbolizer->release) &&
			   pp_host_is(pp_meta_get(meta, PP_META_HOSTNAME));
	pp_binaries_set_origin(
		symbolizer->binaries,
		(struct pp_origin){ pp_host_kernel_is(symbolizer->release), written });
}

struct pp_binaries *pp_symbolizer_binaries(struct pp_symbolizer *symbolizer)
{
	return symbolizer->binaries;
}

bool pp_symbolizer_needs_rows(const struct pp_symbolizer *symbolizer)
{
	return symbolizer->any_jitdump;
}

/* The kernel follows the frame pointer even through code that keeps something else in that
 * register. */
static bool is_junk(struct pp_location location, struct pp_mapping mapping)
{
	return location.role == PP_ROLE_RETURN &&
	       (!location.mapping || (mapping.prot && !(mapping.prot & PROT_EXEC)));
}

/* Some runtimes map a memfd twice, to write and to execute. */
static bool is_jit(struct pp_symbolizer *symbolizer, pp_id id)
{
	const struct pp_module module = pp_module(symbolizer->defs, id);
	const char *path = pp_string(symbolizer->defs, module.path);

	return module.kind == PP_MODULE_ANON || !strcmp(path, "//anon") ||
	       (pp_starts_with(path, "/memfd:") && !pp_module_binary(symbolizer, id)->file);
}

static pp_id name(struct pp_symbolizer *symbolizer, pp_id id)
{
	struct pp_defs *defs = symbolizer->defs;
	const struct pp_location location = pp_location(defs, id);
	const struct pp_mapping mapping = pp_mapping(defs, location.mapping);
	const struct pp_module module = pp_module(defs, mapping.module);

	if (location.role == PP_ROLE_TRUNCATED)
		return 0;
	if (is_junk(location, mapping)) {
		pp_notes_addf(
			symbolizer->notes, PP_LEVEL_INFO, PP_NOTE_JUNK, 1,
			"return addresses are not in code: some function on the stack has no frame pointer; --call-graph dwarf needs none");
		return 0;
	}
	if (!location.mapping)
		return pp_unresolved(symbolizer, location, false,
				     "they lie in no recorded mapping");
	if (module.kind == PP_MODULE_BPF) {
		const struct pp_symbol symbol = { 0, mapping.end - mapping.start, module.path };

		return pp_add_frame(defs,
				    (struct pp_frame){ .symbol = pp_add_symbol(defs, symbol) });
	}
	if (module.kind == PP_MODULE_KERNEL || module.kind == PP_MODULE_KMOD)
		return pp_name_in_kernel(symbolizer, location);
	if (module.kind == PP_MODULE_ANON && location.role == PP_ROLE_DATA)
		return pp_name_in_bss(symbolizer, location);
	if (location.role != PP_ROLE_DATA && is_jit(symbolizer, mapping.module))
		return pp_name_in_jit(symbolizer, id);
	return pp_name_in_file(symbolizer, location);
}

static pp_id name_in_run(struct pp_symbolizer *symbolizer, pp_id id, struct pp_location location)
{
	struct pp_named_run *run = &symbolizer->run;

	if (location.mapping != run->mapping || location.role != PP_ROLE_CODE ||
	    location.address < run->start || location.address >= run->end) {
		*run = (struct pp_named_run){ location.mapping, .start = location.address };
		run->frame = name(symbolizer, id);
	} else if (run->note) {
		symbolizer->notes->list.items[run->note - 1].count++;
	}
	return run->frame;
}

void pp_symbolize_new(struct pp_symbolizer *symbolizer, struct pp_notes *notes)
{
	struct pp_defs *defs = symbolizer->defs;
	const pp_id first = symbolizer->named + 1;
	bool kernel_callers = false;

	symbolizer->notes = notes;
	symbolizer->round++;
	symbolizer->run = (struct pp_named_run){ 0 };
	pp_find_jit_files(symbolizer);
	while (symbolizer->named + 1 < pp_defs_end(defs, PP_LOCATION)) {
		const pp_id id = ++symbolizer->named;
		const struct pp_location location = pp_location(defs, id);
		const pp_id old = location.frame;

		if (old &&
		    !(pp_symbol(defs, pp_real_frame(defs, old).symbol).flags & PP_SYMBOL_UNKNOWN))
			continue;

		const bool nameless =
			location.role == PP_ROLE_REGION ||
			(location.role == PP_ROLE_DATA &&
			 (!location.mapping || location.mapping == symbolizer->nameless_data));
		const pp_id frame = nameless ? 0 : name_in_run(symbolizer, id, location);

		if (frame || !old)
			pp_name_location(defs, id, frame ? frame : pp_unknown_frame(symbolizer));
		kernel_callers |=
			location.role == PP_ROLE_RETURN && location.cpumode == PP_CPUMODE_KERNEL;
	}
	if (kernel_callers)
		pp_name_interrupted(symbolizer, first);
	symbolizer->stacks_seen = pp_defs_end(defs, PP_STACK) - 1;
}

void pp_symbolize_rows(struct pp_symbolizer *symbolizer, struct pp_batch *records,
		       struct pp_notes *notes)
{
	pp_symbolize_new(symbolizer, notes);
	pp_name_by_time(symbolizer, records);
	pp_count_unresolved(symbolizer, records);
}

const struct pp_binary *pp_symbolizer_binary(struct pp_symbolizer *symbolizer,
					     struct pp_location location, uint64_t *vaddr)
{
	static char no_vmlinux[] = "the kernel's code is not at hand; give it with --vmlinux FILE",
		    no_bytes[] = "the address is in no file";
	static const struct pp_binary without_vmlinux = { .problem = no_vmlinux },
				      without_bytes = { .problem = no_bytes };
	const struct pp_mapping mapping = pp_mapping(symbolizer->defs, location.mapping);

	if (!location.mapping)
		return &without_bytes;
	if (pp_module(symbolizer->defs, mapping.module).kind == PP_MODULE_KERNEL) {
		const struct pp_kernel *kernel = pp_recorded_kernel(symbolizer);

		*vaddr = location.address + kernel->vmlinux_shift;
		return kernel->vmlinux ? kernel->vmlinux : &without_vmlinux;
	}

	if (pp_module(symbolizer->defs, mapping.module).kind == PP_MODULE_KMOD) {
		*vaddr = location.address - mapping.start;
		return pp_binaries_find_kernel(symbolizer->binaries, symbolizer->defs,
					       mapping.module, symbolizer->release, NULL);
	}

	const struct pp_binary *binary = pp_module_binary(symbolizer, mapping.module);

	return !binary->file || pp_file_vaddr(binary->file, mapping, location.address, vaddr)
		       ? binary
		       : &without_bytes;
}
