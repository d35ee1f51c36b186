/*
 * Preloaded into pcap-record or pcap-stat, this plays hardware PMUs with software events, and
 * refuses what Linux refuses. The types are those of the stand-in for sysfs in pmu.bash.
 *
 * Each event that it accepts is a line in the file "opened": type, config, config2, whether it is
 * in a group, period, and read_format. Each AUX area's size is a line in "mapped".
 *
 * MOCK_USER: an ordinary user, with kernel.perf_event_paranoid at 2.
 * MOCK_OLD_ARM: big.LITTLE before Linux 6.6. MOCK_NO_ATOM: every E-core is offline.
 * MOCK_AMD: precise events go to IBS. MOCK_LOCKDOWN: the kernel is locked down.
 * MOCK_CPUS: the list of those online. MOCK_SHARE: the percentage of the time with a counter.
 * MOCK_UNREADABLE: a thread has inherited only a part of each group.
 * MOCK_SPAWN: SIGUSR1 makes the target start a thread, which it does once it has its first tracer.
 * MOCK_IBS: with --per-thread, IBS has seen the operations of play_ibs().
 * MOCK_POKE: a task outside the target has changed the kernel's code.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

enum {
	ATOM = 10,
	INTEL_PT = 40,
	SPE,
	BTS,
	PTT,
	IBS,
	UNCORE,
};

enum {
	COUNTERS = 4,
	FDS = 4096,
	SLOTS = 0x400,
	TOPDOWN_RETIRING = 0x8000,
	PTT_AREA = 16 << 20,
};

struct event {
	struct perf_event_attr attr;
	int pid, cpu;
	unsigned int members;
	bool played;
};

static struct event events[FDS];
static bool sampled_trace;
static const struct event *bequeathed; /* the tracer that a new thread has inherited */

static const struct event *played(int fd)
{
	return fd >= 0 && fd < FDS && events[fd].played ? &events[fd] : NULL;
}

static bool is_core(const struct perf_event_attr *attr)
{
	return attr->type < INTEL_PT && attr->type != PERF_TYPE_SOFTWARE;
}

/* perf_copy_attr() and perf_event_open(), before the PMU is asked. */
static bool needs_privilege(const struct perf_event_attr *attr)
{
	const uint64_t levels = attr->branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL;

	return !attr->exclude_kernel || attr->text_poke ||
	       (attr->branch_sample_type &&
		(levels ? levels != PERF_SAMPLE_BRANCH_USER : !attr->exclude_hv));
}

/* perf_ibs_init() */
static bool ibs_objects(const struct perf_event_attr *attr)
{
	return attr->exclude_guest ||
	       (attr->config1 && (attr->config1 < 128 || attr->config1 > 2048)) ||
	       ((attr->exclude_kernel || attr->exclude_user || attr->exclude_hv) &&
		!(attr->config2 & 1));
}

/* x86_pmu_hw_config(), intel_pmu_hw_config() and forward_event_to_ibs() */
static bool core_objects(const struct perf_event_attr *attr, const struct event *leader)
{
	if (attr->precise_ip && (!attr->sample_period || (getenv("MOCK_AMD") && ibs_objects(attr))))
		return true;
	return attr->config == TOPDOWN_RETIRING &&
	       (attr->sample_period || !leader || leader->attr.config != SLOTS ||
		leader->attr.sample_period);
}

static int refusal_by_pmu(const struct perf_event_attr *attr, int cpu, const struct event *leader)
{
	if (getenv("MOCK_USER") && (attr->type == BTS || (attr->type == SPE && attr->config & 2)))
		return EACCES;
	if ((getenv("MOCK_OLD_ARM") && attr->type == PERF_TYPE_HARDWARE && attr->config >> 32) ||
	    (getenv("MOCK_NO_ATOM") && attr->type == ATOM && cpu >= 0))
		return ENOENT;
	if ((attr->type == IBS && ibs_objects(attr)) ||
	    (is_core(attr) && core_objects(attr, leader)) ||
	    (attr->type == UNCORE && (attr->exclude_kernel || attr->exclude_guest)) ||
	    (attr->aux_sample_size && (!leader || leader->attr.type != INTEL_PT)))
		return EINVAL;
	return 0;
}

/* exclusive_event_installable() */
static bool has_tracer(int pid, int cpu)
{
	for (int fd = 0; fd < FDS; fd++)
		if (played(fd) && events[fd].attr.type == INTEL_PT && events[fd].cpu == cpu &&
		    (events[fd].pid == pid || bequeathed == &events[fd]))
			return true;
	return false;
}

static int refusal(const struct perf_event_attr *attr, int pid, int cpu, int leader)
{
	if (getenv("MOCK_USER") && needs_privilege(attr))
		return EACCES;
	if (getenv("MOCK_LOCKDOWN") && attr->sample_type & PERF_SAMPLE_REGS_INTR)
		return EPERM;

	const int cause = refusal_by_pmu(attr, cpu, played(leader));

	if (cause)
		return cause;
	if (getenv("MOCK_USER") && pid < 0)
		return EACCES;
	if (attr->type == INTEL_PT && has_tracer(pid, cpu))
		return EBUSY;
	return leader >= 0 && attr->type != PERF_TYPE_SOFTWARE && !attr->disabled &&
			       ++events[leader].members >= COUNTERS
		       ? EINVAL
		       : 0;
}

static void start_thread(const struct event *tracer)
{
	struct stat tasks;
	char path[64];

	bequeathed = tracer;
	snprintf(path, sizeof(path), "/proc/%d/task", tracer->pid);
	kill(tracer->pid, SIGUSR1);
	while (stat(path, &tasks) == 0 && tasks.st_nlink < 2 + 2)
		usleep(1000);
}

static void log_event(const struct perf_event_attr *attr, bool in_group)
{
	FILE *log = fopen("opened", "ae");

	fprintf(log, "%u %llx %llx %d %llu %llx\n", attr->type, attr->config, attr->config2,
		in_group, attr->sample_period, attr->read_format);
	fclose(log);
}

long syscall(long number, ...)
{
	va_list list;

	va_start(list, number);

	struct perf_event_attr *attr = va_arg(list, void *);
	const long pid = va_arg(list, long), cpu = va_arg(list, long), leader = va_arg(list, long),
		   flags = va_arg(list, long);

	va_end(list);
	if (number != SYS_perf_event_open)
		return REAL(syscall)(number, attr, pid, cpu, leader, flags);
	if ((errno = refusal(attr, (int)pid, (int)cpu, (int)leader)))
		return -1;

	const bool plays = attr->type != PERF_TYPE_SOFTWARE;
	struct perf_event_attr real = *attr;

	real.exclude_kernel |= REAL(geteuid)() != 0; /* so that only MOCK_USER decides */
	if (plays) {
		real.type = PERF_TYPE_SOFTWARE;
		real.config = PERF_COUNT_SW_DUMMY;
		real.aux_sample_size = real.precise_ip = 0;
		real.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	}

	const long fd = REAL(syscall)(number, &real, pid,
				      getenv("MOCK_CPUS") && (int)cpu > 0 ? 0 : cpu, leader, flags);

	if (fd < 0 || fd >= FDS)
		return fd;
	events[fd] = (struct event){ *attr, (int)pid, (int)cpu, .played = plays };
	sampled_trace |= attr->aux_sample_size != 0;
	if (plays)
		log_event(attr, (int)leader >= 0);
	if (getenv("MOCK_SPAWN") && attr->type == INTEL_PT && attr->inherit && !bequeathed)
		start_thread(&events[fd]);
	return fd;
}

int close(int fd)
{
	if (fd >= 0 && fd < FDS)
		events[fd] = (struct event){ 0 };
	return REAL(close)(fd);
}

static void put(struct perf_event_mmap_page *control, const void *record, size_t size)
{
	memcpy((char *)control + getpagesize() + control->data_head, record, size);
	control->data_head += size;
}

/* perf_event_text_poke() tells the events of the task that does it, and those of its CPU. */
static bool hears_of_poke(int fd)
{
	return getenv("MOCK_POKE") && fd >= 0 && fd < FDS && events[fd].attr.text_poke &&
	       events[fd].pid < 0 && events[fd].cpu == 0;
}

static void play_poke(struct perf_event_mmap_page *control)
{
	const struct {
		struct perf_event_header header;
		uint64_t address;
		uint16_t old_size, new_size;
		uint8_t bytes[4];
		uint64_t trailer[4];
	} poke = { { PERF_RECORD_TEXT_POKE, 0, sizeof(poke) },
		   0xffffffff81000010,
		   2,
		   2,
		   { 0x66, 0x90, 0xeb, 0x05 } };

	put(control, &poke, sizeof(poke));
}

/* IBS samples every kind of operation. With a threshold, only the loads that are slower. */
static void play_ibs(struct perf_event_mmap_page *control, int fd)
{
	static const uint64_t operations[][2] = {
		{ PERF_MEM_OP_LOAD, 10 },   { PERF_MEM_OP_LOAD, 100 }, { PERF_MEM_OP_LOAD, 2500 },
		{ PERF_MEM_OP_LOAD, 4000 }, { PERF_MEM_OP_STORE, 0 },  { PERF_MEM_OP_NA, 0 }
	};
	const struct event *event = &events[fd];
	struct {
		struct perf_event_header header;
		uint64_t id, ip;
		int32_t pid, tid;
		uint64_t time, addr, cpu, period, weight, source;
	} sample = { { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample) },
		     .pid = event->pid,
		     .tid = event->pid,
		     .period = 1 };

	REAL(ioctl)(fd, PERF_EVENT_IOC_ID, &sample.id);
	for (size_t i = 0; i < sizeof(operations) / sizeof(*operations); i++) {
		sample.source = operations[i][0];
		sample.weight = operations[i][1];
		if (sample.weight > event->attr.config1 || !event->attr.config1)
			put(control, &sample, sizeof(sample));
	}
}

/* pt_event_snapshot_aux() and hisi_ptt_pmu_setup_aux() */
static int aux_refusal(const struct event *event, size_t size, bool overwrite)
{
	if (sampled_trace && !overwrite)
		return EINVAL;
	return event->attr.type == PTT && (overwrite || size < PTT_AREA) ? ENOMEM : 0;
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	const struct event *event = played(fd);

	if (event && offset) {
		if ((errno = aux_refusal(event, size, !(protection & PROT_WRITE))))
			return MAP_FAILED;

		FILE *log = fopen("mapped", "ae");

		fprintf(log, "%zu\n", size);
		fclose(log);
		return REAL(mmap64)(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	}

	void *memory = REAL(mmap64)(address, size, protection, flags, fd, offset);

	/* The real ring stays, for the events that will share it. */
	if (hears_of_poke(fd) || (event && event->attr.type == IBS && getenv("MOCK_IBS"))) {
		memory = REAL(mmap64)(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (hears_of_poke(fd))
			play_poke(memory);
		else
			play_ibs(memory, fd);
	}
	return memory;
}

/* perf_event_parse_addr_filter() and pt_event_addr_filters_validate() */
static bool takes_filter(const struct event *event, const char *filter)
{
	const char *size = strchr(filter, '/'), *file = strchr(filter, '@');

	return !strstr(filter, "start ") && size && (!file || (size < file && event->pid >= 0));
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list list;

	va_start(list, request);

	void *argument = va_arg(list, void *);

	va_end(list);
	if (request != PERF_EVENT_IOC_SET_FILTER || !played(fd))
		return REAL(ioctl)(fd, request, argument);
	errno = EOPNOTSUPP;
	return takes_filter(&events[fd], argument) ? 0 : -1;
}

ssize_t read(int fd, void *buffer, size_t size)
{
	const ssize_t got = REAL(read)(fd, buffer, size);
	const char *share = getenv("MOCK_SHARE");
	uint64_t *words = buffer;

	if (played(fd) && events[fd].attr.read_format & PERF_FORMAT_GROUP &&
	    getenv("MOCK_UNREADABLE")) {
		errno = ECHILD;
		return -1;
	}
	if (played(fd) && share && got >= 24)
		words[2] = words[2] * strtoull(share, NULL, 10) / 100;
	return got;
}

int open64(const char *path, int flags, ...)
{
	const char *cpus = getenv("MOCK_CPUS");
	va_list list;

	va_start(list, flags);

	const unsigned int mode = va_arg(list, unsigned int);

	va_end(list);
	if (!cpus || strcmp(path, "/sys/devices/system/cpu/online") != 0)
		return REAL(open64)(path, flags, mode);

	const int fd = memfd_create("online", MFD_CLOEXEC);

	return pwrite(fd, cpus, strlen(cpus), 0) < 0 ? -1 : fd;
}

uid_t geteuid(void)
{
	return getenv("MOCK_USER") ? 1000 : REAL(geteuid)();
}
