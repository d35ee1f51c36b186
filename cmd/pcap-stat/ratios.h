/* The usual ratios: instructions a cycle, miss rates and so on. */
#pragma once

#include "tally.h"

struct ratio {
	long double value;
	const char *unit; /* NULL if the line has no ratio */
};

/* Whether a count follows from what the program does, and not from the machine's state as well. */
bool is_repeatable(const struct line *line);

struct ratio ratio_of(const struct tally *tally, const struct line *line);
