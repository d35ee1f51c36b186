#include "stream/notes.h"

#include "base/error.h"
#include "base/escape.h"
#include "base/parse.h"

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

void pp_notes_add(struct pp_notes *notes, const struct pp_note *note)
{
	const size_t at = find_or_add(notes, note);

	notes->list.items[at].count += note->count;
}

void pp_notes_addf(struct pp_notes *notes, enum pp_level level, const char *kind, uint64_t count,
		   const char *format, ...)
{
	struct pp_error message;
	va_list args;

	va_start(args, format);
	vsnprintf(message.text, sizeof(message.text), format, args);
	va_end(args);
	pp_notes_add(notes, &(struct pp_note){ kind, message.text, level, count });
}

void pp_notes_add_all(struct pp_notes *notes, const struct pp_notes *more)
{
	for (size_t i = 0; i < more->list.count; i++)
		pp_notes_add(notes, &more->list.items[i]);
}

const char *pp_level_name(enum pp_level level)
{
	return level == PP_LEVEL_INFO ? "info" : level == PP_LEVEL_WARNING ? "warning" : "loss";
}

/* The word in the singular, if it is a plural that messages use for what they count. */
static const char *singular_of(struct pp_bytes word, bool is_subject)
{
	static const char *const nouns[][2] = {
		{ "addresses", "address" },
		{ "blocks", "block" },
		{ "branches", "branch" },
		{ "buffers", "buffer" },
		{ "bytes", "byte" },
		{ "calls", "call" },
		{ "copies", "copy" },
		{ "dumps", "dump" },
		{ "errors", "error" },
		{ "events", "event" },
		{ "files", "file" },
		{ "frames", "frame" },
		{ "functions", "function" },
		{ "gaps", "gap" },
		{ "processes", "process" },
		{ "records", "record" },
		{ "rows", "row" },
		{ "runs", "run" },
		{ "samples", "sample" },
		{ "spans", "span" },
		{ "stacks", "stack" },
		{ "stretches", "stretch" },
		{ "strings", "string" },
		{ "threads", "thread" },
		{ "times", "time" },
		{ "turns", "turn" },
		{ "values", "value" },
		{ "waits", "wait" },
		{ NULL },
	};
	static const char *const others[][2] = {
		{ "are", "is" },   { "bear", "bears" },   { "end", "ends" },   { "fill", "fills" },
		{ "have", "has" }, { "hide", "hides" },   { "lack", "lacks" }, { "lead", "leads" },
		{ "lie", "lies" }, { "stand", "stands" }, { "their", "its" },  { "were", "was" },
		{ NULL },
	};

	for (const char *const(*pair)[2] = is_subject ? nouns : others; (*pair)[0]; pair++)
		if (pp_bytes_equal(word, pp_bytes_of((*pair)[0])))
			return (*pair)[1];
	return NULL;
}

static const char *end_of_first_clause(const char *message)
{
	static const char *const conjunctions[] = { ", so ", ", since ", ", as " };
	const char *end = message + strcspn(message, ":;");

	for (size_t i = 0; i < PP_COUNT(conjunctions); i++) {
		const char *found = strstr(message, conjunctions[i]);

		end = found && found < end ? found : end;
	}
	return end;
}

/* Messages are in the plural, so that their counts add up. Only the first clause is about them. */
static void add_in_singular(struct pp_buf *out, const char *message)
{
	bool had_noun = false, joined = false, stays = false;

	for (const char *end = end_of_first_clause(message); message < end;) {
		const struct pp_bytes word = { (const uint8_t *)message, strcspn(message, " ,:;") };
		const bool joins =
			pp_starts_with(message, "or ") || pp_starts_with(message, "and spans");
		const char *noun = !had_noun || joined ? singular_of(word, true) : NULL;
		const char *other = noun ? noun : stays ? NULL : singular_of(word, false);
		const size_t gap = strspn(message + word.size, " ,");

		pp_escape_text(out, other ? pp_bytes_of(other) : word);
		pp_buf_add(out, message + word.size, gap);
		had_noun |= noun || pp_starts_with(message, "of ");
		joined = joins || (joined && !noun);
		stays = pp_starts_with(message, "to ") || pp_starts_with(message, "may ") ||
			pp_starts_with(message, "all ");
		message += word.size + gap;
	}
	if (pp_starts_with(message, ": they ")) {
		pp_buf_text(out, ": it ");
		add_in_singular(out, message + strlen(": they "));
	} else {
		pp_escape_text(out, pp_bytes_of(message));
	}
}

void pp_note_format(struct pp_buf *out, const struct pp_note *note)
{
	pp_buf_text(out, note->level == PP_LEVEL_INFO ? "note: " : "warning: ");
	if (note->count) {
		pp_buf_decimal(out, note->count);
		pp_buf_byte(out, ' ');
	}
	if (note->count == 1)
		add_in_singular(out, note->message);
	else
		pp_escape_text(out, pp_bytes_of(note->message));
}
