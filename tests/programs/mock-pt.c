/*
 * Preloaded into pcap-record --per-thread, this plays a PMU of type 40 whose trace is $MOCK_TRACE.
 * It writes a piece at each poll(). $MOCK_TRUNCATE is an offset at which it loses 5000 bytes and
 * stops until it is enabled again; $MOCK_SIGNAL is one at which it raises SIGUSR2.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum {
	PMU_TYPE = 40,
	PIECE = 3001,
	LOST = 5000
};

static struct perf_event_mmap_page *control;
static uint8_t *aux;
static uint64_t written;
static int tracer = -1, overwrites, stopped, finished;
static FILE *trace;

long syscall(long number, ...)
{
	va_list list;

	va_start(list, number);

	struct perf_event_attr *attr = va_arg(list, void *), dummy;
	const long b = va_arg(list, long), c = va_arg(list, long), d = va_arg(list, long),
		   e = va_arg(list, long);

	va_end(list);
	if (number != SYS_perf_event_open || attr->type != PMU_TYPE)
		return REAL(syscall)(number, attr, b, c, d, e);
	dummy = *attr;
	dummy.type = PERF_TYPE_SOFTWARE;
	dummy.config = PERF_COUNT_SW_DUMMY;
	return tracer = (int)REAL(syscall)(number, &dummy, b, c, d, e);
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	if (fd < 0 || fd != tracer)
		return REAL(mmap64)(address, size, protection, flags, fd, offset);

	void *memory = REAL(mmap64)(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				    -1, 0);

	if (!offset)
		return control = memory;
	overwrites = !(protection & PROT_WRITE);
	trace = fopen(getenv("MOCK_TRACE"), "re");
	return aux = memory;
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list list;

	va_start(list, request);

	void *argument = va_arg(list, void *);

	va_end(list);
	if (fd == tracer && request == PERF_EVENT_IOC_ENABLE)
		stopped = 0;
	return REAL(ioctl)(fd, request, argument);
}

static int has_reached(const char *variable)
{
	const char *offset = getenv(variable);

	return offset && written == strtoull(offset, NULL, 10);
}

static void lose_trace(void)
{
	const struct {
		struct perf_event_header header;
		uint64_t offset, size, flags, trailer[4];
	} record = { { PERF_RECORD_AUX, 0, sizeof(record) }, 0, written, PERF_AUX_FLAG_TRUNCATED };

	memcpy((char *)control + 4096 + control->data_head, &record, sizeof(record));
	control->data_head += sizeof(record);
	fseek(trace, LOST, SEEK_CUR);
	stopped = 1;
}

/* The trace stands still until the snapshot is taken, however often the recorder polls. */
static int awaits_snapshot(void)
{
	sigset_t pending;

	return sigpending(&pending) == 0 && sigismember(&pending, SIGUSR2);
}

int poll(struct pollfd *waits, nfds_t count, int timeout)
{
	if (!trace || finished || awaits_snapshot())
		return REAL(poll)(waits, count, timeout);
	for (int i = 0; i < PIECE && !stopped &&
			(overwrites || written - control->aux_tail < control->aux_size);
	     i++) {
		const int byte = getc(trace);

		if ((finished = byte == EOF))
			break;
		aux[written++ % control->aux_size] = (uint8_t)byte;
		if (has_reached("MOCK_TRUNCATE"))
			lose_trace();
		if (has_reached("MOCK_SIGNAL") && raise(SIGUSR2) == 0)
			break;
	}
	control->aux_head = overwrites ? written % control->aux_size : written;
	return 0;
}

pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage)
{
	return trace && !finished && options & WNOHANG ? 0
						       : REAL(wait4)(pid, status, options, usage);
}
