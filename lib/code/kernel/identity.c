#include "code/kernel/identity.h"

#include "code/elf/host.h"
#include "code/kernel/kallsyms.h"

struct pp_kernel_identity pp_kernel_identity(const struct pp_defs *defs)
{
	for (pp_id id = 1; id < pp_defs_end(defs, PP_MAPPING); id++) {
		const struct pp_mapping mapping = pp_mapping(defs, id);
		const struct pp_module module = pp_module(defs, mapping.module);

		if (module.kind == PP_MODULE_KERNEL)
			return (struct pp_kernel_identity){ mapping.module,
							    pp_blob(defs, module.build_id),
							    pp_string(defs, module.anchor),
							    mapping.pgoff };
	}
	return (struct pp_kernel_identity){ .anchor = "" };
}

bool pp_kernel_is_running(const struct pp_kernel_identity *kernel, const char *release)
{
	struct pp_buf running = { 0 };

	pp_host_kernel_build_id(&running);

	const bool same = kernel->build_id.size && running.size
				  ? pp_build_id_matches(kernel->build_id, pp_buf_view(&running))
				  : pp_host_kernel_is(release) &&
					    pp_kallsyms_address(PP_LIVE_KALLSYMS, kernel->anchor) ==
						    kernel->address;

	pp_buf_free(&running);
	return same;
}

static bool shift_to(const struct pp_kernel_identity *kernel, uint64_t anchor, uint64_t *shift)
{
	const bool known = anchor && kernel->address && *kernel->anchor;

	*shift = known ? anchor - kernel->address : 0;
	return known;
}

bool pp_kernel_list_shift(const struct pp_kernel_identity *kernel, const char *kallsyms,
			  uint64_t *shift)
{
	return shift_to(kernel, pp_kallsyms_address(kallsyms, kernel->anchor), shift);
}

bool pp_kernel_image_shift(const struct pp_kernel_identity *kernel, const struct pp_elf *vmlinux,
			   uint64_t *shift)
{
	return shift_to(kernel, pp_kernel_image_symbol(vmlinux, kernel->anchor), shift);
}

uint64_t pp_kernel_image_symbol(const struct pp_elf *vmlinux, const char *wanted)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(vmlinux->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;
		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
			const char *name = elf_strptr(vmlinux->elf, header.sh_link, symbol.st_name);

			if (name && !strcmp(name, wanted))
				return symbol.st_value;
		}
	}
	return 0;
}
