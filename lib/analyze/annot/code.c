#include "analyze/annot/code.h"

#include "analyze/annot/jitdump.h"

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

static int from_kcore(const struct pp_code_finder *finder, uint64_t address, uint64_t size,
		      struct pp_code *code, struct pp_error *error)
{
	const struct pp_kernel_identity kernel = pp_kernel_identity(finder->defs);

	if (pp_kcore_check_boot(finder->kcore.memory, &kernel, error) < 0)
		return -1;
	return from_file(finder->kcore.file, address, size, code, error);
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
	if (kernel && finder->kcore.file)
		return from_kcore(finder, start.address, size, code, error);

	const struct pp_binary *binary = pp_symbolizer_binary(finder->symbolizer, start, &address);

	if (binary->file)
		return from_file(binary->file, address, size, code, error);
	if (kernel && !binary->mismatched)
		return pp_fail(error, "its code is the kernel's; give %s--kcore DIR",
			       module.kind == PP_MODULE_KERNEL ? "--vmlinux FILE or " : "");
	return pp_fail(error, "%s", binary->problem);
}
