#include "format/replay/clock.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* No system call reads the kernel's default clock for events, so an event is made to report that
 * a page was mapped. */
static uint64_t default_clock_now(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER0,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.exclude_kernel = 1,
		.mmap_data = 1,
		.sample_id_all = 1,
	};
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	uint64_t time = 0;

	if (fd < 0)
		return 0;

	/* The first record tells of the ring's own mapping, and ends with its time. */
	uint8_t *ring = mmap(NULL, 2 * page, PROT_READ, MAP_SHARED, fd, 0);

	if (ring != MAP_FAILED) {
		struct perf_event_header header;

		memcpy(&header, ring + page, sizeof(header));
		if (header.type == PERF_RECORD_MMAP && header.size <= page)
			memcpy(&time, ring + page + header.size - sizeof(time), sizeof(time));
		munmap(ring, 2 * page);
	}
	close(fd);
	return time;
}

uint64_t pp_event_clock_now(const struct pp_attr *attr)
{
	return attr->flags & PP_ATTR_USE_CLOCKID ? pp_clock_now(attr->clockid)
						 : default_clock_now();
}
