/*
 * Dynamic probes: "probe:[FILE:]PLACE[%return] [VALUE...]". They belong to descriptors of this
 * process, so nothing is left behind however it ends.
 */
#pragma once

#include "record/events/sampling.h"
#include "record/probe/point.h"

/* All zero is empty. */
struct pp_probes {
	PP_VEC(struct pp_point *) points;
	struct pp_probe_binary *kernel; /* while they are being resolved */
};

void pp_probes_free(struct pp_probes *probes);

/* Replaces each request that holds a probe with one for each address. Returns as pp_parse_events()
 * does. */
PP_CHECKED int pp_probes_resolve(struct pp_probes *probes, struct pp_requests *requests,
				 const struct pp_sampling *sampling, struct pp_notes *notes,
				 struct pp_error *error);

/* To be called between opening the session and starting it. */
PP_CHECKED int pp_probes_attach(struct pp_probes *probes, const struct pp_session *session,
				struct pp_error *error);

/* Notes the values that have been unreadable or cut short since the last call. */
void pp_probes_report(struct pp_probes *probes, struct pp_notes *notes);
