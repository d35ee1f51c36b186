/* A probe as it is typed: "probe:[FILE:]PLACE[%return] [VALUE...]". */
#pragma once

#include "base/error.h"
#include "record/events/names.h"

#define PP_PROBE_RETURN "%return"

/* All zero is empty. */
struct pp_probe_spec {
	char *name; /* all but the values */
	char *file; /* NULL for the kernel */
	char *place;
	bool at_return;
	struct pp_names values;
};

/* `text` begins with "probe:". Free the spec even if this fails; it then has its name. */
PP_CHECKED int pp_probe_spec_parse(struct pp_probe_spec *spec, const char *text,
				   struct pp_error *error);
void pp_probe_spec_free(struct pp_probe_spec *spec);
