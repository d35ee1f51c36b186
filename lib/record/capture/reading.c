#include "record/capture/reading.h"

#include "stream/attr.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
	WORDS_MAX = 2048, /* the kernel refuses a group that needs more */
	HEAD_WORDS = 3,   /* a value or a group's size, and the times */
};

enum pp_read_outcome pp_read_event(int fd, uint64_t format, struct pp_reading *reading)
{
	const size_t has_lost = (format & PP_FORMAT_LOST) != 0;
	uint64_t words[WORDS_MAX], id;
	const ssize_t size = read(fd, words, sizeof(words));

	*reading = (struct pp_reading){ .enabled = PP_ENABLED_UNKNOWN };
	if (size < (ssize_t)(HEAD_WORDS * sizeof(*words)))
		return size ? PP_READ_FAILED : PP_READ_EVICTED;

	const size_t count = (size_t)size / sizeof(*words);

	if (!(format & PERF_FORMAT_GROUP)) {
		*reading = (struct pp_reading){ words[0], words[1], words[2],
						has_lost ? words[count - 1] : 0 };
		return PP_READ_DONE;
	}
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0)
		return PP_READ_FAILED;
	for (size_t at = HEAD_WORDS; at + 1 + has_lost < count; at += 2 + has_lost) {
		if (words[at + 1] == id) {
			*reading = (struct pp_reading){ words[at], words[1], words[2],
							has_lost ? words[at + 2] : 0 };
			return PP_READ_DONE;
		}
	}
	return PP_READ_FAILED;
}

void pp_reading_add_cpu(struct pp_reading *task, struct pp_reading on_cpu, bool together)
{
	const uint64_t least = PP_MIN(task->enabled, on_cpu.enabled);

	task->enabled = !together && least > PP_ENABLED_UNKNOWN
				? least
				: PP_MAX(task->enabled, on_cpu.enabled);
	task->running += on_cpu.running;
}
