#include "trace/image.h"

#include "base/cursor.h"
#include "code/kernel/code.h"

#include <sys/mman.h>

#define GUEST_NAME "[guest.kernel.kallsyms]"

enum {
	PAGE_SIZE = 4096
};

/* Where one mapping's code comes from. */
struct origin {
	bool known, in_kcore, in_vmlinux;
	const char *problem;
	const struct pp_elf *file;
	const struct pp_binary *binary; /* of a file that is not a kernel */
};

struct pp_image {
	const struct pp_trace_host *host;
	PP_VEC(struct origin) origins; /* by mapping */
	struct pp_kernel_code *kernel; /* NULL until it is needed */
	struct pp_elf *guest;
};

static int check_elf(const char *option, const char *path, struct pp_error *error)
{
	struct pp_elf *file = path ? pp_elf_open(path, error) : NULL;

	if (path && !file)
		return pp_fail(error, "%s %s: %s", option, path, error->text);
	pp_elf_close(file);
	return 0;
}

int pp_image_check_options(const struct pp_trace_options *options, struct pp_error *error)
{
	if (check_elf("--vmlinux", options->vmlinux, error) < 0 ||
	    check_elf("--guestvmlinux", options->guest_vmlinux, error) < 0)
		return -1;

	struct pp_kcore *kcore = options->kcore ? pp_kcore_open(options->kcore, error) : NULL;
	const int result = options->kcore && !kcore ? -1 : 0;

	pp_kcore_close(kcore);
	return result;
}

struct pp_image *pp_image_create(const struct pp_trace_host *host)
{
	struct pp_image *image = pp_alloc(1, sizeof(*image));
	struct pp_error error;

	image->host = host;
	if (host->options->guest_vmlinux)
		image->guest = pp_elf_open(host->options->guest_vmlinux, &error);
	return image;
}

void pp_image_destroy(struct pp_image *image)
{
	pp_image_forget(image);
	pp_kernel_code_destroy(image->kernel);
	pp_elf_close(image->guest);
	free(image);
}

void pp_image_forget(struct pp_image *image)
{
	PP_VEC_FREE(&image->origins);
}

static const struct pp_kernel_code *kernel_of(struct pp_image *image)
{
	const struct pp_trace_host *host = image->host;

	if (!image->kernel)
		image->kernel = pp_kernel_code_find(host->binaries, host->defs,
						    pp_meta_get(host->meta, PP_META_KERNEL),
						    host->options->kcore, host->options->vmlinux);
	return image->kernel;
}

bool pp_image_has_kernel(struct pp_image *image)
{
	const struct pp_kernel_code *kernel = kernel_of(image);

	return kernel->kcore || kernel->vmlinux || pp_failed(&kernel->problem) || image->guest;
}

uint64_t pp_image_switch_address(struct pp_image *image)
{
	return pp_failed(&kernel_of(image)->problem) ? 0 : image->kernel->switch_address;
}

static pp_id guest_mapping(const struct pp_image *image, uint64_t address)
{
	struct pp_defs *defs = image->host->defs;

	for (size_t i = 0; image->guest && i < image->guest->segments.count; i++) {
		const struct pp_segment *segment = &image->guest->segments.items[i];

		if (!segment->executable || address - segment->vaddr >= segment->file_size)
			continue;

		char *absolute = realpath(image->guest->path, NULL);
		const struct pp_module module = {
			.path = pp_add_string(defs, absolute ? absolute : image->guest->path),
			.name = pp_add_string(defs, GUEST_NAME),
			.build_id = pp_add_blob(defs, image->guest->build_id),
		};

		free(absolute);
		return pp_add_mapping(
			defs,
			(struct pp_mapping){ segment->vaddr, segment->vaddr + segment->file_size,
					     segment->offset, pp_add_module(defs, module),
					     PP_KERNEL_PID, PROT_READ | PROT_EXEC });
	}
	return 0;
}

/*
 * Kernel code that the recording has no mapping for: a trampoline, or all of it for bare bytes.
 * Each page gets one of its own, so that none covers a mapping that the recording does have.
 */
static pp_id unannounced_mapping(struct pp_image *image, uint64_t address)
{
	const struct pp_kernel_code *kernel = kernel_of(image);
	struct pp_defs *defs = image->host->defs;
	const uint64_t start = address / PAGE_SIZE * PAGE_SIZE;
	uint64_t offset;
	uint8_t byte;

	if (!pp_kcore_read(kernel->kcore, address, &byte, 1) &&
	    (kernel->recorded || !kernel->vmlinux ||
	     !pp_elf_offset(kernel->vmlinux, address, &offset)))
		return 0;

	const pp_id name =
		pp_add_string(defs, kernel->recorded ? "[kernel.kcore]" : "[kernel.kallsyms]");
	const struct pp_module module = { .path = name,
					  .name = name,
					  .kind = kernel->recorded ? PP_MODULE_KMOD
								   : PP_MODULE_KERNEL };

	return pp_add_mapping(defs, (struct pp_mapping){ start, start + PAGE_SIZE, start,
							 pp_add_module(defs, module), PP_KERNEL_PID,
							 PROT_READ | PROT_EXEC });
}

pp_id pp_image_mapping(struct pp_image *image, int32_t pid, uint64_t time, uint64_t address,
		       bool guest)
{
	struct pp_history *history = image->host->history;
	pp_id mapping = guest ? guest_mapping(image, address) : 0;

	if (!mapping && (!guest || (image->host->options->guest_code && pid != PP_KERNEL_PID)))
		mapping = pp_history_mapping(history, pid, address, time);
	if (mapping || guest)
		return mapping;
	mapping = pp_history_mapping(history, PP_KERNEL_PID, address, time);
	return mapping || !(address >> 63) ? mapping : unannounced_mapping(image, address);
}

static struct origin kernel_origin(const struct pp_kernel_code *kernel, bool proper)
{
	struct origin origin = { .in_kcore = kernel->kcore,
				 .in_vmlinux = proper && kernel->vmlinux,
				 .file = proper ? kernel->vmlinux : NULL };

	if (pp_failed(&kernel->problem) && (proper || !origin.in_kcore))
		origin.problem = kernel->problem.text;
	else if (!origin.in_kcore && !origin.in_vmlinux)
		origin.problem =
			proper ? "the kernel's code is missing; give it with --kcore FILE or --vmlinux FILE"
			       : "the code of the kernel's modules is missing; give it with --kcore FILE";
	return origin;
}

static struct origin find_origin(struct pp_image *image, pp_id id)
{
	const struct pp_defs *defs = image->host->defs;
	const struct pp_mapping mapping = pp_mapping(defs, id);
	const struct pp_module module = pp_module(defs, mapping.module);

	if (!id)
		return (struct origin){ .problem = "code in no known mapping" };
	if (module.kind == PP_MODULE_CODE)
		return (struct origin){ 0 };
	if (module.kind == PP_MODULE_KERNEL || module.kind == PP_MODULE_KMOD ||
	    module.kind == PP_MODULE_BPF)
		return kernel_origin(kernel_of(image), module.kind == PP_MODULE_KERNEL);
	if (image->guest && !strcmp(pp_string(defs, module.name), GUEST_NAME))
		return (struct origin){ .file = image->guest };

	const struct pp_binary *binary =
		pp_binaries_find(image->host->binaries, defs, mapping.module);

	return (struct origin){ .file = binary->file,
				.binary = binary,
				.problem = binary->file ? NULL : binary->problem };
}

static const struct origin *origin_of(struct pp_image *image, pp_id mapping)
{
	struct origin *origin = &PP_VEC_EXTEND(&image->origins, (size_t)mapping + 1)[mapping];

	if (!origin->known)
		*origin = find_origin(image, mapping);
	origin->known = true;
	return origin;
}

const char *pp_image_problem(struct pp_image *image, pp_id mapping)
{
	return origin_of(image, mapping)->problem;
}

const struct pp_elf *pp_image_file(struct pp_image *image, pp_id id, uint64_t address,
				   uint64_t *vaddr)
{
	const struct origin *origin = origin_of(image, id);
	const struct pp_mapping mapping = pp_mapping(image->host->defs, id);
	const uint64_t offset = address - mapping.start + mapping.pgoff;

	*vaddr = origin->in_vmlinux ? address + image->kernel->shift : offset;
	if (!origin->file || origin->in_vmlinux || mapping.flags & PP_MAPPING_VADDR)
		return origin->file;
	return pp_elf_vaddr(origin->file, offset, vaddr) ? origin->file : NULL;
}

const struct pp_elf *pp_image_debug_file(struct pp_image *image, pp_id mapping)
{
	const struct pp_binary *binary = origin_of(image, mapping)->binary;

	return binary ? pp_binaries_debug_file(image->host->binaries, binary) : NULL;
}

size_t pp_image_read(struct pp_image *image, pp_id id, uint64_t address, uint8_t *to, size_t size)
{
	const struct origin *origin = origin_of(image, id);
	const struct pp_mapping mapping = pp_mapping(image->host->defs, id);
	const struct pp_module module = pp_module(image->host->defs, mapping.module);
	uint64_t offset = address - mapping.start + mapping.pgoff, vaddr;

	if (origin->problem)
		return 0;
	if (origin->in_kcore)
		return pp_kcore_read(image->kernel->kcore, address, to, size);
	if (origin->file && (origin->in_vmlinux || mapping.flags & PP_MAPPING_VADDR) &&
	    !(pp_image_file(image, id, address, &vaddr) &&
	      pp_elf_offset(origin->file, vaddr, &offset)))
		return 0;

	struct pp_cursor in = pp_cursor_over(
		origin->file ? origin->file->bytes : pp_blob(image->host->defs, module.image),
		false);

	pp_cursor_bytes(&in, offset);
	size = PP_MIN(size, pp_cursor_left(&in));
	memcpy(to, in.at, size);
	return size;
}
