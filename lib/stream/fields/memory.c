/* Fields of a memory access: what was touched, who served it and what it cost. */
#include "stream/fields/field.h"

#include "stream/data_source.h"

enum {
	CACHE_LINE = 64
};

#define SOURCE_PROJECTION(part)                                                                    \
	static struct pp_value part(const struct pp_defs *defs, uint64_t word,                     \
				    struct pp_buf *scratch)                                        \
	{                                                                                          \
		(void)defs;                                                                        \
		pp_mem_describe_##part(scratch, pp_mem_source_unpack(word));                       \
		return pp_text_value(pp_buf_view(scratch));                                        \
	}

SOURCE_PROJECTION(op)
SOURCE_PROJECTION(level)
SOURCE_PROJECTION(snoop)
SOURCE_PROJECTION(tlb)
SOURCE_PROJECTION(lock)
SOURCE_PROJECTION(blocked)

static struct pp_symbol variable_at(const struct pp_defs *defs, struct pp_location location)
{
	return pp_symbol(defs, pp_real_frame(defs, location.frame).symbol);
}

/* Most data has no name, and one row of "[unknown]" for the whole heap would say nothing. */
static struct pp_value variable(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	const struct pp_location location = pp_location_at(defs, id);
	const struct pp_symbol symbol = variable_at(defs, location);

	if (symbol.name && !(symbol.flags & PP_SYMBOL_UNKNOWN))
		return pp_project_sym(defs, id, scratch);
	pp_buf_text(scratch, "0x");
	pp_buf_hex(scratch, location.address);
	return pp_text_value(pp_buf_view(scratch));
}

static struct pp_value variable_offset(const struct pp_defs *defs, uint64_t id,
				       struct pp_buf *scratch)
{
	const struct pp_location location = pp_location_at(defs, id);
	const struct pp_symbol symbol = variable_at(defs, location);
	struct pp_value value = variable(defs, id, scratch);

	if (scratch->size)
		return value;
	pp_buf_bytes(scratch, value.text);
	pp_buf_text(scratch, "+0x");
	pp_buf_hex(scratch, pp_location_offset(defs, location) - symbol.offset);
	value.text = pp_buf_view(scratch);
	return value;
}

static struct pp_value cache_line(const struct pp_defs *defs, uint64_t id, struct pp_buf *scratch)
{
	(void)scratch;
	return pp_number_value(PP_VALUE_HEX,
			       pp_location_at(defs, id).address & ~(uint64_t)(CACHE_LINE - 1));
}

static struct pp_value page_size(const struct pp_defs *defs, uint64_t size, struct pp_buf *scratch)
{
	const char *unit = "BKMGT";

	(void)defs;
	if (!size)
		return pp_text_value(pp_bytes_of("N/A"));
	for (; size % 1024 == 0 && unit[1]; size /= 1024)
		unit++;
	pp_buf_decimal(scratch, size);
	pp_buf_byte(scratch, (uint8_t)*unit);
	return pp_text_value(pp_buf_view(scratch));
}

const struct pp_field pp_memory_fields[] = {
	{ "weight", "weight", NULL, "the cost of the access, usually in cycles",
	  "cost local_weight" },
	{ "ins_lat", "ins_lat", NULL, "the instruction's latency", "local_ins_lat" },
	{ "p_stage_cyc", "p_stage_cyc", NULL, "the cycles of a pipeline stage, or until retirement",
	  "local_p_stage_cyc retire_lat local_retire_lat" },
	{ "data_src", "data_src", NULL, "the data source, as a number" },
	{ "op", "data_src", op, "LOAD, STORE, PFETCH or EXEC" },
	{ "mem", "data_src", level, "the level of memory that served the access" },
	{ "snoop", "data_src", snoop, "what other cores' caches answered" },
	{ "tlb", "data_src", tlb, "how the address was translated" },
	{ "locked", "data_src", lock, "whether the access was locked" },
	{ "blocked", "data_src", blocked, "why a load had to wait for a store" },
	{ "symbol_daddr", "addr", variable, "the variable at the data address, else the address",
	  "sym_daddr" },
	{ "symoff_daddr", "addr", variable_offset, "the variable and the offset in it" },
	{ "dso_daddr", "addr", pp_project_dso, "the module at the data address" },
	{ "dcacheline", "addr", cache_line, "the data address's cache line" },
	{ "phys_daddr", "phys_addr", NULL, "the physical data address", "phys_addr" },
	{ "data_page_size", "data_page_size", page_size, "the size of the data's page" },
	{ "code_page_size", "code_page_size", page_size, "the size of the instruction's page" },
	{ 0 },
};
