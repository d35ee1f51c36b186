/* The Callgrind format, version 1, for callgrind_annotate and KCachegrind. */
#include "analyze/export/line_costs.h"

#include "base/escape.h"

#include <ctype.h>

/* Each kind of name has its own numbers, and a name is spelt out only at its first use. */
enum name_kind {
	OBJECT = 1,
	SOURCE = 2,
	FUNCTION = 4,
};

struct callgrind {
	struct pp_exporter exporter;
	struct pp_line_costs costs;
	struct pp_buf *out;
	char *command;  /* that made the first stream */
	uint8_t *spelt; /* by text: its kinds */
};

/* A row, with what it is sorted by. */
struct place {
	struct pp_cost_row row;
	size_t index;
};

static int put(struct pp_exporter *exporter, const struct pp_item *item, struct pp_error *error)
{
	struct callgrind *writer = (struct callgrind *)exporter;

	(void)error;
	if (item->type == PP_ITEM_HEADER && !writer->command)
		writer->command = pp_strdup(pp_meta_get(item->meta, PP_META_CMDLINE));
	pp_line_costs_put(&writer->costs, item);
	return 0;
}

static void write_name(struct callgrind *writer, const char *key, enum name_kind kind,
		       uint32_t text)
{
	pp_buf_printf(writer->out, "%s=(%u)", key, text + 1);
	if (!(writer->spelt[text] & kind)) {
		pp_buf_byte(writer->out, ' ');
		pp_escape_text(writer->out,
			       text ? pp_pool_get(&writer->costs.texts, text) : pp_bytes_of("???"));
	}
	writer->spelt[text] |= (uint8_t)kind;
	pp_buf_byte(writer->out, '\n');
}

static uint64_t cost_of(const struct pp_cost_event *event, size_t row)
{
	return pp_map_get(&event->by_row, row, 0);
}

/* An event's short name has only letters and digits. */
static void write_event_name(struct pp_buf *out, struct pp_bytes name)
{
	bool begins_word = true;

	for (size_t i = 0; i < name.size; i++) {
		if (isalnum(name.data[i]))
			pp_buf_byte(out,
				    (uint8_t)(begins_word ? toupper(name.data[i]) : name.data[i]));
		begins_word = !isalnum(name.data[i]);
	}
}

static void write_header(struct callgrind *writer)
{
	const struct pp_line_costs *costs = &writer->costs;
	const struct pp_notes *notes = costs->context->notes;
	struct pp_buf *out = writer->out;

	pp_buf_text(out, "# callgrind format\nversion: 1\ncreator: perfpipe " PP_VERSION "\n");
	if (writer->command && *writer->command) {
		pp_buf_text(out, "cmd: ");
		pp_escape_text(out, pp_bytes_of(writer->command));
		pp_buf_byte(out, '\n');
	}
	for (size_t i = 0; i < notes->list.count; i++) {
		pp_buf_text(out, "desc: ");
		pp_note_format(out, &notes->list.items[i]);
		pp_buf_byte(out, '\n');
	}
	pp_buf_text(out, "positions: line\n");
	for (size_t i = 0; i < costs->events.count; i++) {
		const struct pp_bytes name =
			pp_pool_get(&costs->texts, costs->events.items[i].name);

		pp_buf_text(out, "event: ");
		write_event_name(out, name);
		pp_buf_text(out, " : ");
		pp_escape_text(out, name);
		pp_buf_text(out, costs->events.items[i].is_modelled ? " (modelled)\n" : "\n");
	}
	pp_buf_text(out, "events:");
	for (size_t i = 0; i < costs->events.count; i++) {
		pp_buf_byte(out, ' ');
		write_event_name(out, pp_pool_get(&costs->texts, costs->events.items[i].name));
	}
	pp_buf_text(out, "\nsummary:");
	for (size_t i = 0; i < costs->events.count; i++) {
		uint64_t total = 0;

		for (size_t row = 1; row < costs->rows.count; row++)
			total += costs->rows.items[row].callee
					 ? 0
					 : cost_of(&costs->events.items[i], row);
		pp_buf_printf(out, " %ju", (uintmax_t)total);
	}
	pp_buf_byte(out, '\n');
}

/* Readers take the cost after a count of 0 for the caller's own, so an unknown count is 1. */
static void write_call(struct callgrind *writer, const struct pp_cost_row *row)
{
	const struct pp_cost_function *callee = &writer->costs.functions.items[row->callee];
	const uint64_t calls = pp_line_costs_calls(&writer->costs, row);

	write_name(writer, "cob", OBJECT, callee->object);
	write_name(writer, "cfi", SOURCE, callee->file);
	write_name(writer, "cfn", FUNCTION, callee->name);
	pp_buf_printf(writer->out, "calls=%ju %u\n", (uintmax_t)PP_MAX(calls, 1), callee->line);
}

static void write_row(struct callgrind *writer, const struct place *place,
		      struct pp_cost_row before)
{
	const struct pp_cost_row *row = &place->row;
	const struct pp_cost_function *function = &writer->costs.functions.items[row->function];

	if (row->function != before.function) {
		pp_buf_byte(writer->out, '\n');
		write_name(writer, "ob", OBJECT, function->object);
		write_name(writer, "fl", SOURCE, before.file = function->file);
		write_name(writer, "fn", FUNCTION, function->name);
	}
	if (row->file != before.file)
		write_name(writer, row->file == function->file ? "fe" : "fi", SOURCE, row->file);
	if (row->callee)
		write_call(writer, row);
	pp_buf_decimal(writer->out, row->line);
	for (size_t i = 0; i < writer->costs.events.count; i++) {
		pp_buf_byte(writer->out, ' ');
		pp_buf_decimal(writer->out, cost_of(&writer->costs.events.items[i], place->index));
	}
	pp_buf_byte(writer->out, '\n');
}

static int by_place(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	if (a->row.function != b->row.function)
		return PP_COMPARE(a->row.function, b->row.function);
	if (a->row.file != b->row.file)
		return PP_COMPARE(a->row.file, b->row.file);
	return a->row.line != b->row.line ? PP_COMPARE(a->row.line, b->row.line)
					  : PP_COMPARE(a->index, b->index);
}

static int by_order(const void *left, const void *right)
{
	const struct pp_cost_event *a = left, *b = right;

	return a->order != b->order ? PP_COMPARE(a->order, b->order) : PP_COMPARE(a->name, b->name);
}

static int finish(struct pp_exporter *exporter, struct pp_error *error)
{
	struct callgrind *writer = (struct callgrind *)exporter;
	struct pp_line_costs *costs = &writer->costs;
	const struct pp_export_context *context = costs->context;
	PP_VEC(struct place) places = { 0 };

	if (!costs->events.count)
		return pp_export_fail_empty(context, error);
	if (!costs->has_names)
		return pp_fail(error, PP_EXPORT_NEEDS_NAMES);
	if (!costs->has_stacks)
		pp_notes_addf(
			context->notes, PP_LEVEL_INFO, "no-stacks", 0,
			"the input has no callers; record with -g, or decode with pt-decode --stacks");
	writer->out = &context->out->buf;
	writer->spelt = pp_alloc(pp_pool_end(&costs->texts), 1);
	PP_VEC_SORT(&costs->events, by_order);
	write_header(writer);
	for (size_t i = 1; i < costs->rows.count; i++)
		PP_VEC_PUSH(&places, (struct place){ costs->rows.items[i], i });
	PP_VEC_SORT(&places, by_place);
	for (size_t i = 0; i < places.count && !context->out->failure; i++) {
		write_row(writer, &places.items[i],
			  i ? places.items[i - 1].row : (struct pp_cost_row){ 0 });
		pp_sink_commit(context->out);
	}
	PP_VEC_FREE(&places);
	return 0;
}

static void destroy(struct pp_exporter *exporter)
{
	struct callgrind *writer = (struct callgrind *)exporter;

	pp_line_costs_deinit(&writer->costs);
	free(writer->command);
	free(writer->spelt);
	free(writer);
}

struct pp_exporter *pp_export_callgrind(const struct pp_export_context *context,
					struct pp_error *error)
{
	struct callgrind *writer = pp_alloc(1, sizeof(*writer));

	(void)error;
	writer->exporter = (struct pp_exporter){ put, finish, destroy };
	pp_line_costs_init(&writer->costs, context);
	return &writer->exporter;
}
