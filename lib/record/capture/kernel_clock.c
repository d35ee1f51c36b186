#include "record/capture/kernel_clock.h"

#include "base/clock.h"
#include "base/file.h"

#include <pthread.h>

/* A process cannot change it. It wraps around if it is negative. */
static uint64_t offset;

/* The line reads "monotonic SECONDS NANOSECONDS". */
static void read_offset(void)
{
	static const char key[] = "monotonic";
	struct pp_buf text = { 0 };
	char *at = pp_read_file("/proc/self/timens_offsets", &text) < 0
			   ? NULL
			   : strstr(pp_buf_c_string(&text), key);

	if (at) {
		offset = (uint64_t)strtoll(at + strlen(key), &at, 10) * PP_SECOND;
		offset += strtoull(at, NULL, 10);
	}
	pp_buf_free(&text);
}

uint64_t pp_kernel_now(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_offset);
	return pp_clock_now(CLOCK_MONOTONIC) - offset;
}
