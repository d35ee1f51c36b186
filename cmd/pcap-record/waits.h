/* --off-cpu, --lock, --kwork and --bpf. */
#pragma once

#include "destination.h"

#include "record/capture/target.h"
#include "record/events/sampling.h"
#include "record/waits/collector.h"

/* All zero records no waits. */
struct waits {
	struct pp_wait_choice choice;
	bool bpf;

	/* Private. */
	bool alone; /* offcpu-time was named as an event */
	struct pp_wait_collector *collector;
	struct pp_batch batch;
	uint64_t epoch_start;
	bool epoch_ended;
};

/* clang-format off */
#define WAIT_OPTIONS(waits) \
	{ "off-cpu", 0, NULL, "also record time off the CPU; see rec-spans(1)", PP_OPTION_FLAG, &(waits)->choice.off_cpu }, \
	{ "lock", 0, NULL, "record waits for kernel locks and futexes", PP_OPTION_FLAG, &(waits)->choice.lock }, \
	{ "kwork", 0, NULL, "record interrupts, softirqs and work items", PP_OPTION_FLAG, &(waits)->choice.kwork }, \
	{ "bpf", 0, NULL, "pair and sum those three in the kernel", PP_OPTION_FLAG, &(waits)->bpf }
/* clang-format on */

/* For each -e: returns true, having taken it, if it is offcpu-time. */
bool waits_take_event(struct waits *waits, const char *event);

/* Whether the default event is still wanted when no -e was given. */
bool waits_want_samples(const struct waits *waits);

/* Before pp_sampling_apply(): adds the events that waits need, at least one. Says in `meta` if
 * rec-spans must follow. */
PP_CHECKED int waits_request(struct waits *waits, struct pp_requests *requests,
			     struct pp_sampling *sampling, struct pp_meta *meta,
			     struct pp_error *error);

/* When counting starts. */
PP_CHECKED int waits_start(struct waits *waits, const struct pp_target *target,
			   struct pp_error *error);

/* After each round's items, and with `last` after the final ones. Returns the spans written. */
uint64_t waits_drain(struct waits *waits, struct destination *destination,
		     struct pp_history *history, uint64_t now, bool last);

void waits_deinit(struct waits *waits);
