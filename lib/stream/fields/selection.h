/* The fields that a user named, and whether the input turns out to have them. */
#pragma once

#include "stream/fields/field.h"

struct pp_selected {
	struct pp_field field;
	bool seen;
};

/* All zero is empty. */
struct pp_selection {
	PP_VEC(struct pp_selected) fields;
	struct pp_pool names;
	bool any_rows;
};

void pp_selection_free(struct pp_selection *selection);

/* Adds one field, or finds it there already. Returns its index. */
size_t pp_selection_add(struct pp_selection *selection, const char *name);

void pp_selection_remove(struct pp_selection *selection, const char *name);

/* Adds a list such as "dso,sym". */
PP_CHECKED int pp_selection_parse(struct pp_selection *selection, const char *list,
				  struct pp_error *error);

/* The columns that the fields need, with those that say how much a row counts. */
pp_col_set pp_selection_columns(const struct pp_selection *selection);

/* Show it each batch of records. Fails, with a suggestion, once a name is clearly no field. */
PP_CHECKED int pp_selection_observe(struct pp_selection *selection, const struct pp_defs *defs,
				    const struct pp_batch *batch, struct pp_error *error);

/* At the end: fails, saying what would supply it, if there were records and none had some field. */
PP_CHECKED int pp_selection_verify(const struct pp_selection *selection, struct pp_error *error);
