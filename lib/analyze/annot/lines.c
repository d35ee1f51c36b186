/* Sums the cost of instructions by source line. */
#include "analyze/annot/listing.h"
#include "base/map.h"

struct summing {
	struct pp_listing *listing;
	size_t events;
	struct pp_map lines; /* file, line -> 1 + index */
	struct pp_map files; /* file -> rank */
};

static struct pp_listed_line *line_of(struct summing *summing, struct pp_frame frame)
{
	const pp_id file = frame.line ? frame.file : 0;
	const uint32_t line = file ? frame.line : 0;
	uint64_t *place = pp_map_at(&summing->lines, file, line);

	if (!*place) {
		uint64_t *rank = pp_map_at(&summing->files, file, 0);

		if (!*rank)
			*rank = file ? summing->files.entries.count : UINT32_MAX;
		PP_VEC_PUSH(&summing->listing->lines,
			    (struct pp_listed_line){
				    file,
				    line,
				    { pp_alloc(summing->events, sizeof(struct pp_cost)) },
				    pp_alloc(summing->events, sizeof(struct pp_cost)),
				    (uint32_t)*rank });
		*place = summing->listing->lines.count;
	}
	return &summing->listing->lines.items[*place - 1];
}

/* Recursive inlining passes one line several times, which must count once. */
static bool recurs(const struct pp_defs *defs, struct pp_frame frame)
{
	for (pp_id id = frame.outer; id; id = pp_frame(defs, id).outer)
		if (pp_frame(defs, id).file == frame.file && pp_frame(defs, id).line == frame.line)
			return true;
	return false;
}

static void add_insn(struct summing *summing, const struct pp_listed_insn *listed)
{
	const struct pp_defs *defs = summing->listing->defs;
	struct pp_frame frame = pp_frame(defs, listed->frame);
	struct pp_listed_line *line = line_of(summing, frame);

	line->tally.executed = PP_MAX(line->tally.executed, listed->tally.executed);
	for (size_t event = 0; event < summing->events; event++)
		pp_cost_add(&line->tally.costs[event], &listed->tally.costs[event]);
	while (frame.outer) {
		frame = pp_frame(defs, frame.outer);
		if (recurs(defs, frame))
			continue;
		line = line_of(summing, frame);
		for (size_t event = 0; event < summing->events; event++)
			pp_cost_add(&line->inlined[event], &listed->tally.costs[event]);
	}
}

static int compare_lines(const void *a, const void *b)
{
	const struct pp_listed_line *first = a, *second = b;

	return first->file_rank != second->file_rank
		       ? PP_COMPARE(first->file_rank, second->file_rank)
		       : PP_COMPARE(first->line, second->line);
}

void pp_listing_sum_lines(struct pp_listing *listing, size_t events)
{
	struct summing summing = { listing, events };

	line_of(&summing, pp_real_frame(listing->defs, listing->insns.items[0].frame));
	for (size_t i = 0; i < listing->insns.count; i++)
		add_insn(&summing, &listing->insns.items[i]);
	PP_VEC_SORT(&listing->lines, compare_lines);
	pp_map_free(&summing.lines);
	pp_map_free(&summing.files);
}
