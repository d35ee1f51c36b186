/* Gives names to locations. The work is per distinct location, not per record. */
#pragma once

#include "code/elf/binaries.h"
#include "code/symbols/jit.h"
#include "stream/reset.h"

/* Lets a moment pass, while the input is taken in. False once that has ended. */
typedef bool pp_jit_pause(void *context, int32_t pid);

/* All zero gives functions, inlined frames and lines. */
struct pp_symbolize_options {
	struct pp_search_options search;
	const char *kallsyms, *vmlinux; /* copies from the recorded machine, or NULL */
	bool no_demangle;
	bool no_inline; /* one frame a location: the real function, with the innermost line */
	bool no_lines;  /* DWARF is not read */
	bool verbose;   /* a note for every file that lacks names, not only for the first few */
	/*
	 * With these, naming waits for a running process to write its map or jitdump: as long as it
	 * takes if there is a sign that it will, and otherwise for `jit_wait` nanoseconds in all.
	 */
	pp_jit_pause *jit_pause;
	void *jit_pause_context;
	uint64_t jit_wait;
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

/* At a stream's end: adds a note of loss if most of its samples lie in binaries that are missing.
 */
void pp_symbolizer_end(struct pp_symbolizer *symbolizer, struct pp_notes *notes);

/* What a jitdump had at a location at a time, or NULL. It lasts until the symbolizer is next used.
 */
const struct pp_jit_code *pp_symbolizer_jit_code(struct pp_symbolizer *symbolizer,
						 struct pp_location location, uint64_t time);

/* Whether there is any code of a jitdump yet. */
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
