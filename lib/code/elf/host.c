#include "code/elf/host.h"

#include "base/file.h"
#include "code/elf/file.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

struct pp_bytes pp_host_vdso(void)
{
	const ElfW(Ehdr) *header =
		(const void *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(performance-no-int-to-ptr) */

	/* Its section headers come last. */
	return (struct pp_bytes){
		(const uint8_t *)header,
		header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0
	};
}

void pp_host_kernel_build_id(struct pp_buf *out)
{
	struct pp_buf notes = { 0 };

	if (pp_read_file("/sys/kernel/notes", &notes) == 0)
		pp_buf_bytes(out, pp_build_id_in_notes(pp_buf_view(&notes), PP_HOST_IS_BIG_ENDIAN));
	pp_buf_free(&notes);
}

bool pp_host_is(const char *hostname)
{
	struct utsname host;

	return uname(&host) == 0 && !strcmp(host.nodename, hostname);
}

bool pp_host_kernel_is(const char *release)
{
	struct utsname host;

	return uname(&host) == 0 && !strcmp(host.release, release);
}

uint64_t pp_host_mapped_inode(const void *address)
{
	struct pp_buf maps = { 0 };
	uint64_t inode = 0;

	if (pp_read_file("/proc/self/maps", &maps) == 0) {
		pp_buf_c_string(&maps);
		/* "START-END PERMISSIONS OFFSET DEVICE INODE PATH" */
		for (char *rest = (char *)maps.data, *line; (line = strsep(&rest, "\n"));) {
			if (strtoull(line, NULL, 16) != (uintptr_t)address)
				continue;
			for (int field = 0; field < 4; field++)
				strsep(&line, " ");
			inode = line ? strtoull(line, NULL, 10) : 0;
		}
	}
	pp_buf_free(&maps);
	return inode;
}
