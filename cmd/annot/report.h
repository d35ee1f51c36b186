/* The finished listings, and how to show them. */
#pragma once

#include "analyze/annot/listing.h"
#include "analyze/annot/source.h"

enum view {
	VIEW_MIXED,
	VIEW_SOURCE,
	VIEW_CODE,
};

/* In the order of the words of --percent-type. */
enum percent_type {
	LOCAL_PERIOD,
	GLOBAL_PERIOD,
	LOCAL_HITS,
	GLOBAL_HITS,
};

enum measure {
	MEASURE_PERCENT,
	MEASURE_SAMPLES,
	MEASURE_PERIOD,
};

struct report {
	const struct pp_code_profile *profile;
	PP_VEC(struct pp_listing) listings;
	struct pp_sources *sources;
	const struct pp_notes *notes;
	int view, percent_type, measure;
	uint64_t context; /* cold lines to show beside warm ones */
	bool no_fold, show_bytes, color, incomplete;
};

void write_text(struct pp_buf *out, const struct report *report);
void write_html(struct pp_buf *out, const struct report *report);
void write_ndjson(struct pp_buf *out, const struct report *report);

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* The share that --percent-type asks for. */
static inline double cost_percent(const struct report *report, const struct pp_listing *listing,
				  const struct pp_cost *costs, size_t event)
{
	const int type = report->percent_type;
	const struct pp_cost *whole = type == LOCAL_PERIOD || type == LOCAL_HITS
					      ? &listing->function->costs[event]
					      : &report->profile->events.items[event].total;

	return type == LOCAL_HITS || type == GLOBAL_HITS
		       ? percent_of(costs[event].samples, whole->samples)
		       : percent_of(costs[event].period, whole->period);
}

static inline const char *function_name(const struct report *report,
					const struct pp_listing *listing)
{
	return pp_string(&report->profile->defs, listing->function->symbol.name);
}

static inline struct pp_bytes source_line(const struct report *report,
					  const struct pp_listing *listing, pp_id file,
					  uint32_t line)
{
	return pp_source_line(report->sources, pp_string(listing->defs, file), line,
			      listing->code.file ? listing->code.file->mtime : 0);
}

/* The rows of the report's view, instructions or lines, and how hot each is. The caller frees. */
double *listing_heat(const struct report *report, const struct pp_listing *listing, size_t *rows);

/* "up", "down", "call", "return", "jump" for one that leaves or is indirect, or NULL. */
const char *branch_mark(const struct pp_listed_insn *listed);
