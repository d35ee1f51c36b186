/* SPE packets as text, in the words of perf's dump. */
#pragma once

#include "trace/spe/packet.h"

void pp_spe_describe(struct pp_buf *out, struct pp_spe_packet packet);

/* Such as "LD GP-REG" or "B COND". */
void pp_spe_describe_operation(struct pp_buf *out, uint32_t class, uint64_t payload);

/* The names of the bits, with spaces between. */
void pp_spe_describe_events(struct pp_buf *out, uint64_t events);
