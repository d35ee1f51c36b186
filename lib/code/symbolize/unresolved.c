/* Addresses that get no name, and the notes that say why. */
#include "code/symbolize/state.h"

#include <stdarg.h>
#include <stdio.h>

#define NOTE_UNRESOLVED "unresolved"
#define NOTE_MISMATCH "mismatched-binary"
#define NOTE_MISSING "missing-binary"

enum {
	REASONS_SHOWN = 8
};

bool pp_is_symbolizer_note(const struct pp_note *note)
{
	return !strcmp(note->kind, NOTE_UNRESOLVED) || !strcmp(note->kind, NOTE_MISMATCH) ||
	       !strcmp(note->kind, NOTE_MISSING) || !strcmp(note->kind, PP_NOTE_JUNK);
}

pp_id pp_unresolved(struct pp_symbolizer *symbolizer, struct pp_location location, bool mismatched,
		    const char *why, ...)
{
	struct pp_error reason;
	va_list arguments;

	if (location.role == PP_ROLE_DATA)
		return 0;
	va_start(arguments, why);
	vsnprintf(reason.text, sizeof(reason.text), why, arguments);
	va_end(arguments);
	if (mismatched || symbolizer->options.verbose ||
	    pp_pool_intern(&symbolizer->reasons, pp_bytes_of(reason.text)) <= REASONS_SHOWN)
		pp_notes_addf(symbolizer->notes, mismatched ? PP_LEVEL_LOSS : PP_LEVEL_WARNING,
			      mismatched ? NOTE_MISMATCH : NOTE_UNRESOLVED, 1,
			      "addresses have no name: %s", reason.text);
	else
		pp_notes_addf(
			symbolizer->notes, PP_LEVEL_WARNING, NOTE_UNRESOLVED, 1,
			"addresses in other files have no name; symbolize --verbose lists them");
	return 0;
}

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
			notes, PP_LEVEL_LOSS, NOTE_MISSING, 0,
			"most samples lie in binaries that are missing; pcap-record --embed keeps them in a recording");
	symbolizer->samples = symbolizer->samples_without_binary = 0;
}

pp_id pp_unknown_frame(struct pp_symbolizer *symbolizer)
{
	struct pp_defs *defs = symbolizer->defs;

	if (symbolizer->unknown_frame)
		return symbolizer->unknown_frame;

	const struct pp_symbol symbol = { .name = pp_add_string(defs, PP_UNKNOWN),
					  .flags = PP_SYMBOL_UNKNOWN };

	return symbolizer->unknown_frame = pp_add_frame(
		       defs, (struct pp_frame){ .symbol = pp_add_symbol(defs, symbol) });
}
