/* Inside the NDJSON reader: objects to rows. */
#pragma once

#include "base/map.h"
#include "format/ndjson/values.h"
#include "stream/batch.h"

struct pp_json_rows {
	struct pp_json_values values;
	struct pp_map events; /* name -> the event last declared under it */
	struct pp_pool names;
	PP_VEC(struct pp_column_spec) declared; /* by id in `names`; unnamed if not declared */
	struct pp_map first_types; /* of undeclared keys, by id in `names`: 1 + enum pp_type */
	bool had_header;
	/* Of histo's own rows: the last one is the sum of others, and had that depth. */
	bool after_whole, any_relation, overlapped;
	int64_t depth;       /* so the keys are not those of some other program */
	struct pp_batch row; /* the last object, as a batch of one row */
};

void pp_json_rows_init(struct pp_json_rows *rows, struct pp_defs *defs);
void pp_json_rows_deinit(struct pp_json_rows *rows);

/* These leave any failure in rows->values.problem. */
void pp_json_declare_event(struct pp_json_rows *rows, const json_t *object);
void pp_json_declare_column(struct pp_json_rows *rows, const json_t *object);
void pp_json_read_row(struct pp_json_rows *rows, json_t *object, const char *table);

/* The parts of that. A place is a location, or else the path of one instruction. */
pp_id pp_json_read_event(struct pp_json_rows *rows, const json_t *object);
pp_id pp_json_read_place(struct pp_json_rows *rows, const json_t *object, bool *is_path);
uint64_t pp_json_read_scalar(struct pp_json_rows *rows, const struct pp_column_spec *spec,
			     const json_t *value);

/* Whether a valid key of a record is a column, whatever its other keys; and which one. */
bool pp_json_key_is_a_column(const char *key);
struct pp_column_spec pp_json_column_for(struct pp_json_rows *rows, const char *key,
					 const json_t *value);
