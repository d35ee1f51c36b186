/* Fields of a location: where in the code. */
#include "stream/fields/field.h"

#include "base/file.h"
#include "stream/schema.h"

#define TRUNCATED "[truncated]"

struct pp_bytes pp_dso_name(const struct pp_defs *defs, struct pp_location location)
{
	const pp_id name = pp_location_module(defs, location).name;

	return name ? pp_blob(defs, name) : pp_bytes_of(PP_UNKNOWN);
}

static struct pp_symbol real_symbol(const struct pp_defs *defs, struct pp_location location)
{
	return pp_symbol(defs, pp_real_frame(defs, location.frame).symbol);
}

struct pp_bytes pp_sym_name(const struct pp_defs *defs, struct pp_location location)
{
	const pp_id name = real_symbol(defs, location).name;

	if (location.role == PP_ROLE_TRUNCATED)
		return pp_bytes_of(TRUNCATED);
	return name ? pp_blob(defs, name) : pp_bytes_of(PP_UNKNOWN);
}

const char *pp_source_path(const struct pp_defs *defs, pp_id location)
{
	return pp_string(defs, pp_frame(defs, pp_location(defs, location).frame).file);
}

void pp_add_srcline(struct pp_buf *out, const struct pp_defs *defs, struct pp_frame frame)
{
	pp_buf_printf(out, "%s:%u", frame.file ? pp_basename(pp_string(defs, frame.file)) : "??",
		      frame.line);
}

struct pp_value pp_project_address(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	(void)scratch;
	return pp_number_value(PP_VALUE_HEX, pp_location_at(defs, id).address);
}

struct pp_value pp_project_dso(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	(void)scratch;
	return pp_text_value(pp_dso_name(defs, pp_location_at(defs, id)));
}

/* Generated code travels in pieces, each with offsets of its own. */
static uint64_t function_place(const struct pp_defs *defs, struct pp_location location)
{
	const struct pp_symbol symbol = real_symbol(defs, location);

	if (symbol.size && pp_location_module(defs, location).kind == PP_MODULE_CODE)
		return symbol.offset + (location.address - pp_location_offset(defs, location));
	return symbol.offset;
}

/* Functions of one name are told apart by their module and their place in it. */
struct pp_value pp_project_sym(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	const struct pp_location location = pp_location_at(defs, id);
	struct pp_value value = pp_text_value(pp_sym_name(defs, location));

	(void)scratch;
	value.number = pp_hash_mix(pp_hash_bytes(pp_dso_name(defs, location)),
				   function_place(defs, location));
	return value;
}

/* All the copies of a function are one value, inlined or not. */
static struct pp_value inline_sym(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	const struct pp_location location = pp_location_at(defs, id);
	const struct pp_frame frame = pp_frame(defs, location.frame);
	const struct pp_symbol symbol = pp_symbol(defs, frame.symbol);

	if (!frame.outer && !symbol.declared_in)
		return pp_project_sym(defs, id, scratch);
	return (struct pp_value){ PP_VALUE_TEXT,
				  pp_hash_mix(pp_hash_bytes(pp_dso_name(defs, location)),
					      pp_hash_bytes(pp_blob(defs, symbol.declared_in))),
				  symbol.name ? pp_blob(defs, symbol.name)
					      : pp_bytes_of(PP_UNKNOWN) };
}

struct pp_value pp_project_srcline(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	const struct pp_frame frame = pp_frame(defs, pp_location_at(defs, id).frame);

	pp_add_srcline(scratch, defs, frame);
	return (struct pp_value){ PP_VALUE_TEXT, pp_hash_bytes(pp_blob(defs, frame.file)),
				  pp_buf_view(scratch) };
}

struct pp_value pp_project_srcfile(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	const pp_id file = pp_frame(defs, pp_location_at(defs, id).frame).file;

	(void)scratch;
	return (struct pp_value){ PP_VALUE_TEXT, pp_hash_bytes(pp_blob(defs, file)),
				  pp_bytes_of(file ? pp_basename(pp_string(defs, file)) : "??") };
}

struct pp_value pp_project_symoff(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	const struct pp_location location = pp_location_at(defs, id);
	const struct pp_symbol symbol = real_symbol(defs, location);
	struct pp_value value = pp_project_sym(defs, id, scratch);

	pp_buf_bytes(scratch, value.text);
	if (symbol.size) {
		pp_buf_text(scratch, "+0x");
		pp_buf_hex(scratch, pp_location_offset(defs, location) - symbol.offset);
	}
	value.text = pp_buf_view(scratch);
	return value;
}

static struct pp_value dsoff(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	(void)scratch;
	return pp_number_value(PP_VALUE_HEX, pp_location_offset(defs, pp_location_at(defs, id)));
}

static struct pp_value dso_path(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	const pp_id path = pp_location_module(defs, pp_location_at(defs, id)).path;

	return path ? pp_text_value(pp_blob(defs, path)) : pp_project_dso(defs, id, scratch);
}

static struct pp_value build_id(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	pp_buf_hex_bytes(
		scratch,
		pp_blob(defs, pp_location_module(defs, pp_location_at(defs, id)).build_id));
	return scratch->size ? pp_text_value(pp_buf_view(scratch)) : (struct pp_value){ 0 };
}

static struct pp_value cpumode(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	const char *name = pp_choice_name(&pp_cpumode_names, pp_location_at(defs, id).cpumode);

	(void)scratch;
	return pp_text_value(pp_bytes_of(name ? name : "unknown"));
}

const struct pp_field pp_location_fields[] = {
	{ "ip", "ip", NULL, "the instruction's address" },
	{ "dso", "ip", pp_project_dso, "the module's short name", "module" },
	{ "dso_path", "ip", dso_path, "the module's path" },
	{ "dsoff", "ip", dsoff, "the offset in the module" },
	{ "build_id", "ip", build_id, "the module's build-id" },
	{ "cpumode", "ip", cpumode, "user, kernel, hypervisor, guest-user or guest-kernel" },
	{ "sym", "ip", pp_project_sym, "the function", "symbol", "symbolize" },
	{ "inline_sym", "ip", inline_sym, "the innermost function, be it inlined", "inline inlined",
	  "symbolize" },
	{ "symoff", "ip", pp_project_symoff, "the function and the offset in it", NULL,
	  "symbolize" },
	{ "srcline", "ip", pp_project_srcline, "the source file and line", NULL, "symbolize" },
	{ "srcfile", "ip", pp_project_srcfile, "the source file", NULL, "symbolize" },
	{ "addr", "addr", NULL, "the data address, or a branch's target" },
	{ 0 },
};
