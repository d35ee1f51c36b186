#include "trace/image.h"

#include "base/cursor.h"
#include "base/file.h"

#include <errno.h>
#include <unistd.h>

/* Where one mapping's code comes from. */
struct origin {
	bool known, in_kcore;
	const char *problem;
	const struct pp_elf *file;
	uint64_t slide; /* for vmlinux: from its addresses to those of the run */
};

/* /proc/kcore is far too large to map, and cannot be. */
struct kcore {
	int fd;
	PP_VEC(struct pp_segment) segments;
};

struct pp_image {
	const struct pp_trace_host *host;
	PP_VEC(struct origin) origins; /* by mapping */
	struct pp_elf *vmlinux;
	struct kcore kcore;
};

static void close_kcore(struct kcore *kcore)
{
	if (kcore->fd >= 0)
		close(kcore->fd);
	PP_VEC_FREE(&kcore->segments);
}

static int open_kcore(struct kcore *kcore, const char *path, struct pp_error *error)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	*kcore = (struct kcore){ .fd = path ? pp_open_regular(path) : -1 };
	if (kcore->fd < 0)
		return path ? pp_fail_errno(error, "--kcore %s", path) : 0;
	if (pread(kcore->fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG "\2\1", SELFMAG + 2) != 0)
		return pp_fail(error, "--kcore %s: not the ELF image of an x86-64 kernel", path);
	for (size_t i = 0; i < le16toh(header.e_phnum); i++)
		if (pread(kcore->fd, &segment, sizeof(segment),
			  (off_t)(le64toh(header.e_phoff) + i * sizeof(segment))) ==
			    sizeof(segment) &&
		    le32toh(segment.p_type) == PT_LOAD)
			PP_VEC_PUSH(&kcore->segments,
				    (struct pp_segment){ le64toh(segment.p_offset),
							 le64toh(segment.p_vaddr),
							 le64toh(segment.p_filesz) });
	return 0;
}

static size_t read_kcore(const struct kcore *kcore, uint64_t address, uint8_t *to, size_t size)
{
	for (size_t i = 0; i < kcore->segments.count; i++) {
		const struct pp_segment *segment = &kcore->segments.items[i];
		const uint64_t offset = address - segment->vaddr;

		if (offset >= segment->file_size)
			continue;

		const ssize_t got = pread(kcore->fd, to, PP_MIN(size, segment->file_size - offset),
					  (off_t)(segment->offset + offset));

		return got < 0 ? 0 : (size_t)got;
	}
	return 0;
}

int pp_image_check_options(const struct pp_trace_options *options, struct pp_error *error)
{
	struct pp_elf *vmlinux = options->vmlinux ? pp_elf_open(options->vmlinux, error) : NULL;
	struct kcore kcore;

	if (options->vmlinux && !vmlinux)
		return pp_fail(error, "--vmlinux %s: %s", options->vmlinux, error->text);
	pp_elf_close(vmlinux);

	const int result = open_kcore(&kcore, options->kcore, error);

	close_kcore(&kcore);
	return result;
}

struct pp_image *pp_image_create(const struct pp_trace_host *host)
{
	struct pp_image *image = pp_alloc(1, sizeof(*image));
	struct pp_error error;

	image->host = host;
	if (host->options->vmlinux)
		image->vmlinux = pp_elf_open(host->options->vmlinux, &error);
	(void)open_kcore(&image->kcore, host->options->kcore, &error);
	return image;
}

void pp_image_destroy(struct pp_image *image)
{
	pp_image_forget(image);
	pp_elf_close(image->vmlinux);
	close_kcore(&image->kcore);
	free(image);
}

void pp_image_forget(struct pp_image *image)
{
	PP_VEC_FREE(&image->origins);
}

/* The value of a symbol of any type, or 0. */
static uint64_t symbol_value(const struct pp_elf *file, const char *wanted)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;
		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
			const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);

			if (name && !strcmp(name, wanted))
				return symbol.st_value;
		}
	}
	return 0;
}

static struct origin kernel_origin(const struct pp_image *image, struct pp_mapping mapping,
				   struct pp_module module)
{
	const struct pp_defs *defs = image->host->defs;
	struct origin origin = { .in_kcore = image->kcore.segments.count };

	if (module.kind == PP_MODULE_KERNEL && image->vmlinux) {
		const uint64_t anchor =
			module.anchor ? symbol_value(image->vmlinux, pp_string(defs, module.anchor))
				      : 0;

		if (module.build_id &&
		    !pp_build_id_matches(pp_blob(defs, module.build_id), image->vmlinux->build_id))
			origin.problem =
				"the file of --vmlinux is not the kernel that was recorded (its build-id differs)";
		else
			origin.file = image->vmlinux;
		origin.slide = anchor && mapping.pgoff ? mapping.pgoff - anchor : 0;
	} else if (module.kind == PP_MODULE_KERNEL && !origin.in_kcore) {
		origin.problem =
			"the kernel's code is missing; give it with --kcore FILE or --vmlinux FILE";
	} else if (!origin.in_kcore) {
		origin.problem =
			"the code of the kernel's modules is missing; give it with --kcore FILE";
	}
	return origin;
}

static struct origin find_origin(const struct pp_image *image, pp_id id)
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
		return kernel_origin(image, mapping, module);

	const struct pp_binary *binary =
		pp_binaries_find(image->host->binaries, defs, mapping.module);

	return (struct origin){ .file = binary->file,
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

	*vaddr = origin->file == image->vmlinux ? address - origin->slide : offset;
	if (!origin->file || origin->file == image->vmlinux || mapping.flags & PP_MAPPING_VADDR)
		return origin->file;
	return pp_elf_vaddr(origin->file, offset, vaddr) ? origin->file : NULL;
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
		return read_kcore(&image->kcore, address, to, size);
	if (origin->file && (origin->file == image->vmlinux || mapping.flags & PP_MAPPING_VADDR) &&
	    !(pp_image_file(image, id, address, &vaddr) &&
	      pp_elf_offset(origin->file, vaddr, &offset)))
		return 0;

	struct pp_cursor in = pp_cursor_over(
		origin->file ? origin->file->bytes : pp_blob(image->host->defs, module.image),
		false);

	pp_take(&in, offset);
	size = PP_MIN(size, pp_cursor_left(&in));
	memcpy(to, in.at, size);
	return size;
}
