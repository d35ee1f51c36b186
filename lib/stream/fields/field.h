/*
 * Fields: the names that users give to --sort, -F and expressions. A field is one column seen
 * through a projection, so its value depends on that column's number alone and can be worked out
 * once for each id. A column that the table does not list is a field under its own name.
 */
#pragma once

#include "base/error.h"
#include "stream/batch.h"

enum pp_value_type {
	PP_VALUE_MISSING,
	PP_VALUE_UINT,
	PP_VALUE_INT,
	PP_VALUE_HEX,
	PP_VALUE_TIME,
	PP_VALUE_TEXT,
};

struct pp_value {
	enum pp_value_type type;
	uint64_t number; /* for text: tells different things of one name apart; usually 0 */
	struct pp_bytes text;
};

/* Text in the result may lie in `scratch`, which arrives empty. */
typedef struct pp_value pp_projection(const struct pp_defs *defs, uint64_t number,
				      struct pp_buf *scratch);

struct pp_field {
	const char *name;
	const char *column;
	pp_projection *project; /* NULL for the column's own value */
	const char *help;       /* NULL if the table does not list the field */
	const char *aliases;    /* separated by spaces, or NULL */
	const char *stage;      /* the tool that supplies it, if the recorder does not */
	enum pp_kind kind; /* the ids that `project` expects, if its column is an unlisted one */
	const char
		*events; /* if one of these was recorded, so was the field, though no row has it */
	bool of_process; /* every row of a process repeats it, so it is shown only if it is named */
};

/* In lib/field_table.c. Each part ends with a field that has no name; the list with NULL. */
extern const struct pp_field *const pp_field_table[];

/* The listed field with this name or alias; otherwise an unlisted one, which borrows `name`. */
struct pp_field pp_field_named(const char *name);

/* The field that shows a column best: the one of its name, or else the first listed for it. */
struct pp_field pp_field_of_column(const char *column);

/* Its column in a batch, or NULL. Failing any other, a tracepoint's field may be named without its
 * prefix. */
const struct pp_column *pp_field_column(const struct pp_field *field, const struct pp_batch *batch);

/* Whether it describes the row's location, and so each instruction of a path. */
static inline bool pp_field_is_of_ip(const struct pp_field *field)
{
	return !strcmp(field->column, "ip");
}

/* The value for one number of a column: a row's, an element of its list, or an instruction's
 * location. */
struct pp_value pp_field_project(const struct pp_field *field, const struct pp_column_spec *spec,
				 const struct pp_defs *defs, uint64_t number,
				 struct pp_buf *scratch);

/* The value in a row. A list becomes text, with commas between its elements. */
struct pp_value pp_field_value(const struct pp_field *field, const struct pp_column *column,
			       const struct pp_defs *defs, size_t row, struct pp_buf *scratch);

/* The same, where a row without a count or a period has the one that it stands for. */
struct pp_value pp_field_row_value(const struct pp_field *field, const struct pp_column *column,
				   const struct pp_defs *defs, const struct pp_batch *batch,
				   size_t row, struct pp_buf *scratch);

/* Appends the value as people read it: addresses in bare hex, times in seconds. Text is not
 * escaped. */
void pp_value_format(struct pp_buf *out, struct pp_value value);

/* A total order: missing first, numbers by size, text by bytes. */
int pp_value_compare(struct pp_value a, struct pp_value b);

static inline struct pp_value pp_text_value(struct pp_bytes text)
{
	return (struct pp_value){ .type = PP_VALUE_TEXT, .text = text };
}

static inline struct pp_value pp_number_value(enum pp_value_type type, uint64_t number)
{
	return (struct pp_value){ .type = type, .number = number };
}

/* Appends a thread's name, or ":TID" as perf calls a thread without one. */
void pp_add_comm(struct pp_buf *out, const struct pp_defs *defs, pp_id thread);

/* How locations are named everywhere. */
struct pp_bytes pp_dso_name(const struct pp_defs *defs, struct pp_location location);
struct pp_bytes pp_sym_name(const struct pp_defs *defs, struct pp_location location);
const char *pp_source_path(const struct pp_defs *defs, pp_id location);
void pp_add_srcline(struct pp_buf *out, const struct pp_defs *defs, struct pp_frame frame);

/* Projections of a location, for any column that holds locations. */
pp_projection pp_project_address, pp_project_dso, pp_project_sym, pp_project_symoff,
	pp_project_srcline, pp_project_srcfile;
