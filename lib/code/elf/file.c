#include "code/elf/file.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"

#include <errno.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	RECORDED_BUILD_ID_MAX = 20
};

struct pp_bytes pp_build_id_in_notes(struct pp_bytes notes, bool big_endian)
{
	for (struct pp_cursor in = pp_cursor_over(notes, big_endian); pp_cursor_left(&in);) {
		const uint64_t name_size = pp_cursor_u32(&in), size = pp_cursor_u32(&in),
			       type = pp_cursor_u32(&in);
		const struct pp_bytes name = pp_cursor_padded_text(&in, (name_size + 3) / 4 * 4);
		const struct pp_bytes content = pp_cursor_bytes(&in, size);

		if (type == NT_GNU_BUILD_ID && pp_bytes_equal(name, pp_bytes_of("GNU")))
			return content;
		pp_cursor_bytes(&in, (4 - size % 4) % 4);
	}
	return (struct pp_bytes){ 0 };
}

bool pp_build_id_matches(struct pp_bytes recorded, struct pp_bytes actual)
{
	if (recorded.size == RECORDED_BUILD_ID_MAX)
		actual.size = PP_MIN(actual.size, recorded.size);
	return pp_bytes_equal(recorded, actual);
}

static void offer_notes(struct pp_elf *file, uint64_t offset, uint64_t size)
{
	const Elf_Data *notes =
		file->build_id.size
			? NULL
			: elf_getdata_rawchunk(file->elf, (int64_t)offset, size, ELF_T_BYTE);

	if (notes)
		file->build_id =
			pp_build_id_in_notes((struct pp_bytes){ notes->d_buf, notes->d_size },
					     pp_elf_is_big_endian(file));
}

static void read_layout(struct pp_elf *file)
{
	GElf_Phdr segment;
	GElf_Shdr section;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));)
		if (gelf_getshdr(scn, &section) && section.sh_type == SHT_NOTE)
			offer_notes(file, section.sh_offset, section.sh_size);
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_NOTE)
			offer_notes(file, segment.p_offset, segment.p_filesz);
		if (segment.p_type == PT_LOAD)
			PP_VEC_PUSH(&file->segments,
				    (struct pp_segment){ segment.p_offset, segment.p_vaddr,
							 segment.p_filesz, segment.p_memsz,
							 segment.p_flags & PF_X });
	}
}

static struct pp_elf *finish_opening(struct pp_elf *file, const char *path, bool whole,
				     struct pp_error *error)
{
	file->path = pp_strdup(path);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header) ||
	    (whole &&
	     !(file->bytes.data = (const uint8_t *)elf_rawfile(file->elf, &file->bytes.size)))) {
		pp_error_set(error, "not an ELF file");
		pp_elf_close(file);
		return NULL;
	}
	read_layout(file);
	return file;
}

static uint32_t generation_of(int fd)
{
	/* The request is declared with a long, and file systems store an int. */
	uint32_t generation[2] = { 0 };

	return ioctl(fd, FS_IOC_GETVERSION, generation) == 0 ? generation[0] : 0;
}

static struct pp_elf *read_file(int fd, const char *path, bool whole, struct pp_error *error)
{
	struct stat status;
	struct pp_elf *file = pp_alloc(1, sizeof(*file));

	if (fstat(fd, &status) == 0) {
		file->inode = status.st_ino;
		file->generation = generation_of(fd);
		file->mtime = pp_nanoseconds(status.st_mtim);
	}
	elf_version(EV_CURRENT);
	file->elf = elf_begin(fd, whole ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ, NULL);
	if (whole)
		elf_cntl(file->elf, ELF_C_FDREAD);
	file = finish_opening(file, path, whole, error);
	if (file)
		elf_cntl(file->elf, ELF_C_FDDONE);
	return file;
}

static struct pp_elf *open_file(const char *path, bool whole, struct pp_error *error)
{
	const bool special = pp_is_special_file(path);
	const int fd = special ? -1 : pp_open_regular(path);

	if (fd < 0) {
		pp_error_set(error, "%s",
			     special || errno == EINVAL ? "not a regular file" : strerror(errno));
		return NULL;
	}

	struct pp_elf *file = read_file(fd, path, whole, error);

	close(fd);
	return file;
}

struct pp_elf *pp_elf_peek_open(int fd, const char *path, struct pp_error *error)
{
	return read_file(fd, path, false, error);
}

struct pp_elf *pp_elf_open(const char *path, struct pp_error *error)
{
	return open_file(path, true, error);
}

struct pp_elf *pp_elf_peek(const char *path, struct pp_error *error)
{
	return open_file(path, false, error);
}

struct pp_elf *pp_elf_open_image(const char *name, struct pp_bytes image, struct pp_error *error)
{
	struct pp_elf *file = pp_alloc(1, sizeof(*file));

	file->image = memcpy(pp_alloc(image.size, 1), image.data, image.size);
	elf_version(EV_CURRENT);
	file->elf = elf_memory((char *)file->image, image.size);
	return finish_opening(file, name, true, error);
}

struct pp_elf *pp_elf_open_copy(int fd, const char *name, struct pp_error *error)
{
	struct pp_elf *file = read_file(fd, name, true, error);

	if (file)
		file->inode = file->mtime = file->generation = 0;
	return file;
}

/* Another file at the path does no harm: the mapping keeps the old one. */
bool pp_elf_has_changed(const struct pp_elf *file)
{
	struct stat status;

	return file->inode && stat(file->path, &status) == 0 && status.st_ino == file->inode &&
	       (pp_nanoseconds(status.st_mtim) != file->mtime ||
		(uint64_t)status.st_size != file->bytes.size);
}

bool pp_elf_same_code(const struct pp_elf *first, const struct pp_elf *second)
{
	for (size_t i = 0; i < first->segments.count; i++) {
		const uint64_t vaddr = first->segments.items[i].vaddr;

		if (!pp_bytes_equal(pp_elf_bytes_at(first, vaddr), pp_elf_bytes_at(second, vaddr)))
			return false;
	}
	return first->segments.count == second->segments.count;
}

void pp_elf_close(struct pp_elf *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	PP_VEC_FREE(&file->segments);
	free(file->image);
	free(file->path);
	free(file);
}

bool pp_elf_vaddr(const struct pp_elf *file, uint64_t offset, uint64_t *vaddr)
{
	for (size_t i = 0; i < file->segments.count; i++) {
		const struct pp_segment *segment = &file->segments.items[i];

		*vaddr = offset - segment->offset + segment->vaddr;
		if (offset - segment->offset < segment->file_size)
			return true;
	}
	return false;
}

bool pp_elf_offset(const struct pp_elf *file, uint64_t vaddr, uint64_t *offset)
{
	for (size_t i = 0; i < file->segments.count; i++) {
		const struct pp_segment *segment = &file->segments.items[i];

		*offset = vaddr - segment->vaddr + segment->offset;
		if (vaddr - segment->vaddr < segment->file_size)
			return true;
	}
	return false;
}

struct pp_bytes pp_elf_bytes_at(const struct pp_elf *file, uint64_t vaddr)
{
	for (size_t i = 0; i < file->segments.count; i++) {
		const struct pp_segment *segment = &file->segments.items[i];
		struct pp_cursor in = pp_cursor_over(file->bytes, false);

		if (vaddr - segment->vaddr >= segment->file_size)
			continue;
		pp_cursor_bytes(&in, segment->offset);
		pp_cursor_bytes(&in, vaddr - segment->vaddr);
		return pp_cursor_bytes(&in, segment->file_size - (vaddr - segment->vaddr));
	}
	return (struct pp_bytes){ 0 };
}

const char *pp_elf_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name = elf_getshdrstrndx(elf, &names) == 0
				   ? elf_strptr(elf, names, header->sh_name)
				   : NULL;

	return name ? name : "";
}

Elf_Scn *pp_elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unwanted;

	if (!header)
		header = &unwanted;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(pp_elf_section_name(elf, header), name))
			return section;
	return NULL;
}

struct pp_bytes pp_elf_section_bytes(Elf_Scn *section)
{
	const Elf_Data *data = elf_getdata(section, NULL);

	return data && data->d_buf ? (struct pp_bytes){ data->d_buf, data->d_size }
				   : (struct pp_bytes){ 0 };
}
