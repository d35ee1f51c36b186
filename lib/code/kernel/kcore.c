#include "code/kernel/kcore.h"

#include "base/file.h"

#include <unistd.h>

/* "kcore" gives "kallsyms", and "PREFIX.kcore" gives "PREFIX.kallsyms". */
static char *find_kallsyms(const char *kcore)
{
	const char *suffix = strrchr(kcore, 'k');
	const char *stem = suffix && !strcmp(suffix, "kcore") ? suffix : pp_basename(kcore);
	char *path = pp_format("%.*skallsyms", (int)(stem - kcore), kcore);

	if (access(path, R_OK) == 0)
		return path;
	free(path);
	return NULL;
}

struct pp_kcore *pp_kcore_open(const char *path, struct pp_error *error)
{
	static const char *const places[] = { "/kcore_dir/kcore", "/kcore", "" };
	struct pp_kcore *kcore = pp_alloc(1, sizeof(*kcore));
	char *found = NULL;

	for (size_t i = 0; i < PP_COUNT(places) && (!found || access(found, F_OK) < 0); i++) {
		free(found);
		found = pp_format("%s%s", path, places[i]);
	}
	*kcore =
		(struct pp_kcore){ .kallsyms = find_kallsyms(found), .fd = pp_open_regular(found) };
	if (kcore->fd < 0)
		pp_error_set_errno(error, "--kcore %s", path);
	else if (!(kcore->file = pp_elf_peek_open(kcore->fd, found, error)))
		pp_error_set(
			error,
			"--kcore %s: not the ELF image of a kernel; give the copy that pcap-record --kcore or perf record --kcore makes",
			path);
	free(found);
	if (kcore->file)
		return kcore;
	pp_kcore_close(kcore);
	return NULL;
}

void pp_kcore_close(struct pp_kcore *kcore)
{
	if (!kcore)
		return;
	if (kcore->fd >= 0)
		close(kcore->fd);
	pp_elf_close(kcore->file);
	free(kcore->kallsyms);
	free(kcore);
}

int pp_kcore_check_boot(const struct pp_kcore *kcore, const struct pp_kernel_identity *kernel,
			struct pp_error *error)
{
	uint64_t shift;

	if (!kcore->kallsyms || !kernel->address || !*kernel->anchor ||
	    (pp_kernel_list_shift(kernel, kcore->kallsyms, &shift) && !shift))
		return 0;
	return pp_fail(
		error,
		"%s is not from the boot that was recorded (its kallsyms does not have %s at the recorded address)",
		kcore->file->path, kernel->anchor);
}

size_t pp_kcore_read(const struct pp_kcore *kcore, uint64_t address, uint8_t *to, size_t size)
{
	for (size_t i = 0; kcore && i < kcore->file->segments.count; i++) {
		const struct pp_segment *segment = &kcore->file->segments.items[i];
		const uint64_t offset = address - segment->vaddr;

		if (offset >= segment->file_size)
			continue;

		const ssize_t got = pread(kcore->fd, to, PP_MIN(size, segment->file_size - offset),
					  (off_t)(segment->offset + offset));

		return got < 0 ? 0 : (size_t)got;
	}
	return 0;
}
