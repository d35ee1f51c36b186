#include "format/ndjson/shortcut.h"

#include "base/parse.h"

enum {
	MEMORY_MAX = 64 << 20,
	MEMBERS_MAX = 128,
	DIGITS_ROOM = 24,
};

enum key_use {
	UNKNOWN_YET,
	UNUSUAL,
	OF_OWNER, /* the event and the thread */
	OF_LOCATION,
	OF_COLUMN,
};

/* What a text is of. That of a column's value is FIRST_KEY + its key. */
enum subject {
	OWNER,
	LOCATION,
	CALLER,
	FIRST_KEY,
};

struct pp_json_key {
	enum key_use use;
	uint64_t last_line;
	enum pp_col col;
	struct pp_column *column; /* where its values went in that stretch */
	uint64_t stretch;
	struct pp_column_spec spec; /* that of the first value; unnamed until there has been one */
};

struct pp_json_cell {
	uint32_t key;
	uint64_t value;
	struct pp_column *column;
};

void pp_json_shortcut_free(struct pp_json_shortcut *shortcut)
{
	pp_pool_free(&shortcut->key_names);
	pp_pool_free(&shortcut->texts);
	PP_VEC_FREE(&shortcut->keys);
	PP_VEC_FREE(&shortcut->last_keys);
	PP_VEC_FREE(&shortcut->meanings);
	PP_VEC_FREE(&shortcut->members.list);
	PP_VEC_FREE(&shortcut->elements.list);
	PP_VEC_FREE(&shortcut->cells);
	pp_buf_free(&shortcut->owner);
	pp_buf_free(&shortcut->location);
	pp_buf_free(&shortcut->text);
	*shortcut = (struct pp_json_shortcut){ 0 };
}

static enum key_use use_of(struct pp_bytes name)
{
	static const char *const owners[] = { "event", "comm", "pid", "tid" };
	static const char *const places[] = { "ip",       "dso",       "sym",       "srcline",
					      "cpumode",  "role",      "mapping",   "frame",
					      "insn_len", "insn_kind", "insn_flags" };
	const char *text = (const char *)name.data;

	if (!pp_name_is_valid(name))
		return UNUSUAL;
	if (pp_parse_choice(text, owners, PP_COUNT(owners)) >= 0)
		return OF_OWNER;
	if (pp_parse_choice(text, places, PP_COUNT(places)) >= 0)
		return OF_LOCATION;
	return pp_json_key_is_a_column(text) ? OF_COLUMN : UNUSUAL;
}

static uint32_t key_at(struct pp_json_shortcut *shortcut, size_t position, struct pp_bytes name)
{
	uint32_t *id = &shortcut->last_keys.items[position];

	if (*id && pp_bytes_equal(pp_pool_get(&shortcut->key_names, *id), name))
		return *id;
	*id = pp_pool_intern(&shortcut->key_names, name);

	struct pp_json_key *key = PP_VEC_EXTEND(&shortcut->keys, (size_t)*id + 1) + *id;

	if (!key->use)
		key->use = use_of(pp_pool_get(&shortcut->key_names, *id));
	return *id;
}

static void begin_text(struct pp_buf *text, uint64_t subject)
{
	text->size = 0;
	pp_buf_le64(text, subject);
}

static void add_member(struct pp_buf *object, struct pp_json_member_text member)
{
	const uint8_t *start = member.key.data - 1;

	pp_buf_byte(object, object->size > sizeof(uint64_t) ? ',' : '{');
	pp_buf_add(object, start, (size_t)(member.value.data + member.value.size - start));
}

static bool convert(struct pp_json_shortcut *shortcut, struct pp_json_rows *rows, uint64_t subject,
		    const json_t *value, uint64_t *meaning)
{
	struct pp_json_key *key =
		subject >= FIRST_KEY ? &shortcut->keys.items[subject - FIRST_KEY] : NULL;

	if (subject == OWNER) {
		*meaning = (uint64_t)pp_json_read_event(rows, value) << 32;
		*meaning |= pp_json_thread(&rows->values, value);
	} else if (subject == LOCATION) {
		bool is_path;

		*meaning = pp_json_read_place(rows, value, &is_path);
		*meaning |= (uint64_t)is_path << 32;
	} else if (!key) {
		*meaning = pp_json_def(&rows->values, "stack", value, PP_LOCATION);
	} else {
		const char *name = (const char *)pp_pool_get(&shortcut->key_names,
							     (uint32_t)(subject - FIRST_KEY))
					   .data;
		const struct pp_column_spec spec = pp_json_column_for(rows, name, value);

		if (!key->spec.name[0]) {
			key->spec = spec;
			key->col = pp_col_named(spec.name);
		}
		if (pp_column_spec_is_variable(&spec) || spec.kind == PP_LOCATION ||
		    !pp_column_spec_equal(&spec, &key->spec))
			return false;
		*meaning = pp_json_read_scalar(rows, &spec, value);
	}
	return true;
}

/* A text that does not convert is remembered too, as meaning nothing. */
static bool meaning_of(struct pp_json_shortcut *shortcut, struct pp_json_rows *rows,
		       const struct pp_buf *text, uint64_t *meaning)
{
	const uint32_t id = pp_pool_intern(&shortcut->texts, pp_buf_view(text));

	if (id >= shortcut->meanings.count) {
		json_t *value = json_loadb((const char *)text->data + sizeof(uint64_t),
					   text->size - sizeof(uint64_t),
					   JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
		const bool valid =
			value &&
			convert(shortcut, rows, pp_load_le64(text->data), value, meaning) &&
			!pp_failed(&rows->values.problem);

		PP_VEC_EXTEND(&shortcut->meanings, (size_t)id + 1)[id] = valid ? *meaning + 1 : 0;
		rows->values.problem.text[0] = '\0';
		json_decref(value);
	}
	*meaning = shortcut->meanings.items[id] - 1;
	return shortcut->meanings.items[id];
}

static bool meaning_of_value(struct pp_json_shortcut *shortcut, struct pp_json_rows *rows,
			     uint64_t subject, struct pp_bytes value, uint64_t *meaning)
{
	begin_text(&shortcut->text, subject);
	pp_buf_bytes(&shortcut->text, value);
	return meaning_of(shortcut, rows, &shortcut->text, meaning);
}

static bool meaning_of_object(struct pp_json_shortcut *shortcut, struct pp_json_rows *rows,
			      struct pp_buf *object, uint64_t *meaning)
{
	*meaning = 0;
	if (object->size == sizeof(uint64_t))
		return true;
	pp_buf_byte(object, '}');
	return meaning_of(shortcut, rows, object, meaning);
}

static bool read_stack(struct pp_json_shortcut *shortcut, struct pp_json_rows *rows,
		       struct pp_bytes array, uint64_t *stack)
{
	if (array.data[0] != '[' || pp_json_split(&shortcut->elements, array) != array.size)
		return false;
	*stack = 0;
	for (size_t i = shortcut->elements.list.count; i-- > 0;) {
		uint64_t location;

		if (!meaning_of_value(shortcut, rows, CALLER,
				      shortcut->elements.list.items[i].value, &location))
			return false;
		*stack = pp_add_stack(rows->values.defs,
				      (struct pp_stack){ (pp_id)*stack, (pp_id)location });
	}
	return true;
}

/* Numbers seldom repeat. A large one comes as a string. */
static bool read_number(const struct pp_json_key *key, struct pp_bytes value, uint64_t *number)
{
	const enum pp_type type = key->spec.type;
	char digits[DIGITS_ROOM];
	int64_t plain;

	if (!key->spec.name[0] || key->spec.kind || pp_column_spec_is_variable(&key->spec))
		return false;
	if (type != PP_TYPE_HEX && pp_json_plain_number(value, &plain)) {
		*number = (uint64_t)plain;
		return plain >= 0 || type == PP_TYPE_INT;
	}
	if (type == PP_TYPE_INT || value.size > sizeof(digits) || !pp_json_is_plain_string(value))
		return false;
	memcpy(digits, value.data + 1, value.size - 2);
	digits[value.size - 2] = '\0';
	return (type != PP_TYPE_HEX || pp_starts_with(digits, "0x")) &&
	       pp_parse_u64(digits, number);
}

/* Nor may text. One that begins as a number does could be taken for one. */
static bool read_text(struct pp_json_rows *rows, const struct pp_json_key *key,
		      struct pp_bytes value, uint64_t *id)
{
	if (key->spec.kind != PP_STRING || key->spec.list || !pp_json_is_plain_string(value) ||
	    (value.data[1] >= '0' && value.data[1] <= '9') || value.data[1] == '-')
		return false;
	*id = pp_add_blob(rows->values.defs, (struct pp_bytes){ value.data + 1, value.size - 2 });
	return true;
}

static bool read_member(struct pp_json_shortcut *shortcut, struct pp_json_rows *rows,
			size_t position)
{
	const struct pp_json_member_text member = shortcut->members.list.items[position];
	struct pp_json_cell cell = { key_at(shortcut, position, member.key) };
	struct pp_json_key *key = &shortcut->keys.items[cell.key];

	if (key->use == UNUSUAL || key->last_line == shortcut->lines)
		return false;
	key->last_line = shortcut->lines;
	if (key->use != OF_COLUMN) {
		add_member(key->use == OF_OWNER ? &shortcut->owner : &shortcut->location, member);
		return true;
	}
	if (member.value.data[0] == 'n')
		return pp_bytes_equal(member.value, pp_bytes_of("null"));

	const bool converted =
		key->spec.kind == PP_STACK && !key->spec.list
			? read_stack(shortcut, rows, member.value, &cell.value)
			: read_number(key, member.value, &cell.value) ||
				  read_text(rows, key, member.value, &cell.value) ||
				  meaning_of_value(shortcut, rows, FIRST_KEY + cell.key,
						   member.value, &cell.value);

	PP_VEC_PUSH(&shortcut->cells, cell);
	return converted;
}

static void set_id(struct pp_batch *batch, enum pp_col col, pp_id id)
{
	if (id)
		pp_batch_set(batch, col, id);
}

/* NULL if the batch lacks it: that is left for the usual way to open. */
static struct pp_column *column_of(struct pp_json_key *key, struct pp_batch *batch,
				   uint64_t stretch)
{
	if (key->col != PP_COL_UNLISTED)
		return batch->col[key->col];
	if (!key->column || key->stretch != stretch) {
		struct pp_column *column = pp_batch_find(batch, key->spec.name);

		key->column =
			column && pp_column_spec_equal(&column->spec, &key->spec) ? column : NULL;
		key->stretch = stretch;
	}
	return key->column;
}

static bool add_row(struct pp_json_shortcut *shortcut, struct pp_batch *batch, uint64_t owner,
		    uint64_t place)
{
	struct pp_json_cell *cells = shortcut->cells.items;

	for (size_t i = 0; i < shortcut->cells.count; i++) {
		cells[i].column =
			column_of(&shortcut->keys.items[cells[i].key], batch, shortcut->stretch);
		if (!cells[i].column)
			return false;
	}

	const size_t row = pp_batch_add_row(batch);

	set_id(batch, PP_COL_EVENT, (pp_id)(owner >> 32));
	set_id(batch, PP_COL_THREAD, (pp_id)owner);
	set_id(batch, place >> 32 ? PP_COL_PATH : PP_COL_IP, (pp_id)place);
	for (size_t i = 0; i < shortcut->cells.count; i++)
		pp_set(cells[i].column, row, cells[i].value);
	return true;
}

size_t pp_json_shortcut_read(struct pp_json_shortcut *shortcut, struct pp_json_rows *rows,
			     struct pp_bytes line, struct pp_batch *batch)
{
	if (shortcut->texts.memory > MEMORY_MAX || shortcut->keys.count > PP_BATCH_COLUMNS)
		pp_json_shortcut_free(shortcut);

	const size_t length =
		line.size && line.data[0] == '{' ? pp_json_split(&shortcut->members, line) : 0;
	const size_t count = shortcut->members.list.count;
	uint64_t owner, place;

	if (!length || count > MEMBERS_MAX)
		return 0;
	shortcut->lines++;
	shortcut->cells.count = 0;
	PP_VEC_EXTEND(&shortcut->last_keys, count);
	begin_text(&shortcut->owner, OWNER);
	begin_text(&shortcut->location, LOCATION);
	for (size_t i = 0; i < count; i++)
		if (!read_member(shortcut, rows, i))
			return 0;
	return meaning_of_object(shortcut, rows, &shortcut->owner, &owner) &&
			       meaning_of_object(shortcut, rows, &shortcut->location, &place) &&
			       (owner || place || shortcut->cells.count) &&
			       add_row(shortcut, batch, owner, place)
		       ? length
		       : 0;
}
