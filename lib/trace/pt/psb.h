/* A PSB and the status packets after it, which tell all that is needed to start decoding. */
#pragma once

#include "trace/pt/clock.h"

enum {
	PP_PT_PSB_SIZE_MAX = 1024 /* with its status packets and their padding */
};

struct pp_pt_psb {
	struct pp_pt_clock clock;
	uint64_t ip, pip;
	uint8_t exec_mode; /* the payload of MODE.Exec */
	bool has_ip, has_mode, in_tx;
	bool guest_time; /* its TSC was a guest's, and is left out of the clock */
	bool overflowed; /* an OVF, not a PSBEND, is what follows */
};

/*
 * Reads from a PSB to just after its PSBEND. False if the packets are damaged or not all there.
 * `reference` is as in struct pp_pt_clock.
 */
PP_CHECKED bool pp_pt_read_psb(struct pp_pt_reader *reader, const struct pp_pt_params *params,
			       uint64_t reference, struct pp_pt_psb *psb);
