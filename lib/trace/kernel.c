#include "trace/kernel.h"

#include "base/file.h"
#include "elf/host.h"
#include "symbols/kallsyms.h"

#include <unistd.h>

#define LIVE_KCORE "/proc/kcore"
#define SWITCH_SYMBOL "__switch_to"

static void close_kcore(struct pp_kcore *kcore)
{
	if (kcore->fd >= 0)
		close(kcore->fd);
	PP_VEC_FREE(&kcore->segments);
}

static int open_kcore(struct pp_kcore *kcore, const char *path, struct pp_error *error)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	*kcore = (struct pp_kcore){ .fd = path ? pp_open_regular(path) : -1 };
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

size_t pp_kcore_read(const struct pp_kcore *kcore, uint64_t address, uint8_t *to, size_t size)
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

int pp_kcore_check_file(const char *path, struct pp_error *error)
{
	struct pp_kcore kcore;
	const int result = open_kcore(&kcore, path, error);

	close_kcore(&kcore);
	return result;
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

/* From the list beside a kcore, where the kernel, perf and pcap-record all put one; or 0. */
static uint64_t listed_address(const char *kcore, const char *name)
{
	const char *suffix = strrchr(kcore, 'k');

	if (!suffix || strcmp(suffix, "kcore") != 0)
		return 0;

	char *path = pp_format("%.*skallsyms", (int)(suffix - kcore), kcore);
	const uint64_t address = pp_kallsyms_address(path, name);

	free(path);
	return address;
}

/* What the recording says of the kernel. */
struct identity {
	pp_id module;
	struct pp_bytes build_id;
	const char *anchor;
	uint64_t address; /* of that symbol, or 0 */
};

static struct identity recorded_identity(const struct pp_defs *defs)
{
	for (pp_id id = 1; id < pp_defs_end(defs, PP_MAPPING); id++) {
		const struct pp_mapping mapping = pp_mapping(defs, id);
		const struct pp_module module = pp_module(defs, mapping.module);

		if (module.kind == PP_MODULE_KERNEL)
			return (struct identity){ mapping.module, pp_blob(defs, module.build_id),
						  pp_string(defs, module.anchor), mapping.pgoff };
	}
	return (struct identity){ .anchor = "" };
}

static bool is_running(const struct identity *identity, const char *release)
{
	struct pp_buf running = { 0 };

	pp_host_kernel_build_id(&running);

	const bool same = identity->build_id.size && running.size
				  ? pp_build_id_matches(identity->build_id, pp_buf_view(&running))
				  : pp_host_kernel_is(release);

	pp_buf_free(&running);
	return same && identity->address &&
	       listed_address(LIVE_KCORE, identity->anchor) == identity->address;
}

static void use_kcore(struct pp_kernel_code *kernel, const struct identity *identity,
		      const char *path)
{
	const uint64_t anchor = identity->address ? listed_address(path, identity->anchor) : 0;
	struct pp_error error;

	if (anchor && anchor != identity->address)
		kernel->problem =
			"the file of --kcore is not from the boot that was recorded (its kallsyms differs)";
	else if (open_kcore(&kernel->kcore, path, &error) == 0)
		kernel->switch_address = listed_address(path, SWITCH_SYMBOL);
}

static void use_vmlinux(struct pp_kernel_code *kernel, const struct identity *identity,
			const struct pp_elf *file)
{
	if (!file)
		return;
	if (identity->build_id.size && !pp_build_id_matches(identity->build_id, file->build_id)) {
		kernel->problem =
			"the file of --vmlinux is not the kernel that was recorded (its build-id differs)";
		return;
	}

	const uint64_t anchor = *identity->anchor ? symbol_value(file, identity->anchor) : 0;
	const uint64_t switcher = symbol_value(file, SWITCH_SYMBOL);

	kernel->vmlinux = file;
	kernel->slide = anchor && identity->address ? identity->address - anchor : 0;
	if (switcher && !kernel->switch_address)
		kernel->switch_address = switcher + kernel->slide;
}

struct pp_kernel_code *pp_kernel_code_find(const struct pp_trace_host *host)
{
	const struct pp_trace_options *options = host->options;
	const char *release = pp_meta_get(host->meta, PP_META_KERNEL);
	const struct identity identity = recorded_identity(host->defs);
	struct pp_kernel_code *kernel = pp_alloc(1, sizeof(*kernel));
	struct pp_error error;

	kernel->kcore.fd = -1;
	kernel->recorded = identity.module;
	if (options->kcore)
		use_kcore(kernel, &identity, options->kcore);
	if (options->vmlinux)
		use_vmlinux(kernel, &identity,
			    kernel->given = pp_elf_open(options->vmlinux, &error));
	if (options->kcore || options->vmlinux || !identity.module)
		return kernel;
	if (is_running(&identity, release))
		use_kcore(kernel, &identity, LIVE_KCORE);
	if (!kernel->kcore.segments.count)
		use_vmlinux(kernel, &identity,
			    pp_binaries_find_kernel(host->binaries, host->defs, identity.module,
						    release, NULL)
				    ->file);
	return kernel;
}

void pp_kernel_code_destroy(struct pp_kernel_code *kernel)
{
	if (!kernel)
		return;
	close_kcore(&kernel->kcore);
	pp_elf_close(kernel->given);
	free(kernel);
}
