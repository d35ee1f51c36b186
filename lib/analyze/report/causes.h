/* Why a cost has grown, in words or as members of a JSON object. */
#pragma once

#include "analyze/compare/cause.h"
#include "analyze/report/cell.h"

/* One line, without its end. False, with nothing written, if there is nothing to say. */
bool pp_cause_write(struct pp_buf *out, const struct pp_builds *builds,
		    const struct pp_cause *cause, enum pp_table_format format);

void pp_cause_write_json(struct pp_buf *out, const struct pp_builds *builds,
			 const struct pp_cause *cause);
