/* The header and sections of a perf.data in file form. */
#pragma once

#include "format/perfdata/container.h"
#include "format/perfdata/description.h"
#include "stream/decoder.h"

/* Reads all but the records. False if those cannot be read; lesser damage is only reported. */
PP_CHECKED bool pp_perf_read_sections(struct pp_perf_container *file,
				      struct pp_perf_description *description,
				      struct pp_decode_context *context);
