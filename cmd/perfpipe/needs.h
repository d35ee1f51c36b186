/* What a question needs of the stages before the last. All else can be left out, to save time. */
#pragma once

#include "request.h"

struct needs {
	bool callers; /* of each record */
	bool stacks;  /* whole */
	bool calls;   /* counted, as only a call graph has them */
	bool lines;   /* and inlined functions */
	bool rows;    /* each record by itself and in order, not summed */
	bool branches, memory, waits;
	bool flat_export; /* the format has no use for stacks, though a filter may */
	bool causes;      /* any callers that are there, to explain a verdict */
};

/* It goes by the configuration's defaults too. In doubt, a thing is needed. */
struct needs needs_of(const struct request *request);
