/* With more events than counters, the kernel lets them take turns, and each misses the rest. */
#pragma once

#include "record/capture/session.h"

/* Between opening the session and starting it. */
void pp_session_watch_multiplexing(struct pp_session *session);

/* Once the session has stopped: notes the events that had a counter for only part of the time. */
void pp_session_note_multiplexing(const struct pp_session *session, struct pp_notes *notes);
