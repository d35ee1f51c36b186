/* HiSilicon's PCIe tune and trace device: one record for each packet on the link. */
#pragma once

#include "trace/decoder.h"

struct pp_trace_decoder *pp_ptt_decoder_create(const struct pp_trace_host *host);
