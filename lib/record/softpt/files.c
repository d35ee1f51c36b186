#include "record/softpt/files.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "code/elf/file.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
	PAGE_BYTES = 4096,
	PAGE_SLOT_BITS = 12,
};

struct pp_soft_page {
	const struct pp_soft_file *file;
	uint64_t number;
	size_t size;
	uint8_t bytes[PAGE_BYTES];
};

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
		pp_buf_free(&files->list.items[i]->image);
		free(files->list.items[i]);
	}
	PP_VEC_FREE(&files->list);
	free(files->pages);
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

const struct pp_soft_file *pp_soft_files_vdso(struct pp_soft_files *files, struct pp_bytes image)
{
	if (!image.size)
		return NULL;
	for (size_t i = 0; i < files->list.count; i++)
		if (pp_bytes_equal(pp_buf_view(&files->list.items[i]->image), image))
			return files->list.items[i];

	struct pp_soft_file *file = pp_alloc(1, sizeof(*file));

	file->path = pp_strdup("[vdso]");
	pp_buf_bytes(&file->image, image);
	PP_VEC_PUSH(&files->list, file);
	return file;
}

/* Read, not mapped: the workload may truncate the file at any time. */
static const struct pp_soft_page *page_of(struct pp_soft_files *files,
					  const struct pp_soft_file *file, uint64_t number)
{
	if (!files->pages)
		files->pages = pp_alloc(1 << PAGE_SLOT_BITS, sizeof(*files->pages));

	struct pp_soft_page *page =
		&files->pages[(pp_hash_mix(file->inode, 0) + number) % (1 << PAGE_SLOT_BITS)];

	if (page->file == file && page->number == number)
		return page;
	if (files->open != file) {
		close_file(files);
		files->open = file;
		files->fd = pp_open_regular(file->path);
	}

	const ssize_t size =
		pread(files->fd, page->bytes, PAGE_BYTES, (off_t)(number * PAGE_BYTES));

	page->file = file;
	page->number = number;
	page->size = size < 0 ? 0 : (size_t)size;
	return page;
}

bool pp_soft_file_holds(struct pp_soft_files *files, const struct pp_soft_file *file,
			uint64_t offset, struct pp_bytes bytes)
{
	if (file->image.size)
		return offset <= file->image.size && bytes.size <= file->image.size - offset &&
		       !memcmp(file->image.data + offset, bytes.data, bytes.size);
	for (size_t done = 0, size; done < bytes.size; done += size) {
		const struct pp_soft_page *page =
			page_of(files, file, (offset + done) / PAGE_BYTES);
		const size_t at = (offset + done) % PAGE_BYTES;

		size = PP_MIN(bytes.size - done, PAGE_BYTES - at);
		if (at + size > page->size ||
		    memcmp(page->bytes + at, bytes.data + done, size) != 0)
			return false;
	}
	return true;
}
