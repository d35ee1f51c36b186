#include "code/elf/zip.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
	LOCAL_HEADER = 0x04034b50,
	DIRECTORY_ENTRY = 0x02014b50,
	DIRECTORY_END = 0x06054b50,
	DIRECTORY_END_SIZE = 22,
	COMMENT_MAX = 0xffff,
	STORED = 0,
};

static struct pp_cursor cursor_at(struct pp_bytes archive, uint64_t offset)
{
	return pp_cursor_at(archive, offset, false);
}

static struct pp_cursor find_directory(struct pp_bytes archive)
{
	for (size_t back = DIRECTORY_END_SIZE;
	     back <= PP_MIN(archive.size, (size_t)DIRECTORY_END_SIZE + COMMENT_MAX); back++) {
		struct pp_cursor in = cursor_at(archive, archive.size - back);

		if (pp_cursor_u32(&in) != DIRECTORY_END)
			continue;
		pp_cursor_bytes(&in, 12); /* disks, counts and size */
		return cursor_at(archive, pp_cursor_u32(&in));
	}
	return cursor_at(archive, archive.size);
}

/* The padding that aligns a member is in its local header only. */
static struct pp_bytes content_at(struct pp_bytes archive, uint32_t header, uint32_t size)
{
	struct pp_cursor in = cursor_at(archive, header);

	if (pp_cursor_u32(&in) != LOCAL_HEADER)
		pp_cursor_fail(&in);
	pp_cursor_bytes(&in, 22); /* what the directory also tells */

	const uint64_t name_size = pp_cursor_u16(&in), extra_size = pp_cursor_u16(&in);

	pp_cursor_bytes(&in, name_size + extra_size);
	return pp_cursor_bytes(&in, size);
}

bool pp_zip_find(struct pp_bytes archive, const char *name, uint64_t offset,
		 struct pp_zip_member *member)
{
	for (struct pp_cursor in = find_directory(archive);
	     pp_cursor_u32(&in) == DIRECTORY_ENTRY;) {
		pp_cursor_bytes(&in, 6); /* versions and flags */

		const uint16_t method = pp_cursor_u16(&in);

		pp_cursor_bytes(&in, 12); /* time, checksum and compressed size */

		const uint32_t size = pp_cursor_u32(&in);
		const uint64_t name_size = pp_cursor_u16(&in), extra_size = pp_cursor_u16(&in),
			       comment_size = pp_cursor_u16(&in);

		pp_cursor_bytes(&in, 8); /* disk and attributes */

		const uint32_t header = pp_cursor_u32(&in);

		member->name = pp_cursor_bytes(&in, name_size);
		pp_cursor_bytes(&in, extra_size + comment_size);
		if (method != STORED || in.overrun ||
		    (name ? !pp_bytes_equal(member->name, pp_bytes_of(name)) : header > offset))
			continue;
		member->bytes = content_at(archive, header, size);
		if (name ||
		    offset - (uint64_t)(member->bytes.data - archive.data) < member->bytes.size)
			return true;
	}
	return false;
}

struct pp_elf *pp_elf_open_member(const char *path, struct pp_error *error)
{
	const char *separator = strstr(path, PP_ZIP_SEPARATOR);
	char *archive = pp_strndup(path, (size_t)(separator - path));
	struct stat status;
	void *bytes = pp_map_file(archive, &status);
	struct pp_zip_member member;
	struct pp_elf *file = NULL;

	pp_error_set(error, "%s", !bytes ? strerror(errno) : "not stored in that archive");
	free(archive);
	if (!bytes)
		return NULL;
	if (pp_zip_find((struct pp_bytes){ bytes, (size_t)status.st_size },
			separator + strlen(PP_ZIP_SEPARATOR), 0, &member))
		file = pp_elf_open_image(path, member.bytes, error);
	if (file) {
		file->inode = status.st_ino;
		file->mtime = pp_nanoseconds(status.st_mtim);
	}
	munmap(bytes, (size_t)status.st_size);
	return file;
}

char *pp_zip_member_path(const char *archive, uint64_t offset, uint64_t *start)
{
	struct stat status;
	uint8_t *bytes = pp_map_file(archive, &status);
	struct pp_zip_member member;
	char *path = NULL;

	if (!bytes)
		return NULL;
	if (pp_zip_find((struct pp_bytes){ bytes, (size_t)status.st_size }, NULL, offset,
			&member)) {
		path = pp_format("%s" PP_ZIP_SEPARATOR "%.*s", archive, (int)member.name.size,
				 (const char *)member.name.data);
		*start = (uint64_t)(member.bytes.data - bytes);
	}
	munmap(bytes, (size_t)status.st_size);
	return path;
}
