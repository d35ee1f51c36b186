#include "format/text/encoder.h"

#include "base/escape.h"
#include "base/parse.h"
#include "stream/event.h"

enum {
	SHORT_TEXT = 32, /* is copied as a block of this size, which needs no branch */
	CACHED_MAX = 64 << 20,
};

struct span {
	uint32_t start, size;
};

/* One field's text for each id of its column. */
struct pp_text_cache {
	PP_VEC(struct span) by_id;
};

struct pp_text_cell {
	struct pp_field field;
	const struct pp_column *column;
	bool of_ip;
	bool optional;  /* left out, with its label and ending, where the row lacks it */
	bool labelled;  /* " name=" comes first */
	bool marks_hex; /* with 0x, as a probe's value may be a count as well as an address */
	const char *before, *after;
	struct pp_text_cache *cache; /* NULL unless the column holds single ids */
	size_t row_end;              /* of its text in `row`, for the instructions of a path */
};

static void forget_ids(struct pp_text_encoder *encoder)
{
	for (size_t i = 0; i < encoder->caches.count; i++) {
		if (encoder->caches.items[i])
			PP_VEC_FREE(&encoder->caches.items[i]->by_id);
		free(encoder->caches.items[i]);
	}
	PP_VEC_FREE(&encoder->caches);
	pp_pool_free(&encoder->cache_names);
	pp_buf_free(&encoder->texts);
}

void pp_text_encoder_free(struct pp_text_encoder *encoder)
{
	forget_ids(encoder);
	pp_buf_free(&encoder->row);
	pp_buf_free(&encoder->scratch);
	PP_VEC_FREE(&encoder->cells);
}

/* "401688 main+0x28 (sort) sort.c:12" */
static struct pp_value whole_location(const struct pp_defs *defs, uint64_t id, struct pp_buf *out)
{
	const struct pp_location location = pp_location_at(defs, id);
	struct pp_buf part = { 0 };

	pp_buf_hex(out, location.address);
	if (location.frame) {
		pp_buf_byte(out, ' ');
		pp_buf_bytes(out, pp_field_named("symoff").project(defs, id, &part).text);
	}
	pp_buf_text(out, " (");
	pp_buf_bytes(out, pp_dso_name(defs, location));
	pp_buf_byte(out, ')');
	if (pp_frame(defs, location.frame).file) {
		pp_buf_byte(out, ' ');
		pp_add_srcline(out, defs, pp_frame(defs, location.frame));
	}
	pp_buf_free(&part);
	return pp_text_value(pp_buf_view(out));
}

static void add_cell(struct pp_text_encoder *encoder, const struct pp_batch *batch,
		     struct pp_text_cell cell)
{
	cell.column = pp_field_column(&cell.field, batch);
	cell.of_ip = pp_field_is_of_ip(&cell.field);
	if (cell.optional && !cell.column && !(cell.of_ip && batch->col[PP_COL_PATH]))
		return;

	const enum pp_kind kind = cell.of_ip                               ? PP_LOCATION
				  : cell.column && !cell.column->spec.list ? cell.column->spec.kind
									   : PP_NO_KIND;

	if (kind) {
		encoder->scratch.size = 0;
		pp_buf_printf(&encoder->scratch, "%d %s %s%s", kind, cell.field.name, cell.before,
			      cell.after);

		const uint32_t id =
			pp_pool_intern(&encoder->cache_names, pp_buf_view(&encoder->scratch));
		struct pp_text_cache **cache = &PP_VEC_EXTEND(&encoder->caches, (size_t)id + 1)[id];

		cell.cache = *cache ? *cache : (*cache = pp_alloc(1, sizeof(**cache)));
	}
	PP_VEC_PUSH(&encoder->cells, cell);
}

static void plan_selected(struct pp_text_encoder *encoder, const struct pp_batch *batch)
{
	for (size_t i = 0; i < encoder->selection->fields.count; i++)
		add_cell(encoder, batch,
			 (struct pp_text_cell){ encoder->selection->fields.items[i].field,
						.before = i ? " " : "", .after = "" });
}

/* "sort 4242/4242 [0] 1000.000000123: 1 instructions: <location> name=value ..." */
static void plan_default(struct pp_text_encoder *encoder, const struct pp_batch *batch, bool probed)
{
	static const char *const head[][3] = {
		{ "", "comm", " " },   { "", "pid", "/" },   { "", "tid", " " },
		{ "[", "cpu", "] " },  { "", "time", ": " }, { "", "period", " " },
		{ "", "event", ": " },
	};
	const pp_col_set unlabelled =
		PP_COL_BIT(PP_COL_EVENT) | PP_COL_BIT(PP_COL_THREAD) | PP_COL_BIT(PP_COL_CPU) |
		PP_COL_BIT(PP_COL_TIME) | PP_COL_BIT(PP_COL_PERIOD) | PP_COL_BIT(PP_COL_IP) |
		PP_COL_BIT(PP_COL_PATH) | PP_COL_BIT(PP_COL_FIRST) | PP_COL_BIT(PP_COL_LENGTH) |
		PP_COL_BIT(PP_COL_TO) | PP_COL_BIT(PP_COL_USER_STACK) | PP_COL_BIT(PP_COL_AUX);

	for (size_t i = 0; i < PP_COUNT(head); i++)
		add_cell(encoder, batch,
			 (struct pp_text_cell){ pp_field_named(head[i][1]), .optional = true,
						.before = head[i][0], .after = head[i][2] });
	add_cell(encoder, batch,
		 (struct pp_text_cell){ { "location", "ip", whole_location, "" },
					.optional = true,
					.before = "",
					.after = "" });
	for (size_t i = 0; i < batch->column_count; i++) {
		const struct pp_column *column = batch->columns.items[i];
		const struct pp_field field = pp_field_of_column(column->spec.name);

		if (!(unlabelled & PP_COL_BIT(column->col)) && !field.of_process)
			add_cell(encoder, batch,
				 (struct pp_text_cell){
					 field, .optional = true, .labelled = true,
					 .marks_hex =
						 probed &&
						 pp_starts_with(field.name, PP_TRACE_FIELD_PREFIX),
					 .before = "", .after = "" });
	}
}

static void add_value(struct pp_buf *out, const struct pp_text_cell *cell, struct pp_value value)
{
	const char *name = cell->field.name;

	if (cell->optional && value.type == PP_VALUE_MISSING)
		return;
	if (cell->labelled)
		pp_buf_printf(out, " %s=",
			      name + (pp_starts_with(name, PP_TRACE_FIELD_PREFIX)
					      ? strlen(PP_TRACE_FIELD_PREFIX)
					      : 0));
	pp_buf_text(out, cell->before);
	if (cell->marks_hex && value.type == PP_VALUE_HEX)
		pp_buf_text(out, "0x");
	if (value.type == PP_VALUE_TEXT)
		pp_escape_text(out, value.text);
	else
		pp_value_format(out, value);
	pp_buf_text(out, cell->after);
}

PP_COLD static struct span learn(struct pp_text_encoder *encoder, const struct pp_defs *defs,
				 const struct pp_text_cell *cell, pp_id id)
{
	const struct pp_column_spec *spec =
		cell->of_ip ? &pp_col_specs[PP_COL_IP] : &cell->column->spec;
	struct pp_buf *texts = &encoder->texts;

	if (texts->size > CACHED_MAX) {
		for (size_t i = 0; i < encoder->caches.count; i++)
			if (encoder->caches.items[i])
				encoder->caches.items[i]->by_id.count = 0;
		texts->size = 0;
	}

	const size_t start = texts->size;

	add_value(texts, cell, pp_field_project(&cell->field, spec, defs, id, &encoder->scratch));
	memset(pp_buf_room(texts, SHORT_TEXT), 0, SHORT_TEXT);
	return PP_VEC_EXTEND(&cell->cache->by_id, (size_t)id + 1)[id] =
		       (struct span){ (uint32_t)start, (uint32_t)(texts->size - start) };
}

static inline void add_id(struct pp_text_encoder *encoder, struct pp_buf *out,
			  const struct pp_defs *defs, const struct pp_text_cell *cell, pp_id id)
{
	struct span text =
		id < cell->cache->by_id.count ? cell->cache->by_id.items[id] : (struct span){ 0 };

	if (!text.size)
		text = learn(encoder, defs, cell, id);
	if (text.size <= SHORT_TEXT) {
		memcpy(pp_buf_room(out, SHORT_TEXT), encoder->texts.data + text.start, SHORT_TEXT);
		out->size += text.size;
	} else {
		pp_buf_add(out, encoder->texts.data + text.start, text.size);
	}
}

static inline void add_from_row(struct pp_text_encoder *encoder, struct pp_buf *out,
				const struct pp_defs *defs, const struct pp_text_cell *cell,
				const struct pp_batch *batch, size_t row)
{
	if (cell->cache && pp_has(cell->column, row) && !pp_displacement(pp_get(cell->column, row)))
		add_id(encoder, out, defs, cell, pp_get_id(cell->column, row));
	else if (!cell->optional || pp_has(cell->column, row))
		add_value(out, cell,
			  pp_field_row_value(&cell->field, cell->column, defs, batch, row,
					     &encoder->scratch));
}

/* What does not depend on the instruction is formatted once. */
static void add_path(struct pp_text_encoder *encoder, struct pp_buf *out,
		     const struct pp_defs *defs, const struct pp_batch *batch, size_t row)
{
	const struct pp_path path = pp_row_path(defs, batch, row);
	struct pp_text_cell *cells = encoder->cells.items;

	encoder->row.size = 0;
	for (size_t i = 0; i < encoder->cells.count; i++) {
		if (!cells[i].of_ip)
			add_from_row(encoder, &encoder->row, defs, &cells[i], batch, row);
		cells[i].row_end = encoder->row.size;
	}
	pp_buf_byte(&encoder->row, '\n');
	for (size_t k = 0; k < path.length; k++) {
		size_t done = 0;

		for (size_t i = 0; i < encoder->cells.count; i++) {
			if (!cells[i].of_ip)
				continue;
			pp_buf_add(out, encoder->row.data + done, cells[i].row_end - done);
			done = cells[i].row_end;
			add_id(encoder, out, defs, &cells[i], path.insns[k].location);
		}
		if (encoder->row.size - done == 1)
			pp_buf_byte(out, '\n');
		else
			pp_buf_add(out, encoder->row.data + done, encoder->row.size - done);
	}
}

static bool has_probes(const struct pp_defs *defs)
{
	for (pp_id id = 1; id < pp_defs_end(defs, PP_EVENT); id++)
		if (pp_starts_with(pp_event_name(defs, id), "probe:"))
			return true;
	return false;
}

static void encode_rows(struct pp_text_encoder *encoder, struct pp_sink *sink,
			const struct pp_defs *defs, const struct pp_batch *batch)
{
	encoder->cells.count = 0;
	if (encoder->selection)
		plan_selected(encoder, batch);
	else
		plan_default(encoder, batch, has_probes(defs));
	for (size_t row = 0; row < batch->rows && !sink->failure; row++) {
		if (pp_get(batch->col[PP_COL_PATH], row)) {
			add_path(encoder, &sink->buf, defs, batch, row);
		} else {
			for (size_t i = 0; i < encoder->cells.count; i++)
				add_from_row(encoder, &sink->buf, defs, &encoder->cells.items[i],
					     batch, row);
			pp_buf_byte(&sink->buf, '\n');
		}
		pp_sink_commit(sink);
	}
}

void pp_text_encode(struct pp_text_encoder *encoder, struct pp_sink *sink,
		    const struct pp_defs *defs, const struct pp_item *item)
{
	if (pp_item_has_rows(item, PP_TABLE_RECORDS))
		encode_rows(encoder, sink, defs, item->batch);
	else if (pp_item_ends_ids(item))
		forget_ids(encoder);
}
