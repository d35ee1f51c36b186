#include "record/softpt/files.h"

#include "base/clock.h"
#include "base/file.h"
#include "code/elf/file.h"
#include "record/softpt/channel.h"

#include <sys/stat.h>
#include <unistd.h>

static const struct pp_soft_file vdso = { (char[]){ PP_SOFT_VDSO } };

static void close_file(struct pp_soft_files *files)
{
	if (files->open && files->fd >= 0)
		close(files->fd);
	files->open = NULL;
}

void pp_soft_files_free(struct pp_soft_files *files)
{
	close_file(files);
	for (size_t i = 0; i < files->list.count; i++) {
		free(files->list.items[i]->path);
		pp_buf_free(&files->list.items[i]->build_id);
		free(files->list.items[i]);
	}
	PP_VEC_FREE(&files->list);
}

static const struct pp_soft_file *add_file(struct pp_soft_files *files, const char *path)
{
	struct pp_error ignored;
	struct pp_elf *elf = pp_elf_open(path, &ignored);

	if (!elf)
		return NULL;

	struct pp_soft_file *file = pp_alloc(1, sizeof(*file));

	*file = (struct pp_soft_file){ pp_strdup(path), elf->inode, elf->mtime };
	pp_buf_bytes(&file->build_id, elf->build_id);
	pp_elf_close(elf);
	PP_VEC_PUSH(&files->list, file);
	return file;
}

const struct pp_soft_file *pp_soft_files_find(struct pp_soft_files *files, const char *path,
					      uint64_t inode)
{
	struct stat status;

	if (!strcmp(path, PP_SOFT_VDSO))
		return &vdso;
	if (path[0] != '/' || stat(path, &status) < 0 || status.st_ino != inode)
		return NULL;

	const uint64_t mtime = pp_nanoseconds(status.st_mtim);

	for (size_t i = 0; i < files->list.count; i++) {
		const struct pp_soft_file *file = files->list.items[i];

		if (file->inode == inode && file->mtime == mtime && !strcmp(file->path, path))
			return file;
	}
	return add_file(files, path);
}

/* Read, not mapped: the workload may truncate the file at any time. */
bool pp_soft_file_holds(struct pp_soft_files *files, const struct pp_soft_file *file,
			uint64_t offset, struct pp_bytes bytes)
{
	uint8_t found[PP_SOFT_PAYLOAD_MAX];

	if (file == &vdso)
		return false;
	if (files->open != file) {
		close_file(files);
		files->open = file;
		files->fd = pp_open_regular(file->path);
	}
	return bytes.size <= sizeof(found) &&
	       pread(files->fd, found, bytes.size, (off_t)offset) == (ssize_t)bytes.size &&
	       !memcmp(found, bytes.data, bytes.size);
}
