#include "annot/code.h"

#include "annot/jitdump.h"
#include "base/file.h"
#include "symbols/kallsyms.h"

#include <unistd.h>

int pp_saved_kcore_open(struct pp_saved_kcore *kcore, const char *path, struct pp_error *error)
{
	static const char *const places[] = { "/kcore_dir/kcore", "/kcore", "" };
	char *found = NULL;

	for (size_t i = 0; i < PP_COUNT(places) && (!found || access(found, F_OK) < 0); i++) {
		free(found);
		found = pp_format("%s%s", path, places[i]);
	}
	kcore->file = pp_elf_open(found, error);
	kcore->kallsyms = pp_format("%.*skallsyms", (int)(pp_basename(found) - found), found);
	if (access(kcore->kallsyms, R_OK) < 0) {
		free(kcore->kallsyms);
		kcore->kallsyms = NULL;
	}
	free(found);
	if (!kcore->file)
		return pp_fail(error,
			       "%s: %s; --kcore takes the copy that perf record --kcore makes",
			       path, error->text);
	if (kcore->file->header.e_type != ET_CORE)
		return pp_fail(error, "%s: not a copy of kcore; give a kernel image with --vmlinux",
			       path);
	return 0;
}

void pp_saved_kcore_close(struct pp_saved_kcore *kcore)
{
	pp_elf_close(kcore->file);
	free(kcore->kallsyms);
}

static int take(struct pp_code *code, struct pp_bytes all, uint64_t offset, uint64_t size)
{
	if (offset >= all.size)
		return -1;
	code->bytes = (struct pp_bytes){ all.data + offset, PP_MIN(size, all.size - offset) };
	return 0;
}

static int from_file(const struct pp_elf *file, uint64_t address, uint64_t size,
		     struct pp_code *code, struct pp_error *error)
{
	*code = (struct pp_code){ pp_isa_of_elf(file), .address = address, .file = file };
	for (size_t i = 0; i < file->segments.count; i++) {
		const struct pp_segment segment = file->segments.items[i];
		const uint64_t at = address - segment.vaddr;

		if (at < segment.file_size && take(code, file->bytes, segment.offset + at,
						   PP_MIN(size, segment.file_size - at)) == 0)
			return 0;
	}
	return pp_fail(error, "%s does not hold its code (a debug file, or one cut short?)",
		       file->path);
}

/* kcore has run-time addresses, so it must be from the recorded boot. */
static int check_kcore(const struct pp_code_finder *finder, struct pp_error *error)
{
	const struct pp_saved_kcore *kcore = finder->kcore;

	for (pp_id id = 1; kcore->kallsyms && id < pp_defs_end(finder->defs, PP_MAPPING); id++) {
		const struct pp_mapping mapping = pp_mapping(finder->defs, id);
		const struct pp_module module = pp_module(finder->defs, mapping.module);

		if (module.kind != PP_MODULE_KERNEL || !module.anchor || !mapping.pgoff)
			continue;

		const char *anchor = pp_string(finder->defs, module.anchor);

		if (pp_kallsyms_address(kcore->kallsyms, anchor) == mapping.pgoff)
			return 0;
		return pp_fail(error, "%s: not from the boot that was recorded (%s is elsewhere)",
			       kcore->file->path, anchor);
	}
	return 0;
}

int pp_find_code(const struct pp_code_finder *finder, struct pp_location start, uint64_t size,
		 const char *name, struct pp_code *code, struct pp_error *error)
{
	const struct pp_module module = pp_location_module(finder->defs, start);
	const bool generated = module.kind == PP_MODULE_CODE || module.kind == PP_MODULE_BPF;
	const bool kernel = module.kind == PP_MODULE_KERNEL || module.kind == PP_MODULE_KMOD ||
			    module.kind == PP_MODULE_BPF;
	uint64_t address;

	if (generated && module.image) {
		*code = (struct pp_code){
			pp_isa_named(module.arch ? pp_string(finder->defs, module.arch)
						 : finder->arch),
			.address = start.address,
		};
		if (!code->isa.machine)
			return pp_fail(error, "the recording does not name a known architecture");
		if (take(code, pp_blob(finder->defs, module.image),
			 pp_location_offset(finder->defs, start), size) < 0)
			return pp_fail(error, "the recording holds only part of its code");
		return 0;
	}
	if (module.kind == PP_MODULE_ANON && !module.image)
		return pp_find_in_jitdump(finder, start, size, name, code, error);
	if (kernel && finder->kcore)
		return check_kcore(finder, error) < 0
			       ? -1
			       : from_file(finder->kcore->file, start.address, size, code, error);

	const struct pp_binary *binary = pp_symbolizer_binary(finder->symbolizer, start, &address);

	if (binary->file)
		return from_file(binary->file, address, size, code, error);
	if (kernel && !binary->mismatched)
		return pp_fail(error, "its code is the kernel's; give %s--kcore DIR",
			       module.kind == PP_MODULE_KERNEL ? "--vmlinux FILE or " : "");
	return pp_fail(error, "%s", binary->problem);
}
