#include "format/ndjson/values.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/parse.h"
#include "format/ndjson/syntax.h"
#include "stream/fields/field.h"

#include <math.h>
#include <sys/mman.h>

static uint64_t reject(struct pp_json_values *values, const char *key, const char *expected)
{
	if (!pp_failed(&values->problem))
		pp_error_set(&values->problem, "\"%s\" must be %s", key, expected);
	return 0;
}

uint64_t pp_json_number(struct pp_json_values *values, const char *key, const json_t *value,
			enum pp_type type)
{
	const char *text = json_string_value(value);
	const double real = json_real_value(value);
	int64_t number = json_is_real(value) && fabs(real) <= 0x1p53 ? (int64_t)real
								     : json_integer_value(value);
	uint64_t bits;

	if (!value || json_is_null(value))
		return 0;
	if (json_is_boolean(value))
		return json_is_true(value);
	if (text && (type == PP_TYPE_HEX ? pp_parse_hex(text, &bits)
					 : type != PP_TYPE_INT && pp_parse_u64(text, &bits)))
		return bits;
	if (text ? type == PP_TYPE_INT && pp_parse_i64(text, &number)
		 : json_is_number(value) && (json_is_integer(value) || (double)number == real) &&
			    (number >= 0 || type == PP_TYPE_INT))
		return (uint64_t)number;
	return reject(
		values, key,
		type == PP_TYPE_HEX    ? "a hexadecimal string, such as \"0x401000\""
		: type == PP_TYPE_TIME ? "a whole number of nanoseconds (as a string above 2^53)"
		: type == PP_TYPE_INT  ? "a whole number (as a string above 2^53)"
				       : "a whole number, not negative (as a string above 2^53)");
}

struct pp_bytes pp_json_text(struct pp_json_values *values, const json_t *value)
{
	values->text.size = 0;
	if (json_is_string(value)) {
		pp_unescape_json(&values->text,
				 (struct pp_bytes){ (const uint8_t *)json_string_value(value),
						    json_string_length(value) });
	} else if (value && !json_is_null(value)) {
		char *dump =
			json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));

		pp_buf_text(&values->text, dump ? dump : "");
		free(dump);
	}
	pp_buf_c_string(&values->text);
	return pp_buf_view(&values->text);
}

struct pp_bytes pp_json_blob(struct pp_json_values *values, const char *key, const json_t *value)
{
	values->text.size = 0;
	if (!json_is_string(value) ||
	    !pp_parse_hex_bytes(pp_bytes_of(json_string_value(value)), &values->text))
		reject(values, key, "a string of hexadecimal bytes");
	return pp_buf_view(&values->text);
}

static uint32_t choice(struct pp_json_values *values, const char *key, const json_t *value,
		       const struct pp_choices *choices)
{
	if (!json_is_string(value))
		return (uint32_t)pp_json_number(values, key, value, PP_TYPE_UINT);

	const int index = pp_parse_choice(json_string_value(value), choices->names, choices->count);
	struct pp_buf names = { 0 };

	if (index >= 0)
		return (uint32_t)index;
	for (size_t i = 0; i < choices->count; i++)
		pp_buf_printf(&names, "%s%s", i ? ", " : "one of ", choices->names[i]);
	reject(values, key, pp_buf_c_string(&names));
	pp_buf_free(&names);
	return 0;
}

static uint64_t member_value(struct pp_json_values *values, const struct pp_member *member,
			     const json_t *value)
{
	if (member->choices)
		return choice(values, member->name, value, member->choices);
	if (member->type == PP_MEMBER_BLOB)
		return pp_add_blob(values->defs, pp_json_blob(values, member->name, value));
	if (member->kind)
		return pp_json_def(values, member->name, value, member->kind);
	return pp_json_number(values, member->name, value,
			      member->type == PP_MEMBER_ADDRESS ? PP_TYPE_HEX
			      : member->type == PP_MEMBER_I32   ? PP_TYPE_INT
								: PP_TYPE_UINT);
}

static pp_id from_members(struct pp_json_values *values, const json_t *object, enum pp_kind kind)
{
	const struct pp_schema *schema = pp_schema(kind);
	union pp_any_def def;

	if (values->depth >= PP_INLINE_DEPTH_MAX)
		return (pp_id)reject(values, schema->name, "nested less deeply");
	memset(&def, 0, sizeof(def));
	values->depth++;
	for (size_t i = 0; i < schema->member_count; i++) {
		const json_t *value = pp_json_member(object, schema->members[i].name);

		if (value)
			pp_member_set(&schema->members[i], &def,
				      member_value(values, &schema->members[i], value));
	}
	values->depth--;
	return pp_defs_intern(values->defs, kind, &def);
}

static pp_id stack_from(struct pp_json_values *values, const char *key, const json_t *array)
{
	pp_id stack = 0;

	if (!json_is_array(array) || json_array_size(array) >= PP_STACK_DEPTH_MAX)
		return (pp_id)reject(values, key, "an array of callers, innermost first");
	for (size_t i = json_array_size(array); i-- > 0;) {
		const pp_id location =
			pp_json_def(values, key, json_array_get(array, i), PP_LOCATION);

		stack = pp_add_stack(values->defs, (struct pp_stack){ stack, location });
	}
	return stack;
}

static pp_id path_from(struct pp_json_values *values, const char *key, const json_t *array)
{
	const size_t length = json_array_size(array);

	if (!json_is_array(array) || length > PP_PATH_MAX)
		return (pp_id)reject(values, key, "an array of at most 4096 instructions");

	struct pp_insn *insns = pp_alloc(length, sizeof(*insns));

	for (size_t i = 0; i < length; i++)
		insns[i] = pp_json_insn(values, json_array_get(array, i));

	const pp_id path = pp_add_path(values->defs, (struct pp_path){ insns, length });

	free(insns);
	return path;
}

pp_id pp_json_def(struct pp_json_values *values, const char *key, const json_t *value,
		  enum pp_kind kind)
{
	if (!value || json_is_null(value))
		return 0;
	if (kind == PP_STRING)
		return pp_add_blob(values->defs, pp_json_text(values, value));
	if (kind == PP_STACK)
		return stack_from(values, key, value);
	if (kind == PP_PATH)
		return path_from(values, key, value);
	if (kind == PP_LOCATION)
		return json_is_object(value) ? pp_json_location(values, value, "ip", NULL)
					     : pp_json_location(values, NULL, key, value);
	return json_is_object(value) ? from_members(values, value, kind)
				     : (pp_id)reject(values, key, "an object");
}

/* "dso" wins over the name in "mapping". Alone, it names a file whose own addresses are used. */
static pp_id apply_dso(struct pp_json_values *values, pp_id id, const json_t *dso)
{
	struct pp_defs *defs = values->defs;
	const pp_id name = pp_add_blob(defs, pp_json_text(values, dso));
	struct pp_mapping mapping = pp_mapping(defs, id);
	struct pp_module module = pp_module(defs, mapping.module);

	if (!name || !strcmp(pp_string(defs, name), PP_UNKNOWN) ||
	    (id && pp_bytes_equal(pp_blob(defs, name), pp_blob(defs, module.name))))
		return id;
	module.name = name;
	if (!id) {
		mapping = (struct pp_mapping){ .end = UINT64_MAX,
					       .prot = PROT_READ | PROT_EXEC,
					       .flags = PP_MAPPING_VADDR };
		module.path = name;
		module.name = pp_add_string(defs, pp_basename(pp_string(defs, name)));
	}
	mapping.module = pp_add_module(defs, module);
	return pp_add_mapping(defs, mapping);
}

/* Likewise, "sym" renames the real function. */
static pp_id apply_sym(struct pp_defs *defs, pp_id id, pp_id name)
{
	struct pp_frame frame = pp_frame(defs, id);
	const struct pp_symbol symbol = pp_symbol(defs, frame.symbol);

	if (frame.outer)
		frame.outer = apply_sym(defs, frame.outer, name);
	else if (symbol.name != name)
		frame.symbol = pp_add_symbol(
			defs, (struct pp_symbol){ .name = name,
						  .flags = strcmp(pp_string(defs, name), PP_UNKNOWN)
								   ? 0
								   : PP_SYMBOL_UNKNOWN });
	return pp_add_frame(defs, frame);
}

static pp_id frame_from_srcline(struct pp_json_values *values, const json_t *srcline)
{
	struct pp_bytes text = pp_json_text(values, srcline);
	const char *colon = strrchr((const char *)text.data, ':');
	uint64_t line = 0;

	if (colon && pp_parse_u64(colon + 1, &line))
		text.size = (size_t)(colon - (const char *)text.data);
	return pp_add_frame(values->defs,
			    (struct pp_frame){ .file = pp_add_blob(values->defs, text),
					       .line = (uint32_t)line });
}

pp_id pp_json_location(struct pp_json_values *values, const json_t *object, const char *key,
		       const json_t *address)
{
	const json_t *dso = pp_json_member(object, "dso"), *sym = pp_json_member(object, "sym");
	const json_t *srcline = pp_json_member(object, "srcline");
	struct pp_location location = { 0 };

	if (!address)
		address = pp_json_member(object, "ip");
	if (!address && !dso && !sym && !srcline)
		return 0;
	location.address = pp_json_number(values, key, address, PP_TYPE_HEX);
	location.cpumode =
		choice(values, "cpumode", pp_json_member(object, "cpumode"), &pp_cpumode_names);
	location.role = choice(values, "role", pp_json_member(object, "role"), &pp_role_names);
	location.mapping = apply_dso(
		values,
		pp_json_def(values, "mapping", pp_json_member(object, "mapping"), PP_MAPPING), dso);
	location.frame = pp_json_def(values, "frame", pp_json_member(object, "frame"), PP_FRAME);
	if (srcline && !location.frame)
		location.frame = frame_from_srcline(values, srcline);
	if (sym)
		location.frame = apply_sym(values->defs, location.frame,
					   pp_json_def(values, "sym", sym, PP_STRING));
	return pp_add_location(values->defs, location);
}

pp_id pp_json_thread(struct pp_json_values *values, const json_t *object)
{
	const json_t *pid = pp_json_member(object, "pid"), *tid = pp_json_member(object, "tid");
	const json_t *comm = pp_json_member(object, "comm");
	struct pp_thread thread;

	if (!pid && !tid && !comm)
		return 0;
	thread.pid = pid ? (int32_t)pp_json_number(values, "pid", pid, PP_TYPE_INT) : -1;
	thread.tid = tid ? (int32_t)pp_json_number(values, "tid", tid, PP_TYPE_INT) : thread.pid;
	thread.comm = pp_json_def(values, "comm", comm, PP_STRING);
	return pp_add_thread(values->defs, thread);
}

struct pp_insn pp_json_insn(struct pp_json_values *values, const json_t *object)
{
	struct pp_insn insn = { .location = pp_json_location(values, object, "ip", NULL) };

	insn.size = (uint8_t)pp_json_number(values, "insn_len", pp_json_member(object, "insn_len"),
					    PP_TYPE_UINT);
	insn.kind = choice(values, "insn_kind", pp_json_member(object, "insn_kind"),
			   &pp_insn_kind_names) &
		    63;
	insn.flags = (uint16_t)pp_json_number(values, "insn_flags",
					      pp_json_member(object, "insn_flags"), PP_TYPE_UINT);
	return insn;
}
