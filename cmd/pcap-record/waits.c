/* Waits, while they are being recorded. */
#include "waits.h"

#include "analyze/spans/span.h"
#include "base/clock.h"
#include "record/activity/survey.h"
#include "record/ebpf/object.h"

#include <unistd.h>

#define EPOCH_NS (PP_SECOND / 2)
#define PATIENCE_NS (PP_SECOND / 200)

static const struct pp_target *target_of(const struct waits *waits)
{
	return waits->recording.session->config.target;
}

static struct pp_history *history_of(const struct waits *waits)
{
	return pp_replay_history(waits->recording.session->config.replay);
}

static void send_rows(void *context, struct pp_batch *batch)
{
	const struct wait_recording *recording = &((struct waits *)context)->recording;

	recording->put(recording->context,
		       &(struct pp_item){ .type = PP_ITEM_ROWS, .batch = batch });
	pp_batch_clear(batch);
}

static enum pp_tracked who_is_tracked(const struct pp_target *target)
{
	if (target->cpus.list.count)
		return PP_TRACK_GLIMPSED;
	if (target->cgroup)
		return PP_TRACK_HEARD;
	return !pp_target_has_tasks(target) || pp_target_inherits(target) ? PP_TRACK_DESCENDANTS
									  : PP_TRACK_FOUND;
}

static bool samples_a_clock(const struct pp_requests *requests)
{
	for (size_t i = 0; i < requests->list.count; i++)
		if (pp_event_is_cpu_clock(requests->list.items[i]->name))
			return true;
	return false;
}

int waits_open(struct waits *waits, const struct wait_recording *recording, struct pp_error *error)
{
	struct pp_session *session = recording->session;

	waits->recording = *recording;
	if (!waits->tracked)
		return 0;
	waits->tracker = pp_tracker_create(&(struct pp_tracker_config){
		.defs = recording->defs,
		.history = history_of(waits),
		.tracked = who_is_tracked(target_of(waits)),
		.off_cpu = waits->off_cpu,
		.syscalls = waits->syscalls,
		.sums = waits->bpf,
		.remainder = waits->off_cpu && samples_a_clock(session->config.requests),
		.stackless = waits->tracepoints.stackless,
		.send = send_rows,
		.context = waits,
		.publish = waits->programs ? pp_bpf_source_publish : NULL,
		.listener = waits->programs,
		.walks = recording->stacks,
	});
	if (target_of(waits)->workload)
		pp_tracker_await_exec(waits->tracker, target_of(waits)->workload);
	waits->tracepoints.tracker = waits->tracker;
	waits->tracepoints.opened = session->config.events;
	waits->tracepoints.recorder = getpid();
	session->buffers.divert = pp_tracepoint_source_take;
	session->buffers.context = &waits->tracepoints;
	if (!waits->programs)
		return 0;

	struct pp_numbers pids = pp_bpf_targets_of(waits->recording.session);
	const int result = pp_bpf_source_attach(waits->programs, waits->tracker, &pids, error);

	pp_numbers_free(&pids);
	return result;
}

void waits_start(struct waits *waits, uint64_t time, bool delayed)
{
	const struct pp_target *target = target_of(waits);
	struct pp_numbers tids = { 0 };

	if (!waits->tracker)
		return;
	if (waits->programs)
		pp_bpf_source_enable(waits->programs, true);
	pp_tracker_start(waits->tracker, time);
	if ((target->workload && !delayed) || target->cpus.list.count)
		return;
	pp_target_threads(target, &tids);
	pp_tracker_survey(waits->tracker, &tids, time);
	pp_numbers_free(&tids);
}

int waits_start_sums(struct waits *waits, struct pp_error *error)
{
	if (!waits->bpf || (!waits->choice.lock && !waits->choice.kwork))
		return 0;

	struct pp_numbers pids = pp_bpf_targets_of(waits->recording.session);

	pp_batch_init(&waits->batch, PP_TABLE_RECORDS);
	waits->collector = pp_wait_collector_create(waits->choice, &pids, error);
	pp_numbers_free(&pids);
	return waits->collector ? 0 : pp_fail(error, "%s; " WITHOUT_BPF, error->text);
}

void waits_read(struct waits *waits)
{
	if (waits->programs)
		pp_bpf_source_read(waits->programs);
	if (waits->tracker)
		pp_tracker_poll(waits->tracker);
}

uint64_t waits_patience(const struct waits *waits)
{
	return waits->tracker ? PATIENCE_NS : PP_SECOND;
}

bool waits_are_behind(const struct waits *waits)
{
	return waits->tracker && pp_tracker_is_behind(waits->tracker);
}

void waits_observe(struct waits *waits, const struct pp_change *change)
{
	if (waits->tracker)
		pp_tracker_observe(waits->tracker, change);
}

void waits_feed(struct waits *waits, struct pp_item *item)
{
	if (waits->tracker)
		pp_tracker_feed(waits->tracker, item);
}

static void write_sums(struct waits *waits)
{
	for (bool more = true; more; send_rows(waits, &waits->batch)) {
		more = pp_wait_collector_take(waits->collector, &waits->batch,
					      waits->recording.defs, history_of(waits));
		for (size_t row = 0; row < waits->batch.rows; row++)
			waits->summed += pp_row_count(&waits->batch, row);
	}
}

/* An epoch's sums are taken well after its end, when the history has caught up with them. */
int waits_advance(struct waits *waits, uint64_t complete, uint64_t now, struct pp_error *error)
{
	if (waits->collector && now - waits->epoch_start >= EPOCH_NS) {
		pp_wait_collector_advance(waits->collector, false);
		waits->epoch_start = now;
		waits->epoch_ended = true;
	}
	if (waits->epoch_ended && now - waits->epoch_start >= EPOCH_NS / 3) {
		waits->epoch_ended = false;
		write_sums(waits);
	}
	return waits->tracker ? pp_tracker_advance(waits->tracker, complete, error) : 0;
}

void waits_stop(struct waits *waits)
{
	if (waits->programs)
		pp_bpf_source_enable(waits->programs, false);
	if (waits->collector)
		pp_wait_collector_advance(waits->collector, true);
}

int waits_finish(struct waits *waits, uint64_t stopped_at, bool by_signal, struct pp_notes *notes,
		 struct pp_error *error)
{
	if (waits->collector) {
		write_sums(waits);
		pp_wait_collector_report(waits->collector, notes);
	}
	if (waits->programs)
		pp_bpf_source_report(waits->programs, notes);
	return waits->tracker
		       ? pp_tracker_finish(waits->tracker, stopped_at, by_signal, notes, error)
		       : 0;
}

uint64_t waits_count(const struct waits *waits)
{
	return waits->summed + (waits->tracker ? pp_tracker_spans(waits->tracker) : 0);
}

void waits_deinit(struct waits *waits)
{
	pp_tracker_destroy(waits->tracker);
	pp_bpf_source_destroy(waits->programs);
	pp_tracepoint_source_free(&waits->tracepoints);
	pp_wait_collector_destroy(waits->collector);
	pp_batch_deinit(&waits->batch);
}
