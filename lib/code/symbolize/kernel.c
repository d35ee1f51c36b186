/* Names in the kernel and its modules. */
#include "code/symbolize/state.h"

#include "code/elf/embedded.h"
#include "code/kernel/kallsyms.h"

#include <fnmatch.h>
#include <unistd.h>

#define REMEDY "give its symbols with --kallsyms FILE or --vmlinux FILE"

void pp_kallsyms_destroy(struct pp_kallsyms *kallsyms)
{
	pp_symbol_table_free(&kallsyms->table);
	if (kallsyms->serial)
		close(kallsyms->fd);
	free(kallsyms->path);
	free(kallsyms);
}

static struct pp_kallsyms *read_kallsyms(struct pp_symbolizer *symbolizer, const char *path)
{
	for (size_t i = 0; i < symbolizer->kallsyms.count; i++)
		if (!strcmp(symbolizer->kallsyms.items[i]->path, path))
			return symbolizer->kallsyms.items[i];

	struct pp_kallsyms *kallsyms = pp_alloc(1, sizeof(*kallsyms));

	kallsyms->path = pp_strdup(path);
	if (pp_kallsyms_read(&kallsyms->table, path, &kallsyms->error) < 0)
		pp_symbol_table_free(&kallsyms->table);
	PP_VEC_PUSH(&symbolizer->kallsyms, kallsyms);
	return kallsyms;
}

/* NULL if the recording has no copy that can be read. */
static const struct pp_kallsyms *read_embedded_kallsyms(struct pp_symbolizer *symbolizer,
							const char *key)
{
	const struct pp_embedded *embedded = symbolizer->options.search.embedded;
	const uint64_t serial = pp_embedded_serial(embedded, key, PP_PART_KALLSYMS);
	struct pp_error ignored;

	for (size_t i = 0; serial && i < symbolizer->kallsyms.count; i++)
		if (symbolizer->kallsyms.items[i]->serial == serial)
			return symbolizer->kallsyms.items[i];

	const int fd = pp_embedded_unpack(embedded, key, PP_PART_KALLSYMS, &ignored);

	if (fd < 0)
		return NULL;

	char *path = pp_format("/proc/self/fd/%d", fd);
	struct pp_kallsyms *kallsyms = read_kallsyms(symbolizer, path);

	kallsyms->serial = serial;
	kallsyms->fd = fd;
	free(path);
	return kallsyms;
}

static void use_kallsyms(struct pp_symbolizer *symbolizer, const char *path)
{
	struct pp_kernel *kernel = &symbolizer->kernel;
	const struct pp_kallsyms *kallsyms = read_kallsyms(symbolizer, path);
	const bool placed = pp_kernel_list_shift(&kernel->identity, path, &kernel->kallsyms_shift);

	if (pp_failed(&kallsyms->error)) {
		kernel->problem = kallsyms->error;
	} else if (!placed && !symbolizer->options.kallsyms) {
		pp_error_set(
			&kernel->problem,
			"the recording does not say where the kernel was loaded; give its symbols with --kallsyms FILE");
	} else {
		kernel->kallsyms = kallsyms;
	}
}

static void choose_kallsyms(struct pp_symbolizer *symbolizer)
{
	const struct pp_kernel_identity *identity = &symbolizer->kernel.identity;
	char *cached = pp_perf_cache_path(identity->build_id, "kallsyms");
	char *key =
		pp_embedded_key(symbolizer->defs, pp_module(symbolizer->defs, identity->module));
	const char *path = symbolizer->options.kallsyms;
	const struct pp_kallsyms *embedded = path ? NULL : read_embedded_kallsyms(symbolizer, key);

	if (embedded)
		path = embedded->path;
	if (!path && pp_kernel_is_running(identity, symbolizer->release))
		path = PP_LIVE_KALLSYMS;
	if (!path && cached && access(cached, R_OK) == 0)
		path = cached;
	if (path)
		use_kallsyms(symbolizer, path);
	else
		pp_error_set(&symbolizer->kernel.problem,
			     "[kernel.kallsyms]: not the running kernel; " REMEDY);
	free(cached);
	free(key);
}

static void choose_vmlinux(struct pp_symbolizer *symbolizer)
{
	struct pp_kernel *kernel = &symbolizer->kernel;
	const char *given = symbolizer->options.vmlinux;
	const struct pp_binary *binary =
		pp_binaries_find_kernel(symbolizer->binaries, symbolizer->defs,
					kernel->identity.module, symbolizer->release, given);

	if (binary->file &&
	    pp_kernel_image_shift(&kernel->identity, binary->file, &kernel->vmlinux_shift)) {
		kernel->vmlinux = binary;
	} else if (given && binary->file) {
		pp_error_set(
			&kernel->problem,
			"%s cannot be placed: it or the recording lacks the address of '%s'; use --kallsyms FILE",
			given, kernel->identity.anchor);
	} else if (given) {
		kernel->mismatched = binary->mismatched;
		pp_error_set(&kernel->problem, "%s: %s; give the right one with --vmlinux FILE",
			     given,
			     binary->mismatched
				     ? "not the kernel that was recorded (its build-id differs)"
				     : "not a readable ELF file");
	}
}

const struct pp_kernel *pp_recorded_kernel(struct pp_symbolizer *symbolizer)
{
	struct pp_kernel *kernel = &symbolizer->kernel;

	if (kernel->checked)
		return kernel;
	kernel->checked = true;
	kernel->identity = pp_kernel_identity(symbolizer->defs);
	if (!kernel->identity.module)
		pp_error_set(&kernel->problem, "the recording does not say which kernel ran");
	else if (symbolizer->options.vmlinux || !symbolizer->options.kallsyms)
		choose_vmlinux(symbolizer);
	return kernel;
}

static pp_id name_in_kallsyms(struct pp_symbolizer *symbolizer, struct pp_location location)
{
	const struct pp_kernel *kernel = &symbolizer->kernel;
	const struct pp_defs *defs = symbolizer->defs;
	const struct pp_mapping mapping = pp_mapping(defs, location.mapping);
	const struct pp_module module = pp_module(defs, mapping.module);
	const bool core = module.kind == PP_MODULE_KERNEL;

	if (!kernel->kallsyms && !pp_failed(&kernel->problem))
		choose_kallsyms(symbolizer);
	if (!kernel->kallsyms)
		return pp_unresolved(symbolizer, location, kernel->mismatched, "%s",
				     kernel->problem.text);

	const uint64_t shift = core ? kernel->kallsyms_shift : 0;
	const struct pp_table_symbol *found =
		pp_symbol_table_find(&kernel->kallsyms->table, pp_lookup_address(location) + shift);

	if (!core && (kernel->kallsyms_shift || !found || !found->owner ||
		      strcmp(found->owner, pp_string(defs, module.name)) != 0 ||
		      found->start < mapping.start))
		return pp_unresolved(
			symbolizer, location, false,
			"kernel modules have moved or gone since the recording; give the symbols of that time with --kallsyms FILE");
	if (!found || (core && found->owner) || (found->data && location.role != PP_ROLE_DATA))
		return pp_unresolved(symbolizer, location, false,
				     "kallsyms has no symbol for them");
	return pp_define_plain_frame(symbolizer, found,
				     found->start - shift - mapping.start + mapping.pgoff);
}

/* A module's file names only its first section of code, so kallsyms is asked for the rest. */
static pp_id name_in_module_file(struct pp_symbolizer *symbolizer, struct pp_location location)
{
	const struct pp_mapping mapping = pp_mapping(symbolizer->defs, location.mapping);
	const struct pp_binary *binary = pp_binaries_find_kernel(
		symbolizer->binaries, symbolizer->defs, mapping.module, symbolizer->release, NULL);
	const uint64_t offset = pp_lookup_address(location) - mapping.start;
	struct pp_notes unwanted = { 0 }, *notes = symbolizer->notes;
	pp_id frame = 0;

	symbolizer->notes = &unwanted;
	if (binary->file && binary->file->header.e_type == ET_REL)
		frame = pp_name_in_binary(symbolizer, binary, location, offset);
	symbolizer->notes = notes;
	pp_notes_free(&unwanted);
	return frame;
}

pp_id pp_name_in_kernel(struct pp_symbolizer *symbolizer, struct pp_location location)
{
	const struct pp_kernel *kernel = pp_recorded_kernel(symbolizer);

	if (pp_location_module(symbolizer->defs, location).kind == PP_MODULE_KMOD) {
		const pp_id frame = name_in_module_file(symbolizer, location);

		return frame ? frame : name_in_kallsyms(symbolizer, location);
	}
	if (kernel->vmlinux)
		return pp_name_in_binary(symbolizer, kernel->vmlinux, location,
					 pp_lookup_address(location) + kernel->vmlinux_shift);
	return name_in_kallsyms(symbolizer, location);
}

static bool is_interrupt_entry(const struct pp_defs *defs, struct pp_location location)
{
	const pp_id name = pp_symbol(defs, pp_real_frame(defs, location.frame).symbol).name;

	return fnmatch("@(asm_@(sysvec_*|exc_*|*_interrupt)|el1h_64_@(irq|fiq|sync))",
		       pp_string(defs, name), FNM_EXTMATCH) == 0;
}

/*
 * A chain does not tell an interrupted instruction from a return address, which is named after the
 * byte before it. At a function's first byte that is another function. Elsewhere the name stays,
 * for the same address may be returned to in other stacks.
 */
void pp_name_interrupted(struct pp_symbolizer *symbolizer, pp_id first)
{
	struct pp_defs *defs = symbolizer->defs;

	for (pp_id id = symbolizer->stacks_seen + 1; id < pp_defs_end(defs, PP_STACK); id++) {
		const struct pp_stack entry = pp_stack(defs, id);
		const pp_id below = pp_stack(defs, entry.caller).location;

		if (below < first)
			continue;

		struct pp_location location = pp_location(defs, below);
		const struct pp_symbol symbol =
			pp_symbol(defs, pp_real_frame(defs, location.frame).symbol);
		const enum pp_module_kind kind = pp_location_module(defs, location).kind;

		if (location.role != PP_ROLE_RETURN ||
		    (kind != PP_MODULE_KERNEL && kind != PP_MODULE_KMOD) ||
		    pp_location_offset(defs, location) - symbol.offset < symbol.size ||
		    !is_interrupt_entry(defs, pp_location(defs, entry.location)))
			continue;
		location.role = PP_ROLE_CODE;

		const pp_id frame = pp_name_in_kernel(symbolizer, location);

		if (frame)
			pp_name_location(defs, below, frame);
	}
}
