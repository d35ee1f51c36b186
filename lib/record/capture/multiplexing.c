#include "record/capture/multiplexing.h"

#include <unistd.h>

#define SHARE_NOTED 0.97

enum {
	EVENTS_NAMED = 8
};

/* Of one task, or of all where each CPU has its own. */
struct times {
	uint64_t enabled, running;
	size_t cpus;
};

static const struct pp_request *request_at(const struct pp_session *session, size_t index)
{
	return session->config.requests->list.items[index];
}

static bool needs_counter(const struct pp_request *request)
{
	return !request->hidden && !request->trace && !request->format &&
	       request->attr.type != PERF_TYPE_SOFTWARE &&
	       request->attr.type != PERF_TYPE_BREAKPOINT;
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

/* A task's event on one CPU is enabled while the task runs on any. */
static void add_descriptor(struct times *times, const struct pp_descriptor *descriptor)
{
	uint64_t words[1024]; /* a value or a group's size, and then the times */

	/* A pinned event that found no counter reads as empty. */
	if (read(descriptor->fd, words, sizeof(words)) < (ssize_t)(3 * sizeof(*words)))
		words[1] = 1, words[2] = 0;
	times->enabled =
		descriptor->tid < 0 ? times->enabled + words[1] : PP_MAX(times->enabled, words[1]);
	times->running += words[2];
	times->cpus++;
}

/* Nothing can be told of a task that may have run where the event was not opened. */
static double share_of(const struct pp_session *session, size_t first, size_t end, size_t online)
{
	const struct pp_descriptor *descriptors = session->descriptors.items;
	struct times total = { 0 }, task = { 0 };

	for (size_t i = 0; i < session->descriptors.count; i++) {
		if (descriptors[i].request >= first && descriptors[i].request < end)
			add_descriptor(&task, &descriptors[i]);
		if (i + 1 < session->descriptors.count &&
		    descriptors[i + 1].tid == descriptors[i].tid)
			continue;
		if (descriptors[i].tid < 0 ||
		    (descriptors[i].cpu < 0
			     ? end > first + 1 || !request_at(session, first)->hybrid_type
			     : task.cpus == online)) {
			total.enabled += task.enabled;
			total.running += task.running;
		}
		task = (struct times){ 0 };
	}
	return total.enabled ? (double)total.running / (double)total.enabled : 1;
}

void pp_session_note_multiplexing(const struct pp_session *session, struct pp_notes *notes)
{
	struct pp_numbers online = { 0 };
	struct pp_buf shares = { 0 };
	size_t count = 0;
	bool starved = false;

	pp_online_cpus(&online);
	for (size_t first = 0, end; first < session->config.requests->list.count; first = end) {
		const struct pp_request *request = request_at(session, first);

		end = end_of_event(session, first);

		const double share = needs_counter(request)
					     ? share_of(session, first, end, online.list.count)
					     : 1;
		const char *name = end > first + 1 ? strchr(request->name, '/') + 1 : request->name;

		starved |= share <= 0;
		if (share < SHARE_NOTED && count++ < EVENTS_NAMED)
			pp_buf_printf(&shares, "%s%.*s %.0f%%", shares.size ? ", " : "",
				      (int)(end > first + 1 ? strcspn(name, "/") : strlen(name)),
				      name, 100 * share);
	}
	if (count)
		pp_notes_addf(
			notes, starved ? PP_LEVEL_LOSS : PP_LEVEL_WARNING, "multiplexed", 0,
			"events had a counter for only part of the time, and their totals are that much too low: %s%s; record fewer at once",
			pp_buf_c_string(&shares), count > EVENTS_NAMED ? " and more" : "");
	pp_buf_free(&shares);
	pp_numbers_free(&online);
}
