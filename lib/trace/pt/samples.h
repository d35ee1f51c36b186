/* With --itrace, samples wait for the trace to reach them; G and L then give them its context. */
#pragma once

#include "trace/pt/output.h"

/* All zero is empty. */
struct pp_pt_samples {
	PP_VEC(struct pp_batch *) batches;
	size_t batch, row; /* the next */
	struct pp_batch *out;
};

void pp_pt_samples_free(struct pp_pt_samples *samples);
void pp_pt_samples_carry(struct pp_pt_samples *samples, struct pp_importer *carry);

/* Takes all the rows out of `batch`. They come in time order. */
void pp_pt_samples_hold(struct pp_pt_samples *samples, struct pp_batch *batch);

/* The time of the next, or UINT64_MAX if none is left. */
uint64_t pp_pt_samples_next_time(const struct pp_pt_samples *samples);

/* Sends those up to and with `time`. */
void pp_pt_samples_release(struct pp_pt_samples *samples, struct pp_pt_output *output,
			   uint64_t time);
