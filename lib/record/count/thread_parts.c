#include "record/count/thread_parts.h"

#include "record/capture/refusal.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
	RING_PAGES = 64,
	ANCESTORS_MAX = 1024,
	NAME_START = 0,
	NAME_END = 1,
	PARENT = 2,
};

static int open_dummy(struct pp_thread_parts *parts, int workload, int cpu, bool inherit)
{
	struct pp_request request = {
		.attr = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .inherit = inherit,
			  .exclude_kernel = 1, .exclude_hv = 1, .comm = inherit, .task = inherit }
	};
	const int fd = pp_request_open(&request, (struct pp_event_place){ workload, cpu, -1 });

	if (fd >= 0)
		PP_VEC_PUSH(&parts->fds, fd);
	return fd;
}

static int open_ring(struct pp_thread_parts *parts, int workload, int cpu)
{
	const int fd = open_dummy(parts, workload, cpu, true);
	struct pp_ring ring;

	if (fd < 0 || pp_ring_map(&ring, fd, RING_PAGES) < 0)
		return -1;
	PP_VEC_PUSH(&parts->rings, ring);
	return fd;
}

/*
 * The kernel swaps the events of two threads that have the same ones, in place of switching them.
 * One that is not inherited keeps the first thread's with it.
 */
int pp_thread_parts_open(struct pp_thread_parts *parts, const struct pp_counters *counters,
			 int workload, struct pp_error *error)
{
	int ring = open_dummy(parts, workload, -1, false);

	for (size_t i = 0; ring >= 0 && i < counters->list.count; i++) {
		const struct pp_counter *counter = &counters->list.items[i];
		uint64_t id = 0;

		if (!i || counter->cpu != counter[-1].cpu)
			ring = open_ring(parts, workload, counter->cpu);
		if (ring >= 0 && (ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, ring) < 0 ||
				  ioctl(counter->fd, PERF_EVENT_IOC_ID, &id) < 0))
			ring = -1;
		*pp_map_at(&parts->counters, id, 0) = i + 1;
	}
	return ring < 0 ? pp_fail_errno(error, "cannot follow the command's threads") : 0;
}

void pp_thread_parts_close(struct pp_thread_parts *parts)
{
	for (size_t i = 0; i < parts->rings.count; i++)
		pp_ring_unmap(&parts->rings.items[i]);
	for (size_t i = 0; i < parts->fds.count; i++)
		close(parts->fds.items[i]);
	PP_VEC_FREE(&parts->list);
	PP_VEC_FREE(&parts->rings);
	PP_VEC_FREE(&parts->fds);
	pp_map_free(&parts->counters);
	pp_map_free(&parts->names);
}

static void take_part(struct pp_thread_parts *parts, uint32_t tid, struct pp_cursor *in)
{
	struct pp_thread_part part = { (int)tid };

	part.reading.value = pp_cursor_u64(in);
	part.reading.enabled = pp_cursor_u64(in);
	part.reading.running = pp_cursor_u64(in);
	part.counter = pp_map_get(&parts->counters, pp_cursor_u64(in), 0);
	if (!part.counter-- || in->overrun)
		return;
	PP_VEC_PUSH(&parts->list, part);
	parts->reported += !part.counter; /* each thread reports on every counter */
}

static void take_record(struct pp_thread_parts *parts, struct pp_record record)
{
	struct pp_cursor *in = &record.body;

	if (record.type == PERF_RECORD_LOST) {
		pp_cursor_u64(in); /* id */
		parts->lost += pp_cursor_u64(in);
		return;
	}
	pp_cursor_u32(in); /* pid */
	if (record.type == PERF_RECORD_FORK)
		pp_cursor_u32(in); /* the parent's */

	const uint32_t tid = pp_cursor_u32(in);

	if (record.type == PERF_RECORD_READ) {
		take_part(parts, tid, in);
	} else if (record.type == PERF_RECORD_FORK) {
		*pp_map_at(&parts->names, tid, PARENT) = pp_cursor_u32(in);
		parts->started++;
	} else if (record.type == PERF_RECORD_COMM) {
		const struct pp_bytes text = pp_cursor_padded_text(in, pp_cursor_left(in));
		uint64_t name[2] = { 0 };

		memcpy(name, text.data, PP_MIN(text.size, sizeof(name) - 1));
		*pp_map_at(&parts->names, tid, NAME_START) = name[0];
		*pp_map_at(&parts->names, tid, NAME_END) = name[1];
	}
}

void pp_thread_parts_read(struct pp_thread_parts *parts)
{
	for (size_t i = 0; i < parts->rings.count; i++) {
		struct pp_ring *ring = &parts->rings.items[i];
		struct pp_bytes record;

		for (pp_ring_begin(ring); pp_ring_next(ring, &record);)
			take_record(parts, pp_record_open(record, PP_HOST_IS_BIG_ENDIAN));
		pp_ring_end(ring);
	}
}

/* A thread that never took a name has its parent's. */
void pp_thread_parts_name(const struct pp_thread_parts *parts, int tid, char name[PP_COMM_SIZE])
{
	uint64_t named = (uint32_t)tid;

	for (int i = 0; i < ANCESTORS_MAX && named && !pp_map_get(&parts->names, named, NAME_START);
	     i++)
		named = pp_map_get(&parts->names, named, PARENT);

	const uint64_t words[2] = { pp_map_get(&parts->names, named, NAME_START),
				    pp_map_get(&parts->names, named, NAME_END) };

	memcpy(name, words, PP_COMM_SIZE);
}
