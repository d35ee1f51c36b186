#include "stream/singular.h"

#include "base/escape.h"
#include "base/parse.h"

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
	static const char *const conjunctions[] = { ": ", "; ", ", so ", ", since ", ", as " };
	const char *end = message + strlen(message);

	for (size_t i = 0; i < PP_COUNT(conjunctions); i++) {
		const char *found = strstr(message, conjunctions[i]);

		end = found && found < end ? found : end;
	}
	return end;
}

void pp_add_in_singular(struct pp_buf *out, const char *message)
{
	bool had_noun = false, joined = false, stays = false;

	for (const char *end = end_of_first_clause(message); message < end;) {
		const struct pp_bytes word = { (const uint8_t *)message,
					       PP_MIN(strcspn(message, " ,"),
						      (size_t)(end - message)) };
		const bool joins =
			pp_starts_with(message, "or ") || pp_starts_with(message, "and spans");
		const char *noun = !had_noun || joined ? singular_of(word, true) : NULL;
		const char *other = noun ? noun : stays ? NULL : singular_of(word, false);
		const size_t gap = PP_MIN(strspn(message + word.size, " ,"),
					  (size_t)(end - message) - word.size);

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
		pp_add_in_singular(out, message + strlen(": they "));
	} else {
		pp_escape_text(out, pp_bytes_of(message));
	}
}
