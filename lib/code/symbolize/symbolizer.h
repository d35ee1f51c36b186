/* Gives names to locations. The work is per distinct location, not per record. */
#pragma once

#include "code/elf/binaries.h"
#include "stream/reset.h"

/* All zero gives functions, inlined frames and lines. */
struct pp_symbolize_options {
	struct pp_search_options search;
	const char *kallsyms, *vmlinux; /* copies from the recorded machine, or NULL */
	bool no_demangle;
	bool no_inline; /* one frame a location: the real function, with the innermost line */
	bool no_lines;  /* DWARF is not read */
	bool verbose;   /* a note for every file that lacks names, not only for the first few */
};

struct pp_symbolizer;

struct pp_symbolizer *pp_symbolizer_create(struct pp_defs *defs,
					   const struct pp_symbolize_options *options);
void pp_symbolizer_destroy(struct pp_symbolizer *symbolizer);
struct pp_id_holder pp_symbolizer_holder(struct pp_symbolizer *symbolizer);

/*
 * Call at each header: it tells whether the running kernel's symbols and vDSO can serve a recording
 * that has no build-ids. For `written`, see struct pp_origin.
 */
void pp_symbolizer_begin(struct pp_symbolizer *symbolizer, const struct pp_meta *meta,
			 uint64_t written);

/* Names each location that is new since the last call. What cannot be named goes to `notes`. */
void pp_symbolize_new(struct pp_symbolizer *symbolizer, struct pp_notes *notes);

/* The same, and gives rows in JIT code the names that held at their time, by changing their ids. */
void pp_symbolize_rows(struct pp_symbolizer *symbolizer, struct pp_batch *records,
		       struct pp_notes *notes);

/* Whether there is any such code yet. */
bool pp_symbolizer_needs_rows(const struct pp_symbolizer *symbolizer);

/* Whether a note is of a kind that symbolizing makes, and so makes anew. */
bool pp_is_symbolizer_note(const struct pp_note *note);

/* The binary that holds a location, vmlinux included, and if it has a file, the virtual address in
 * that. Never NULL. */
const struct pp_binary *pp_symbolizer_binary(struct pp_symbolizer *symbolizer,
					     struct pp_location location, uint64_t *vaddr);

struct pp_binaries *pp_symbolizer_binaries(struct pp_symbolizer *symbolizer);

/* pp_binaries_close_idle() for its binaries, with what it has read from them. */
void pp_symbolizer_close_idle(struct pp_symbolizer *symbolizer);
