/* Counts the samples whose binary is missing: most of a profile is a loss, a few are not. */
#include "code/symbolize/state.h"

static bool lacks_binary(struct pp_symbolizer *symbolizer, struct pp_location location)
{
	const pp_id module = pp_mapping(symbolizer->defs, location.mapping).module;

	if (!module || pp_module(symbolizer->defs, module).kind != PP_MODULE_FILE ||
	    !(pp_symbol(symbolizer->defs, pp_frame(symbolizer->defs, location.frame).symbol).flags &
	      PP_SYMBOL_UNKNOWN))
		return false;

	const struct pp_binary *binary = pp_module_binary(symbolizer, module);

	return !binary->file && !binary->mismatched;
}

void pp_count_unresolved(struct pp_symbolizer *symbolizer, const struct pp_batch *records)
{
	if (!symbolizer->any_binary_missing && !records->col[PP_COL_COUNT]) {
		symbolizer->samples += records->rows;
		return;
	}
	for (size_t row = 0; row < records->rows; row++) {
		symbolizer->samples += pp_row_count(records, row);
		if (symbolizer->any_binary_missing &&
		    lacks_binary(symbolizer, pp_location(symbolizer->defs,
							 pp_get_id(records->col[PP_COL_IP], row))))
			symbolizer->samples_without_binary += pp_row_count(records, row);
	}
}

void pp_symbolizer_end(struct pp_symbolizer *symbolizer, struct pp_notes *notes)
{
	if (symbolizer->samples_without_binary > symbolizer->samples / 2)
		pp_notes_addf(
			notes, PP_LEVEL_LOSS, PP_NOTE_MISSING, 0,
			"most samples lie in binaries that are missing; pcap-record --embed keeps them in a recording");
	symbolizer->samples = symbolizer->samples_without_binary = 0;
}
