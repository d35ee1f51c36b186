/* QEMU maps the guest's files as its own, so its /proc/self/maps tells where code came from. */
#include "plugin.h"

#include "base/file.h"

#include <elf.h>

/* Only mappings in which code was found, so that a new mapping is never mistaken for an old. */
static struct {
	PP_VEC(struct pp_qemu_origin) known;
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
static struct pp_qemu_origin parse_line(char *line)
{
	struct pp_qemu_origin origin;

	origin.range.start = strtoull(line, &line, 16) - pp_qemu.guest_base;
	origin.range.end = strtoull(line + (*line == '-'), &line, 16) - pp_qemu.guest_base;
	origin.range.pgoff = strtoull(skip_field(line), &line, 16);
	origin.range.inode = strtoull(skip_field(line), &line, 10);
	origin.path = line + strspn(line, " ");
	return origin;
}

/* From 8.2 on, QEMU copies a vDSO of one page into memory of no file. */
static struct pp_bytes vdso_at(uint64_t start)
{
	static const char name[] = "linux-vdso.so.1";
	const void *page =
		(void *)(start + pp_qemu.guest_base); /* NOLINT(performance-no-int-to-ptr) */

	if (memcmp(page, ELFMAG, SELFMAG) != 0 || !memmem(page, PP_QEMU_PAGE, name, sizeof(name)))
		return (struct pp_bytes){ 0 };
	return (struct pp_bytes){ page, PP_QEMU_PAGE };
}

/* If the maps cannot be read, the page counts as memory of no file. */
static struct pp_qemu_origin look_up(uint64_t address)
{
	const uint64_t page = address - address % PP_QEMU_PAGE;
	struct pp_soft_range range = { page, page + PP_QEMU_PAGE };
	const char *path = "";
	struct pp_buf maps = { 0 };

	if (pp_read_file("/proc/thread-self/maps", &maps) == 0) {
		pp_buf_c_string(&maps);
		for (char *rest = (char *)maps.data, *line; (line = strsep(&rest, "\n"));) {
			const struct pp_qemu_origin origin = parse_line(line);

			if (contains(origin.range, address)) {
				range = origin.range;
				path = origin.path;
				break;
			}
		}
	}

	struct pp_qemu_origin found = { range, pp_strdup(path) };

	if (!range.inode && (found.vdso = vdso_at(page)).size)
		found.range = (struct pp_soft_range){ page, page + PP_QEMU_PAGE };

	if (range.inode && pp_qemu.channel->scope.inside)
		found.entries = pp_qemu_ask_entries(range, path);
	pp_buf_free(&maps);
	return found;
}

const struct pp_qemu_origin *pp_qemu_find_origin(uint64_t address)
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
	return &origins.known.items[at];
}

void pp_qemu_post_origin(const struct pp_qemu_origin *origin)
{
	const size_t place = (size_t)(origin - origins.known.items) + 1;

	if (origins.posted == place)
		return;
	if (origin->vdso.size)
		pp_qemu_post((struct pp_soft_message){ PP_SOFT_VDSO, .origin = origin->range },
			     origin->vdso);
	else
		pp_qemu_post((struct pp_soft_message){ PP_SOFT_ORIGIN, .origin = origin->range },
			     pp_bytes_of(origin->path));
	origins.posted = place;
}
