#include "decoders.h"

#include "pt/decoder.h"

const struct decoder_type decoder_types[DECODER_TYPE_COUNT] = {
	{ PP_TRACE_INTEL_PT, pp_pt_decoder_create },
};
