#include "decoders.h"

const struct decoder_type decoder_types[DECODER_TYPE_COUNT] = {
	{ PP_TRACE_INTEL_PT, pp_pt_decoder_create },
	{ PP_TRACE_INTEL_BTS, pp_bts_decoder_create },
	{ PP_TRACE_ARM_SPE, pp_spe_decoder_create },
	{ PP_TRACE_HISI_PTT, pp_ptt_decoder_create },
};
