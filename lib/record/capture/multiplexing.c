#include "record/capture/multiplexing.h"

#include "format/replay/shares.h"
#include "record/capture/reading.h"

static const struct pp_request *request_at(const struct pp_session *session, size_t index)
{
	return session->config.requests->list.items[index];
}

/* Where the requests end that one event became, one for each kind of core. */
static size_t end_of_event(const struct pp_session *session, size_t first)
{
	const struct pp_request *request = request_at(session, first);
	const char *body = strchr(request->name, '/');
	size_t end = first + 1;

	for (; request->hybrid_type && body && end < session->config.requests->list.count; end++) {
		const struct pp_request *next = request_at(session, end);

		if (!next->hybrid_type || next->hybrid_type == request->hybrid_type ||
		    strcmp(strchrnul(next->name, '/'), body) != 0)
			break;
	}
	return end;
}

static bool follows_tasks(const struct pp_session *session, size_t index)
{
	return pp_target_has_tasks(session->config.target) &&
	       request_at(session, index)->scope == PP_SCOPE_TARGET;
}

/* Adds the CPUs on which the event exists. */
static void add_cpus(struct pp_numbers *cpus, const struct pp_session *session, size_t first,
		     size_t end, const struct pp_numbers *online)
{
	for (size_t k = first; k < end; k++)
		for (size_t i = 0; i < online->list.count; i++)
			if (pp_target_runs_on(session->config.target, request_at(session, k),
					      online->list.items[i]))
				pp_numbers_add(cpus, online->list.items[i]);
}

/* Whether its tasks can run where the event does not exist. */
static bool is_partial(const struct pp_session *session, size_t first, size_t end,
		       const struct pp_numbers *online)
{
	struct pp_numbers cpus = { 0 };

	add_cpus(&cpus, session, first, end, online);

	const bool everywhere = cpus.list.count == online->list.count;

	pp_numbers_free(&cpus);
	return !everywhere && follows_tasks(session, first);
}

/* The tracker of a command starts with the events, and is on every CPU. False if there is none. */
static bool watch_tracker(struct pp_session *session)
{
	for (size_t i = 0; i < session->descriptors.count; i++) {
		const struct pp_descriptor *descriptor = &session->descriptors.items[i];

		if (descriptor->at_exec && descriptor->cpu >= 0 &&
		    descriptor->request + 1 == session->config.requests->list.count)
			pp_residency_share(&session->residency, descriptor->fd, descriptor->tid,
					   descriptor->cpu);
	}
	return session->residency.timers.count;
}

void pp_session_watch_multiplexing(struct pp_session *session)
{
	struct pp_numbers online = { 0 }, tids = { 0 }, cpus = { 0 };
	struct perf_event_attr model = { .inherit = 1,
					 .enable_on_exec = session->config.target->workload &&
							   !session->config.delayed };
	bool any = false;

	pp_online_cpus(&online);
	for (size_t first = 0, end; first < session->config.requests->list.count; first = end) {
		end = end_of_event(session, first);
		if (!pp_request_needs_counter(request_at(session, first)) ||
		    !follows_tasks(session, first))
			continue;
		any = true;
		model.inherit &= request_at(session, first)->attr.inherit;
		if (!is_partial(session, first, end, &online))
			continue;
		add_cpus(&cpus, session, first, end, &online);
		for (size_t i = 0; i < session->descriptors.count; i++)
			if (session->descriptors.items[i].request >= first &&
			    session->descriptors.items[i].request < end)
				pp_numbers_add(&tids, session->descriptors.items[i].tid);
	}
	if (any && !(model.inherit && model.enable_on_exec && watch_tracker(session)))
		pp_residency_open(&session->residency, &tids, &cpus, &model);
	pp_numbers_free(&online);
	pp_numbers_free(&tids);
	pp_numbers_free(&cpus);
}

/* False if it cannot be read. */
static bool add_descriptor(struct pp_reading *times, const struct pp_descriptor *descriptor,
			   const struct pp_request *request)
{
	struct pp_reading reading;

	if (pp_read_event(descriptor->fd, request->attr.read_format, &reading) == PP_READ_FAILED)
		return false;
	if (descriptor->tid >= 0) {
		pp_reading_add_cpu(times, reading, descriptor->at_exec);
	} else {
		times->enabled += reading.enabled;
		times->running += reading.running;
	}
	return true;
}

static double share_of(const struct pp_session *session, size_t first, size_t end,
		       const struct pp_numbers *online)
{
	const struct pp_descriptor *descriptors = session->descriptors.items;
	const bool partial = is_partial(session, first, end, online);
	struct pp_reading total = { 0 },
			  task = { 0 }; /* one task, or all where each CPU has its own */
	struct pp_numbers cpus = { 0 };
	size_t opened = 0;

	for (size_t i = 0; i < session->descriptors.count; i++) {
		const size_t request = descriptors[i].request;

		if (request >= first && request < end) {
			if (!add_descriptor(&task, &descriptors[i], request_at(session, request)))
				return 1;
			opened++;
		}
		if (i + 1 < session->descriptors.count &&
		    descriptors[i + 1].tid == descriptors[i].tid)
			continue;
		/* Not one that ended while its events were being opened. */
		if (partial || descriptors[i].tid < 0 || descriptors[i].cpu < 0 ||
		    opened == online->list.count) {
			total.enabled += task.enabled;
			total.running += task.running;
		}
		task = (struct pp_reading){ 0 };
		opened = 0;
	}
	add_cpus(&cpus, session, first, end, online);
	if (follows_tasks(session, first) && cpus.list.count)
		total.enabled =
			PP_MAX(partial ? 0 : total.enabled,
			       pp_residency_expect(&session->residency, -1, &cpus, total.running));
	pp_numbers_free(&cpus);
	return total.enabled ? (double)total.running / (double)total.enabled : 1;
}

void pp_session_note_multiplexing(const struct pp_session *session, struct pp_notes *notes)
{
	struct pp_numbers online = { 0 };
	struct pp_shares shares = { 0 };

	pp_online_cpus(&online);

	for (size_t first = 0, end; first < session->config.requests->list.count; first = end) {
		const struct pp_request *request = request_at(session, first);

		end = end_of_event(session, first);
		if (!pp_request_needs_counter(request))
			continue;

		const char *name = end > first + 1 ? strchr(request->name, '/') + 1 : request->name;

		pp_shares_add(&shares,
			      (struct pp_bytes){ (const uint8_t *)name, end > first + 1
										? strcspn(name, "/")
										: strlen(name) },
			      share_of(session, first, end, &online));
	}
	pp_shares_finish(&shares, notes);
	pp_numbers_free(&online);
}
