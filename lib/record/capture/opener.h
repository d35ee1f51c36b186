/* Inside a session: opens each request on the CPUs and threads that its scope calls for. */
#pragma once

#include "record/capture/session.h"

/* Fills in the descriptors, `processes` and `tracks_all`. */
PP_CHECKED int pp_open_descriptors(struct pp_session *session, struct pp_error *error);

/* Tells the task filter of the target's present threads. */
void pp_admit_threads(struct pp_session *session);
