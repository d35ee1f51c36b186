#include "stream/columns.h"

#include <ctype.h>

_Static_assert(PP_COL_UNLISTED < 64, "pp_col_set has a bit for each column");

/* clang-format off */
const struct pp_column_spec pp_col_specs[PP_COL_UNLISTED] = {
	[PP_COL_EVENT]          = { "event", PP_TYPE_ID, PP_EVENT },
	[PP_COL_THREAD]         = { "thread", PP_TYPE_ID, PP_THREAD },
	[PP_COL_CPU]            = { "cpu", PP_TYPE_UINT },
	[PP_COL_TIME]           = { "time", PP_TYPE_TIME },
	[PP_COL_IP]             = { "ip", PP_TYPE_ID, PP_LOCATION },
	[PP_COL_STACK]          = { "stack", PP_TYPE_ID, PP_STACK },
	[PP_COL_COUNT]          = { "count", PP_TYPE_UINT, .merge = PP_MERGE_SUM },
	[PP_COL_PERIOD]         = { "period", PP_TYPE_UINT, .merge = PP_MERGE_SUM },
	[PP_COL_PATH]           = { "path", PP_TYPE_ID, PP_PATH },
	[PP_COL_FIRST]          = { "first", PP_TYPE_UINT },
	[PP_COL_LENGTH]         = { "length", PP_TYPE_UINT },
	[PP_COL_TO]             = { "to", PP_TYPE_ID, PP_LOCATION },
	[PP_COL_ADDR]           = { "addr", PP_TYPE_ID, PP_LOCATION },
	[PP_COL_FLAGS]          = { "flags", PP_TYPE_HEX },
	[PP_COL_DURATION]       = { "duration", PP_TYPE_TIME, .merge = PP_MERGE_SUM },
	[PP_COL_DURATION_MAX]   = { "duration_max", PP_TYPE_TIME, .merge = PP_MERGE_MAX },
	[PP_COL_DURATION_MIN]   = { "duration_min", PP_TYPE_TIME, .merge = PP_MERGE_MIN },
	[PP_COL_BRANCH_FROM]    = { "branch_from", PP_TYPE_ID, PP_LOCATION, .list = true },
	[PP_COL_BRANCH_TO]      = { "branch_to", PP_TYPE_ID, PP_LOCATION, .list = true },
	[PP_COL_BRANCH_INFO]    = { "branch_info", PP_TYPE_HEX, .list = true },
	[PP_COL_WEIGHT]         = { "weight", PP_TYPE_UINT, .merge = PP_MERGE_SUM },
	[PP_COL_INS_LAT]        = { "ins_lat", PP_TYPE_UINT, .merge = PP_MERGE_SUM },
	[PP_COL_P_STAGE_CYC]    = { "p_stage_cyc", PP_TYPE_UINT, .merge = PP_MERGE_SUM },
	[PP_COL_DATA_SRC]       = { "data_src", PP_TYPE_HEX },
	[PP_COL_PHYS_ADDR]      = { "phys_addr", PP_TYPE_HEX },
	[PP_COL_DATA_PAGE_SIZE] = { "data_page_size", PP_TYPE_UINT },
	[PP_COL_CODE_PAGE_SIZE] = { "code_page_size", PP_TYPE_UINT },
	[PP_COL_TRANSACTION]    = { "transaction", PP_TYPE_HEX },
	[PP_COL_CGROUP]         = { "cgroup", PP_TYPE_ID, PP_STRING },
	[PP_COL_USER_ABI]       = { "user_abi", PP_TYPE_UINT },
	[PP_COL_USER_MASK]      = { "user_mask", PP_TYPE_HEX },
	[PP_COL_USER_REGS]      = { "user_regs", PP_TYPE_HEX, .list = true },
	[PP_COL_USER_STACK]     = { "user_stack", PP_TYPE_BYTES },
	[PP_COL_INTR_ABI]       = { "intr_abi", PP_TYPE_UINT },
	[PP_COL_INTR_MASK]      = { "intr_mask", PP_TYPE_HEX },
	[PP_COL_INTR_REGS]      = { "intr_regs", PP_TYPE_HEX, .list = true },
	[PP_COL_RAW]            = { "raw", PP_TYPE_BYTES },
	[PP_COL_AUX]            = { "aux", PP_TYPE_BYTES },
	[PP_COL_EDGE_SITE]      = { "edge.site", PP_TYPE_ID, PP_LOCATION },
	[PP_COL_EDGE_CALLS]     = { "edge.calls", PP_TYPE_UINT, .merge = PP_MERGE_SUM },
	[PP_COL_EDGE_SELF]      = { "edge.self", PP_TYPE_UINT, .merge = PP_MERGE_SUM },
	[PP_COL_EDGE_INCLUSIVE] = { "edge.inclusive", PP_TYPE_UINT, .merge = PP_MERGE_SUM },
	[PP_COL_EDGE_PAIR]      = { "edge.pair", PP_TYPE_UINT, .merge = PP_MERGE_SUM },
	[PP_COL_EDGE_MODULE]    = { "edge.module", PP_TYPE_UINT, .merge = PP_MERGE_SUM },
	[PP_COL_CHANGE]         = { "change", PP_TYPE_ID, PP_STRING },
	[PP_COL_MAPPING]        = { "map", PP_TYPE_ID, PP_MAPPING },
	[PP_COL_OTHER]          = { "other", PP_TYPE_ID, PP_THREAD },
	[PP_COL_OLD_BYTES]      = { "old_bytes", PP_TYPE_BYTES },
	[PP_COL_BUFFER]         = { "buffer", PP_TYPE_UINT },
	[PP_COL_OFFSET]         = { "offset", PP_TYPE_UINT },
	[PP_COL_REFERENCE]      = { "reference", PP_TYPE_HEX },
	[PP_COL_BYTES]          = { "bytes", PP_TYPE_BYTES },
};
/* clang-format on */

enum pp_col pp_col_named(const char *name)
{
	enum pp_col col = PP_COL_EVENT;

	while (col < PP_COL_UNLISTED && strcmp(pp_col_specs[col].name, name) != 0)
		col++;
	return col;
}

bool pp_name_is_valid(struct pp_bytes name)
{
	for (size_t i = 0; i < name.size; i++) {
		const uint8_t byte = name.data[i];

		if (byte > 0x7f || !(isalnum(byte) || byte == '_' || byte == '.' || byte == '-'))
			return false;
	}
	return name.size > 0 && name.size < PP_NAME_MAX;
}

bool pp_column_spec_equal(const struct pp_column_spec *a, const struct pp_column_spec *b)
{
	return a->type == b->type && a->kind == b->kind && a->merge == b->merge &&
	       a->list == b->list && !strcmp(a->name, b->name);
}
