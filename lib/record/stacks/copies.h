/* The method without BPF: each sample holds a copy of the stack, which the recorder unwinds. */
#pragma once

#include "record/events/request.h"
#include "record/stacks/pending.h"

/* Asks for as large a copy as the buffers can take. Returns its size. */
uint32_t pp_copies_request(struct perf_event_attr *attr, size_t buffer_size);

/* Moves the copy, the registers and the user's part of the chain from a sample to a walk. */
void pp_copies_take(struct pp_walks *pending, const struct pp_attr *attr, struct pp_sample *sample);
