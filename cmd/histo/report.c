#include "report.h"

#include "base/escape.h"

#include <inttypes.h>

static struct pp_value value_at(const struct report *report, const struct pp_bucket *bucket,
				size_t field)
{
	return pp_histogram_value(report->histogram, bucket->keys[field]);
}

/* By event, then the heaviest first, then by the fields, so that no two rows tie. */
static int compare_buckets(const void *left, const void *right, void *context)
{
	const struct report *report = context;
	const struct pp_bucket *a = left, *b = right;
	int order = pp_value_compare(value_at(report, a, 0), value_at(report, b, 0));

	if (!order)
		order = PP_COMPARE(b->period, a->period);
	for (size_t i = 1; !order && i < report->field_count; i++)
		order = pp_value_compare(value_at(report, a, i), value_at(report, b, i));
	return order;
}

static void add_columns(struct pp_table *table, const struct report *report)
{
	static const char *const plain[] = { "percent", "samples" }, *const full[] = {
		"event", "samples", "period", "percent"
	};
	const bool aligned = report->format == PP_FORMAT_TABLE;

	for (size_t i = 0; i < (aligned ? PP_COUNT(plain) : PP_COUNT(full)); i++)
		PP_VEC_PUSH(&table->columns, aligned ? plain[i] : full[i]);
	for (size_t i = 1; i < report->field_count; i++)
		PP_VEC_PUSH(&table->columns, strcmp(report->fields[i].name, "period")
						     ? report->fields[i].name
						     : "sample_period");
}

static void add_row(struct pp_table *table, const struct report *report,
		    const struct pp_bucket *bucket, const struct pp_bucket *total)
{
	const double percent =
		total->period ? 100.0 * (double)bucket->period / (double)total->period : 0;

	if (report->format == PP_FORMAT_TABLE) {
		pp_table_add_percent(table, percent);
		pp_table_add(table, pp_number_value(PP_VALUE_UINT, bucket->samples));
	} else {
		pp_table_add(table, value_at(report, bucket, 0));
		pp_table_add(table, pp_number_value(PP_VALUE_UINT, bucket->samples));
		pp_table_add(table, pp_number_value(PP_VALUE_UINT, bucket->period));
		pp_table_add_percent(table, percent);
	}
	for (size_t i = 1; i < report->field_count; i++)
		pp_table_add(table, value_at(report, bucket, i));
}

static void write_notes(struct pp_buf *out, const struct report *report)
{
	if (report->incomplete)
		pp_buf_text(out, "# warning: the input is incomplete, so this result is partial\n");
	for (size_t i = 0; i < report->notes->list.count; i++) {
		pp_buf_text(out, "# ");
		pp_note_format(out, &report->notes->list.items[i]);
		pp_buf_byte(out, '\n');
	}
}

static void write_heading(struct pp_buf *out, struct pp_value event, const struct pp_bucket *total)
{
	pp_buf_printf(out, "# %" PRIu64 " samples of event '", total->samples);
	pp_escape_text(out, event.type == PP_VALUE_TEXT ? event.text : pp_bytes_of(PP_UNKNOWN));
	pp_buf_printf(out, "', event count %" PRIu64 "\n#\n", total->period);
}

void write_report(struct pp_buf *out, const struct report *report)
{
	const bool aligned = report->format == PP_FORMAT_TABLE;
	struct report context = *report;
	struct pp_table table = { 0 };
	size_t count;
	const struct pp_bucket *unsorted = pp_histogram_buckets(report->histogram, &count);
	struct pp_bucket *buckets = pp_alloc(count, sizeof(*buckets));

	for (size_t i = 0; i < count; i++)
		buckets[i] = unsorted[i];
	qsort_r(buckets, count, sizeof(*buckets), compare_buckets, &context);
	add_columns(&table, report);
	if (aligned)
		write_notes(out, report);
	if (aligned && !count)
		pp_buf_text(out, "# no samples\n");
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct pp_bucket total = { 0 };

		for (; end < count && buckets[end].keys[0] == buckets[first].keys[0]; end++) {
			total.samples += buckets[end].samples;
			total.period += buckets[end].period;
		}
		for (size_t i = first; i < end; i++)
			add_row(&table, report, &buckets[i], &total);
		if (aligned) {
			pp_buf_fill(out, '\n', first > 0);
			write_heading(out, value_at(report, &buckets[first], 0), &total);
			pp_table_write(out, &table, report->format);
			table.cells.count = 0;
		}
	}
	if (!aligned)
		pp_table_write(out, &table, report->format);
	pp_table_free(&table);
	free(buckets);
}
