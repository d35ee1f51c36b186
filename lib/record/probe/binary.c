#include "record/probe/binary.h"

#include "base/file.h"
#include "base/search.h"
#include "code/kernel/module_files.h"
#include "record/probe/match.h"

#include <Zydis/Zydis.h>
#include <glob.h>
#include <unistd.h>

#define LIBRARIES "{/usr/local/lib,/usr/lib64,/lib64,/usr/lib/*-linux-*,/lib/*-linux-*,/usr/lib}"

static char *find_program(const char *name)
{
	char *path = pp_find_program(name);
	char *found = path && access(path, X_OK) == 0 ? realpath(path, NULL) : NULL;

	free(path);
	return found;
}

static char *find_library(const char *name)
{
	char *pattern = pp_format(LIBRARIES "/%s{.so.[0-9]*,.[0-9]*,}", name);
	glob_t matches = { 0 };
	char *found = glob(pattern, GLOB_BRACE, NULL, &matches) == 0
			      ? realpath(matches.gl_pathv[0], NULL)
			      : NULL;

	globfree(&matches);
	free(pattern);
	return found;
}

char *pp_probe_find_file(const char *name)
{
	char *path = realpath(name, NULL);

	if (!path && !strchr(name, '/'))
		path = find_program(name);
	if (!path && !strchr(name, '/'))
		path = find_library(name);
	return path;
}

static int by_address(const void *a, const void *b)
{
	const struct pp_function_symbol *first = a, *second = b;

	return first->address != second->address ? PP_COMPARE(first->address, second->address)
						 : strcmp(first->name, second->name);
}

void pp_probe_binary_sort(struct pp_probe_binary *binary)
{
	PP_VEC_SORT(&binary->functions, by_address);
}

/* Also one without bytes, as in a debug file. */
static bool has_section(Elf *elf, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    !strcmp(pp_elf_section_name(elf, &header), name))
			return true;
	return false;
}

static int classify(struct pp_probe_binary *binary, struct pp_error *error)
{
	const struct pp_elf *file = binary->file;
	struct pp_buf name = { 0 };

	if (file->header.e_type == ET_EXEC || file->header.e_type == ET_DYN) {
		binary->in_kernel =
			has_section(file->elf, ".init.text") && has_section(file->elf, "__param");
		return 0;
	}
	if (file->header.e_type != ET_REL || !has_section(file->elf, ".modinfo"))
		return pp_fail(error, "not a program, a shared library, a kernel or a module");
	pp_module_name_of(&name, file->path);
	pp_buf_c_string(&name);
	binary->kernel_module = (char *)name.data;
	binary->in_kernel = true;
	return 0;
}

/* The kernel's code is not read, so its debug file serves as well. libdwfl has laid out a module.
 */
static void find_code(struct pp_probe_binary *binary)
{
	Elf *elf = dwfl_module_getelf(binary->module, &(Dwarf_Addr){ 0 });
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; binary->in_kernel && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			PP_VEC_PUSH(&binary->code,
				    (struct pp_code_range){ header.sh_addr, header.sh_size });
	for (size_t i = 0; !binary->in_kernel && i < binary->file->segments.count; i++) {
		const struct pp_segment *segment = &binary->file->segments.items[i];

		if (segment->executable)
			PP_VEC_PUSH(&binary->code,
				    (struct pp_code_range){ segment->vaddr, segment->file_size });
	}
}

static void read_functions(struct pp_probe_binary *binary)
{
	const int count = dwfl_module_getsymtab(binary->module);

	for (int i = 1; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name = dwfl_module_getsym_info(binary->module, i, &symbol, &address,
							   NULL, NULL, NULL);
		const int type = name ? GELF_ST_TYPE(symbol.st_info) : STT_NOTYPE;

		if ((type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.st_shndx != SHN_UNDEF &&
		    pp_probe_binary_has_code(binary, address) &&
		    !(binary->in_kernel && pp_symbol_is_padding(name)))
			PP_VEC_PUSH(&binary->functions,
				    (struct pp_function_symbol){ name, address, symbol.st_size,
								 type == STT_GNU_IFUNC });
	}
	pp_probe_binary_sort(binary);
}

static int load(struct pp_probe_binary *binary, struct pp_error *error)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = dwfl_build_id_find_elf,
						  .find_debuginfo = dwfl_standard_find_debuginfo,
						  .section_address = dwfl_offline_section_address };
	const char *path = binary->file->path;
	Dwarf_Addr bias;

	if (classify(binary, error) < 0)
		return -1;
	binary->session = dwfl_begin(&callbacks);
	if (binary->session)
		binary->module =
			binary->kernel_module
				? dwfl_report_offline(binary->session, path, path, -1)
				: dwfl_report_elf(binary->session, path, path, -1, 0, true);
	if (!binary->module || dwfl_report_end(binary->session, NULL, NULL) != 0)
		return pp_fail(error, "%s", dwfl_errmsg(-1));
	binary->dwarf = dwfl_module_getdwarf(binary->module, &bias);
	find_code(binary);
	read_functions(binary);
	return 0;
}

struct pp_probe_binary *pp_probe_binary_of_file(struct pp_elf *file, struct pp_error *error)
{
	struct pp_probe_binary *binary = pp_alloc(1, sizeof(*binary));

	binary->file = file;
	binary->name = pp_strdup(file->path);
	if (load(binary, error) == 0)
		return binary;
	pp_probe_binary_close(binary);
	return NULL;
}

const char *pp_probe_binary_remedy(const struct pp_probe_binary *binary)
{
	return binary->in_kernel ? "install the kernel's debug package, or name its vmlinux or .ko"
				 : "build it with -g, or install its debug package";
}

void pp_probe_binary_close(struct pp_probe_binary *binary)
{
	if (!binary)
		return;
	if (!binary->file)
		dwarf_end(binary->dwarf);
	pp_composed_elf_free(&binary->composed);
	pp_buf_free(&binary->made_dwarf);
	pp_pool_free(&binary->names);
	dwfl_end(binary->session);
	pp_elf_close(binary->file);
	PP_VEC_FREE(&binary->functions);
	PP_VEC_FREE(&binary->code);
	free(binary->kernel_module);
	free(binary->name);
	free(binary);
}

const struct pp_function_symbol *pp_probe_binary_function(const struct pp_probe_binary *binary,
							  uint64_t address)
{
	const size_t after = PP_VEC_RANK(&binary->functions, address, address);
	const struct pp_function_symbol *function =
		after ? &binary->functions.items[after - 1] : NULL;

	return function && address - function->address < PP_MAX(function->size, 1u) ? function
										    : NULL;
}

bool pp_probe_binary_has_code(const struct pp_probe_binary *binary, uint64_t address)
{
	for (size_t i = 0; address && i < binary->code.count; i++)
		if (address - binary->code.items[i].start < binary->code.items[i].size)
			return true;
	return false;
}

bool pp_probe_binary_is_boundary(const struct pp_probe_binary *binary,
				 const struct pp_function_symbol *function, uint64_t address)
{
	if (binary->in_kernel)
		return true; /* the kernel checks that itself, in the code as it has patched it */

	const struct pp_elf *file = binary->file;
	const bool wide = file->header.e_machine == EM_X86_64;
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;
	uint64_t at = function->address, offset;

	if (!wide && file->header.e_machine != EM_386)
		return address % 4 == 0;
	ZydisDecoderInit(&decoder, wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	while (at < address && pp_elf_offset(file, at, &offset) && offset < file->bytes.size &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, file->bytes.data + offset,
							  file->bytes.size - offset, &insn)))
		at += insn.length;
	return at == address;
}
