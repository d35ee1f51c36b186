/* Quality notes: what a reader of the result should know about how complete it is. */
#pragma once

#include "base/buf.h"
#include "base/pool.h"

/* The numbers are part of the format. */
enum pp_level {
	PP_LEVEL_INFO = 0,    /* how the data was made: an event was substituted */
	PP_LEVEL_WARNING = 1, /* the counts are whole, but detail is lacking: a binary is missing */
	PP_LEVEL_LOSS = 2,    /* the result is short or suspect: samples were lost */
};

/* The kind of the note which says that some events come from a simulation. */
#define PP_NOTE_MODELLED "modelled"
/* Kinds that more than one tool knows. */
#define PP_NOTE_TRUNCATED "truncated-stacks"
#define PP_NOTE_MOSTLY_TRUNCATED "mostly-truncated" /* a loss to reports that need callers */

struct pp_note {
	const char *kind;    /* a fixed word for scripts, such as lost-samples */
	const char *message; /* a sentence without the count, so that repeats add up */
	enum pp_level level;
	uint64_t count; /* how many of what the message begins with; 0 if it counts nothing */
};

/* Notes in order of first arrival, with the counts of repeats added. All zero is empty. */
struct pp_notes {
	PP_VEC(struct pp_note) list;
	struct pp_pool keys;
};

void pp_notes_free(struct pp_notes *notes);

/* These return the note's index in the list. */
size_t pp_notes_add(struct pp_notes *notes, const struct pp_note *note);
size_t pp_notes_addf(struct pp_notes *notes, enum pp_level level, const char *kind, uint64_t count,
		     const char *format, ...) PP_PRINTF(5, 6);

void pp_notes_add_all(struct pp_notes *notes, const struct pp_notes *more);

bool pp_notes_have_loss(const struct pp_notes *notes);

const char *pp_level_name(enum pp_level level);

/* "warning: 12 samples lost ...", safe for a terminal and without a newline. */
void pp_note_format(struct pp_buf *out, const struct pp_note *note);
