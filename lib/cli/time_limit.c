#include "cli/time_limit.h"

#include "base/file.h"
#include "base/io/source.h"
#include "cli/message.h"
#include "format/reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define NO_TIME ((struct pp_time_window){ UINT64_MAX, 0 })

void pp_time_limit_free(struct pp_time_limit *limit)
{
	for (size_t i = 0; i < limit->copies.count; i++)
		if (limit->copies.items[i])
			close(limit->copies.items[i]);
	PP_VEC_FREE(&limit->copies);
}

static bool is_empty(struct pp_time_window window)
{
	return window.start > window.end;
}

/* In the history, a time of 0 means "before the recording". */
static void widen(struct pp_time_window *extent, const struct pp_batch *batch)
{
	const struct pp_column *times = batch->col[PP_COL_TIME];
	const bool records = pp_batch_is(batch, PP_TABLE_RECORDS);

	for (size_t row = 0; times && row < batch->rows; row++) {
		const uint64_t time = pp_get(times, row);

		if (pp_has(times, row) && (time || records)) {
			extent->start = PP_MIN(extent->start, time);
			extent->end = PP_MAX(extent->end, time);
		}
	}
}

static int copy_to_file(int fd)
{
	struct pp_error error;
	struct pp_source source;
	const int copy = pp_open_temporary(&error);

	if (copy < 0)
		pp_die(PP_EXIT_FAILED, "--time: %s", error.text);
	pp_source_init(&source, fd, NULL);
	for (struct pp_bytes bytes; (bytes = pp_source_peek(&source, 1)).size;) {
		if (pp_write_all(copy, bytes) < 0 && pp_fail_temporary(&error) < 0)
			pp_die(PP_EXIT_FAILED, "--time: %s", error.text);
		pp_source_skip(&source, bytes.size);
	}
	if (pp_failed(&source.error))
		pp_die(PP_EXIT_FAILED, "--time: %s", source.error.text);
	pp_source_deinit(&source);
	return copy;
}

/* Returns 0 for an input that can be read twice, or not even once. */
static int copy_if_pipe(const char *path)
{
	const bool is_stdin = !strcmp(path, "-");
	struct stat status;

	if ((is_stdin ? fstat(STDIN_FILENO, &status) : stat(path, &status)) < 0 ||
	    S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
		return 0;
	if (is_stdin)
		return copy_to_file(STDIN_FILENO);

	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return 0;

	const int copy = copy_to_file(fd);

	close(fd);
	return copy;
}

struct pp_reader *pp_time_limit_open(const struct pp_time_limit *limit, size_t index,
				     const char *path, struct pp_defs *defs,
				     const struct pp_read_options *options)
{
	const int copy = index < limit->copies.count ? limit->copies.items[index] : 0;

	if (!copy)
		return pp_reader_open(path, defs, options);
	lseek(copy, 0, SEEK_SET);
	return pp_reader_open_fd(copy, defs, options);
}

static void survey_one(struct pp_time_limit *limit, const char *path,
		       const struct pp_read_options *options, struct pp_time_window *of_history)
{
	const off_t position = lseek(STDIN_FILENO, 0, SEEK_CUR);
	struct pp_defs defs;
	struct pp_item item;

	PP_VEC_PUSH(&limit->copies, copy_if_pipe(path));
	pp_defs_init(&defs);

	struct pp_reader *reader =
		pp_time_limit_open(limit, limit->copies.count - 1, path, &defs, options);

	while (pp_reader_next(reader, &item)) {
		if (pp_item_has_rows(&item, PP_TABLE_RECORDS))
			widen(&limit->extent, item.batch);
		else if (pp_item_has_rows(&item, PP_TABLE_HISTORY))
			widen(of_history, item.batch);
		else if (item.type == PP_ITEM_WATERMARK)
			of_history->end = PP_MAX(of_history->end, item.time);
	}
	pp_reader_close(reader);
	pp_defs_deinit(&defs);
	if (position >= 0 && !strcmp(path, "-"))
		lseek(STDIN_FILENO, position, SEEK_SET);
}

static void resolve(struct pp_time_limit *limit)
{
	limit->window = pp_time_range_resolve(&limit->range, limit->extent);
	limit->resolved = true;
}

void pp_time_limit_survey(struct pp_time_limit *limit, struct pp_operands files,
			  const struct pp_read_options *options)
{
	const struct pp_read_options times_only = { .unwanted = ~PP_COL_BIT(PP_COL_TIME),
						    .no_callers = true,
						    .bare_pt = options->bare_pt,
						    .raw = options->raw,
						    .interrupt = options->interrupt };
	struct pp_time_window of_history = NO_TIME;

	limit->extent = NO_TIME;
	for (size_t i = 0; i < PP_MAX(files.count, 1); i++)
		survey_one(limit, files.count ? files.names[i] : "-", &times_only, &of_history);
	if (is_empty(limit->extent))
		limit->extent = of_history;
	if (!is_empty(limit->extent))
		resolve(limit);
}

void pp_time_limit_observe(struct pp_time_limit *limit, const struct pp_batch *records)
{
	if (limit->resolved || pp_time_range_is_all(&limit->range))
		return;
	limit->extent = NO_TIME;
	widen(&limit->extent, records);
	if (!is_empty(limit->extent))
		resolve(limit);
}

void pp_time_limit_apply(struct pp_time_limit *limit, struct pp_batch *records)
{
	const struct pp_column *times = records->col[PP_COL_TIME];
	const bool relative = pp_time_range_is_relative(&limit->range) && !limit->at_output;
	uint32_t kept[PP_BATCH_ROWS];
	size_t count = 0;

	if (pp_time_range_is_all(&limit->range))
		return;
	pp_time_limit_observe(limit, records);
	for (uint32_t row = 0; row < records->rows; row++) {
		const uint64_t time = pp_get(times, row);

		if (!pp_has(times, row)) {
			limit->untimed++;
			continue;
		}
		limit->timed++;
		limit->before_the_start += relative && time < limit->extent.start;
		kept[count] = row;
		count += pp_time_window_holds(limit->window, time);
	}
	if (count < records->rows)
		pp_batch_keep(records, kept, count);
}
