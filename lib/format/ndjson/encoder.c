#include "format/ndjson/encoder.h"

#include "base/escape.h"
#include "format/ndjson/syntax.h"
#include "stream/event.h"
#include "stream/fields/json.h"

void pp_json_encoder_free(struct pp_json_encoder *encoder)
{
	pp_pool_free(&encoder->texts);
	PP_VEC_FREE(&encoder->location_texts);
	pp_map_free(&encoder->declared_events);
	pp_map_free(&encoder->declared_columns);
	pp_buf_free(&encoder->row);
	pp_buf_free(&encoder->scratch);
}

static void add_choice(struct pp_buf *out, const char *key, const struct pp_choices *choices,
		       uint64_t value)
{
	if (pp_choice_name(choices, value)) {
		pp_json_text_member(out, key, pp_choice_name(choices, value));
	} else {
		pp_json_key(out, key);
		pp_json_uint(out, value);
	}
}

static void add_blob(struct pp_buf *out, struct pp_bytes bytes)
{
	pp_buf_byte(out, '"');
	pp_buf_hex_bytes(out, bytes);
	pp_buf_byte(out, '"');
}

static void add_object(struct pp_buf *out, const struct pp_defs *defs, enum pp_kind kind, pp_id id);

/* Members that are zero are left out. */
static void add_members(struct pp_buf *out, const struct pp_defs *defs, enum pp_kind kind, pp_id id)
{
	const struct pp_schema *schema = pp_schema(kind);
	union pp_any_def def;

	pp_defs_get(defs, kind, id, &def);
	for (const struct pp_member *member = schema->members;
	     member < schema->members + schema->member_count; member++) {
		const uint64_t value = pp_member_get(member, &def);

		if (!value)
			continue;
		if (member->choices) {
			add_choice(out, member->name, member->choices, value);
			continue;
		}
		pp_json_key(out, member->name);
		if (member->type == PP_MEMBER_TEXT)
			pp_escape_json(out, pp_blob(defs, (pp_id)value));
		else if (member->type == PP_MEMBER_BLOB)
			add_blob(out, pp_blob(defs, (pp_id)value));
		else if (member->type == PP_MEMBER_ID)
			add_object(out, defs, member->kind, (pp_id)value);
		else if (member->type == PP_MEMBER_ADDRESS)
			pp_json_hex(out, value);
		else if (member->type == PP_MEMBER_I32)
			pp_json_int(out, (int32_t)value);
		else
			pp_json_uint(out, value);
	}
}

static void add_object(struct pp_buf *out, const struct pp_defs *defs, enum pp_kind kind, pp_id id)
{
	pp_buf_byte(out, '{');
	add_members(out, defs, kind, id);
	pp_buf_byte(out, '}');
}

/* The names first, for people and jq; then all that the definitions hold. */
static void format_location(struct pp_buf *out, const struct pp_defs *defs, pp_id id)
{
	const struct pp_location location = pp_location_at(defs, id);

	pp_json_key(out, "ip");
	pp_json_hex(out, location.address);
	pp_json_key(out, "dso");
	pp_escape_json(out, pp_dso_name(defs, location));
	if (location.frame) {
		pp_json_key(out, "sym");
		pp_escape_json(out, pp_sym_name(defs, location));
	}
	if (pp_frame(defs, location.frame).file) {
		struct pp_buf line = { 0 };

		pp_add_srcline(&line, defs, pp_frame(defs, location.frame));
		pp_json_text_member(out, "srcline", pp_buf_c_string(&line));
		pp_buf_free(&line);
	}
	if (location.cpumode)
		add_choice(out, "cpumode", &pp_cpumode_names, location.cpumode);
	if (location.role)
		add_choice(out, "role", &pp_role_names, location.role);
	if (location.mapping) {
		pp_json_key(out, "mapping");
		add_object(out, defs, PP_MAPPING, location.mapping);
	}
	if (location.frame) {
		pp_json_key(out, "frame");
		add_object(out, defs, PP_FRAME, location.frame);
	}
}

static void add_location_keys(struct pp_json_encoder *encoder, struct pp_buf *out,
			      const struct pp_defs *defs, uint64_t value)
{
	const pp_id id = (pp_id)value;
	uint32_t *text = &PP_VEC_EXTEND(&encoder->location_texts, (size_t)id + 1)[id];

	if (!*text) {
		encoder->scratch.size = 0;
		format_location(&encoder->scratch, defs, id);
		*text = pp_pool_append(&encoder->texts, pp_buf_view(&encoder->scratch));
	}

	const struct pp_bytes keys = pp_pool_get(&encoder->texts, *text);

	if (!pp_displacement(value)) {
		pp_json_comma(out);
		pp_buf_bytes(out, keys);
		return;
	}

	const size_t address_size = strcspn((const char *)keys.data, ",");

	pp_json_key(out, "ip");
	pp_json_hex(out, pp_location_at(defs, value).address);
	pp_buf_add(out, keys.data + address_size, keys.size - address_size);
}

static void add_insn_keys(struct pp_json_encoder *encoder, struct pp_buf *out,
			  const struct pp_defs *defs, struct pp_insn insn)
{
	add_location_keys(encoder, out, defs, insn.location);
	pp_json_key(out, "insn_len");
	pp_json_uint(out, insn.size);
	if (insn.kind)
		add_choice(out, "insn_kind", &pp_insn_kind_names, insn.kind);
	if (insn.flags) {
		pp_json_key(out, "insn_flags");
		pp_json_uint(out, insn.flags);
	}
}

static void add_id(struct pp_json_encoder *encoder, struct pp_buf *out, const struct pp_defs *defs,
		   enum pp_kind kind, uint64_t value)
{
	pp_id id = (pp_id)value;

	if (kind == PP_STRING) {
		pp_escape_json(out, pp_blob(defs, id));
	} else if (kind == PP_LOCATION) {
		pp_buf_byte(out, '{');
		add_location_keys(encoder, out, defs, value);
		pp_buf_byte(out, '}');
	} else if (kind == PP_STACK) {
		pp_buf_byte(out, '[');
		for (; id; id = pp_stack(defs, id).caller) {
			pp_json_comma(out);
			add_id(encoder, out, defs, PP_LOCATION, pp_stack(defs, id).location);
		}
		pp_buf_byte(out, ']');
	} else if (kind == PP_PATH) {
		pp_buf_byte(out, '[');
		for (size_t i = 0; i < pp_path(defs, id).length; i++) {
			pp_json_comma(out);
			pp_buf_byte(out, '{');
			add_insn_keys(encoder, out, defs, pp_path(defs, id).insns[i]);
			pp_buf_byte(out, '}');
		}
		pp_buf_byte(out, ']');
	} else {
		add_object(out, defs, kind, id);
	}
}

static void add_scalar(struct pp_json_encoder *encoder, struct pp_buf *out,
		       const struct pp_defs *defs, const struct pp_column_spec *spec,
		       uint64_t value)
{
	if (spec->type == PP_TYPE_ID)
		add_id(encoder, out, defs, spec->kind, value);
	else if (spec->type == PP_TYPE_HEX)
		pp_json_hex(out, value);
	else if (spec->type == PP_TYPE_INT)
		pp_json_int(out, (int64_t)value);
	else
		pp_json_uint(out, value);
}

static void add_column(struct pp_json_encoder *encoder, struct pp_buf *out,
		       const struct pp_defs *defs, const struct pp_column *column, size_t row)
{
	const struct pp_column_spec *spec = &column->spec;

	pp_json_key(out, spec->name);
	if (spec->list) {
		const struct pp_list list = pp_get_list(column, row);

		pp_buf_byte(out, '[');
		for (size_t i = 0; i < list.count; i++) {
			pp_json_comma(out);
			add_scalar(encoder, out, defs, spec, list.values[i]);
		}
		pp_buf_byte(out, ']');
		return;
	}
	if (spec->type == PP_TYPE_BYTES) {
		add_blob(out, pp_get_bytes(column, row));
		return;
	}
	if (spec->kind == PP_LOCATION) {
		pp_json_hex(out, pp_location_at(defs, pp_get(column, row)).address);
		pp_buf_printf(out, ",\"%s" PP_JSON_DETAIL_SUFFIX "\":", spec->name);
	}
	add_scalar(encoder, out, defs, spec, pp_get(column, row));
}

static void begin_line(struct pp_buf *out, const char *tag)
{
	pp_buf_printf(out, "{\"" PP_JSON_TAG "\":\"%s\"", tag);
}

static void declare_event(struct pp_json_encoder *encoder, struct pp_buf *out,
			  const struct pp_defs *defs, pp_id id)
{
	uint64_t *declared = pp_map_at(&encoder->declared_events,
				       pp_hash_bytes(pp_blob(defs, pp_event(defs, id).name)), 0);

	if (*declared == id)
		return;
	*declared = id;
	begin_line(out, "event");
	add_members(out, defs, PP_EVENT, id);
	pp_buf_text(out, "}\n");

	/* A reader must know of the other kinds of core from the first record on. */
	struct pp_event_stem stem, other;

	if (pp_profile_name(defs, pp_event_name(defs, id), NULL, &stem) != stem.text)
		return;
	for (pp_id sibling = 1; sibling < pp_defs_end(defs, PP_EVENT); sibling++)
		if (!pp_map_get(&encoder->declared_events,
				pp_hash_bytes(pp_blob(defs, pp_event(defs, sibling).name)), 0) &&
		    !strcmp(pp_profile_name(defs, pp_event_name(defs, sibling), NULL, &other),
			    stem.text))
			declare_event(encoder, out, defs, sibling);
}

static void declare_column(struct pp_json_encoder *encoder, struct pp_buf *out,
			   const struct pp_column_spec *spec)
{
	const uint64_t type =
		1u << 31 | spec->type << 24 | spec->kind << 16 | spec->merge << 8 | spec->list;
	uint64_t *declared = pp_map_at(&encoder->declared_columns,
				       pp_pool_intern(&encoder->texts, pp_bytes_of(spec->name)), 0);

	if (*declared == type)
		return;
	*declared = type;
	begin_line(out, "column");
	pp_json_text_member(out, "name", spec->name);
	add_choice(out, "type", &pp_type_names, spec->type);
	if (spec->kind)
		pp_json_text_member(out, "kind", pp_schema(spec->kind)->name);
	add_choice(out, "merge", &pp_merge_names, spec->merge);
	pp_buf_text(out, spec->list ? ",\"list\":true}\n" : "}\n");
}

/* All of a row but the instructions of its path, and its `to`, which belongs to the last. */
static void format_row(struct pp_json_encoder *encoder, const struct pp_defs *defs,
		       const struct pp_batch *batch, size_t row, bool has_path)
{
	struct pp_buf *out = &encoder->row;

	out->size = 0;
	if (pp_batch_is(batch, PP_TABLE_RECORDS))
		pp_buf_byte(out, '{');
	else
		begin_line(out, batch->table);
	for (size_t i = 0; i < batch->column_count; i++) {
		const struct pp_column *column = batch->columns.items[i];
		const enum pp_col col = column->col;
		const bool absent =
			!pp_has(column, row) || (column->spec.kind > PP_STRING &&
						 !pp_get(column, row) && !column->spec.list);

		if (absent || col == PP_COL_PATH || col == PP_COL_FIRST || col == PP_COL_LENGTH ||
		    (has_path && (col == PP_COL_IP || col == PP_COL_TO)))
			continue;
		if (col == PP_COL_EVENT) {
			pp_json_text_member(
				out, "event",
				pp_string(defs, pp_event(defs, pp_get_id(column, row)).name));
		} else if (col == PP_COL_THREAD) {
			const struct pp_thread thread = pp_thread(defs, pp_get_id(column, row));

			if (thread.comm)
				pp_json_text_member(out, "comm", pp_string(defs, thread.comm));
			pp_json_key(out, "pid");
			pp_json_int(out, thread.pid);
			pp_json_key(out, "tid");
			pp_json_int(out, thread.tid);
		} else if (col == PP_COL_IP) {
			add_location_keys(encoder, out, defs, pp_get_id(column, row));
		} else {
			add_column(encoder, out, defs, column, row);
		}
	}
}

static void encode_rows(struct pp_json_encoder *encoder, struct pp_sink *sink,
			const struct pp_defs *defs, const struct pp_batch *batch)
{
	struct pp_buf *out = &sink->buf;

	for (size_t i = 0; i < batch->column_count; i++)
		if (batch->columns.items[i]->col == PP_COL_UNLISTED)
			declare_column(encoder, out, &batch->columns.items[i]->spec);
	for (size_t row = 0; row < batch->rows && !sink->failure; row++) {
		const bool has_path = pp_get(batch->col[PP_COL_PATH], row);
		const struct pp_path path = pp_row_path(defs, batch, row);

		if (pp_get(batch->col[PP_COL_EVENT], row))
			declare_event(encoder, out, defs, pp_get_id(batch->col[PP_COL_EVENT], row));
		format_row(encoder, defs, batch, row, has_path);
		for (size_t i = 0; i < (has_path ? path.length : 1); i++) {
			pp_buf_bytes(out, pp_buf_view(&encoder->row));
			if (has_path)
				add_insn_keys(encoder, out, defs, path.insns[i]);
			if (has_path && i + 1 == path.length && pp_get(batch->col[PP_COL_TO], row))
				add_column(encoder, out, defs, batch->col[PP_COL_TO], row);
			pp_buf_text(out, "}\n");
			pp_sink_commit(sink);
		}
	}
}

void pp_json_encode_line(struct pp_buf *out, const struct pp_item *item)
{
	if (item->type == PP_ITEM_HEADER) {
		begin_line(out, "header");
		pp_buf_printf(out, ",\"version\":%d,\"meta\":{", PP_JSON_VERSION);
		for (size_t i = 0; i < item->meta->entries.count; i++)
			pp_json_text_member(out, item->meta->entries.items[i].key,
					    item->meta->entries.items[i].value);
		pp_buf_byte(out, '}');
	} else if (item->type == PP_ITEM_NOTE) {
		begin_line(out, "note");
		pp_json_text_member(out, "level", pp_level_name(item->note.level));
		pp_json_text_member(out, "kind", item->note.kind);
		pp_json_key(out, "count");
		pp_json_uint(out, item->note.count);
		pp_json_text_member(out, "message", item->note.message);
	} else if (item->type == PP_ITEM_WATERMARK) {
		begin_line(out, "watermark");
		pp_json_key(out, "time");
		pp_json_uint(out, item->time);
	} else {
		begin_line(out, item->type == PP_ITEM_END ? "end" : "reset");
		if (item->failure)
			pp_json_text_member(out, "failure", item->failure);
	}
	pp_buf_text(out, "}\n");
}

void pp_json_encode(struct pp_json_encoder *encoder, struct pp_sink *sink,
		    const struct pp_defs *defs, const struct pp_item *item)
{
	if (item->type == PP_ITEM_ROWS)
		encode_rows(encoder, sink, defs, item->batch);
	else if (item->type != PP_ITEM_OPAQUE)
		pp_json_encode_line(&sink->buf, item);
	if (pp_item_ends_ids(item))
		pp_json_encoder_free(encoder);
}
