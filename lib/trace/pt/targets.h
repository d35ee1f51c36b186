/*
 * The addresses that a trace spells out, found without its code. No direct branch leads from one
 * binary to another, so these tell which binaries ran.
 */
#pragma once

#include "base/buf.h"

/* For one buffer. All zero is its start. */
struct pp_pt_targets {
	struct pp_buf rest; /* a packet that the last bytes ended in */
	uint64_t last_ip;
	uint8_t item_size;
};

/* Takes the buffer's next bytes. Damage gives false addresses, up to the next PSB. */
void pp_pt_find_targets(struct pp_pt_targets *targets, struct pp_bytes bytes,
			void (*found)(void *context, uint64_t address), void *context);
