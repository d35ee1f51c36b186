/* The PMUs that write to an AUX buffer: Intel PT and BTS, Arm SPE and HiSilicon PTT. */
#pragma once

#include "base/error.h"
#include "record/events/request.h"
#include "stream/meta.h"

/* If the request's PMU is one of them, sets `trace` and the defaults that its terms may change. */
void pp_tracer_set_defaults(struct pp_request *request);

/* If `pmu` names one of them, says why a machine may lack it, and returns true. */
bool pp_tracer_explain_absence(const char *pmu, struct pp_error *error);

/* Checks the terms against the PMU's capabilities, and sets the period. `period` may be 0. */
PP_CHECKED int pp_tracer_configure(struct pp_request *request, uint64_t period,
				   struct pp_error *error);

/* For a tracer of which samples copy a little: makes it likely that each copy can be decoded. */
void pp_tracer_prepare_for_samples(struct pp_request *request);

struct pp_tracer_setup {
	const struct perf_event_mmap_page *page; /* of one of the event's buffers, for the clock */
	bool snapshot, per_cpu, switches_of_all_tasks;
};

/* Appends the words of perf's AUXTRACE_INFO record, and puts clock and CPU in the header. */
void pp_tracer_describe(struct pp_request *request, const struct pp_tracer_setup *setup,
			struct pp_buf *words, struct pp_meta *meta);
