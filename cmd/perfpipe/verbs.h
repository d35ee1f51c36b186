/* The questions that perfpipe takes. */
#pragma once

#include <stdbool.h>

enum verb_kind {
	VERB_REPORT,
	VERB_TREE,
	VERB_FLAME,
	VERB_ANNOTATE,
	VERB_BROWSE,
	VERB_TOP,
	VERB_DIFF,
	VERB_STAT,
	VERB_TRACE,
	VERB_END,
};

struct verb {
	const char *name;
	const char *tool; /* the last stage */
	const char *summary;
	const char *operands; /* NULL for the usual ones */
};

extern const struct verb verbs[VERB_END];

#define USUAL_OPERANDS "FILE... | -- COMMAND [ARG...]"
