/* What a column declares about itself, and the columns that the tools know by name. */
#pragma once

#include "stream/defs.h"

/* The numbers are part of the format. */
enum pp_type {
	PP_TYPE_UINT = 0,
	PP_TYPE_INT = 1,
	PP_TYPE_HEX = 2,
	PP_TYPE_TIME = 3, /* nanoseconds */
	PP_TYPE_ID = 4,
	PP_TYPE_BYTES = 5,
	PP_TYPE_END,
};

/* What becomes of a column when rows are combined. */
enum pp_merge {
	PP_MERGE_KEY = 0, /* nothing: the rows must agree in it, or it is dropped */
	PP_MERGE_SUM = 1,
	PP_MERGE_MAX = 2,
	PP_MERGE_MIN = 3,
	PP_MERGE_END,
};

/* With the NUL. A name is made of letters, digits, '_', '.' and '-'. */
#define PP_NAME_MAX 96

struct pp_column_spec {
	char name[PP_NAME_MAX];
	enum pp_type type;
	enum pp_kind kind; /* for PP_TYPE_ID */
	enum pp_merge merge;
	bool list; /* each row holds any number of values */
};

/*
 * The columns that hot loops reach by index; formats/stream.md says what they mean. These numbers
 * are not in the format. Any other column is declared by a spec beside the code that makes it.
 */
enum pp_col {
	PP_COL_EVENT,
	PP_COL_THREAD,
	PP_COL_CPU,
	PP_COL_TIME,
	PP_COL_IP,
	PP_COL_STACK,
	PP_COL_COUNT,
	PP_COL_PERIOD,
	PP_COL_PATH,
	PP_COL_FIRST,
	PP_COL_LENGTH,
	PP_COL_TO,
	PP_COL_ADDR,
	PP_COL_FLAGS,
	PP_COL_DURATION,
	PP_COL_DURATION_MAX,
	PP_COL_DURATION_MIN,
	PP_COL_BRANCH_FROM,
	PP_COL_BRANCH_TO,
	PP_COL_BRANCH_INFO,
	PP_COL_WEIGHT,
	PP_COL_INS_LAT,
	PP_COL_P_STAGE_CYC,
	PP_COL_DATA_SRC,
	PP_COL_PHYS_ADDR,
	PP_COL_DATA_PAGE_SIZE,
	PP_COL_CODE_PAGE_SIZE,
	PP_COL_TRANSACTION,
	PP_COL_CGROUP,
	PP_COL_USER_ABI,
	PP_COL_USER_MASK,
	PP_COL_USER_REGS,
	PP_COL_USER_STACK,
	PP_COL_INTR_ABI,
	PP_COL_INTR_MASK,
	PP_COL_INTR_REGS,
	PP_COL_RAW,
	PP_COL_AUX,
	/* Of the rows of a call graph: */
	PP_COL_EDGE_SITE,
	PP_COL_EDGE_CALLS,
	PP_COL_EDGE_SELF,
	PP_COL_EDGE_INCLUSIVE,
	PP_COL_EDGE_PAIR,
	PP_COL_EDGE_MODULE,
	/* Of the history table: */
	PP_COL_CHANGE,
	PP_COL_MAPPING,
	PP_COL_OTHER,
	PP_COL_OLD_BYTES,
	/* Of the trace table: */
	PP_COL_BUFFER,
	PP_COL_OFFSET,
	PP_COL_REFERENCE,
	PP_COL_BYTES,
	PP_COL_UNLISTED, /* any other */
};

/* A set of columns. PP_COL_UNLISTED stands for all the unlisted ones. */
typedef uint64_t pp_col_set;
#define PP_COL_BIT(col) ((pp_col_set)1 << (col))

/* The prefix of the columns that hold a tracepoint's fields. */
#define PP_TRACE_FIELD_PREFIX "trace."

extern const struct pp_column_spec pp_col_specs[PP_COL_UNLISTED];

enum pp_col pp_col_named(const char *name);
bool pp_name_is_valid(struct pp_bytes name);
bool pp_column_spec_equal(const struct pp_column_spec *a, const struct pp_column_spec *b);

/* Whether each row refers to a span of the column's heap. */
static inline bool pp_column_spec_is_variable(const struct pp_column_spec *spec)
{
	return spec->list || spec->type == PP_TYPE_BYTES;
}

/* Those of a call graph. Each of its rows has PP_COL_EDGE_INCLUSIVE. */
#define PP_EDGE_COLUMNS (PP_COL_BIT(PP_COL_EDGE_MODULE + 1) - PP_COL_BIT(PP_COL_EDGE_SITE))
