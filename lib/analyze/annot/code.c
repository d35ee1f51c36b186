#include "analyze/annot/code.h"

#include "analyze/annot/jitdump.h"
#include "code/kernel/module_files.h"

enum {
	FUNCTION_SIZE_MAX = 1 << 20 /* in the kernel */
};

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
	if (file->header.e_type == ET_REL &&
	    take(code, pp_elf_section_bytes(pp_elf_section(file->elf, ".text", NULL)), address,
		 size) == 0)
		return 0;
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

/* /proc/kcore cannot be mapped, so the definitions keep a copy of the bytes. */
static int from_memory(const struct pp_code_finder *finder, const struct pp_kcore *kcore,
		       uint64_t address, uint64_t size, struct pp_code *code,
		       struct pp_error *error)
{
	uint8_t *bytes = pp_alloc(PP_MIN(size, FUNCTION_SIZE_MAX), 1);
	const size_t got = pp_kcore_read(kcore, address, bytes, PP_MIN(size, FUNCTION_SIZE_MAX));
	const pp_id kept = pp_add_blob(finder->defs, (struct pp_bytes){ bytes, got });

	free(bytes);
	*code = (struct pp_code){ pp_isa_of_elf(kcore->file), pp_blob(finder->defs, kept),
				  address };
	return got ? 0 : pp_fail(error, "%s does not hold its code", kcore->file->path);
}

/* Whether the running kernel has that code where it was, as far as its anchor does not tell. */
static bool is_still_loaded(const struct pp_code_finder *finder, struct pp_location start)
{
	const struct pp_kernel_identity kernel = pp_kernel_identity(finder->defs);
	const struct pp_module module = pp_location_module(finder->defs, start);
	const char *name = pp_string(finder->defs, module.name);

	if (!kernel.address || !pp_kernel_is_running(&kernel, finder->release))
		return false;
	if (module.kind != PP_MODULE_KMOD || *name != '[')
		return module.kind == PP_MODULE_KERNEL;

	char *bare = pp_strndup(name + 1, strcspn(name + 1, "]"));
	struct pp_buf id = { 0 };

	pp_module_build_id(&id, bare);

	const bool same =
		pp_module_section_address(bare, ".text") ==
			pp_mapping(finder->defs, start.mapping).start &&
		(!module.build_id ||
		 pp_build_id_matches(pp_blob(finder->defs, module.build_id), pp_buf_view(&id)));

	pp_buf_free(&id);
	free(bare);
	return same;
}

static int from_kcore(const struct pp_code_finder *finder, struct pp_saved_kcore kcore,
		      struct pp_location start, uint64_t size, struct pp_code *code,
		      struct pp_error *error)
{
	const struct pp_kernel_identity kernel = pp_kernel_identity(finder->defs);

	if (pp_kcore_check_boot(kcore.memory, &kernel, error) < 0)
		return -1;
	if (kcore.file)
		return from_file(kcore.file, start.address, size, code, error);
	if (!is_still_loaded(finder, start))
		return pp_fail(error,
			       "the running kernel no longer has its code where it was recorded");
	return from_memory(finder, kcore.memory, start.address, size, code, error);
}

static bool from_running_kernel(const struct pp_code_finder *finder, struct pp_location start,
				uint64_t size, struct pp_code *code)
{
	struct pp_error ignored;
	const struct pp_saved_kcore live = { pp_kcore_open(PP_LIVE_KCORE, &ignored) };
	const bool found =
		live.memory && from_kcore(finder, live, start, size, code, &ignored) == 0;

	pp_kcore_close(live.memory);
	return found;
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
	if (kernel && finder->kcore.memory)
		return from_kcore(finder, finder->kcore, start, size, code, error);

	const struct pp_binary *binary = pp_symbolizer_binary(finder->symbolizer, start, &address);

	if (binary->file && from_file(binary->file, address, size, code, error) == 0)
		return 0;
	if (kernel && from_running_kernel(finder, start, size, code))
		return 0;
	if (binary->file)
		return -1;
	if (kernel && !binary->mismatched)
		return pp_fail(error, "its code is the kernel's; give %s--kcore DIR",
			       module.kind == PP_MODULE_KERNEL ? "--vmlinux FILE or " : "");
	return pp_fail(error, "%s", binary->problem);
}
