#include "memory_c2c.h"

#include <inttypes.h>

/* In an aligned table, the first few are each line's heading. */
static const char *const column_names[] = {
	"line",   "dcacheline",   "sharing", "percent", "offset", "contended",
	"remote", "loads",        "stores",  "cost",    "pid",    "tid",
	"comm",   "symoff_daddr", "ip",      "sym",     "dso",    "srcline",
};

enum {
	HEADING_COLUMNS = 3
};

int c2c_finish(struct pp_contention *contention, struct pp_notes *notes, struct pp_error *error)
{
	if (!contention->accesses.count)
		return pp_fail(
			error,
			"--c2c needs loads and stores with their addresses and data sources, and there are none; record them with pcap-record --mem or perf c2c record");
	if (!contention->has_snoops)
		pp_notes_addf(
			notes, PP_LEVEL_WARNING, "no-snoop", 0,
			"no sample says whether another core's cache served it, so these are the lines that one thread wrote and another used");
	pp_contention_rank(contention);
	return 0;
}

static const char *sharing_name(unsigned int sharing)
{
	static const char *const names[] = { "unknown", "false", "true", "true and false" };

	return names[sharing];
}

static uint64_t line_address(const struct pp_access *access)
{
	return access->address - access->address % PP_CACHE_LINE;
}

static double share(const struct pp_contention *contention, const struct pp_access_counts *counts)
{
	const struct pp_access_counts *total = &contention->total;

	return total->contended ? 100.0 * (double)counts->contended / (double)total->contended
				: 100.0 * (double)counts->cost / (double)total->cost;
}

static void add_access(struct pp_table *table, const struct pp_contention *contention,
		       const struct pp_access *access)
{
	const struct pp_access_counts *counts = &access->counts;
	const struct pp_value values[] = {
		pp_number_value(PP_VALUE_UINT, access->address % PP_CACHE_LINE),
		pp_number_value(PP_VALUE_UINT, counts->contended),
		pp_number_value(PP_VALUE_UINT, counts->remote),
		pp_number_value(PP_VALUE_UINT, counts->loads),
		pp_number_value(PP_VALUE_UINT, counts->stores),
		pp_number_value(PP_VALUE_UINT, counts->cost),
		pp_number_value(PP_VALUE_INT, (uint64_t)(int64_t)access->pid),
		pp_number_value(PP_VALUE_INT, (uint64_t)(int64_t)access->tid),
		pp_text_value(access->comm),
		pp_text_value(access->variable),
		pp_number_value(PP_VALUE_HEX, access->ip),
		pp_text_value(access->sym),
		pp_text_value(access->dso),
		pp_text_value(access->srcline),
	};

	pp_table_add_percent(table, share(contention, counts));
	for (size_t i = 0; i < PP_COUNT(values); i++)
		pp_table_add(table, values[i]);
}

static void write_summary(struct pp_buf *out, const struct pp_contention *contention)
{
	const struct pp_access_counts *total = &contention->total;

	pp_buf_printf(out,
		      "# %" PRIu64 " loads and %" PRIu64
		      " stores; another core's cache served %" PRIu64 ", %" PRIu64
		      " of them from another node\n",
		      total->loads, total->stores, total->contended, total->remote);
	pp_buf_printf(out, "# contended cache lines: %zu\n", contention->lines.count);
}

static void write_heading(struct pp_buf *out, const struct pp_contention *contention,
			  const struct pp_line *line)
{
	pp_buf_printf(out, "\n# line 0x%" PRIx64 ": %.2f%%, ", line_address(line->accesses),
		      share(contention, &line->counts));
	if (line->sharing)
		pp_buf_printf(out, "%s sharing among %zu threads\n", sharing_name(line->sharing),
			      line->threads);
	else
		pp_buf_text(out, "only one side was sampled\n");
}

void c2c_write(struct pp_buf *out, const struct pp_contention *contention,
	       enum pp_table_format format, struct pp_style style, size_t limit)
{
	const bool aligned = format == PP_FORMAT_TABLE;
	const size_t count =
		limit ? PP_MIN(limit, contention->lines.count) : contention->lines.count;
	struct pp_table table = { .style = style };

	for (size_t i = aligned ? HEADING_COLUMNS : 0; i < PP_COUNT(column_names); i++)
		PP_VEC_PUSH(&table.columns, column_names[i]);
	if (aligned)
		write_summary(out, contention);
	for (size_t rank = 0; rank < count; rank++) {
		const struct pp_line *line = &contention->lines.items[rank];

		for (size_t i = 0; i < line->access_count; i++) {
			if (!aligned) {
				pp_table_add(&table, pp_number_value(PP_VALUE_UINT, rank + 1));
				pp_table_add(&table,
					     pp_number_value(PP_VALUE_HEX,
							     line_address(&line->accesses[i])));
				pp_table_add(&table, pp_text_value(pp_bytes_of(
							     sharing_name(line->sharing))));
			}
			add_access(&table, contention, &line->accesses[i]);
		}
		if (aligned) {
			write_heading(out, contention, line);
			pp_table_write(out, &table, format);
			table.cells.count = 0;
		}
	}
	if (!aligned)
		pp_table_write(out, &table, format);
	pp_table_free(&table);
}
