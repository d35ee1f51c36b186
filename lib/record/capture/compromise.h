/* Opening an event on a kernel, a PMU or with a privilege that cannot give all that is asked. */
#pragma once

#include "record/capture/refusal.h"

/*
 * Gives up one thing after another until the kernel accepts the request, and notes those that
 * matter. Returns a descriptor; or minus the errno, with the attr as it was and no note.
 */
int pp_request_negotiate(struct pp_request *request, struct pp_event_place place,
			 struct pp_notes *notes);
