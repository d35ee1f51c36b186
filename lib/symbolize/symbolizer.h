/* Gives names to locations. The work is per distinct location, not per record. */
#pragma once

#include "elf/binaries.h"
#include "stream/notes.h"

struct pp_symbolize_options {
	struct pp_search_options search;
	const char *kallsyms; /* a copy from the recorded machine, or NULL */
	bool no_demangle;
};

struct pp_symbolizer;

struct pp_symbolizer *pp_symbolizer_create(struct pp_defs *defs,
					   const struct pp_symbolize_options *options);
void pp_symbolizer_destroy(struct pp_symbolizer *symbolizer);

/* Names each location that is new since the last call. What cannot be named goes to `notes`. */
void pp_symbolize_new(struct pp_symbolizer *symbolizer, struct pp_notes *notes);

/* Call when the definitions are dropped. */
void pp_symbolizer_forget(struct pp_symbolizer *symbolizer);

/* Whether a note is of a kind that symbolizing makes, and so makes anew. */
bool pp_is_symbolizer_note(const struct pp_note *note);
