#include "code/kernel/code.h"

#include "code/kernel/kallsyms.h"

#define SWITCH_SYMBOL "__switch_to"

static void use_kcore(struct pp_kernel_code *kernel, const struct pp_kernel_identity *identity,
		      const char *path, struct pp_error *problem)
{
	struct pp_kcore *kcore = pp_kcore_open(path, problem);

	if (!kcore || pp_kcore_check_boot(kcore, identity, problem) < 0) {
		pp_kcore_close(kcore);
		return;
	}
	kernel->kcore = kcore;
	if (kcore->kallsyms)
		kernel->switch_address = pp_kallsyms_address(kcore->kallsyms, SWITCH_SYMBOL);
}

static void use_vmlinux(struct pp_kernel_code *kernel, const struct pp_kernel_identity *identity,
			const struct pp_elf *file)
{
	if (!file)
		return;
	if (identity->build_id.size && !pp_build_id_matches(identity->build_id, file->build_id)) {
		pp_error_set(
			&kernel->problem,
			"the file of --vmlinux is not the kernel that was recorded (its build-id differs)");
		return;
	}

	const uint64_t switcher = pp_kernel_image_symbol(file, SWITCH_SYMBOL);

	kernel->vmlinux = file;
	if (!pp_kernel_image_shift(identity, file, &kernel->shift))
		kernel->shift = 0;
	if (switcher && !kernel->switch_address)
		kernel->switch_address = switcher - kernel->shift;
}

struct pp_kernel_code *pp_kernel_code_find(struct pp_binaries *binaries, const struct pp_defs *defs,
					   const char *release, const char *kcore,
					   const char *vmlinux)
{
	const struct pp_kernel_identity identity = pp_kernel_identity(defs);
	struct pp_kernel_code *kernel = pp_alloc(1, sizeof(*kernel));
	struct pp_error error;

	kernel->recorded = identity.module;
	if (kcore)
		use_kcore(kernel, &identity, kcore, &kernel->problem);
	if (vmlinux)
		use_vmlinux(kernel, &identity, kernel->given = pp_elf_open(vmlinux, &error));
	if (kcore || vmlinux || !identity.module)
		return kernel;
	if (identity.address && *identity.anchor && pp_kernel_is_running(&identity, release))
		use_kcore(kernel, &identity, PP_LIVE_KCORE, &error);
	if (!kernel->kcore)
		use_vmlinux(kernel, &identity,
			    pp_binaries_find_kernel(binaries, defs, identity.module, release, NULL)
				    ->file);
	return kernel;
}

void pp_kernel_code_destroy(struct pp_kernel_code *kernel)
{
	if (!kernel)
		return;
	pp_kcore_close(kernel->kcore);
	pp_elf_close(kernel->given);
	free(kernel);
}
