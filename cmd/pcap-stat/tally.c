#include "tally.h"

#include <math.h>

void tally_free(struct tally *tally)
{
	PP_VEC_FREE(&tally->lines);
	pp_map_free(&tally->places);
	pp_pool_free(&tally->texts);
	*tally = (struct tally){ 0 };
}

static const char *keep(struct tally *tally, const char *text)
{
	return text ? pp_pool_keep(&tally->texts, pp_bytes_of(text)) : NULL;
}

struct line *tally_line(struct tally *tally, size_t key, const char *event, const char *unit,
			struct owner owner)
{
	const uint64_t name = pp_pool_intern(&tally->texts, pp_bytes_of(event));
	uint64_t *place = pp_map_at(&tally->places, name << 32 | key,
				    (uint64_t)(uint32_t)owner.cpu << 32 | (uint32_t)owner.tid);

	if (!*place) {
		owner.comm = keep(tally, owner.comm);
		PP_VEC_PUSH(&tally->lines,
			    (struct line){ keep(tally, event), keep(tally, unit), owner });
		*place = tally->lines.count;
	}
	return &tally->lines.items[*place - 1];
}

/* A thread that never ran was never enabled, and truly has none. */
void line_add(struct line *line, long double value, uint64_t enabled, uint64_t running)
{
	line->supported = true;
	line->value += running && running < enabled ? value * enabled / running : value;
	line->enabled += enabled;
	line->running += PP_MIN(running, enabled);
}

static void end_run(struct line *line)
{
	const long double value = line->value, distance = value - line->mean;
	const long double share = line->enabled ? (long double)line->running / line->enabled : 1;

	if (line->supported && share > 0) {
		line->min = line->runs ? fminl(line->min, value) : value;
		line->max = fmaxl(line->max, value);
		line->mean += distance / ++line->runs;
		line->squares += distance * (value - line->mean);
		line->share += (share - line->share) / line->runs;
	}
	line->value = 0;
	line->enabled = line->running = 0;
}

void tally_end_run(struct tally *tally, uint64_t elapsed)
{
	for (size_t i = 0; i < tally->lines.count; i++)
		end_run(&tally->lines.items[i]);
	tally->elapsed += (elapsed - tally->elapsed) / ++tally->runs;
}

long double line_deviation(const struct line *line)
{
	return line->runs > 1 ? sqrtl(line->squares / (line->runs - 1)) : 0;
}

void tally_note_gaps(const struct tally *tally, struct pp_notes *notes)
{
	for (size_t i = 0; i < tally->lines.count; i++) {
		const struct line *line = &tally->lines.items[i];

		if (!line->supported)
			pp_notes_addf(notes, PP_LEVEL_LOSS, "not-supported", 0,
				      "this machine cannot count %s", line->event);
		else if (!line->runs)
			pp_notes_addf(notes, PP_LEVEL_LOSS, "not-counted", 0,
				      "%s never had a counter; count fewer events, or for longer",
				      line->event);
		else if (line->share < 1)
			pp_notes_addf(
				notes, PP_LEVEL_WARNING, "multiplexed", 0,
				"events took turns on the counters, and their counts are scaled to the whole time");
	}
}
