#include "stream/notes.h"

#include "base/error.h"
#include "base/escape.h"
#include "stream/singular.h"

#include <stdarg.h>
#include <stdio.h>

void pp_notes_free(struct pp_notes *notes)
{
	PP_VEC_FREE(&notes->list);
	pp_pool_free(&notes->keys);
}

/* The index of the note with this kind and message; a new one has a count of 0. */
static size_t find_or_add(struct pp_notes *notes, const struct pp_note *note)
{
	const size_t kind_size = strlen(note->kind) + 1;
	struct pp_buf key = { 0 };

	pp_buf_add(&key, note->kind, kind_size);
	pp_buf_text(&key, note->message);

	const uint32_t id = pp_pool_intern(&notes->keys, pp_buf_view(&key));
	const char *stored = (const char *)pp_pool_get(&notes->keys, id).data;

	if (id > notes->list.count)
		PP_VEC_PUSH(&notes->list,
			    (struct pp_note){ stored, stored + kind_size, note->level, 0 });
	pp_buf_free(&key);
	return id - 1;
}

size_t pp_notes_add(struct pp_notes *notes, const struct pp_note *note)
{
	const size_t at = find_or_add(notes, note);

	notes->list.items[at].count += note->count;
	return at;
}

size_t pp_notes_addf(struct pp_notes *notes, enum pp_level level, const char *kind, uint64_t count,
		     const char *format, ...)
{
	struct pp_error message;
	va_list args;

	va_start(args, format);
	vsnprintf(message.text, sizeof(message.text), format, args);
	va_end(args);
	return pp_notes_add(notes, &(struct pp_note){ kind, message.text, level, count });
}

void pp_notes_add_all(struct pp_notes *notes, const struct pp_notes *more)
{
	for (size_t i = 0; i < more->list.count; i++)
		pp_notes_add(notes, &more->list.items[i]);
}

bool pp_notes_have_loss(const struct pp_notes *notes)
{
	for (size_t i = 0; i < notes->list.count; i++)
		if (notes->list.items[i].level == PP_LEVEL_LOSS)
			return true;
	return false;
}

const char *pp_level_name(enum pp_level level)
{
	return level == PP_LEVEL_INFO ? "info" : level == PP_LEVEL_WARNING ? "warning" : "loss";
}

void pp_note_format(struct pp_buf *out, const struct pp_note *note)
{
	pp_buf_text(out, note->level == PP_LEVEL_INFO ? "note: " : "warning: ");
	if (note->count) {
		pp_buf_decimal(out, note->count);
		pp_buf_byte(out, ' ');
	}
	if (note->count == 1)
		pp_add_in_singular(out, note->message);
	else
		pp_escape_text(out, pp_bytes_of(note->message));
}
