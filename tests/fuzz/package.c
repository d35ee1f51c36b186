/* A .dwp package, for programs with DWARF 4 and 5 that the seeds were made with. */
#include "fuzz.h"

#include "code/dwarf/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const programs[] = { "symfs/split4", "symfs/split5" };
	struct pp_source_chain chain = { 0 };
	struct pp_error ignored;
	struct pp_elf *package =
		size ? pp_elf_open_image("input", (struct pp_bytes){ data, size }, &ignored) : NULL;

	for (size_t i = 0; package && i < PP_COUNT(programs); i++) {
		struct pp_elf *file = pp_elf_open(programs[i], &ignored);
		struct pp_dwarf *dwarf = file ? pp_dwarf_open(file, NULL, package) : NULL;

		if (!dwarf)
			abort();
		for (uint64_t offset = 0; offset < 64; offset += 5)
			pp_dwarf_find(dwarf, file->header.e_entry + offset, &chain);
		pp_dwarf_close(dwarf);
		pp_elf_close(file);
	}
	pp_elf_close(package);
	PP_VEC_FREE(&chain.frames);
	return 0;
}
