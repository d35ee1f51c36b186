/*
 * Copies definitions from one struct pp_defs to another, with all that they refer to: to merge
 * streams, or to keep something across a reset. Each is copied once.
 */
#pragma once

#include "stream/batch.h"

/* Set the first two members, and leave the rest zero. */
struct pp_importer {
	const struct pp_defs *from;
	struct pp_defs *to;
	PP_VEC(pp_id) copied[PP_KIND_END];
};

/* Forgets what was copied. Needed when either side drops its definitions, and at the end. */
void pp_importer_forget(struct pp_importer *importer);

pp_id pp_import(struct pp_importer *importer, enum pp_kind kind, pp_id id);

/* The same for a value in a column of ids, which may be displaced. */
static inline uint64_t pp_import_value(struct pp_importer *importer, enum pp_kind kind,
				       uint64_t value)
{
	return pp_displace(pp_import(importer, kind, (pp_id)value), pp_displacement(value));
}

/* Rewrites every id in a batch, whatever the column. */
void pp_import_batch(struct pp_importer *importer, struct pp_batch *batch);
