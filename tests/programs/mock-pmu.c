/*
 * Preloaded into pcap-record, this plays hardware PMUs with software events, and refuses what
 * Linux refuses. Each event that it accepts is a line in the file "opened": type, config, config2,
 * and whether it is in a group. The types are those of the stand-in for sysfs in events.bats.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum {
	ATOM = 10,
	INTEL_PT = 40,
	SPE,
	IBS = 44,
	COUNTERS = 4,
	FDS = 4096,
};

static unsigned int types[FDS], members[FDS];
static int sampled_trace;

static int refusal(const struct perf_event_attr *attr, int cpu, int leader)
{
	if (getenv("MOCK_USER") &&
	    (!attr->exclude_kernel || (attr->type == SPE && attr->config & 2)))
		return EACCES;
	if (getenv("MOCK_OLD_ARM") && attr->type == PERF_TYPE_HARDWARE && attr->config >> 32)
		return ENOENT;
	if (attr->type == ATOM && getenv("MOCK_NO_ATOM") && cpu >= 0)
		return ENOENT;
	if (attr->type == IBS &&
	    (attr->exclude_guest || (attr->exclude_kernel && !(attr->config2 & 1))))
		return EINVAL;
	if (attr->aux_sample_size && (leader < 0 || types[leader] != INTEL_PT))
		return EINVAL;
	return leader >= 0 && !attr->disabled && ++members[leader] >= COUNTERS ? EINVAL : 0;
}

long syscall(long number, ...)
{
	va_list list;

	va_start(list, number);

	struct perf_event_attr *attr = va_arg(list, void *);
	const long pid = va_arg(list, long), cpu = va_arg(list, long), leader = va_arg(list, long),
		   flags = va_arg(list, long);

	va_end(list);
	if (number != SYS_perf_event_open || attr->type == PERF_TYPE_SOFTWARE)
		return REAL(syscall)(number, attr, pid, cpu, leader, flags);
	if ((errno = refusal(attr, (int)cpu, (int)leader)))
		return -1;

	struct perf_event_attr dummy = *attr;

	dummy.type = PERF_TYPE_SOFTWARE;
	dummy.config = PERF_COUNT_SW_DUMMY;
	dummy.aux_sample_size = dummy.precise_ip = 0;

	const long fd = REAL(syscall)(number, &dummy, pid, cpu, leader, flags);
	FILE *log = fd < 0 ? NULL : fopen("opened", "ae");

	if (log) {
		fprintf(log, "%u %llx %llx %d\n", attr->type, (unsigned long long)attr->config,
			(unsigned long long)attr->config2, (int)leader >= 0);
		fclose(log);
		types[fd] = attr->type;
		sampled_trace |= attr->aux_sample_size != 0;
	}
	return fd;
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	if (fd < 0 || fd >= FDS || types[fd] < INTEL_PT || !offset)
		return REAL(mmap64)(address, size, protection, flags, fd, offset);
	errno = EINVAL;
	if (sampled_trace && protection & PROT_WRITE)
		return MAP_FAILED;
	return REAL(mmap64)(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list list;

	va_start(list, request);

	void *argument = va_arg(list, void *);

	va_end(list);
	return request == PERF_EVENT_IOC_SET_FILTER ? 0 : REAL(ioctl)(fd, request, argument);
}
