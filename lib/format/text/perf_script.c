#include "format/text/perf_script.h"

#include "base/escape.h"
#include "stream/event.h"
#include "stream/fields/field.h"

#include <inttypes.h>

enum {
	COMM_WIDTH = 16,
	ADDRESS_WIDTH = 16,
};

static bool has(const struct pp_perf_script *printer, enum pp_col col)
{
	return pp_has(printer->batch->col[col], printer->row);
}

static uint64_t get(const struct pp_perf_script *printer, enum pp_col col)
{
	return pp_get(printer->batch->col[col], printer->row);
}

/* Pads what was appended since `start` on its left. */
static void align_right(struct pp_buf *out, size_t start, size_t width)
{
	const size_t size = out->size - start;

	if (size >= width)
		return;
	pp_buf_fill(out, ' ', width - size);
	memmove(out->data + start + width - size, out->data + start, size);
	memset(out->data + start, ' ', width - size);
}

static void add_address(struct pp_buf *out, uint64_t address)
{
	const size_t start = out->size;

	pp_buf_hex(out, address);
	align_right(out, start, ADDRESS_WIDTH);
}

static void add_function(struct pp_perf_script *printer, struct pp_location location, pp_id name)
{
	const struct pp_defs *defs = printer->defs;
	const struct pp_symbol real = pp_symbol(defs, pp_real_frame(defs, location.frame).symbol);
	struct pp_buf *out = &printer->sink.buf;

	pp_buf_byte(out, ' ');
	pp_escape_text(out, name ? pp_blob(defs, name) : pp_bytes_of(PP_UNKNOWN));
	if (name && !(real.flags & PP_SYMBOL_UNKNOWN)) {
		pp_buf_text(out, "+0x");
		pp_buf_hex(out, pp_location_offset(defs, location) - real.offset);
	}
}

/* " main+0x1f (/usr/bin/sort)" */
static void add_names(struct pp_perf_script *printer, struct pp_location location)
{
	const struct pp_defs *defs = printer->defs;
	const struct pp_mapping mapping = pp_mapping(defs, location.mapping);
	const struct pp_module module = pp_module(defs, mapping.module);
	struct pp_buf *out = &printer->sink.buf;

	*(location.frame ? &printer->named : &printer->unnamed) = true;
	add_function(printer, location,
		     pp_symbol(defs, pp_real_frame(defs, location.frame).symbol).name);
	pp_buf_text(out, " (");
	if (module.kind == PP_MODULE_ANON && location.role != PP_ROLE_DATA)
		pp_buf_printf(out, "/tmp/perf-%d.map", mapping.pid);
	else
		pp_escape_text(out, module.path ? pp_blob(defs, module.path)
						: pp_dso_name(defs, location));
	pp_buf_byte(out, ')');
}

static void add_place(struct pp_perf_script *printer, uint64_t place)
{
	const struct pp_location location = pp_location_at(printer->defs, place);

	add_address(&printer->sink.buf, location.address);
	add_names(printer, location);
}

/* In a stack, perf gives a user's code by its offset in the file. */
static void add_frames(struct pp_perf_script *printer, pp_id id)
{
	const struct pp_defs *defs = printer->defs;
	const struct pp_location location = pp_location(defs, id);
	const uint64_t address = location.cpumode == PP_CPUMODE_KERNEL
					 ? location.address
					 : pp_location_offset(defs, location);
	struct pp_buf *out = &printer->sink.buf;

	if (!id || location.role == PP_ROLE_TRUNCATED)
		return;
	for (struct pp_frame frame = pp_frame(defs, location.frame); frame.outer;
	     frame = pp_frame(defs, frame.outer)) {
		pp_buf_byte(out, '\t');
		add_address(out, address);
		add_function(printer, location, pp_symbol(defs, frame.symbol).name);
		pp_buf_text(out, " (inlined)\n");
	}
	pp_buf_byte(out, '\t');
	add_address(out, address);
	add_names(printer, location);
	pp_buf_byte(out, '\n');
}

static void add_stack(struct pp_perf_script *printer, pp_id ip)
{
	pp_buf_byte(&printer->sink.buf, '\n');
	add_frames(printer, ip);
	for (pp_id stack = (pp_id)get(printer, PP_COL_STACK); stack;
	     stack = pp_stack(printer->defs, stack).caller)
		add_frames(printer, pp_stack(printer->defs, stack).location);
}

/* "comm tid [cpu] time: period event: " */
static void add_heading(struct pp_perf_script *printer, bool with_period)
{
	const pp_id thread = (pp_id)get(printer, PP_COL_THREAD);
	const uint64_t time = get(printer, PP_COL_TIME);
	struct pp_buf *out = &printer->sink.buf;
	size_t start = out->size;

	printer->text.size = 0;
	pp_add_comm(&printer->text, printer->defs, thread);
	pp_escape_text(out, pp_buf_view(&printer->text));
	align_right(out, start, has(printer, PP_COL_STACK) ? 0 : COMM_WIDTH);
	pp_buf_printf(out, " %5d ", thread ? pp_thread(printer->defs, thread).tid : -1);
	if (has(printer, PP_COL_CPU))
		pp_buf_printf(out, "[%03" PRIu64 "] ", get(printer, PP_COL_CPU));
	if (has(printer, PP_COL_TIME))
		pp_buf_printf(out, "%5" PRIu64 ".%06" PRIu64 ": ", time / 1000000000,
			      time % 1000000000 / 1000);
	if (with_period)
		pp_buf_printf(out, "%10" PRIu64 " ", pp_row_period(printer->batch, printer->row));
	start = out->size;
	pp_escape_text(
		out, pp_bytes_of(pp_event_name(printer->defs, (pp_id)get(printer, PP_COL_EVENT))));
	align_right(out, start, printer->event_width);
	pp_buf_text(out, ": ");
}

static void add_tracepoint(struct pp_perf_script *printer, struct tep_event *format)
{
	printer->text.size = 0;
	pp_raw_rebuild(&printer->raw, format, printer->defs, printer->batch, printer->row);
	pp_raw_print(&printer->text, format, &printer->raw);
	pp_escape_text(&printer->sink.buf, pp_buf_view(&printer->text));
}

static void print_record(struct pp_perf_script *printer, pp_id ip)
{
	const struct pp_event event = pp_event(printer->defs, (pp_id)get(printer, PP_COL_EVENT));
	struct tep_event *format =
		pp_raw_format(&printer->formats, pp_blob(printer->defs, event.format));
	struct pp_buf *out = &printer->sink.buf;

	add_heading(printer, !format);
	if (format)
		add_tracepoint(printer, format);
	if (has(printer, PP_COL_STACK)) {
		add_stack(printer, ip);
	} else if (!format) {
		pp_buf_byte(out, ' ');
		add_place(printer, ip);
	}
	if (has(printer, PP_COL_FLAGS) && has(printer, PP_COL_ADDR)) {
		pp_buf_text(out, " => ");
		add_place(printer, get(printer, PP_COL_ADDR));
	}
	pp_buf_byte(out, '\n');
	pp_sink_commit(&printer->sink);
}

void pp_perf_script_print(struct pp_perf_script *printer, const struct pp_batch *batch)
{
	const struct pp_defs *defs = printer->defs;

	for (pp_id event = 1; event < pp_defs_end(defs, PP_EVENT); event++)
		printer->event_width = PP_MAX(printer->event_width,
					      pp_blob(defs, pp_event(defs, event).name).size);
	printer->batch = batch;
	for (printer->row = 0; printer->row < batch->rows; printer->row++) {
		const struct pp_path path = pp_row_path(defs, batch, printer->row);

		if (pp_event_is(defs, (pp_id)get(printer, PP_COL_EVENT), PP_EVENT_GAP))
			continue;
		if (!get(printer, PP_COL_PATH))
			print_record(printer, (pp_id)get(printer, PP_COL_IP));
		for (size_t i = 0; i < path.length; i++)
			print_record(printer, path.insns[i].location);
	}
}

void pp_perf_script_deinit(struct pp_perf_script *printer)
{
	pp_raw_formats_free(&printer->formats);
	pp_buf_free(&printer->text);
	pp_buf_free(&printer->raw);
}
