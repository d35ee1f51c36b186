#include "report.h"

#include "ratios.h"

#include "analyze/report/table.h"
#include "analyze/spans/span.h"
#include "base/escape.h"
#include "base/file.h"
#include "format/ndjson/encoder.h"
#include "record/capture/machine.h"
#include "record/softpt/event.h"
#include "record/softpt/launch.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

static void put_item(struct report *report, const struct pp_item *item)
{
	if (!report->failure)
		report->failure = pp_writer_put(report->writer, item);
}

static void write_text(struct report *report, struct pp_buf *text)
{
	if (!report->failure && pp_write_all(report->output.fd, pp_buf_view(text)) < 0)
		report->failure = errno;
	pp_buf_free(text);
}

static void begin_stream(struct report *report)
{
	const struct pp_write_options binary = pp_output_resolve(
		&(struct pp_output_options){ .format = PP_OUTPUT_BINARY }, report->output.fd);
	struct pp_meta meta = { 0 };

	pp_defs_init(&report->defs);
	pp_machine_describe(&meta, report->options->argv);
	pp_meta_set(&meta, PP_META_RECORDER, "pcap-stat " PP_VERSION);
	for (size_t i = 0; i < report->options->events.list.count; i++)
		if (pp_soft_event_matches(report->options->events.list.items[i]))
			pp_meta_set(&meta, PP_META_CPU, PP_SOFT_CPU_NAME PP_CPU_EMULATED);
	report->format = binary;
	report->writer = pp_writer_create(report->output.fd, &report->defs, &report->format);
	put_item(report, &(struct pp_item){ .type = PP_ITEM_HEADER, .meta = &meta });
	pp_meta_free(&meta);
}

void report_open(struct report *report, const struct stat_options *options, uint64_t run)
{
	const char *path = options->output, *number = path ? strstr(path, "%d") : NULL;

	*report = (struct report){ options, .output.fd = STDERR_FILENO };
	if (number)
		report->path =
			pp_format("%.*s%" PRIu64 "%s", (int)(number - path), path, run, number + 2);
	else if (path)
		report->path = pp_strdup(path);
	if (path || writes_to_stdout(options))
		report->output = (options->interval ? pp_open_live_output : pp_open_output)(
			report->path, (struct pp_operands){ 0 });
	if (options->format == FORMAT_STREAM)
		begin_stream(report);
}

/* Each row is at a place of one name, so that reports by function have a row to show. */
static void add_row(struct pp_batch *batch, struct pp_defs *defs, const struct line *line,
		    bool exact, uint64_t time)
{
	const bool is_time = line->unit && !strcmp(line->unit, "ns");
	const struct pp_event event = { pp_add_string(defs, line->event),
					.flags = (exact ? PP_EVENT_EXACT : 0) |
						 (is_time ? PP_EVENT_NANOSECONDS : 0) };
	const struct owner owner = line->owner;

	pp_batch_add_row(batch);
	pp_batch_set(batch, PP_COL_EVENT, pp_add_event(defs, event));
	pp_batch_set(batch, PP_COL_IP, pp_span_label(defs, "[all]"));
	pp_batch_set(batch, PP_COL_PERIOD, (uint64_t)roundl(line->mean));
	pp_batch_set(batch, PP_COL_THREAD,
		     pp_add_thread(defs, (struct pp_thread){
						 -1, owner.tid,
						 pp_add_string(defs, owner.comm ? owner.comm
										: "[all]") }));
	if (time)
		pp_batch_set(batch, PP_COL_TIME, time);
	if (owner.cpu >= 0)
		pp_batch_set(batch, PP_COL_CPU, (uint64_t)owner.cpu);
}

static void write_rows(struct report *report, const struct tally *tally, uint64_t time)
{
	struct pp_batch batch;

	pp_batch_init(&batch, PP_TABLE_RECORDS);
	for (size_t i = 0; i < tally->lines.count; i++) {
		const struct line *line = &tally->lines.items[i];

		if (line->runs)
			add_row(&batch, &report->defs, line, tally->emulated || is_repeatable(line),
				time);
		if (!batch.rows || (!pp_batch_is_full(&batch) && i + 1 < tally->lines.count))
			continue;
		put_item(report, &(struct pp_item){ .type = PP_ITEM_ROWS, .batch = &batch });
		pp_batch_clear(&batch);
	}
	pp_batch_deinit(&batch);
	if (time)
		put_item(report, &(struct pp_item){ .type = PP_ITEM_WATERMARK, .time = time });
}

/* A table being made: the first row also names the columns. */
struct sheet {
	struct pp_table table;
	const struct stat_options *options;
	bool readable, repeated, scaled, ratios, named;
};

static void put(struct sheet *sheet, const char *column, struct pp_cell cell)
{
	if (!sheet->named)
		PP_VEC_PUSH(&sheet->table.columns, column);
	pp_table_put(&sheet->table, cell);
}

static struct pp_cell text_or_blank(const char *text)
{
	return text ? pp_text_cell(text) : (struct pp_cell){ .type = PP_CELL_BLANK };
}

static struct pp_cell real_if(bool known, enum pp_cell_type type, long double real)
{
	return known ? pp_real_cell(type, real) : (struct pp_cell){ .type = PP_CELL_BLANK };
}

static bool has_unit(const struct line *line, const char *unit)
{
	return line->unit && !strcmp(line->unit, unit);
}

/* Only a unit of the PMU's own, such as Joules, has fractions. */
static long double rounded(const struct line *line, long double count)
{
	return !line->unit || has_unit(line, "ns") || has_unit(line, "bytes") ? roundl(count)
									      : count;
}

static void put_owner(struct sheet *sheet, struct owner owner)
{
	if (sheet->options->per_cpu)
		put(sheet, "cpu", real_if(owner.cpu >= 0, PP_CELL_NUMBER, owner.cpu));
	if (sheet->options->per_thread) {
		put(sheet, "comm", text_or_blank(owner.comm));
		put(sheet, "tid", real_if(owner.tid >= 0, PP_CELL_NUMBER, owner.tid));
	}
}

/* As in perf, the spread is the standard error of the mean. */
static void put_spread(struct sheet *sheet, const struct line *line)
{
	const long double deviation = line_deviation(line);
	const bool known = line->runs > 1;

	put(sheet, "spread",
	    real_if(known, PP_CELL_PERCENT,
		    line->mean > 0 ? 100 * deviation / sqrtl(line->runs) / line->mean : 0));
	if (sheet->readable)
		return;
	put(sheet, "runs", pp_count_cell(line->runs));
	put(sheet, "stddev", real_if(known, PP_CELL_NUMBER, deviation));
	put(sheet, "min", real_if(known, PP_CELL_NUMBER, rounded(line, line->min)));
	put(sheet, "max", real_if(known, PP_CELL_NUMBER, rounded(line, line->max)));
}

static void put_readable_count(struct sheet *sheet, const struct line *line)
{
	const bool is_time = has_unit(line, "ns"), is_size = has_unit(line, "bytes");
	const long double count = is_time   ? line->mean / 1e6L
				  : is_size ? line->mean / 1e6L
					    : rounded(line, line->mean);

	put(sheet, "count", real_if(line->runs, PP_CELL_NUMBER, count));
	put(sheet, "unit",
	    text_or_blank(!line->supported ? "not supported"
			  : !line->runs    ? "not counted"
			  : is_time        ? "ms"
			  : is_size        ? "MB"
					   : line->unit));
	put(sheet, "event", pp_text_cell(line->event));
}

static void put_line(struct sheet *sheet, const struct tally *tally, const struct line *line,
		     uint64_t time)
{
	const struct ratio ratio = ratio_of(tally, line);

	if (sheet->options->interval)
		put(sheet, "time", pp_value_cell(pp_number_value(PP_VALUE_TIME, time)));
	put_owner(sheet, line->owner);
	if (sheet->readable) {
		put_readable_count(sheet, line);
	} else {
		put(sheet, "event", pp_text_cell(line->event));
		put(sheet, "count", real_if(line->runs, PP_CELL_NUMBER, rounded(line, line->mean)));
		put(sheet, "unit", text_or_blank(line->unit));
	}
	if (sheet->repeated)
		put_spread(sheet, line);
	if (sheet->scaled || !sheet->readable)
		put(sheet, "counted", real_if(line->supported, PP_CELL_PERCENT, 100 * line->share));
	if (sheet->ratios || !sheet->readable) {
		put(sheet, "ratio", real_if(ratio.unit, PP_CELL_NUMBER, ratio.value));
		put(sheet, sheet->readable ? "" : "ratio_unit", text_or_blank(ratio.unit));
	}
	sheet->named = true;
}

static void add_heading(struct pp_buf *out, const struct stat_options *options,
			const struct tally *tally)
{
	const struct pp_target *target = &options->target;

	pp_buf_text(out, "# counts for");
	for (char **word = options->command; command_is_target(options) && *word; word++) {
		pp_buf_byte(out, ' ');
		pp_escape_text(out, pp_bytes_of(*word));
	}
	if (!command_is_target(options))
		pp_buf_text(out, target->pids.list.count   ? " the processes"
				 : target->tids.list.count ? " the threads"
				 : target->cgroup          ? " the cgroup"
				 : target->cpus.list.count ? " the CPUs"
							   : " the whole machine");
	if (tally->runs > 1)
		pp_buf_printf(out, ", the mean of %" PRIu64 " runs", tally->runs);
	pp_buf_text(out, "\n#\n");
}

static void trim_lines(struct pp_buf *text)
{
	size_t size = 0;

	for (size_t i = 0; i < text->size; i++) {
		while (text->data[i] == '\n' && size && text->data[size - 1] == ' ')
			size--;
		text->data[size++] = text->data[i];
	}
	text->size = size;
}

/* A row without a count would be read back as one event, so in NDJSON a note stands for it. */
static void write_table(struct report *report, const struct tally *tally, uint64_t time)
{
	const enum pp_table_format format = (enum pp_table_format)report->options->format;
	struct sheet sheet = { .options = report->options,
			       .readable = pp_format_is_readable(format),
			       .repeated = tally->runs > 1 };
	struct pp_buf out = { 0 };

	for (size_t i = 0; i < tally->lines.count; i++) {
		sheet.scaled |= tally->lines.items[i].runs && tally->lines.items[i].share < 1;
		sheet.ratios = sheet.ratios || ratio_of(tally, &tally->lines.items[i]).unit;
	}
	for (size_t i = 0; i < tally->lines.count; i++)
		if (tally->lines.items[i].runs || format != PP_FORMAT_NDJSON)
			put_line(&sheet, tally, &tally->lines.items[i], time);
	if (format == PP_FORMAT_TABLE && !report->tallies)
		add_heading(&out, report->options, tally);
	if (sheet.named)
		pp_table_write(&out, &sheet.table, format);
	if (format == PP_FORMAT_TABLE)
		trim_lines(&out);
	if (report->tallies && sheet.named && (format == PP_FORMAT_CSV || format == PP_FORMAT_TSV))
		pp_buf_drop(&out, strcspn(pp_buf_c_string(&out), "\n") + 1); /* the names again */
	write_text(report, &out);
	pp_table_free(&sheet.table);
}

void report_tally(struct report *report, const struct tally *tally, uint64_t time)
{
	if (report->writer)
		write_rows(report, tally, time);
	else
		write_table(report, tally, time);
	report->tallies++;
}

static void write_json_note(struct report *report, const struct pp_note *note)
{
	struct pp_buf out = { 0 };

	pp_json_encode_line(&out, &(struct pp_item){ .type = PP_ITEM_NOTE, .note = *note });
	write_text(report, &out);
}

enum pp_exit report_close(struct report *report, const struct pp_notes *notes, const char *failure)
{
	const bool json = report->options->format == FORMAT_NDJSON;
	const bool on_stderr = !report->path && !writes_to_stdout(report->options);

	for (size_t i = 0; i < notes->list.count; i++) {
		const struct pp_note *note = &notes->list.items[i];

		if (report->writer)
			put_item(report, &(struct pp_item){ .type = PP_ITEM_NOTE, .note = *note });
		else if (json && note->level > PP_LEVEL_INFO)
			write_json_note(report, note);
	}
	if (!json || !on_stderr)
		pp_say_notes(notes);
	if (report->writer) {
		put_item(report, &(struct pp_item){ .type = PP_ITEM_END, .failure = failure });

		const int unwritten = pp_writer_close(report->writer, NULL);

		report->failure = report->failure ? report->failure : unwritten;
		pp_defs_deinit(&report->defs);
	}

	const enum pp_exit status =
		on_stderr ? (report->failure ? PP_EXIT_FAILED : PP_EXIT_OK)
			  : pp_close_output(report->output, report->failure, !failure);

	free(report->path);
	return status;
}
