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
	bool had_header;           /* so the keys are not those of some other program */
	struct pp_batch row;       /* the last object, as a batch of one row */
};

void pp_json_rows_init(struct pp_json_rows *rows, struct pp_defs *defs);
void pp_json_rows_deinit(struct pp_json_rows *rows);

/* These leave any failure in rows->values.problem. */
void pp_json_declare_event(struct pp_json_rows *rows, const json_t *object);
void pp_json_declare_column(struct pp_json_rows *rows, const json_t *object);
void pp_json_read_row(struct pp_json_rows *rows, json_t *object, const char *table);
