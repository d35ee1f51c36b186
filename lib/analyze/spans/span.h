/*
 * Records with a duration, as both routes make them: rec-spans from pairs of records, and
 * pcap-record from the sums that BPF keeps. A span's time is its start, and its period its
 * duration.
 */
#pragma once

#include "stream/history/history.h"
#include "stream/notes.h"

#define PP_EVENT_OFFCPU "offcpu-time"
#define PP_EVENT_LOCK "lock-wait"
#define PP_EVENT_FUTEX "futex-wait"
#define PP_EVENT_KWORK_RUNTIME "kwork-runtime"
#define PP_EVENT_KWORK_LATENCY "kwork-latency"

enum pp_kwork_class {
	PP_KWORK_IRQ,
	PP_KWORK_SOFTIRQ,
	PP_KWORK_WORKQUEUE,
};

/* These set columns in the last row of a batch. */
void pp_span_set_times(struct pp_batch *batch, struct pp_defs *defs, const char *event,
		       uint64_t start, uint64_t duration);
void pp_span_set_state(struct pp_batch *batch, struct pp_defs *defs, bool runnable);

/* `flags` are those of lock:contention_begin. */
void pp_span_set_lock(struct pp_batch *batch, struct pp_defs *defs, uint64_t flags, pp_id address);
void pp_span_set_futex(struct pp_batch *batch, struct pp_defs *defs, uint64_t operation,
		       pp_id address);

/* An interrupt by its number and handler's name, or a softirq by its number. */
void pp_span_set_interrupt(struct pp_batch *batch, struct pp_defs *defs, enum pp_kwork_class class,
			   uint64_t number, const char *name);
void pp_span_set_work(struct pp_batch *batch, struct pp_defs *defs, pp_id function);

/* Whether an operation of futex(2) may sleep. */
bool pp_futex_waits(uint64_t operation);

void pp_span_note_unmatched(struct pp_notes *notes, uint64_t begins, uint64_t ends);
