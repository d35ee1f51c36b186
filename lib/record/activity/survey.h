/*
 * Tells the tracker of the threads that are there when a recording begins, and of where each one
 * that is waiting waits. It reads /proc and the threads' memory, and stops none of them.
 */
#pragma once

#include "record/activity/tracker.h"
#include "record/events/numbers.h"

/*
 * Surveys these threads, and those that the tracker knows already. Call it once the sources are
 * running, which they were not before `time`.
 */
void pp_tracker_survey(struct pp_tracker *tracker, const struct pp_numbers *tids, uint64_t time);
