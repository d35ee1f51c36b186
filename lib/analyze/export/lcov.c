/* An lcov tracefile, as geninfo(1) describes it, from the exact flow of one binary. */
#include "analyze/export/coverage.h"
#include "analyze/export/edges.h"

#include "base/escape.h"
#include "stream/path_sums.h"

#include <inttypes.h>

struct lcov {
	struct pp_exporter exporter;
	const struct pp_export_context *context;
	struct pp_edges binary; /* only for its places */
	struct pp_path_sums sums;
	struct pp_map counts;
	bool has_flow;
};

static void count_path(struct lcov *lcov, struct pp_path path, uint64_t times)
{
	const uint64_t *places = pp_edges_places(&lcov->binary);

	for (size_t i = 0; i < path.length; i++) {
		const uint64_t place = places[path.insns[i].location];

		if (place == PP_EDGE_OUTSIDE)
			continue;
		*pp_map_at(&lcov->counts, place, PP_COVERAGE_RAN) += times;
		if (path.insns[i].flags & PP_INSN_TAKEN)
			*pp_map_at(&lcov->counts, place, PP_COVERAGE_TAKEN) += times;
	}
}

static void add_rows(struct lcov *lcov, const struct pp_batch *batch)
{
	const struct pp_defs *defs = lcov->context->defs;
	pp_id event = 0;
	bool wanted = false;

	for (size_t row = 0; row < batch->rows; row++) {
		const pp_id path = pp_get_id(batch->col[PP_COL_PATH], row);

		if (event != pp_get_id(batch->col[PP_COL_EVENT], row)) {
			event = pp_get_id(batch->col[PP_COL_EVENT], row);
			wanted = pp_event_is(defs, event, "instructions") &&
				 pp_export_wants(lcov->context, event);
		}
		if (!path || !wanted)
			continue;

		const struct pp_path slice = pp_row_path(defs, batch, row);

		lcov->has_flow = true;
		if (slice.length == pp_path(defs, path).length)
			pp_path_sums_add(&lcov->sums, 0, 0, path, pp_row_count(batch, row));
		else
			count_path(lcov, slice, pp_row_count(batch, row));
	}
}

static int put(struct pp_exporter *exporter, const struct pp_item *item, struct pp_error *error)
{
	struct lcov *lcov = (struct lcov *)exporter;

	(void)error;
	if (pp_item_has_rows(item, PP_TABLE_RECORDS))
		add_rows(lcov, item->batch);
	if (!pp_item_ends_ids(item))
		return 0;
	pp_path_sums_flush(&lcov->sums);
	for (size_t i = 0; i < lcov->sums.counts.entries.count; i++) {
		const struct pp_map_entry *sum = &lcov->sums.counts.entries.items[i];

		count_path(lcov, pp_path(lcov->context->defs, (pp_id)sum->subkey), sum->value);
	}
	pp_path_sums_free(&lcov->sums);
	lcov->binary.places.count = 0;
	return 0;
}

static void end_with_text(struct pp_buf *out, const struct pp_coverage *coverage, uint32_t text)
{
	pp_escape_text(out, pp_pool_get(&coverage->texts, text));
	pp_buf_byte(out, '\n');
}

/* A block is a branch instruction; its branch 0 falls through, and 1 is taken. */
static void write_branch(struct pp_buf *out, const struct pp_covered *branch, size_t block)
{
	for (int taken = 0; taken < 2; taken++) {
		pp_buf_printf(out, "BRDA:%" PRIu32 ",%zu,%d,", branch->line, block, taken);
		if (branch->count)
			pp_buf_decimal(out, taken ? branch->taken : branch->count - branch->taken);
		else
			pp_buf_byte(out, '-');
		pp_buf_byte(out, '\n');
	}
}

/* Writes the items of one kind and file from `first` on, and their totals. Returns the next. */
static size_t write_section(struct pp_buf *out, const struct pp_coverage *coverage, size_t first)
{
	static const char *const totals[] = { "FN", "BR", "L" };
	const struct pp_covered *head = &coverage->items.items[first], *item = head,
				*end = coverage->items.items + coverage->items.count;
	size_t found = 0, hit = 0, block = 0;

	for (; item < end && item->file == head->file && item->kind == head->kind; item++) {
		if (item->kind == PP_COVERED_BRANCH) {
			block = item > head && item[-1].line == item->line ? block + 1 : 0;
			write_branch(out, item, block);
			found += 2;
			hit += (size_t)(item->taken > 0) + (item->count > item->taken);
			continue;
		}
		if (item->kind == PP_COVERED_FUNCTION) {
			pp_buf_printf(out, "FN:%" PRIu32 ",", item->line);
			end_with_text(out, coverage, item->name);
			pp_buf_printf(out, "FNDA:%" PRIu64 ",", item->count);
			end_with_text(out, coverage, item->name);
		} else {
			pp_buf_printf(out, "DA:%" PRIu32 ",%" PRIu64 "\n", item->line, item->count);
		}
		found++;
		hit += item->count > 0;
	}
	pp_buf_printf(out, "%sF:%zu\n%sH:%zu\n", totals[head->kind], found, totals[head->kind],
		      hit);
	return first + (size_t)(item - head);
}

static void write_coverage(struct pp_sink *out, const struct pp_coverage *coverage)
{
	for (size_t at = 0; at < coverage->items.count;) {
		const uint32_t file = coverage->items.items[at].file;

		pp_buf_text(&out->buf, "TN:\nSF:");
		end_with_text(&out->buf, coverage, file);
		while (at < coverage->items.count && coverage->items.items[at].file == file)
			at = write_section(&out->buf, coverage, at);
		pp_buf_text(&out->buf, "end_of_record\n");
		pp_sink_commit(out);
	}
}

static int check_input(const struct lcov *lcov, struct pp_error *error)
{
	const char *path = lcov->context->options.elf;

	if (!lcov->has_flow)
		return pp_fail(
			error,
			"coverage needs every instruction; record a trace (-e intel_pt//u or soft_pt), and put pt-decode --counts before rec-export");
	if (lcov->binary.other_build && !lcov->counts.entries.count)
		return pp_fail(error, "%s is not the build that was recorded: the build-ids differ",
			       path);
	if (!lcov->counts.entries.count)
		return pp_fail(
			error,
			"no instruction of the input is in %s; histo --sort dso lists what ran",
			path);
	if (lcov->binary.other_build)
		pp_notes_addf(lcov->context->notes, PP_LEVEL_WARNING, "build-id-mismatch", 0,
			      "the records of another build of %s are left out", path);
	return 0;
}

static int finish(struct pp_exporter *exporter, struct pp_error *error)
{
	const struct lcov *lcov = (struct lcov *)exporter;
	struct pp_coverage coverage = { 0 };
	const bool read = check_input(lcov, error) == 0 &&
			  pp_coverage_read(&coverage, lcov->binary.file, &lcov->counts, error) == 0;

	if (read)
		write_coverage(lcov->context->out, &coverage);
	pp_coverage_free(&coverage);
	return read ? 0 : -1;
}

static void destroy(struct pp_exporter *exporter)
{
	struct lcov *lcov = (struct lcov *)exporter;

	pp_edges_deinit(&lcov->binary);
	pp_path_sums_free(&lcov->sums);
	pp_map_free(&lcov->counts);
	free(lcov);
}

struct pp_exporter *pp_export_lcov(const struct pp_export_context *context, struct pp_error *error)
{
	struct lcov *lcov = pp_alloc(1, sizeof(*lcov));

	*lcov = (struct lcov){ { put, finish, destroy }, context };

	int result = pp_edges_init(&lcov->binary, context, error);

	if (result == 0 && lcov->binary.file->header.e_machine != EM_X86_64)
		result = pp_fail(error, "%s: coverage is only for x86-64 code",
				 context->options.elf);
	if (result == 0)
		return &lcov->exporter;
	destroy(&lcov->exporter);
	return NULL;
}
