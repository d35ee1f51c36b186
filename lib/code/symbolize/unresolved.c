/* Addresses that get no name, and the notes that say why. */
#include "code/symbolize/state.h"

#include <stdarg.h>
#include <stdio.h>

#define NOTE_UNRESOLVED "unresolved"
#define NOTE_MISMATCH "mismatched-binary"

enum {
	REASONS_SHOWN = 8
};

bool pp_is_symbolizer_note(const struct pp_note *note)
{
	return !strcmp(note->kind, NOTE_UNRESOLVED) || !strcmp(note->kind, NOTE_MISMATCH) ||
	       !strcmp(note->kind, PP_NOTE_MISSING) || !strcmp(note->kind, PP_NOTE_JUNK);
}

pp_id pp_unresolved(struct pp_symbolizer *symbolizer, struct pp_location location, bool mismatched,
		    const char *why, ...)
{
	struct pp_error reason;
	va_list arguments;
	size_t note;

	if (location.role == PP_ROLE_DATA)
		return 0;
	va_start(arguments, why);
	vsnprintf(reason.text, sizeof(reason.text), why, arguments);
	va_end(arguments);
	if (mismatched || symbolizer->options.verbose ||
	    pp_pool_intern(&symbolizer->reasons, pp_bytes_of(reason.text)) <= REASONS_SHOWN)
		note = pp_notes_addf(symbolizer->notes,
				     mismatched ? PP_LEVEL_LOSS : PP_LEVEL_WARNING,
				     mismatched ? NOTE_MISMATCH : NOTE_UNRESOLVED, 1,
				     "addresses have no name: %s", reason.text);
	else
		note = pp_notes_addf(
			symbolizer->notes, PP_LEVEL_WARNING, NOTE_UNRESOLVED, 1,
			"addresses in other files have no name; symbolize --verbose lists them");
	symbolizer->run.note = note + 1;
	return 0;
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
