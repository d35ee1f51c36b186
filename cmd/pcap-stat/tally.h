/* The counts of one run or interval, and their means over several. */
#pragma once

#include "base/map.h"
#include "stream/notes.h"

/* Whose count it is. */
struct owner {
	int cpu, tid;     /* -1 for all */
	const char *comm; /* or NULL */
};

#define EVERYONE ((struct owner){ -1, -1 })

/* The texts last as long as the tally. */
struct line {
	const char *event, *unit; /* the unit may be NULL */
	struct owner owner;
	bool supported;

	/* Of this run. */
	long double value;
	uint64_t enabled, running;

	/* Of the runs that counted it. */
	uint64_t runs;
	long double mean, squares, min, max; /* the second: of the distances from the mean */
	long double share;                   /* the mean part of the time that it had a counter */
};

/* All zero is empty. */
struct tally {
	PP_VEC(struct line) lines;
	struct pp_map places; /* -> 1 + index */
	struct pp_pool texts;
	uint64_t runs;
	long double elapsed; /* their mean */
	bool emulated;       /* so that every run gives the same counts */
};

void tally_free(struct tally *tally);

/* Finds or adds a line. `key` tells events of one name apart. It moves when another is added. */
struct line *tally_line(struct tally *tally, size_t key, const char *event, const char *unit,
			struct owner owner);

/* Adds what was counted for `running` of `enabled` nanoseconds, scaled to the whole. */
void line_add(struct line *line, long double value, uint64_t enabled, uint64_t running);

static inline void line_add_exact(struct line *line, uint64_t value)
{
	line_add(line, value, 0, 0);
}

void tally_end_run(struct tally *tally, uint64_t elapsed);

/* The standard deviation of a line's runs. */
long double line_deviation(const struct line *line);

/* Says which events are lacking, or had a counter only some of the time. */
void tally_note_gaps(const struct tally *tally, struct pp_notes *notes);
