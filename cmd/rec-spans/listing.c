#include "listing.h"

#include "analyze/spans/span.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/parse.h"
#include "cli/input.h"
#include "cli/output.h"
#include "stream/event.h"
#include "stream/fields/field.h"

#include <errno.h>
#include <inttypes.h>

enum {
	SMALL = 1 << 16 /* no address is below this */
};

struct listing {
	const struct pp_defs *defs;
	const struct pp_column *columns[PP_SPAN_COLUMNS];
	struct pp_field caller;
	struct pp_buf out, scratch;
};

static struct pp_bytes text_of(const struct listing *listing, enum pp_span_column which, size_t row)
{
	return pp_blob(listing->defs, pp_get_id(listing->columns[which], row));
}

/* A negative int, such as AT_FDCWD, may or may not have been widened. */
static bool is_small(uint64_t value)
{
	return value < SMALL || -value < SMALL || (!(value >> 32) && (uint32_t)-value < SMALL);
}

static void add_number(struct pp_buf *out, uint64_t value)
{
	if (is_small(value))
		pp_buf_signed(out, (int32_t)value);
	else
		pp_buf_printf(out, "0x%" PRIx64, value);
}

static void add_file(struct pp_buf *out, const char *before, struct pp_bytes file,
		     const char *after)
{
	pp_buf_text(out, file.size ? before : "");
	pp_escape_text(out, file);
	pp_buf_text(out, file.size ? after : "");
}

/* The file goes with the descriptor, or else in place of the first pointer. */
static void add_arguments(struct listing *listing, size_t row, struct pp_bytes file)
{
	const struct pp_list arguments = pp_get_list(listing->columns[PP_SPAN_ARGUMENTS], row);
	const bool has_fd = pp_has(listing->columns[PP_SPAN_FD], row);
	struct pp_buf *out = &listing->out;

	for (size_t i = 0; i < arguments.count; i++) {
		const bool is_path = file.size && !has_fd && !is_small(arguments.values[i]);

		pp_buf_text(out, i ? ", " : "");
		if (!is_path)
			add_number(out, arguments.values[i]);
		if (is_path || has_fd) {
			add_file(out, is_path ? "\"" : "<", file, is_path ? "\"" : ">");
			file.size = 0;
		}
	}
	add_file(out, arguments.count ? ", \"" : "\"", file, "\"");
}

static void add_caller(struct listing *listing, const struct pp_batch *batch, size_t row)
{
	const pp_id ip = pp_get_id(batch->col[PP_COL_IP], row);
	const struct pp_value caller = pp_field_value(&listing->caller, batch->col[PP_COL_STACK],
						      listing->defs, row, &listing->scratch);

	if (pp_location(listing->defs, ip).frame)
		add_file(&listing->out, " in ", caller.text, "");
}

static void add_call(struct listing *listing, const struct pp_batch *batch, size_t row)
{
	const pp_id thread = pp_get_id(batch->col[PP_COL_THREAD], row);
	const struct pp_bytes name = text_of(listing, PP_SPAN_SYSCALL, row),
			      error = text_of(listing, PP_SPAN_ERRNO, row),
			      file = text_of(listing, PP_SPAN_FILE, row), none = pp_bytes_of("");
	const struct pp_column *result = listing->columns[PP_SPAN_RESULT];
	const bool gives_file = pp_starts_with((const char *)name.data, "accept") && !error.size &&
				pp_has(result, row);
	struct pp_buf *out = &listing->out;

	listing->scratch.size = 0;
	pp_add_comm(&listing->scratch, listing->defs, thread);
	pp_buf_printf(out, "%-7d ", pp_thread(listing->defs, thread).tid);
	add_file(out, "", pp_buf_view(&listing->scratch), " ");
	add_file(out, "", name, "(");
	add_arguments(listing, row, gives_file ? none : file);
	pp_buf_text(out, ") = ");
	if (!pp_has(result, row))
		pp_buf_byte(out, '?');
	else if (pp_get(result, row) >> 32)
		add_number(out, pp_get(result, row));
	else
		pp_buf_decimal(out, pp_get(result, row));
	add_file(out, "<", gives_file ? file : none, ">");
	add_file(out, " ", error, "");
	pp_buf_text(out, pp_has(listing->columns[PP_SPAN_OPEN], row) ? " <at least " : " <");
	pp_buf_seconds(out, pp_get(batch->col[PP_COL_DURATION], row));
	pp_buf_byte(out, '>');
	add_caller(listing, batch, row);
	pp_buf_byte(out, '\n');
}

static void add_calls(struct listing *listing, const struct pp_batch *batch)
{
	for (enum pp_span_column which = 0; which < PP_SPAN_COLUMNS; which++)
		listing->columns[which] = pp_span_column(batch, which);
	for (size_t row = 0; row < batch->rows; row++)
		if (pp_has(listing->columns[PP_SPAN_SYSCALL], row))
			add_call(listing, batch, row);
}

static bool defines_syscalls(const struct pp_defs *defs)
{
	for (pp_id event = 1; event < pp_defs_end(defs, PP_EVENT); event++)
		if (pp_event_is(defs, event, PP_EVENT_SYSCALL))
			return true;
	return false;
}

int list_syscalls(struct pp_operands files, const struct pp_time_range *time, const char *path)
{
	struct pp_input input;
	struct listing listing = { &input.defs, .caller = pp_field_named("caller") };
	struct pp_item item;
	bool recorded = false;
	int failure = 0;

	pp_input_open(&input, files, &(struct pp_read_options){ 0 });
	pp_input_limit_time(&input, time);

	const struct pp_output output = pp_open_output(path, files);

	input.output_fd = output.fd;
	while (!failure && pp_input_next(&input, &item)) {
		recorded = recorded || (pp_item_ends_ids(&item) && defines_syscalls(&input.defs));
		if (pp_item_has_rows(&item, PP_TABLE_RECORDS))
			add_calls(&listing, item.batch);
		failure = pp_write_all(output.fd, pp_buf_view(&listing.out)) < 0 ? errno : 0;
		listing.out.size = 0;
	}
	if (!recorded && !failure && !input.status)
		pp_notes_addf(&input.notes, PP_LEVEL_WARNING, "no-syscalls", 0,
			      "the input has no system calls; record with pcap-record --syscalls");
	pp_say_notes(&input.notes);

	const enum pp_exit status = pp_close_output(output, failure, pp_input_gave_result(&input)),
			   read = input.status;

	pp_input_close(&input);
	pp_buf_free(&listing.out);
	pp_buf_free(&listing.scratch);
	return (int)(status ? status : read);
}
