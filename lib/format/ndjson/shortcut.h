/*
 * Inside the NDJSON reader: reads a record's line without building its JSON value. Lines repeat
 * themselves in parts, so the text of a thread, of a location, of a caller or of any other value is
 * parsed and converted once, in the usual way, and known by its bytes from then on. Whatever is
 * unusual, or wrong, is left to the usual way altogether.
 */
#pragma once

#include "format/ndjson/members.h"
#include "format/ndjson/rows.h"

/* All zero is empty. */
struct pp_json_shortcut {
	uint64_t stretch; /* the owner adds 1 whenever it has touched the batch itself */

	struct pp_pool key_names;
	PP_VEC(struct pp_json_key) keys; /* by id in `key_names` */
	PP_VEC(uint32_t) last_keys;      /* those of the line before, by position */
	struct pp_pool texts;            /* each after a word that tells what it is the text of */
	PP_VEC(uint64_t) meanings;       /* by id in `texts` */
	struct pp_json_members members, elements;
	struct pp_buf owner, location, text;
	PP_VEC(struct pp_json_cell) cells;
	uint64_t lines;
};

/* Also whenever ids die, or an event or a column is declared. */
void pp_json_shortcut_free(struct pp_json_shortcut *shortcut);

/*
 * Adds the record that `line` begins with to a batch of records that is not full. Returns its
 * length, or 0 if it has to be read in the usual way.
 */
size_t pp_json_shortcut_read(struct pp_json_shortcut *shortcut, struct pp_json_rows *rows,
			     struct pp_bytes line, struct pp_batch *batch);
