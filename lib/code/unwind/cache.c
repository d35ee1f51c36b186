#include "code/unwind/cache.h"

#include "base/crc32c.h"
#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC UINT64_C(0x01574f524e555050) /* "PPUNROW", and the version */

enum {
	VERSION_SHIFT = 56,
	HEAD_SIZE = 24,
	ROW_SIZE = 12,
	BUILD_ID_MAX = 64,
	CACHE_SIZE_MAX = 256 << 20,
};

uint64_t pp_unwind_cache_digest(const struct pp_elf *file)
{
	const struct pp_frame_section section = pp_eh_frame_of(file);
	uint32_t layout = 0;

	for (size_t i = 0; i < file->segments.count; i++)
		if (file->segments.items[i].executable)
			layout = 31 * layout + (uint32_t)(file->segments.items[i].vaddr -
							  file->segments.items[i].offset);
	layout = 31 * (31 * layout + (uint32_t)section.address) + (uint32_t)section.bytes.size;
	return file->build_id.size ? pp_hash_mix(pp_hash_bytes(file->build_id), layout) | 1 : 0;
}

void pp_unwind_cache_encode(struct pp_buf *out, uint64_t digest,
			    const struct pp_unwind_table *table)
{
	const size_t size = table->rows.count * ROW_SIZE;
	uint8_t *head = pp_buf_room(out, HEAD_SIZE + size), *at = head + HEAD_SIZE;

	for (size_t i = 0; i < table->rows.count; i++, at += ROW_SIZE) {
		pp_store_le32(at, table->rows.items[i].start);
		pp_store_le32(at + 4, table->rows.items[i].cfa);
		pp_store_le16(at + 8, (uint16_t)table->rows.items[i].fp);
		pp_store_le16(at + 10, (uint16_t)table->rows.items[i].second);
	}
	pp_store_le64(head, MAGIC);
	pp_store_le64(head + 8, digest);
	pp_store_le64(head + 16, pp_crc32c((struct pp_bytes){ head + HEAD_SIZE, size }));
	out->size += HEAD_SIZE + size;
}

enum pp_unwind_cache_verdict pp_unwind_cache_decode(struct pp_bytes bytes, uint64_t digest,
						    struct pp_unwind_table *table)
{
	struct pp_cursor in = pp_cursor_over(bytes, false);
	const uint64_t magic = pp_cursor_u64(&in), own_digest = pp_cursor_u64(&in),
		       crc = pp_cursor_u64(&in);
	const struct pp_bytes body = pp_cursor_bytes(&in, pp_cursor_left(&in));
	const size_t count = body.size / ROW_SIZE;

	if (in.overrun || (magic ^ MAGIC) << (64 - VERSION_SHIFT))
		return PP_CACHE_DAMAGED;
	if (magic != MAGIC || own_digest != digest)
		return PP_CACHE_STALE;
	if (body.size % ROW_SIZE || crc != pp_crc32c(body))
		return PP_CACHE_DAMAGED;

	struct pp_unwind_row *rows = PP_VEC_RESERVE(&table->rows, count);

	for (size_t i = 0; i < count; i++) {
		const uint8_t *at = body.data + i * ROW_SIZE;

		rows[i] = (struct pp_unwind_row){ pp_load_le32(at), pp_load_le32(at + 4),
						  (__s16)pp_load_le16(at + 8),
						  (__s16)pp_load_le16(at + 10) };
		if (pp_unwind_row_kind(&rows[i]) >= PP_ROW_KINDS ||
		    (i && rows[i].start <= rows[i - 1].start))
			return PP_CACHE_DAMAGED;
	}
	table->rows.count = count;
	return PP_CACHE_SOUND;
}

/* Under sudo, HOME may be another user's, who must neither feed us tables nor get root's files. */
static bool is_ours(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

char *pp_unwind_cache_open(void)
{
	static const char *const parts[] = { "/.cache", "/perfpipe", "/unwind" };
	const char *chosen = getenv("XDG_CACHE_HOME");
	const bool at_home = !chosen || chosen[0] != '/';
	const char *base = at_home ? getenv("HOME") : chosen;
	struct pp_buf path = { 0 };

	pp_buf_text(&path, base ? base : "");
	if (!at_home)
		mkdir(base, 0700);
	for (size_t i = !at_home; i < PP_COUNT(parts) && is_ours(pp_buf_c_string(&path)); i++) {
		pp_buf_text(&path, parts[i]);
		mkdir(pp_buf_c_string(&path), 0700);
	}
	if (!is_ours(pp_buf_c_string(&path)))
		pp_buf_free(&path);
	return (char *)path.data;
}

struct entry {
	char *name;
	time_t written;
	off_t size;
};

static int newest_first(const void *left, const void *right)
{
	return PP_COMPARE(((const struct entry *)right)->written,
			  ((const struct entry *)left)->written);
}

static void prune(const char *path)
{
	DIR *directory = opendir(path);
	PP_VEC(struct entry) entries = { 0 };
	struct stat status;
	off_t total = 0;

	if (!directory)
		return;
	for (const struct dirent *found; (found = readdir(directory));)
		if (fstatat(dirfd(directory), found->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISREG(status.st_mode))
			PP_VEC_PUSH(&entries, (struct entry){ pp_strdup(found->d_name),
							      status.st_mtime, status.st_size });
	PP_VEC_SORT(&entries, newest_first);
	for (size_t i = 0; i < entries.count; i++) {
		if ((total += entries.items[i].size) > CACHE_SIZE_MAX)
			unlinkat(dirfd(directory), entries.items[i].name, 0);
		free(entries.items[i].name);
	}
	PP_VEC_FREE(&entries);
	closedir(directory);
}

/* Another recorder sees the whole file or none. A cache that cannot be written is done without. */
static void store(const char *path, struct pp_bytes bytes)
{
	char *draft = pp_format("%s.XXXXXX", path);
	const int fd = mkostemp(draft, O_CLOEXEC);

	if (fd >= 0) {
		const bool written = pp_write_all(fd, bytes) == 0;

		if (close(fd) < 0 || !written || rename(draft, path) < 0)
			unlink(draft);
	}
	free(draft);
}

void pp_unwind_cache_get(const char *directory, const struct pp_elf *file,
			 struct pp_unwind_table *table, struct pp_notes *notes)
{
	const struct pp_frame_section section = pp_eh_frame_of(file);
	const uint64_t digest = pp_unwind_cache_digest(file);
	struct pp_buf path = { 0 }, bytes = { 0 };
	enum pp_unwind_cache_verdict verdict = PP_CACHE_STALE;

	if (directory && digest && file->build_id.size <= BUILD_ID_MAX) {
		pp_buf_printf(&path, "%s/", directory);
		pp_buf_hex_bytes(&path, file->build_id);
		if (pp_read_file(pp_buf_c_string(&path), &bytes) == 0)
			verdict = pp_unwind_cache_decode(pp_buf_view(&bytes), digest, table);
	}
	if (verdict == PP_CACHE_DAMAGED)
		pp_notes_addf(notes, PP_LEVEL_INFO, "damaged-cache", 1,
			      "unwinding tables in %s were damaged, and have been compiled again",
			      directory);
	if (verdict != PP_CACHE_SOUND)
		pp_unwind_table_compile(table, file, &section);
	if (verdict != PP_CACHE_SOUND && path.size) {
		bytes.size = 0;
		pp_unwind_cache_encode(&bytes, digest, table);
		store(pp_buf_c_string(&path), pp_buf_view(&bytes));
		prune(directory);
	}
	pp_buf_free(&path);
	pp_buf_free(&bytes);
}
