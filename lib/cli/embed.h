/* The options that put binaries into a stream. */
#pragma once

#include "analyze/embed/embedder.h"
#include "cli/output.h"

/* clang-format off */
/* Entries of an option table, for an int that holds an enum pp_embed_level. */
#define PP_EMBED_OPTIONS(level) \
	{ "embed", 0, NULL, "carry the code and symbols of the binaries that ran", PP_OPTION_SET, (level), PP_EMBED_CODE }, \
	{ "embed-lines", 0, NULL, "the same, with their source lines", PP_OPTION_SET, (level), PP_EMBED_LINES }
/* clang-format on */

/* Text has no room for binaries: chooses the binary stream, and exits if text was asked for. */
static inline void pp_output_for_embedding(struct pp_output_options *output)
{
	if (output->format == PP_OUTPUT_TEXT)
		pp_usage_error("--embed needs a stream to write to, and text is none");
	if (output->format == PP_OUTPUT_AUTOMATIC)
		output->format = PP_OUTPUT_BINARY;
}
