/* QEMU maps the guest's files as its own, so its /proc/self/maps tells where code came from. */
#include "plugin.h"

#include "base/file.h"

#include <elf.h>

struct origin {
	struct pp_soft_range range;
	char *path;
};

/* Only mappings in which code was found, so that a new mapping is never mistaken for an old. */
static struct {
	PP_VEC(struct origin) known;
	size_t posted; /* its place among them, from 1 */
	atomic_bool stale;
} origins;

void pp_qemu_forget_origins(void)
{
	origins.stale = true;
}

static bool contains(struct pp_soft_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

static char *skip_field(char *text)
{
	text += strspn(text, " ");
	return text + strcspn(text, " ");
}

/* "7f00-7f80 r-xp 00001000 fe:00 1234   /usr/lib/libc.so.6" */
static struct origin parse_line(char *line)
{
	struct origin origin;

	origin.range.start = strtoull(line, &line, 16) - pp_qemu.guest_base;
	origin.range.end = strtoull(line + (*line == '-'), &line, 16) - pp_qemu.guest_base;
	origin.range.pgoff = strtoull(skip_field(line), &line, 16);
	origin.range.inode = strtoull(skip_field(line), &line, 10);
	origin.path = line + strspn(line, " ");
	return origin;
}

/* From 8.2 on, QEMU copies a vDSO of one page into memory of no file. */
static bool is_vdso(uint64_t start)
{
	static const char name[] = "linux-vdso.so.1";
	const void *page =
		(void *)(start + pp_qemu.guest_base); /* NOLINT(performance-no-int-to-ptr) */

	return !memcmp(page, ELFMAG, SELFMAG) && memmem(page, PP_QEMU_PAGE, name, sizeof(name));
}

/* If the maps cannot be read, the page counts as memory of no file. */
static struct origin look_up(uint64_t address)
{
	const uint64_t page = address - address % PP_QEMU_PAGE;
	struct pp_soft_range range = { page, page + PP_QEMU_PAGE };
	const char *path = "";
	struct pp_buf maps = { 0 };

	if (pp_read_file("/proc/thread-self/maps", &maps) == 0) {
		pp_buf_c_string(&maps);
		for (char *rest = (char *)maps.data, *line; (line = strsep(&rest, "\n"));) {
			const struct origin origin = parse_line(line);

			if (contains(origin.range, address)) {
				range = origin.range;
				path = origin.path;
				break;
			}
		}
	}

	if (!range.inode && is_vdso(page)) {
		range = (struct pp_soft_range){ page, page + PP_QEMU_PAGE };
		path = PP_SOFT_VDSO;
	}

	const struct origin found = { range, pp_strdup(path) };

	pp_buf_free(&maps);
	return found;
}

struct pp_soft_range pp_qemu_post_origin(uint64_t address)
{
	size_t at = 0;

	if (atomic_exchange(&origins.stale, false)) {
		while (origins.known.count)
			free(origins.known.items[--origins.known.count].path);
		origins.posted = 0;
	}
	while (at < origins.known.count && !contains(origins.known.items[at].range, address))
		at++;
	if (at == origins.known.count)
		PP_VEC_PUSH(&origins.known, look_up(address));
	if (origins.posted != at + 1)
		pp_qemu_post((struct pp_soft_message){ PP_SOFT_ORIGIN,
						       .origin = origins.known.items[at].range },
			     pp_bytes_of(origins.known.items[at].path));
	origins.posted = at + 1;
	return origins.known.items[at].range;
}
