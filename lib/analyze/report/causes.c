#include "analyze/report/causes.h"

#include "base/escape.h"

enum {
	PATH_SHOWN = 8 /* the innermost so many */
};

static void add_name(struct pp_buf *out, const struct pp_builds *builds, uint32_t function,
		     enum pp_table_format format)
{
	struct pp_cell cell = pp_text_cell(pp_builds_name(builds, function));

	cell.code = true;
	pp_cell_write(out, &cell, format);
}

static void add_figures(struct pp_buf *out, const double figures[PP_SIDES], const char *unit)
{
	for (enum pp_side side = 0; side < PP_SIDES; side++)
		pp_buf_printf(out, "%s%.*f", side ? " to " : " (",
			      figures[side] < 100 && figures[side] != (double)(int)figures[side],
			      figures[side]);
	pp_buf_printf(out, "%s)", unit);
}

/* Start-up code is the same in every program. */
static size_t start_of_path(const struct pp_builds *builds, const struct pp_cause *cause)
{
	for (size_t i = 0; i < cause->depth && cause->path[i] != cause->function; i++)
		if (!strcmp(pp_builds_name(builds, cause->path[i]), "main"))
			return i;
	return 0;
}

static void add_path(struct pp_buf *out, const struct pp_builds *builds,
		     const struct pp_cause *cause, enum pp_table_format format)
{
	const size_t start = start_of_path(builds, cause),
		     first = PP_MAX(start, cause->depth - PP_MIN(cause->depth, PATH_SHOWN));
	const char *arrow = format == PP_FORMAT_MARKDOWN ? " → " : " > ";

	pp_buf_text(out, first > start ? "..." : "");
	for (size_t i = first; i < cause->depth; i++) {
		pp_buf_text(out, i > start ? arrow : "");
		add_name(out, builds, cause->path[i], format);
	}
}

bool pp_cause_write(struct pp_buf *out, const struct pp_builds *builds,
		    const struct pp_cause *cause, enum pp_table_format format)
{
	const enum pp_cause_kind kind = cause->kind;

	if (!cause->function || (kind == PP_CAUSE_UNKNOWN && cause->depth < 2 && !cause->misses &&
				 cause->repeats[PP_NEW] == 0))
		return false;
	add_name(out, builds, cause->function, format);
	pp_buf_text(out, kind == PP_CAUSE_UNKNOWN ? " costs more"
			 : kind == PP_CAUSE_NEW   ? " is new"
						  : " is");
	if (kind == PP_CAUSE_MORE_CALLS || kind == PP_CAUSE_BOTH) {
		pp_buf_text(out, " called more often");
		add_figures(out, cause->calls, " calls");
	}
	if (kind == PP_CAUSE_DEARER || kind == PP_CAUSE_BOTH) {
		pp_buf_text(out,
			    kind == PP_CAUSE_BOTH ? " and dearer per call" : " dearer per call");
		add_figures(out, cause->per_call, "");
	}
	if (cause->repeats[PP_NEW] > 0) {
		pp_buf_text(out, ", with more REP iterations");
		add_figures(out, cause->repeats, "");
	}
	if (cause->misses) {
		pp_buf_printf(out, ", with more %s", cause->misses);
		add_figures(out, cause->miss_counts, "");
	}
	if (cause->origin && kind != PP_CAUSE_NEW) {
		pp_buf_text(out, "; the further calls begin in ");
		add_name(out, builds, cause->origin, format);
	}
	if (cause->depth > 1) {
		pp_buf_text(out, "; path: ");
		add_path(out, builds, cause, format);
	}
	return true;
}

static void add_json_name(struct pp_buf *out, const char *lead, const struct pp_builds *builds,
			  uint32_t function)
{
	pp_buf_text(out, lead);
	pp_escape_json(out, pp_bytes_of(pp_builds_name(builds, function)));
}

void pp_cause_write_json(struct pp_buf *out, const struct pp_builds *builds,
			 const struct pp_cause *cause)
{
	static const char *const kinds[] = { "unknown", "new", "more-calls", "dearer-per-call",
					     "both" };

	if (!cause->function)
		return;
	pp_buf_printf(out, ",\"cause\":\"%s\"", kinds[cause->kind]);
	add_json_name(out, ",\"function\":", builds, cause->function);
	if (cause->kind > PP_CAUSE_NEW)
		pp_buf_printf(
			out,
			",\"base_calls\":%.15g,\"new_calls\":%.15g,\"base_per_call\":%.15g,\"new_per_call\":%.15g",
			cause->calls[PP_BASE], cause->calls[PP_NEW], cause->per_call[PP_BASE],
			cause->per_call[PP_NEW]);
	if (cause->origin)
		add_json_name(out, ",\"origin\":", builds, cause->origin);
	for (size_t i = 0; i < cause->depth; i++)
		add_json_name(out, i ? "," : ",\"call_path\":[", builds, cause->path[i]);
	pp_buf_byte(out, ']');
}
