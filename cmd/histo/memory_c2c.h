/* histo --c2c: the report of contended cache lines. */
#pragma once

#include "analyze/contention/lines.h"
#include "analyze/report/table.h"
#include "stream/notes.h"

#define C2C_COLUMNS                                                                                \
	(PP_COL_BIT(PP_COL_THREAD) | PP_COL_BIT(PP_COL_IP) | PP_COL_BIT(PP_COL_ADDR) |             \
	 PP_COL_BIT(PP_COL_DATA_SRC) | PP_COL_BIT(PP_COL_WEIGHT) | PP_COL_BIT(PP_COL_COUNT))

/* Ranks the lines, and notes what the result rests on. Fails if there were no loads or stores. */
PP_CHECKED int c2c_finish(struct pp_contention *contention, struct pp_notes *notes,
			  struct pp_error *error);

/* At most `limit` lines, or all if it is 0. */
void c2c_write(struct pp_buf *out, const struct pp_contention *contention,
	       enum pp_table_format format, struct pp_style style, size_t limit);
