#include "format/ndjson/rows.h"

#include "base/parse.h"
#include "format/ndjson/syntax.h"

#include <stdio.h>
#include <strings.h>

void pp_json_rows_init(struct pp_json_rows *rows, struct pp_defs *defs)
{
	*rows = (struct pp_json_rows){ .values.defs = defs };
	pp_batch_init(&rows->row, PP_TABLE_RECORDS);
}

void pp_json_rows_deinit(struct pp_json_rows *rows)
{
	pp_buf_free(&rows->values.text);
	pp_map_free(&rows->events);
	pp_map_free(&rows->first_types);
	pp_pool_free(&rows->names);
	PP_VEC_FREE(&rows->declared);
	pp_batch_deinit(&rows->row);
}

void pp_json_declare_event(struct pp_json_rows *rows, const json_t *object)
{
	const pp_id event = pp_json_def(&rows->values, "event", object, PP_EVENT);

	*pp_map_at(&rows->events, pp_event(rows->values.defs, event).name, 0) = event;
}

static struct pp_column_spec *declaration(struct pp_json_rows *rows, const char *name)
{
	const uint32_t id = pp_pool_intern(&rows->names, pp_bytes_of(name));

	return &PP_VEC_EXTEND(&rows->declared, (size_t)id + 1)[id];
}

static const char *word(const json_t *object, const char *key, const char *otherwise)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : otherwise;
}

void pp_json_declare_column(struct pp_json_rows *rows, const json_t *object)
{
	const char *name = word(object, "name", "");
	const int type =
		pp_parse_choice(word(object, "type", ""), pp_type_names.names, pp_type_names.count);
	const int merge = pp_parse_choice(word(object, "merge", "key"), pp_merge_names.names,
					  pp_merge_names.count);
	struct pp_column_spec spec = { .list = json_is_true(json_object_get(object, "list")) };

	for (enum pp_kind kind = PP_STRING; kind < PP_KIND_END; kind++)
		if (!strcmp(pp_schema(kind)->name, word(object, "kind", "")))
			spec.kind = kind;
	if (!pp_name_is_valid(pp_bytes_of(name)) || type < 0 || merge < 0 ||
	    (type == PP_TYPE_ID) != (spec.kind != PP_NO_KIND) ||
	    (type == PP_TYPE_BYTES && spec.list)) {
		pp_error_set(&rows->values.problem,
			     "a column's declaration needs a valid name, type and, for ids, kind");
		return;
	}
	snprintf(spec.name, sizeof(spec.name), "%s", name);
	spec.type = (enum pp_type)type;
	spec.merge = (enum pp_merge)merge;
	*declaration(rows, name) = spec;
}

/* Keys that are parts of a row's event, thread or location, and no columns of their own. */
static bool is_part(const char *key)
{
	static const char *const parts[] = {
		PP_JSON_TAG, "event",      "comm",    "pid",    "tid",     "ip",    "dso",
		"sym",       "srcline",    "cpumode", "role",   "mapping", "frame", "insn_len",
		"insn_kind", "insn_flags", "percent", "thread", "path",    "first", "length",
	};

	return pp_parse_choice(key, parts, PP_COUNT(parts)) >= 0;
}

/*
 * Everyday words that the stream has taken for columns which no record's line holds. In a record
 * they are the user's own, and are kept as a tracepoint's fields are.
 */
static bool is_taken(const char *key)
{
	static const char *const taken[] = { "thread", "path",  "first",  "length",    "change",
					     "map",    "other", "buffer", "reference", "bytes" };

	return pp_parse_choice(key, taken, PP_COUNT(taken)) >= 0;
}

static bool is_detail(const json_t *object, const char *key, const json_t *value)
{
	const size_t length = strlen(key), suffix = strlen(PP_JSON_DETAIL_SUFFIX);

	return json_is_object(value) && length > suffix &&
	       !strcmp(key + length - suffix, PP_JSON_DETAIL_SUFFIX) &&
	       json_object_getn(object, key, length - suffix);
}

static enum pp_type type_of(const json_t *value)
{
	const char *text = json_string_value(value);
	uint64_t number;

	if (json_is_integer(value) || json_is_boolean(value))
		return PP_TYPE_INT;
	return text && !strncasecmp(text, "0x", 2) && pp_parse_hex(text, &number) ? PP_TYPE_HEX
										  : PP_TYPE_ID;
}

/*
 * An undeclared key is a whole number, a hexadecimal number, or else text. So that 12 and "12" do
 * not make two rows, the first of them to be seen decides.
 */
static enum pp_type infer_type(struct pp_json_rows *rows, const char *name, const json_t *value)
{
	const enum pp_type type = type_of(value);
	const char *text = json_string_value(value);
	uint64_t *first =
		pp_map_at(&rows->first_types, pp_pool_intern(&rows->names, pp_bytes_of(name)), 0);
	int64_t number;

	if (!*first)
		*first = (uint64_t)type + 1;
	if (*first - 1 == PP_TYPE_INT && type == PP_TYPE_ID && text && pp_parse_i64(text, &number))
		return PP_TYPE_INT;
	return *first - 1 == PP_TYPE_ID && type == PP_TYPE_INT ? PP_TYPE_ID : type;
}

static struct pp_column_spec find_spec(struct pp_json_rows *rows, const char *name,
				       const json_t *value)
{
	const enum pp_col col = pp_col_named(name);
	struct pp_column_spec spec =
		col == PP_COL_UNLISTED ? *declaration(rows, name) : pp_col_specs[col];

	if (spec.name[0])
		return spec;
	snprintf(spec.name, sizeof(spec.name), "%s", name);
	spec.type = infer_type(rows, name, value);
	if (spec.type == PP_TYPE_ID)
		spec.kind = PP_STRING;
	return spec;
}

uint64_t pp_json_read_scalar(struct pp_json_rows *rows, const struct pp_column_spec *spec,
			     const json_t *value)
{
	return spec->kind ? pp_json_def(&rows->values, spec->name, value, spec->kind)
			  : pp_json_number(&rows->values, spec->name, value, spec->type);
}

static void read_column(struct pp_json_rows *rows, const json_t *object, const char *name,
			const json_t *value)
{
	const struct pp_column_spec spec = find_spec(rows, name, value);
	struct pp_column *column = pp_batch_column(&rows->row, &spec);

	if (!column) {
		pp_error_set(&rows->values.problem, "the object has too many keys");
	} else if (spec.list) {
		uint64_t *list =
			pp_set_span(&rows->row, column, 0, json_array_size(value) * sizeof(*list));

		if (!json_is_array(value) || rows->row.heap_size > PP_BATCH_LIST_VALUES)
			pp_error_set(&rows->values.problem,
				     "\"%s\" must be an array of at most a million values", name);
		for (size_t i = 0; i < json_array_size(value); i++)
			list[i] = pp_json_read_scalar(rows, &spec, json_array_get(value, i));
	} else if (spec.type == PP_TYPE_BYTES) {
		const struct pp_bytes bytes = pp_json_blob(&rows->values, name, value);

		memcpy(pp_set_span(&rows->row, column, 0, bytes.size), bytes.data, bytes.size);
	} else if (spec.kind == PP_LOCATION && !json_is_object(value)) {
		char key[PP_NAME_MAX + sizeof(PP_JSON_DETAIL_SUFFIX)];

		snprintf(key, sizeof(key), "%s" PP_JSON_DETAIL_SUFFIX, spec.name);
		pp_set(column, 0,
		       pp_json_location(&rows->values, pp_json_member(object, key), name, value));
	} else {
		pp_set(column, 0, pp_json_read_scalar(rows, &spec, value));
	}
}

pp_id pp_json_read_event(struct pp_json_rows *rows, const json_t *object)
{
	const json_t *value = pp_json_member(object, "event");
	const pp_id name = pp_json_def(&rows->values, "event", value, PP_STRING);
	const pp_id declared = (pp_id)pp_map_get(&rows->events, name, 0);

	return declared || !value
		       ? declared
		       : pp_add_event(rows->values.defs, (struct pp_event){ .name = name });
}

pp_id pp_json_read_place(struct pp_json_rows *rows, const json_t *object, bool *is_path)
{
	*is_path = pp_json_member(object, "insn_len");
	if (!*is_path)
		return pp_json_location(&rows->values, object, "ip", NULL);

	const struct pp_insn insn = pp_json_insn(&rows->values, object);

	return pp_add_path(rows->values.defs, (struct pp_path){ &insn, 1 });
}

bool pp_json_key_is_a_column(const char *key)
{
	const size_t length = strlen(key), suffix = strlen(PP_JSON_DETAIL_SUFFIX);

	return is_taken(key) ||
	       (!is_part(key) &&
		(length <= suffix || strcmp(key + length - suffix, PP_JSON_DETAIL_SUFFIX) != 0));
}

struct pp_column_spec pp_json_column_for(struct pp_json_rows *rows, const char *key,
					 const json_t *value)
{
	char name[PP_NAME_MAX];

	snprintf(name, sizeof(name), "%s%s", is_taken(key) ? PP_TRACE_FIELD_PREFIX : "",
		 strcmp(key, "samples") ? key : "count");
	return find_spec(rows, name, value);
}

static void set_id(struct pp_batch *batch, enum pp_col col, pp_id id)
{
	if (id)
		pp_batch_set(batch, col, id);
}

/*
 * A row of histo --hierarchy lacks the keys of the levels below it, and its parts follow it. Those
 * of --callers and --callees each count the same samples as the function's own.
 */
static void check_overlap(struct pp_json_rows *rows, json_t *object)
{
	const json_t *depth = json_object_get(object, "depth"), *last = NULL;
	const char *relation = word(object, "relation", NULL);
	const bool is_histos =
		json_object_get(object, "percent") && json_object_get(object, "samples");
	const bool is_whole = is_histos && relation && !strcmp(relation, "function");
	const bool overlaps =
		is_histos &&
		(relation ? rows->any_relation && is_whole != rows->after_whole
			  : rows->after_whole && json_integer_value(depth) == rows->depth + 1);

	for (void *member = json_object_iter(object); member && is_histos;
	     member = json_object_iter_next(object, member))
		last = json_object_iter_value(member);
	rows->after_whole = is_whole || (json_is_integer(depth) && json_is_null(last));
	rows->any_relation |= is_histos && relation;
	rows->depth = PP_MIN(json_integer_value(depth), INT32_MAX);
	if (overlaps && !rows->overlapped)
		pp_error_set(
			&rows->values.problem,
			"these rows of histo %s count the same samples more than once; choose one %s with jq, or save a plain table",
			relation ? "--callers or --callees" : "--hierarchy",
			relation ? "relation" : "depth");
	rows->overlapped |= overlaps;
}

void pp_json_read_row(struct pp_json_rows *rows, json_t *object, const char *table)
{
	struct pp_batch *row = &rows->row;

	pp_batch_clear(row);
	snprintf(row->table, sizeof(row->table), "%s", table);
	pp_batch_add_row(row);
	set_id(row, PP_COL_EVENT, pp_json_read_event(rows, object));
	set_id(row, PP_COL_THREAD, pp_json_thread(&rows->values, object));

	bool is_path;
	const pp_id place = pp_json_read_place(rows, object, &is_path);

	set_id(row, is_path ? PP_COL_PATH : PP_COL_IP, place);
	for (void *member = json_object_iter(object); member;
	     member = json_object_iter_next(object, member)) {
		const char *key = json_object_iter_key(member);
		const json_t *value = json_object_iter_value(member);
		char name[PP_NAME_MAX];

		if (pp_batch_is(row, PP_TABLE_RECORDS) && is_taken(key)) {
			snprintf(name, sizeof(name), PP_TRACE_FIELD_PREFIX "%s", key);
			key = name;
		}
		if (!json_is_null(value) && !is_part(key) && !is_detail(object, key, value) &&
		    pp_name_is_valid(pp_bytes_of(key)))
			read_column(rows, object, strcmp(key, "samples") ? key : "count", value);
	}
	if (rows->values.problem.text[0] == '"' && !rows->had_header)
		pp_error_set(
			&rows->values.problem,
			"%s; perfpipe gives that key a meaning of its own, so if yours means something else, rename it",
			rows->values.problem.text);
	check_overlap(rows, object);
	if (!row->column_count && !pp_failed(&rows->values.problem))
		pp_error_set(&rows->values.problem, "the object has no field of a record");
}
