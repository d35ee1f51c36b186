#include "record/capture/session.h"

#include "record/capture/existing.h"
#include "record/capture/machine.h"
#include "record/capture/opener.h"
#include "record/capture/reading.h"
#include "record/events/tracer.h"
#include "stream/trace.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
	SAMPLED_BUFFER = 512 << 10, /* what an ordinary user may lock for each CPU */
	BURSTY_BUFFER = 16 << 20,
	DUMPING_BUFFER = 64 << 20, /* for a copy of the stack at each context switch */
	TRACE_BUFFER = 16 << 20,
	LEAST_TRACE_BUFFER = 4 << 20, /* and for snapshots; as perf gives root */
	ALL_BUFFERS = 256 << 20,
};

static struct pp_request *request_at(const struct pp_session *session, size_t index)
{
	return session->config.requests->list.items[index];
}

static void declare_events(struct pp_session *session)
{
	const struct pp_requests *requests = session->config.requests;
	struct pp_perf_events *events = session->config.events;

	for (size_t i = 0; i < requests->list.count; i++) {
		const struct pp_request *request = requests->list.items[i];
		const size_t leader = pp_requests_leader(requests, i);
		struct pp_perf_event *event = pp_perf_events_add(
			events, (struct pp_bytes){ (const uint8_t *)&request->attr,
						   PP_MAX(request->attr.size,
							  (uint32_t)PERF_ATTR_SIZE_VER7) });

		pp_perf_event_set_name(event, pp_bytes_of(request->name));
		if (request->format)
			pp_perf_event_set_format(event, pp_bytes_of(request->format));
		event->trace = request->trace;
		event->hidden = request->hidden || request->continues;
		if (request->continues) {
			struct pp_perf_event *previous = events->list.items[i - 1];

			event->shown_as = previous->shown_as ? previous->shown_as : previous;
		}
		if (leader != i)
			event->leader = events->list.items[leader]->leader =
				events->list.items[leader];
	}
}

static int connect_descriptors(struct pp_session *session, struct pp_error *error)
{
	for (size_t i = 0; i < session->descriptors.count; i++) {
		const struct pp_descriptor *descriptor = &session->descriptors.items[i];
		struct pp_perf_event *event =
			session->config.events->list.items[descriptor->request];
		uint64_t id = 0;

		if (ioctl(descriptor->fd, PERF_EVENT_IOC_ID, &id) < 0)
			return pp_fail_errno(error, "cannot identify event %s", event->name);
		pp_perf_events_add_id(session->config.events, event, id);
		pp_buffers_join(&session->buffers, descriptor->fd, descriptor->cpu, descriptor->tid,
				event->trace ? event : NULL);
	}
	return 0;
}

static size_t share_of_memory(const struct pp_session *session, size_t size)
{
	while (size > SAMPLED_BUFFER && size * session->buffers.list.count > ALL_BUFFERS)
		size /= 2;
	return size;
}

static size_t default_aux_size(const struct pp_session *session, bool overwrite)
{
	size_t size = overwrite ? LEAST_TRACE_BUFFER : TRACE_BUFFER, count = 0;

	for (size_t i = 0; i < session->buffers.list.count; i++) {
		const struct pp_perf_event *traced = session->buffers.list.items[i].traced;

		if (traced && !strcmp(traced->trace, PP_TRACE_HISI_PTT))
			return TRACE_BUFFER; /* its driver refuses less */
		count += traced != NULL;
	}
	while (size > LEAST_TRACE_BUFFER && size * count > ALL_BUFFERS)
		size /= 2;
	return size;
}

static int map_buffers(struct pp_session *session, struct pp_error *error)
{
	const struct pp_buffer_sizes asked = session->config.sizes;
	struct pp_buffer_sizes sizes = asked;
	bool bursty = session->tracks_all, traced = false, dumps = false;

	for (size_t i = 0; i < session->config.requests->list.count; i++) {
		const struct pp_request *request = request_at(session, i);

		traced |= request->trace != NULL;
		sizes.overwrite |=
			request->attr.aux_sample_size != 0; /* no other ring can be sampled */
		dumps |= request->diverted && request->attr.sample_stack_user;
		bursty |= !request->hidden && !request->trace &&
			  (!request->attr.freq || request->attr.sample_stack_user ||
			   request->attr.sample_freq > 10000);
	}
	if (!sizes.data)
		sizes.data = share_of_memory(session, dumps    ? DUMPING_BUFFER
						      : bursty ? BURSTY_BUFFER
							       : SAMPLED_BUFFER);
	if (!sizes.aux)
		sizes.aux = default_aux_size(session, sizes.overwrite);
	sizes.aux = traced ? sizes.aux : 0;
	if (pp_buffers_map(&session->buffers, sizes, error) < 0)
		return -1;
	sizes = session->buffers.sizes;
	if (sizes.data < (asked.data ? asked.data : (size_t)SAMPLED_BUFFER) ||
	    (traced && sizes.aux < (asked.aux ? asked.aux : (size_t)LEAST_TRACE_BUFFER)))
		pp_notes_addf(
			pp_replay_notes(session->config.replay), PP_LEVEL_INFO, "buffers-shrunk", 0,
			"buffers were shrunk to %zu KiB; for more, raise kernel.perf_event_mlock_kb or ulimit -l",
			PP_MAX(sizes.data, sizes.aux) >> 10);
	return 0;
}

static void describe_tracers(struct pp_session *session)
{
	for (size_t i = 0; i < session->buffers.list.count; i++) {
		const struct pp_buffer *buffer = &session->buffers.list.items[i];
		const struct pp_tracer_setup setup = {
			buffer->ring.control, session->config.sizes.overwrite, buffer->cpu >= 0,
			!pp_target_has_tasks(session->config.target)
		};

		if (buffer->traced && !buffer->traced->trace_params.size)
			pp_tracer_describe(request_at(session, buffer->traced->index), &setup,
					   &buffer->traced->trace_params, session->config.meta);
	}
}

static void enable(struct pp_session *session, bool trackers)
{
	for (size_t i = 0; i < session->descriptors.count; i++) {
		const struct pp_descriptor *descriptor = &session->descriptors.items[i];
		const enum pp_scope scope = request_at(session, descriptor->request)->scope;

		if (!descriptor->at_exec &&
		    (scope == PP_SCOPE_PROCESSES || scope == PP_SCOPE_CODE) == trackers)
			ioctl(descriptor->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
}

/* The trackers are running by now, so whatever changes during the survey is played on top of it. */
static int push_existing(struct pp_session *session, struct pp_error *error)
{
	const struct pp_requests *requests = session->config.requests;
	const struct perf_event_attr *tracker = &pp_requests_last(requests)->attr;
	const struct pp_announcer announcer = { session->config.replay,
						session->config.events->list.items[0], error };
	bool kernel = false;

	for (size_t i = 0; i < requests->list.count; i++)
		kernel |= !requests->list.items[i]->attr.exclude_kernel;
	if ((kernel && pp_machine_push_kernel(&announcer, &session->modules) < 0) ||
	    (tracker->cgroup && pp_push_cgroups(&announcer) < 0))
		return -1;
	return pp_push_processes(&announcer, session->tracks_all ? NULL : &session->processes,
				 tracker->mmap_data);
}

int pp_session_open(struct pp_session *session, const struct pp_session_config *config,
		    struct pp_error *error)
{
	session->config = *config;
	session->task_filter.requests = config->requests;
	session->task_filter.inherits = pp_target_inherits(config->target);
	if (pp_open_descriptors(session, error) < 0)
		return -1;
	declare_events(session);
	if (connect_descriptors(session, error) < 0 || map_buffers(session, error) < 0)
		return -1;
	describe_tracers(session);
	enable(session, true);
	pp_admit_threads(session);
	return push_existing(session, error);
}

void pp_session_close(struct pp_session *session)
{
	pp_buffers_free(&session->buffers);
	for (size_t i = 0; i < session->descriptors.count; i++)
		close(session->descriptors.items[i].fd);
	PP_VEC_FREE(&session->descriptors);
	pp_numbers_free(&session->processes);
	pp_module_watch_free(&session->modules);
	pp_residency_close(&session->residency);
	pp_task_filter_free(&session->task_filter);
}

void pp_session_start(struct pp_session *session)
{
	enable(session, false);
	pp_residency_enable(&session->residency, true);
	session->running = true;
}

void pp_session_stop(struct pp_session *session)
{
	pp_residency_take(&session->residency);
	for (size_t i = 0; i < session->descriptors.count; i++)
		ioctl(session->descriptors.items[i].fd, PERF_EVENT_IOC_DISABLE, 0);
	session->running = false;
}

int pp_session_follow_modules(struct pp_session *session, uint64_t since, struct pp_error *error)
{
	const struct pp_announcer announcer = { session->config.replay,
						session->config.events->list.items[0], error,
						since };

	return session->modules.active ? pp_machine_push_modules(&announcer, &session->modules) : 0;
}

uint64_t pp_session_lost(const struct pp_session *session)
{
	struct pp_reading reading;
	uint64_t lost = 0;

	for (size_t i = 0; i < session->descriptors.count; i++) {
		const struct pp_descriptor *descriptor = &session->descriptors.items[i];

		pp_read_event(descriptor->fd,
			      request_at(session, descriptor->request)->attr.read_format, &reading);
		lost += reading.lost;
	}
	return lost;
}
