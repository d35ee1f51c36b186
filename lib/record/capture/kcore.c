#include "record/capture/kcore.h"

#include "base/file.h"
#include "code/kernel/kallsyms.h"
#include "record/capture/modules.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct kcore {
	int fd;
	Elf64_Ehdr header;
	PP_VEC(Elf64_Phdr) segments, copies;
	struct pp_buf code;
	char *kallsyms;
	uint64_t text;
};

static void close_kcore(struct kcore *kcore)
{
	if (kcore->fd >= 0)
		close(kcore->fd);
	PP_VEC_FREE(&kcore->segments);
	PP_VEC_FREE(&kcore->copies);
	pp_buf_free(&kcore->code);
	free(kcore->kallsyms);
}

static int open_kcore(struct kcore *kcore, const char *proc, struct pp_error *error)
{
	char *path = pp_format("%s/kcore", proc);
	Elf64_Ehdr *header = &kcore->header;
	Elf64_Phdr segment;

	*kcore = (struct kcore){ .fd = open(path, O_RDONLY | O_CLOEXEC) };

	const int cause = errno;

	free(path);
	if (kcore->fd < 0)
		return pp_fail(
			error, "cannot read %s/kcore: %s", proc,
			cause == ENOENT
				? "this kernel lacks CONFIG_PROC_KCORE; decode with --vmlinux"
				: "that needs root, and a kernel that is not locked down");
	if (pread(kcore->fd, header, sizeof(*header), 0) != sizeof(*header) ||
	    memcmp(header->e_ident, ELFMAG "\2", SELFMAG + 1) != 0)
		return pp_fail(error, "%s/kcore is not a 64-bit ELF file", proc);
	for (size_t i = 0; i < header->e_phnum; i++)
		if (pread(kcore->fd, &segment, sizeof(segment),
			  (off_t)(header->e_phoff + i * sizeof(segment))) == sizeof(segment) &&
		    segment.p_type == PT_LOAD)
			PP_VEC_PUSH(&kcore->segments, segment);
	kcore->kallsyms = pp_format("%s/kallsyms", proc);
	kcore->text = pp_kallsyms_address(kcore->kallsyms, "_stext");
	return kcore->text
		       ? 0
		       : pp_fail(error,
				 "%s hides the kernel's addresses; set kernel.kptr_restrict to 1",
				 kcore->kallsyms);
}

int pp_kcore_check(const char *proc, struct pp_error *error)
{
	struct kcore kcore;
	const int result = open_kcore(&kcore, proc, error);

	close_kcore(&kcore);
	return result;
}

static bool copy_range(struct kcore *kcore, uint64_t start, uint64_t size)
{
	for (size_t i = 0; i < kcore->segments.count; i++) {
		const Elf64_Phdr *segment = &kcore->segments.items[i];
		const uint64_t within = start - segment->p_vaddr, offset = kcore->code.size;

		if (within >= segment->p_filesz)
			continue;
		size = PP_MIN(size, segment->p_filesz - within);
		if (pp_read_at(kcore->fd, &kcore->code, size, segment->p_offset + within) < 0)
			return false;
		PP_VEC_PUSH(&kcore->copies,
			    (Elf64_Phdr){ PT_LOAD, PF_R | PF_X, offset, start, 0, size, size, 1 });
		return true;
	}
	return false;
}

/* A module may be gone by now. */
static void copy_modules(struct kcore *kcore, const char *proc)
{
	struct pp_loaded_modules modules = pp_loaded_modules_read(proc);

	for (size_t i = 0; i < modules.list.count; i++)
		copy_range(kcore, modules.list.items[i].start, modules.list.items[i].size);
	pp_loaded_modules_free(&modules);
}

static void make_core(struct kcore *kcore, struct pp_buf *out)
{
	Elf64_Ehdr header = kcore->header;

	header.e_phoff = sizeof(header);
	header.e_phnum = (uint16_t)kcore->copies.count;
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	pp_buf_add(out, &header, sizeof(header));
	for (size_t i = 0; i < kcore->copies.count; i++) {
		Elf64_Phdr segment = kcore->copies.items[i];

		segment.p_offset += sizeof(header) + kcore->copies.count * sizeof(segment);
		pp_buf_add(out, &segment, sizeof(segment));
	}
	pp_buf_bytes(out, pp_buf_view(&kcore->code));
}

/* The file appears whole or not at all. */
static int save(const char *prefix, const char *suffix, const struct pp_buf *contents,
		struct pp_error *error)
{
	char *path = pp_format("%s.%s", prefix, suffix), *draft = pp_format("%s.XXXXXX", path);
	const int fd = mkostemp(draft, O_CLOEXEC);
	int result = 0;

	if (fd < 0 || pp_write_all(fd, pp_buf_view(contents)) < 0 || rename(draft, path) < 0)
		result = pp_fail_errno(error, "cannot write %s", path);
	if (fd >= 0 && result < 0)
		unlink(draft);
	if (fd >= 0)
		close(fd);
	free(draft);
	free(path);
	return result;
}

static int save_both(struct kcore *kcore, const char *proc, const char *prefix,
		     struct pp_buf *contents, struct pp_error *error)
{
	const uint64_t end = pp_kallsyms_address(kcore->kallsyms, "_etext");

	if (end <= kcore->text || !copy_range(kcore, kcore->text, end - kcore->text))
		return pp_fail(error, "the kernel's code is not in %s/kcore", proc);
	copy_modules(kcore, proc);
	make_core(kcore, contents);
	if (save(prefix, "kcore", contents, error) < 0)
		return -1;
	contents->size = 0;
	if (pp_read_file(kcore->kallsyms, contents) < 0)
		return pp_fail_errno(error, "cannot read %s", kcore->kallsyms);
	return save(prefix, "kallsyms", contents, error);
}

int pp_kcore_save(const char *proc, const char *prefix, struct pp_error *error)
{
	struct pp_buf contents = { 0 };
	struct kcore kcore;
	const int result = open_kcore(&kcore, proc, error) < 0
				   ? -1
				   : save_both(&kcore, proc, prefix, &contents, error);

	pp_buf_free(&contents);
	close_kcore(&kcore);
	return result;
}
