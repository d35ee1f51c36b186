/* Turns stack dumps and LBR call stacks into stacks. */
#pragma once

#include "code/symbolize/symbolizer.h"
#include "stream/history/history.h"
#include "stream/reset.h"

#define PP_NOTE_GUESSES "frame-pointer-steps"
#define PP_NOTE_GUESSES_TEXT                                                                       \
	"frames had no unwinding table and were left by the frame pointer, which can skip a caller"

struct pp_unwinder;

/* Borrows both. */
struct pp_unwinder *pp_unwinder_create(struct pp_defs *defs, struct pp_binaries *binaries);
void pp_unwinder_destroy(struct pp_unwinder *unwinder);

/* Has it also use the unwinding tables in the jitdumps that a symbolizer follows. */
void pp_unwinder_use_jitdumps(struct pp_unwinder *unwinder, struct pp_symbolizer *symbolizer);

struct pp_id_holder pp_unwinder_holder(struct pp_unwinder *unwinder);

/*
 * Show it every item. It changes the rows that it unwinds, and drops their dumps and registers.
 * Stacks that end early are counted in `notes`.
 */
void pp_unwinder_feed(struct pp_unwinder *unwinder, struct pp_item *item, struct pp_notes *notes);

/* The mappings that it unwinds by. They are replaced at each header. */
struct pp_history *pp_unwinder_history(const struct pp_unwinder *unwinder);

/* Whether any event defined so far has stacks to be unwound. */
bool pp_unwinder_needs_rows(const struct pp_unwinder *unwinder);

/* Drops all that it has read from binaries, so that they can be closed. */
void pp_unwinder_release_binaries(struct pp_unwinder *unwinder);
