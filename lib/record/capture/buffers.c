#include "record/capture/buffers.h"
#include "stream/trace.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

static void unmap_all(struct pp_buffers *buffers)
{
	for (size_t i = 0; i < buffers->list.count; i++) {
		pp_aux_ring_unmap(&buffers->list.items[i].aux);
		pp_ring_unmap(&buffers->list.items[i].ring);
	}
}

void pp_buffers_free(struct pp_buffers *buffers)
{
	unmap_all(buffers);
	for (size_t i = 0; i < buffers->list.count; i++)
		PP_VEC_FREE(&buffers->list.items[i].fds);
	PP_VEC_FREE(&buffers->list);
}

void pp_buffers_join(struct pp_buffers *buffers, int fd, int cpu, int tid,
		     struct pp_perf_event *traced)
{
	const struct pp_buffer wanted = { cpu, cpu < 0 ? tid : -1, traced };
	size_t i = 0;

	while (i < buffers->list.count &&
	       (buffers->list.items[i].cpu != cpu || buffers->list.items[i].tid != wanted.tid ||
		buffers->list.items[i].traced != traced))
		i++;
	if (i == buffers->list.count)
		PP_VEC_PUSH(&buffers->list, wanted);
	PP_VEC_PUSH(&buffers->list.items[i].fds, fd);
}

static int map_all(struct pp_buffers *buffers, size_t page)
{
	enum {
		TRACER_PAGES = 8, /* a tracer's own records only say where its data is */
		BTS_RECORD_SIZE = 24,
	};
	const struct pp_buffer_sizes sizes = buffers->sizes;

	for (size_t i = 0; i < buffers->list.count; i++) {
		struct pp_buffer *buffer = &buffers->list.items[i];
		const int fd = buffer->fds.items[0];
		const size_t pages = buffer->traced ? PP_MAX(sizes.data / page / TRACER_PAGES, 1u)
						    : sizes.data / page;

		if (pp_ring_map(&buffer->ring, fd, pages) < 0 ||
		    (buffer->traced && pp_aux_ring_map(&buffer->aux, &buffer->ring, fd, sizes.aux,
						       sizes.overwrite) < 0))
			return errno;
		if (buffer->traced && !strcmp(buffer->traced->trace, PP_TRACE_INTEL_BTS))
			buffer->aux.padding = sizes.aux % BTS_RECORD_SIZE;
	}
	return 0;
}

/* A driver that objects to an AUX area's size or mode can only say that there is no memory. */
static int explain_shortage(const struct pp_buffers *buffers, bool limited, struct pp_error *error)
{
	if (limited)
		return pp_fail(
			error,
			"no memory may be locked for buffers; raise kernel.perf_event_mlock_kb or ulimit -l, or run with CAP_IPC_LOCK");
	return pp_fail(
		error,
		buffers->sizes.aux
			? "the tracer refuses its buffer; hisi_ptt needs -m ,16M or more and no --snapshot, and arm_spe two pages"
			: "the kernel has no memory for buffers");
}

int pp_buffers_map(struct pp_buffers *buffers, struct pp_buffer_sizes wanted,
		   struct pp_error *error)
{
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	struct pp_buffer_sizes *sizes = &buffers->sizes;
	bool limited = false;

	*sizes = wanted;
	for (int cause; (cause = map_all(buffers, page));) {
		size_t *larger = sizes->aux > sizes->data ? &sizes->aux : &sizes->data;

		unmap_all(buffers);
		if (cause != EPERM && cause != ENOMEM)
			return pp_fail(error, "cannot map a buffer for events: %s",
				       strerror(cause));
		limited |= cause == EPERM;
		if (*larger <= page)
			return explain_shortage(buffers, limited, error);
		*larger /= 2;
	}
	for (size_t i = 0; i < buffers->list.count; i++) {
		const struct pp_buffer *buffer = &buffers->list.items[i];

		for (size_t k = 1; k < buffer->fds.count; k++)
			if (ioctl(buffer->fds.items[k], PERF_EVENT_IOC_SET_OUTPUT,
				  buffer->fds.items[0]) < 0)
				return pp_fail_errno(error, "cannot make events share a buffer");
	}
	return 0;
}

/* Any event of a buffer wakes us for all of them, until its task is gone. */
void pp_buffers_wait(struct pp_buffers *buffers, int other_fd, int milliseconds)
{
	const size_t count = buffers->list.count;
	struct pollfd *waits = pp_alloc(count + 1, sizeof(*waits));

	for (size_t i = 0; i < count; i++) {
		const struct pp_buffer *buffer = &buffers->list.items[i];

		waits[i] = (struct pollfd){ buffer->hung_up < buffer->fds.count
						    ? buffer->fds.items[buffer->hung_up]
						    : -1,
					    POLLIN };
	}
	waits[count] = (struct pollfd){ other_fd, POLLIN };
	poll(waits, count + 1, milliseconds);
	for (size_t i = 0; i < count; i++)
		buffers->list.items[i].hung_up += (waits[i].revents & (POLLHUP | POLLERR)) != 0;
	free(waits);
}

static void control(const struct pp_buffer *buffer, unsigned long command)
{
	for (size_t i = 0; i < buffer->fds.count; i++)
		ioctl(buffer->fds.items[i], command, 0);
}

static uint64_t trace_clock(void)
{
#if defined(__x86_64__)
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

static int push_trace(const struct pp_buffers *buffers, size_t index, struct pp_aux_span span,
		      struct pp_replay *replay, struct pp_error *error)
{
	const struct pp_buffer *buffer = &buffers->list.items[index];
	struct pp_aux aux = { buffer->traced, (uint32_t)index, (uint32_t)buffer->cpu,
			      buffer->tid,    span.offset,     trace_clock() };

	for (size_t i = 0; i < PP_COUNT(span.parts); i++) {
		if (!span.parts[i].size)
			continue;
		if (pp_replay_push_trace(replay, &aux, span.parts[i], error) < 0)
			return -1;
		aux.offset += span.parts[i].size;
		aux.continued = true;
	}
	return 0;
}

int pp_buffers_read(struct pp_buffers *buffers, struct pp_replay *replay, bool running,
		    struct pp_error *error)
{
	for (size_t i = 0; i < buffers->list.count; i++) {
		struct pp_buffer *buffer = &buffers->list.items[i];
		struct pp_bytes record;

		for (pp_ring_begin(&buffer->ring); pp_ring_next(&buffer->ring, &record);)
			if (!(buffers->divert && buffers->divert(buffers->context, record)) &&
			    pp_replay_push(replay, record, error) < 0)
				return -1;
		pp_ring_end(&buffer->ring);
		if (!buffer->traced || buffers->sizes.overwrite)
			continue;

		const struct pp_aux_span span = pp_aux_ring_read(&buffer->aux);

		if (push_trace(buffers, i, span, replay, error) < 0)
			return -1;
		pp_aux_ring_release(&buffer->aux);
		if (running && span.parts[0].size + span.parts[1].size)
			control(buffer, PERF_EVENT_IOC_ENABLE);
	}
	return 0;
}

static void control_tracers(const struct pp_buffers *buffers, unsigned long command)
{
	for (size_t i = 0; i < buffers->list.count; i++)
		if (buffers->list.items[i].traced)
			control(&buffers->list.items[i], command);
}

int pp_buffers_snapshot(struct pp_buffers *buffers, struct pp_replay *replay, bool running,
			struct pp_error *error)
{
	int result = 0;

	control_tracers(buffers, PERF_EVENT_IOC_DISABLE);
	for (size_t i = 0; result == 0 && i < buffers->list.count; i++)
		if (buffers->list.items[i].traced)
			result = push_trace(buffers, i,
					    pp_aux_ring_snapshot(&buffers->list.items[i].aux),
					    replay, error);
	if (running)
		control_tracers(buffers, PERF_EVENT_IOC_ENABLE);
	return result;
}
