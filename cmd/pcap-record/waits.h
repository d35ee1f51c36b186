/* --off-cpu, --syscalls, --lock, --kwork and --bpf. Call these in the order given. */
#pragma once

#include "cli/options.h"
#include "record/activity/bpf_source.h"
#include "record/activity/tracepoints.h"
#include "record/capture/session.h"
#include "record/events/sampling.h"
#include "record/waits/collector.h"

#define WITHOUT_BPF "leave out --bpf, and pipe the recording through rec-spans"

/* What waits need of a recording. */
struct wait_recording {
	struct pp_session *session; /* open */
	struct pp_defs *defs;
	void (*put)(void *context, const struct pp_item *item);
	void *context;
	struct pp_stacks *stacks; /* or NULL */
};

/* All zero records no waits. */
struct waits {
	bool off_cpu, syscalls, bpf, no_bpf;
	struct pp_wait_choice choice;

	/* Private. */
	bool alone;   /* offcpu-time was named as an event */
	bool tracked; /* there is to be a tracker */
	struct wait_recording recording;
	struct pp_tracker *tracker;
	struct pp_tracepoint_source tracepoints;
	struct pp_bpf_source *programs;

	/* Of locks and kernel work, with --bpf. */
	struct pp_wait_collector *collector;
	struct pp_batch batch;
	uint64_t epoch_start, summed;
	bool epoch_ended;
};

/* clang-format off */
#define WAIT_OPTIONS(waits) \
	{ "off-cpu", 0, NULL, "also record time off the CPU; see rec-spans(1)", PP_OPTION_FLAG, &(waits)->off_cpu }, \
	{ "lock", 0, NULL, "record waits for kernel locks and futexes", PP_OPTION_FLAG, &(waits)->choice.lock }, \
	{ "kwork", 0, NULL, "record interrupts, softirqs and work items", PP_OPTION_FLAG, &(waits)->choice.kwork }, \
	{ "bpf", 0, NULL, "record those three through BPF, as sums", PP_OPTION_FLAG, &(waits)->bpf }, \
	{ "syscalls", 0, NULL, "record system calls, with their stacks and files", PP_OPTION_FLAG, &(waits)->syscalls }, \
	{ "no-bpf", 0, NULL, "use tracepoints, even where BPF would cost less", PP_OPTION_FLAG, &(waits)->no_bpf }
/* clang-format on */

bool waits_are_wanted(const struct waits *waits);

/* For each -e: returns true, having taken it, if it is offcpu-time. */
bool waits_take_event(struct waits *waits, const char *event);

/* Whether the default event is still wanted when no -e was given. */
bool waits_want_samples(const struct waits *waits);

struct wait_plan {
	struct pp_requests *requests;
	struct pp_sampling *sampling;
	const struct pp_target *target;
	struct pp_meta *meta;
	struct pp_notes *notes;
};

/* Before pp_sampling_apply(): adds the events that waits need, at least one. Exits on failure. */
void waits_request(struct waits *waits, const struct wait_plan *plan);

PP_CHECKED int waits_open(struct waits *waits, const struct wait_recording *recording,
			  struct pp_error *error);

/* Just before the session's events are started; and just after, with the time of that. */
PP_CHECKED int waits_start_sums(struct waits *waits, struct pp_error *error);
void waits_start(struct waits *waits, uint64_t time, bool delayed);

/* Before each reading of the buffers, which must come again within waits_patience(). */
void waits_read(struct waits *waits);
uint64_t waits_patience(const struct waits *waits);

/* Whether the next round must come at once. */
bool waits_are_behind(const struct waits *waits);

/* Show it the header, and the replay's changes and items. */
void waits_observe(struct waits *waits, const struct pp_change *change);
void waits_feed(struct waits *waits, struct pp_item *item);

/* After each round's items, which reach to the time `complete`. */
PP_CHECKED int waits_advance(struct waits *waits, uint64_t complete, uint64_t now,
			     struct pp_error *error);

/* The session has been stopped; and then, the last round's items have been written. */
void waits_stop(struct waits *waits);
PP_CHECKED int waits_finish(struct waits *waits, uint64_t stopped_at, bool by_signal,
			    struct pp_notes *notes, struct pp_error *error);

/* The spans written. */
uint64_t waits_count(const struct waits *waits);

void waits_deinit(struct waits *waits);
